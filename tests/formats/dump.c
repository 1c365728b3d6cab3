/* Prints what a reader gives, before any cleaning, so that tests can compare it with a reference.
 *
 *     dump-reader FILE [OPTION=VALUE]... [only=COLUMN,...] [quiet]
 *
 * Each line is JSON: first the format and the columns, then for each row a [number, text] for each
 * column, and last the count of rows and the peak of the budget. */
#include "base/numbers.h"
#include "formats/registry.h"
#include "formats/schema.h"
#include "io/file.h"
#include "job/options.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

struct dump {
    const char *path, *only;
    bool quiet;
    struct job job;
    struct stream *stream;
    struct reader *reader;
    struct pool pool;
    uint8_t *wanted;
    int64_t rows;
};

static void print_text(struct text text)
{
    putchar('"');
    for (size_t i = 0; i < text.length; i++) {
        unsigned char byte = (unsigned char)text.bytes[i];
        printf(byte < ' ' || byte == '"' || byte == '\\' ? "\\u%04x" : "%c", byte);
    }
    putchar('"');
}

static void print_cell(const struct cells *cells, enum value_type type, size_t row)
{
    char digits[NUMBER_TEXT_SIZE];
    struct text text = {digits, 0};
    double value = NAN;
    if (!cells->missing || !cells->missing[row]) {
        struct numbers number = cells->numbers;
        if (is_numeric(type)) {
            number.first = (const char *)number.first + row * number.stride;
            farout_numbers_widen(number, 1, &value, 1);
        }
        if (cells->texts)
            text = cells->texts[row];
        else
            text.length = farout_numbers_format(number, 0, digits);
    }
    printf(isfinite(value) ? "[%.17e," : "[null,", value);
    print_text(text);
    putchar(']');
}

static farout_status print_batch(struct dump *dump, const struct batch *batch, farout_error *error)
{
    const struct reader *reader = dump->reader;
    for (size_t i = 0; i < reader->column_count; i++) {
        const struct cells *cells = &batch->columns[i];
        if (dump->wanted[i] && cells->words)
            return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "line %" PRId64 ", column %zu: word %.*s",
                               cells->first_word_line, i, (int)cells->first_word.length,
                               cells->first_word.bytes);
    }
    for (size_t row = 0; row < batch->rows && !dump->quiet; row++) {
        for (size_t i = 0; i < reader->column_count; i++) {
            putchar(i ? ',' : '[');
            if (dump->wanted[i])
                print_cell(&batch->columns[i], reader->columns[i].type, row);
            else
                printf("null");
        }
        puts("]");
    }
    dump->rows += (int64_t)batch->rows;
    return FAROUT_OK;
}

static farout_status print_batches(struct dump *dump, farout_error *error)
{
    FAROUT_TRY(dump->reader->methods->start(dump->reader, dump->wanted, &(size_t){1}, error));
    for (;;) {
        struct batch batch;
        FAROUT_TRY(farout_next_batch(dump->reader, &batch, error));
        if (batch.rows == 0)
            return FAROUT_OK;
        FAROUT_TRY(print_batch(dump, &batch, error));
    }
}

static farout_status print_matrix(struct dump *dump, farout_error *error)
{
    const struct matrix_layout *matrix = dump->reader->matrix;
    size_t rows = (size_t)dump->reader->rows, columns = dump->reader->column_count;
    size_t size = farout_value_size(matrix->type), bytes = rows * columns * size;
    char *values;
    struct cells *cells;
    FAROUT_TRY(POOL_TAKE(&dump->pool, values, bytes, error));
    FAROUT_TRY(POOL_TAKE(&dump->pool, cells, columns, error));
    if (matrix->stream) {
        FAROUT_TRY(farout_stream_read(matrix->stream, values, bytes, &(size_t){0}, error));
    } else {
        int file = open(dump->path, O_RDONLY | O_CLOEXEC);
        farout_status status =
            farout_file_read(file, dump->path, matrix->offset, values, bytes, error);
        close(file);
        FAROUT_TRY(status);
    }
    for (size_t i = 0; i < columns; i++)
        cells[i].numbers = (struct numbers){values + i * size * (matrix->column_major ? rows : 1),
                                            size * (matrix->column_major ? 1 : columns),
                                            matrix->type, matrix->swapped};
    return print_batch(dump, &(struct batch){rows, cells}, error);
}

static bool is_listed(const char *list, size_t column)
{
    for (char *end; *list; list = end + (*end != '\0'))
        if (strtoul(list, &end, 10) == column)
            return true;
    return false;
}

static farout_status run(struct dump *dump, const farout_options *options, farout_error *error)
{
    const struct format *format;
    FAROUT_TRY(farout_job_start(&dump->job, options, error));
    dump->pool.budget = dump->job.budget;
    FAROUT_TRY(farout_stream_open(dump->path, &dump->job, &dump->stream, error));
    FAROUT_TRY(farout_format_choose(dump->stream, options->format.format, &format, error));
    FAROUT_TRY(format->open(dump->stream, &dump->job, &dump->reader, error));

    const struct reader *reader = dump->reader;
    FAROUT_TRY(POOL_TAKE(&dump->pool, dump->wanted, reader->column_count, error));
    printf("{\"format\":\"%s\",\"in_place\":%d,\"columns\":[", format->name,
           reader->matrix && !reader->matrix->stream);
    for (size_t i = 0; i < reader->column_count; i++) {
        const struct column *column = &reader->columns[i];
        if (column->type != VALUE_OTHER && (!dump->only || is_listed(dump->only, i)))
            dump->wanted[i] = !is_numeric(column->type) ? WANT_TEXTS
                              : dump->quiet             ? WANT_NUMBERS
                                                        : WANT_NUMBERS | WANT_TEXTS;
        printf(i ? ",[" : "[");
        print_text(text_of(column->name ? column->name : ""));
        printf(",\"%s\",%d]", farout_value_type_name(column->type), column->is_index);
    }
    puts("]}");
    FAROUT_TRY(reader->matrix ? print_matrix(dump, error) : print_batches(dump, error));
    printf("{\"rows\":%" PRId64 ",\"peak\":%zu}\n", dump->rows,
           farout_budget_peak(dump->job.budget));
    return FAROUT_OK;
}

static void print_notice(void *context, const char *text)
{
    (void)context;
    fprintf(stderr, "notice: %s\n", text);
}

int main(int count, char **words)
{
    struct dump dump = {.path = count > 1 ? words[1] : "-"};
    farout_options *options = NULL;
    farout_error error;
    farout_status status = farout_options_new(&options, &error);
    for (int i = 2; i < count && status == FAROUT_OK; i++) {
        char *value = words[i];
        const char *key = strsep(&value, "=");
        if (!value)
            dump.quiet = true;
        else if (strcmp(key, "only") == 0)
            dump.only = value;
        else
            status = farout_options_set(options, key, value, &error);
    }
    if (status == FAROUT_OK) {
        farout_options_on_notice(options, print_notice, NULL);
        status = run(&dump, options, &error);
    }
    if (status != FAROUT_OK)
        fprintf(stderr, "%s\n", error.message);

    if (dump.reader)
        dump.reader->methods->close(dump.reader);
    farout_stream_close(dump.stream);
    farout_pool_clear(&dump.pool);
    struct budget *budget = dump.job.budget;
    if (budget && farout_budget_available(budget) != farout_budget_limit(budget))
        abort();
    farout_job_end(&dump.job);
    farout_options_free(options);
    return (int)status;
}
