/* Types for the formats of --emit that need them. A column keeps the type that its files declare.
 * Text files declare none, so their cells are scanned for one that loses nothing. */
#include "base/numbers.h"
#include "base/text/number.h"
#include "base/text/utf8.h"
#include "formats/batch_builder.h"
#include "formats/type_set.h"
#include "result/emit/emitter.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* ---- Cells ---- */

static double number_in(const struct cells *cells, size_t row)
{
    double value = NAN;
    if (cells->numbers.first)
        farout_numbers_widen(numbers_from(cells->numbers, row), 1, &value, 1);
    if (!isnan(value) || is_word_value(value) || !cells->texts)
        return value;
    /* The search takes an infinity for a gap, but it is a value all the same. */
    return farout_cell_infinity(cells->texts[row]);
}

/* Every digit of a whole number, which its float64 may have lost. */
static bool whole_in(const struct cells *cells, size_t row, __int128_t *whole)
{
    char digits[NUMBER_TEXT_SIZE];
    return farout_whole_parse(farout_text_trim(cell_text(cells, row, digits)), whole);
}

static void copy_number(struct numbers numbers, size_t row, char *to)
{
    size_t size = farout_value_size(numbers.type);
    const char *from = numbers_from(numbers, row).first;
    for (size_t i = 0; numbers.swapped && i < size; i++)
        to[i] = from[size - 1 - i];
    if (!numbers.swapped)
        memcpy(to, from, size);
}

static void put_whole(uint64_t bits, size_t size, char *to)
{
    memcpy(to, (const char *)&bits + (HOST_IS_BIG_ENDIAN ? sizeof bits - size : 0), size);
}

bool farout_cell_convert(const struct cells *cells, size_t row, enum value_type type, void *to)
{
    enum { HALF_NAN = 0x7e00 };
    bool missing = cells->missing && cells->missing[row];
    if (!missing && !cells->texts && cells->numbers.type == type) {
        copy_number(cells->numbers, row, to);
        return true;
    }
    double value = missing ? NAN : number_in(cells, row);
    __int128_t whole = 0;
    if (type == VALUE_FLOAT64)
        memcpy(to, &value, sizeof value);
    else if (type == VALUE_FLOAT32)
        memcpy(to, &(float){(float)value}, sizeof(float));
    else if (type == VALUE_FLOAT16)
        put_whole(HALF_NAN, sizeof(uint16_t), to); /* any other was copied */
    else if (isfinite(value) && (fabs(value) < LARGEST_EXACT || !whole_in(cells, row, &whole)))
        put_whole((uint64_t)(__int128_t)value, farout_value_size(type), to);
    else
        put_whole((uint64_t)whole, farout_value_size(type), to);
    return !isnan(value) || (!missing && !cells->texts && type >= VALUE_FLOAT16);
}

farout_status farout_cell_utf8(struct emitter *emitter, const struct cells *cells, size_t row,
                               struct text *text, farout_error *error)
{
    struct buffer *utf8 = &emitter->utf8;
    char digits[NUMBER_TEXT_SIZE];
    struct text raw = cell_text(cells, row, digits);
    FAROUT_TRY(
        farout_buffer_reserve(utf8, emitter->job->budget, UTF8_GROWTH * raw.length + 1, 0, error));
    *text = (struct text){utf8->bytes, farout_text_to_utf8(raw, utf8->bytes)};
    return FAROUT_OK;
}

/* ---- Types ---- */

/* The type that one number needs. A header may declare integers, and yet be followed by others. */
static enum value_type type_of(const struct input_batch *batch, size_t index, size_t row,
                               double value)
{
    const struct cells *cells = &batch->cells[index];
    enum value_type declared = batch->types[index];
    if (!cells->texts)
        return declared;
    if (batch->guessed)
        return farout_type_of_text(cells->texts[row], value);
    if (declared >= VALUE_FLOAT16)
        return declared == VALUE_FLOAT16 ? VALUE_FLOAT64 : declared;
    bool fits = isfinite(value) && farout_declared_parse(cells->texts[row], declared, &value);
    return fits ? declared : VALUE_FLOAT64;
}

static size_t count_characters(struct text text)
{
    size_t continuations = 0;
    for (size_t i = 0; i < text.length; i++)
        continuations += (text.bytes[i] & 0xc0) == 0x80;
    return text.length - continuations;
}

