/* Fuzzes the reader of the format in $FAROUT_FUZZ_FORMAT, with everything around it: decompression,
 * cleaning, reading and ids. An input may be refused, but a table that opens must be finite. */
#include "table/table.h"
#include "base/numbers.h"
#include "source/store.h"

#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const char *data, size_t size);

/* The input's size picks one set, so that a seed is an ordinary file. */
static const char *const settings[][7] = {
    {NULL},
    {"id", "0", "max-missing", "1"},
    {"scale", "zscore", "missing", "mean", "max-missing", "1"},
    {"scale", "robust", "clip", "3", "na", "-,0"},
    {"categorical", "0", "missing", "error"},
    {"header", "yes", "decimal", "comma", "id", "1-"},
    {"header", "no", "delimiter", "space", "skip-lines", "1"},
};

/* Without this, no change to a store's header would get past its checksum. */
static void reseal_store(int file, const char *data, size_t size)
{
    struct store_header header;
    if (size < sizeof header)
        return;
    memcpy(&header, data, sizeof header);
    size_t end = sizeof header + min_size((size_t)header.description_bytes, size - sizeof header);
    header.checksum = farout_checksum(0, data + STORE_CHECKED_FROM, end - STORE_CHECKED_FROM);
    if (pwrite(file, &header, sizeof header, 0) < 0)
        abort();
}

static void check_row(struct table *table, const void *values, int64_t row)
{
    struct table_shape shape = farout_table_shape(table);
    for (size_t j = 0; j < shape.columns; j++)
        if (!isfinite(shape.type == FAROUT_FLOAT32 ? ((const float *)values)[j]
                                                   : ((const double *)values)[j]))
            abort();
    for (size_t id = 0; id < farout_table_id_count(table) && row != NO_ROW; id++) {
        struct text text;
        if (farout_table_id(table, row, id, &text.bytes, &text.length, NULL) == FAROUT_OK)
            farout_checksum(0, text.bytes, text.length); /* touches every byte */
    }
}

static void read_all(struct table *table)
{
    struct table_shape shape = farout_table_shape(table);
    double *values = calloc(shape.columns, sizeof *values);
    for (int64_t position = 0, row; position < (int64_t)min_size(shape.positions, 4096);
         position++) {
        if (farout_table_read(table, 0, position, 1, values, &row, NULL) != FAROUT_OK)
            break;
        check_row(table, values, row);
    }
    free(values);
}

static void run(const farout_input *input, const farout_options *options)
{
    struct job job;
    struct table *table;
    farout_error error;
    if (farout_job_start(&job, options, &error) == FAROUT_OK &&
        farout_table_open(input, &job, &table, &error) == FAROUT_OK) {
        read_all(table);
        if (farout_table_needs_revision(table) && farout_table_revise(table, &error) == FAROUT_OK)
            read_all(table);
        farout_table_close(table);
    }
    farout_job_end(&job);
}

static void ignore_notice(void *context, const char *text)
{
    (void)context;
    (void)text;
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    const char *format = getenv("FAROUT_FUZZ_FORMAT");
    char path[32];
    int file = memfd_create("input", 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    farout_options *options;
    farout_input *input;
    if (!format || write(file, data, size) != (ssize_t)size || farout_options_new(&options, NULL) ||
        farout_input_files(&(const char *){path}, 1, &input, NULL))
        abort();
    if (strcmp(format, "farout") == 0)
        reseal_store(file, data, size);

    farout_options_on_notice(options, ignore_notice, NULL);
    farout_options_set(options, "format", format, NULL);
    farout_options_set(options, "threads", "1", NULL);
    farout_options_set(options, "memory", "4M", NULL);
    for (const char *const *pair = settings[size % COUNT_OF(settings)]; *pair; pair += 2)
        farout_options_set(options, pair[0], pair[1], NULL);
    run(input, options);

    farout_input_free(input);
    farout_options_free(options);
    close(file);
    return 0;
}
