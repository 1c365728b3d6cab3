/* Takes values from the names of folders, and finds the type that holds all of a column's. */
#include "formats/lake/hive.h"

#include "base/text/number.h"
#include "base/text/utf8.h"
#include "formats/times.h"

#include <time.h>

#define HIVE_GAP "__HIVE_DEFAULT_PARTITION__"
#define DIGITS "0123456789"

static char *decode(struct pool *pool, struct text text, farout_error *error)
{
    const char *bytes = farout_unescape_path(pool, text, error);
    char *utf8 = bytes ? farout_pool_take(pool, UTF8_GROWTH * strlen(bytes) + 1, 1, error) : NULL;
    if (utf8)
        farout_text_to_utf8(text_of(bytes), utf8);
    return utf8;
}

static farout_status add_value(struct lake *lake, struct text name, struct text text,
                               farout_error *error)
{
    struct lake_file *file = &lake->files[lake->paths.count - 1];
    struct partition_value *value = &file->values[file->value_count++];
    struct pool scratch = {.budget = lake->pool.budget};
    struct declared_column column = {decode(&scratch, name, error), VALUE_TEXT, NULL, true};
    const char *plain = column.name ? decode(&scratch, text, error) : NULL;
    farout_status status =
        plain ? farout_lake_declare(lake, column, &value->column, error) : FAROUT_ERROR_MEMORY;
    if (status == FAROUT_OK && strcmp(plain, HIVE_GAP) != 0) {
        value->text = farout_pool_copy(&lake->pool, text_of(plain), error);
        status = value->text ? FAROUT_OK : FAROUT_ERROR_MEMORY;
    }
    farout_pool_clear(&scratch);
    return status;
}

farout_status farout_hive_add_file(struct lake *lake, const char *path, int64_t size, size_t start,
                                   farout_error *error)
{
    size_t signs = 0;
    for (const char *c = path + start; *c; c++)
        signs += *c == '=';
    FAROUT_TRY(farout_lake_add_file(lake, path, size, signs, error));
    for (const char *name = path + start, *end; (end = strchr(name, '/')); name = end + 1) {
        const char *sign = memchr(name, '=', (size_t)(end - name));
        if (sign && sign > name)
            FAROUT_TRY(add_value(lake, (struct text){name, (size_t)(sign - name)},
                                 (struct text){sign + 1, (size_t)(end - sign - 1)}, error));
    }
    return FAROUT_OK;
}

/* ---- Types ---- */

/* What holds for the values of a column so far. A number is padded if it has a needless 0, in front
 * or in its fraction. Padding to one width is harmless, but 1.1 beside 1.10 are two names. */
struct evidence {
    size_t values, truths, dates, numbers, wholes;
    bool padded_whole, padded_fraction, uneven_whole, uneven_fraction;
    size_t whole_digits, fraction_digits;
};

/* Some writers leave a gap empty, or spell it NULL. That is known only in a column of no text. */
static bool may_be_gap(const char *text)
{
    return !*text || strcmp(text, "NULL") == 0;
}

static void weigh_number(struct evidence *evidence, const char *text)
{
    const char *end = text + strlen(text), *digits = text + (*text == '-');
    size_t whole_digits = strspn(digits, DIGITS);
    const char *point = digits + whole_digits;
    size_t fraction_digits = *point == '.' ? strspn(point + 1, DIGITS) : 0;
    double value;
    __int128_t whole;
    bool is_whole = farout_whole_parse(text_of(text), &whole) && whole == (int64_t)whole;
    /* A hash such as 12e4 is no number: writers give an exponent a sign, or a point before it. */
    bool is_real = (fraction_digits > 0 || strpbrk(point, "+-")) &&
                   farout_number_scan(text, end, &value) == end;
    if (whole_digits == 0 || !(is_whole || is_real))
        return;
    evidence->padded_whole |= whole_digits > 1 && *digits == '0';
    evidence->padded_fraction |= fraction_digits > 1 && point[fraction_digits] == '0';
    evidence->uneven_whole |= evidence->numbers && whole_digits != evidence->whole_digits;
    evidence->uneven_fraction |= evidence->numbers && fraction_digits != evidence->fraction_digits;
    evidence->whole_digits = whole_digits;
    evidence->fraction_digits = fraction_digits;
    evidence->numbers++;
    evidence->wholes += is_whole;
}

/* Only a day that exists is spelled as it was read. */
static bool is_date(const char *text)
{
    struct instant instant;
    struct tm day;
    char spelled[LONGEST_TIME];
    return strlen(text) == strlen("2024-01-31") &&
           farout_time_parse(text_of(text), "%Y-%m-%d", &instant) &&
           gmtime_r(&(time_t){instant.whole}, &day) &&
           strftime(spelled, sizeof spelled, "%Y-%m-%d", &day) && strcmp(spelled, text) == 0;
}

static void weigh(struct evidence *evidence, const char *text)
{
    evidence->values++;
    evidence->truths += farout_text_is_any_case(text_of(text), "true") ||
                        farout_text_is_any_case(text_of(text), "false");
    evidence->dates += is_date(text);
    weigh_number(evidence, text);
}

/* Padded numbers are compared as numbers, but stay text in what is written. */
static void choose_type(struct declared_column *column, struct evidence seen)
{
    bool ambiguous =
        (seen.padded_whole && seen.uneven_whole) || (seen.padded_fraction && seen.uneven_fraction);
    column->format = "u";
    if (seen.values == 0)
        return;
    if (seen.truths == seen.values) {
        column->type = VALUE_BOOL;
        column->format = "b";
    } else if (seen.dates == seen.values) {
        column->format = "tdD";
    } else if (seen.numbers == seen.values && !ambiguous) {
        column->type = seen.wholes == seen.values ? VALUE_INT64 : VALUE_FLOAT64;
        if (!seen.padded_whole && !seen.padded_fraction)
            column->format = column->type == VALUE_INT64 ? "l" : "g";
    }
}

static void settle_column(struct lake *lake, size_t index)
{
    struct declared_column *column = &lake->declared[index];
    struct evidence evidence = {0};
    for (size_t file = 0; file < lake->paths.count; file++) {
        const char *text = farout_lake_value(lake, file, column);
        if (text && !may_be_gap(text))
            weigh(&evidence, text);
    }
    choose_type(column, evidence);
    if (column->type == VALUE_TEXT && strcmp(column->format, "u") == 0)
        return;
    for (struct lake_file *file = lake->files; file < lake->files + lake->paths.count; file++)
        for (size_t i = 0; i < file->value_count; i++) {
            struct partition_value *value = &file->values[i];
            if (value->column == index && value->text && may_be_gap(value->text))
                value->text = NULL;
        }
}

void farout_hive_choose_types(struct lake *lake)
{
    for (size_t i = 0; i < lake->declared_count; i++)
        if (lake->declared[i].is_partition && !lake->declared[i].format)
            settle_column(lake, i);
}