/* Those from the first to the last that is not 0. */
static size_t count_significant_digits(struct text number)
{
    size_t digits = 0, significant = 0;
    for (size_t i = 0; i < number.length; i++) {
        bool nonzero = number.bytes[i] > '0' && number.bytes[i] <= '9';
        digits += nonzero || (digits > 0 && number.bytes[i] == '0');
        significant = nonzero ? digits : significant;
    }
    return significant;
}

static farout_status infer_column(struct emitter *emitter, const struct input_batch *batch,
                                  struct emitted_column *column, farout_error *error)
{
    const struct cells *cells = &batch->cells[column->index];
    enum value_type type = batch->types[column->index];
    bool real = type >= VALUE_FLOAT16 && type != VALUE_TEXT;
    if (!batch->guessed)
        column->seen |= 1U << (type == VALUE_FLOAT16 && cells->texts ? VALUE_FLOAT64 : type);
    if (!cells->texts) /* in case another file makes text of it */
        column->longest = max_size(column->longest, NUMBER_TEXT_SIZE);
    for (size_t i = 0; i < batch->count && (cells->texts || !real); i++) {
        double value = cells->missing && cells->missing[i] ? NAN : number_in(cells, i);
        if (is_word_value(value))
            column->seen |= 1U << VALUE_TEXT;
        else if (!isnan(value))
            column->seen |= type_set_of(type_of(batch, column->index, i, value), value);
        column->has_gaps |= isnan(value);
        column->has_huge |= fabs(value) >= LARGEST_EXACT;
        if (cells->texts && cells->are_decimals)
            column->has_long_decimal |= count_significant_digits(cells->texts[i]) > DBL_DIG;
        if (!cells->texts || cells->texts[i].length <= column->longest)
            continue;
        struct text text;
        FAROUT_TRY(farout_cell_utf8(emitter, cells, i, &text, error));
        column->longest = max_size(column->longest, count_characters(text));
    }
    return FAROUT_OK;
}

static farout_status infer_batch(void *context, const struct input_batch *batch,
                                 farout_error *error)
{
    struct emitter *emitter = context;
    for (size_t j = 0; j < emitter->width; j++)
        FAROUT_TRY(infer_column(emitter, batch, &emitter->columns[j], error));
    return FAROUT_OK;
}

/* Matrices of one type need no scan. */
static bool is_one_matrix(const struct source *source)
{
    for (size_t i = 0; i < source->part_count; i++) {
        const struct part *part = &source->parts[i];
        if (part->compact || part->records || part->layout.type != source->parts->layout.type)
            return false;
    }
    return true;
}

/* ---- Names ---- */

static int by_name(const void *a, const void *b)
{
    const struct emitted_column *x = a, *y = b;
    int order = strcmp(x->name, y->name);
    return order ? order : (x->index > y->index) - (x->index < y->index);
}

static int by_index(const void *a, const void *b)
{
    const struct emitted_column *x = a, *y = b;
    return (x->index > y->index) - (x->index < y->index);
}

/* A name that is used again gets its column's number: x, x_3. */
static farout_status separate_names(struct emitter *emitter, farout_error *error)
{
    struct emitted_column *columns = emitter->columns;
    for (bool again = true; again;) {
        again = false;
        qsort(columns, emitter->width, sizeof *columns, by_name);
        for (size_t j = emitter->width; j-- > 1;) {
            if (strcmp(columns[j].name, columns[j - 1].name) != 0)
                continue;
            columns[j].name = farout_pool_print(&emitter->pool, error, "%s_%zu", columns[j].name,
                                                columns[j].index);
            if (!columns[j].name)
                return FAROUT_ERROR_MEMORY;
            again = true;
        }
    }
    qsort(columns, emitter->width, sizeof *columns, by_index);
    return FAROUT_OK;
}

farout_status farout_emitter_infer_types(struct emitter *emitter, farout_error *error)
{
    FAROUT_TRY(farout_emitter_list_columns(emitter, error));
    FAROUT_TRY(separate_names(emitter, error));
    bool matrix = is_one_matrix(emitter->source);
    if (!matrix)
        FAROUT_TRY(farout_emitter_read(emitter, "finding types", WANT_NUMBERS | WANT_TEXTS,
                                       infer_batch, emitter, error));
    for (size_t j = 0; j < emitter->width; j++)
        emitter->columns[j].type = matrix ? emitter->source->parts->layout.type
                                          : farout_type_holding(emitter->columns[j].seen);
    return FAROUT_OK;
}
