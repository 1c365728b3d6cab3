/* The module that finds the matrices of a MAT file from before version 7.3 and fetches their rows.
 * A matrix is stored by columns, and often compressed as a whole. It is therefore read in bands of
 * as many rows as the memory holds, each of which takes one pass over it. */
#include "base/numbers.h"
#include "formats/records/mat/mat_check.h"
#include "formats/records/matlab.h"
#include "formats/records/record_module.h"
#include "io/module.h"

#include <limits.h>
#include <matio.h>
#include <pthread.h>
#include <stdlib.h>

struct table {
    mat_t *file;
    matvar_t *variable;
    size_t rows, columns, size; /* the last is the bytes of a value */
    bool is_row_vector;

    char *band;                    /* by columns */
    size_t capacity, first, count; /* in rows */
};

/* ---- Calls into the library ---- */

/* The library reports most faults only to its log, which all its users share. */
static pthread_once_t log_is_set = PTHREAD_ONCE_INIT;
static _Thread_local char logged_error[128];

#if MATIO_VERSION >= 1527
typedef const char *log_message;
#else
typedef char *log_message;
#endif

static void keep_logged_error(int level, log_message message)
{
    if (!*logged_error && level <= MATIO_LOG_LEVEL_CRITICAL)
        snprintf(logged_error, sizeof logged_error, "%.*s", (int)strcspn(message, "\n"), message);
}

static void set_log(void)
{
    Mat_LogInitFunc("farout", keep_logged_error);
}

/* Call this after calls into libmatio. It fails if they failed or logged an error. */
static farout_status check(bool succeeded, farout_error *error)
{
    if (succeeded && !*logged_error)
        return FAROUT_OK;
    farout_describe(error, 0, "it is damaged or cut short%s%s", *logged_error ? ": " : "",
                    logged_error);
    *logged_error = '\0';
    return FAROUT_ERROR_IO;
}

static farout_status check_whole(mat_t *file, const struct dataset *wanted, farout_error *error)
{
    bool is_version_4 = Mat_GetVersion(file) == MAT_FT_MAT4;
    return check(farout_mat_is_whole(Mat_GetFilename(file), is_version_4, wanted), error);
}

static farout_status open_file(const char *path, size_t memory, void **handle, farout_error *error)
{
    (void)memory;
    pthread_once(&log_is_set, set_log);
    *logged_error = '\0';
    *handle = Mat_Open(path, MAT_ACC_RDONLY);
    return *handle ? FAROUT_OK : check(false, error);
}

static void close_file(void *handle)
{
    Mat_Close(handle);
}

/* ---- Variables ---- */

static enum value_type value_type_of(const matvar_t *variable)
{
    static const struct {
        enum matio_classes class;
        enum value_type type;
    } types[] = {
        {MAT_C_DOUBLE, VALUE_FLOAT64}, {MAT_C_SINGLE, VALUE_FLOAT32}, {MAT_C_INT8, VALUE_INT8},
        {MAT_C_UINT8, VALUE_UINT8},    {MAT_C_INT16, VALUE_INT16},    {MAT_C_UINT16, VALUE_UINT16},
        {MAT_C_INT32, VALUE_INT32},    {MAT_C_UINT32, VALUE_UINT32},  {MAT_C_INT64, VALUE_INT64},
        {MAT_C_UINT64, VALUE_UINT64},
    };
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (types[i].class == variable->class_type)
            return variable->isLogical && types[i].type == VALUE_UINT8 ? VALUE_BOOL : types[i].type;
    return VALUE_OTHER;
}

static const char *refusal_of(const matvar_t *variable)
{
    switch (variable->class_type) {
    case MAT_C_SPARSE:
        return MATLAB_SPARSE;
    case MAT_C_CELL:
        return MATLAB_CELL;
    case MAT_C_CHAR:
        return MATLAB_TEXT;
    case MAT_C_STRUCT:
        return "a MATLAB struct; save its fields as variables, with save(FILE, '-struct', NAME)";
    default:
        if (value_type_of(variable) == VALUE_OTHER)
            return MATLAB_OBJECT;
        if (variable->isComplex)
            return "a complex MATLAB matrix; save real() or abs() of it";
        return variable->rank == 2 ? NULL : MATLAB_AXES;
    }
}

static struct dataset dataset_of(const matvar_t *variable, int64_t index)
{
    struct dataset dataset = {.name = variable->name ? variable->name : "",
                              .index = index,
                              .rows = -1,
                              .is_table = true,
                              .is_auxiliary = variable->class_type == MAT_C_CHAR,
                              .refusal = refusal_of(variable)};
    if (dataset.refusal)
        return dataset;
    bool is_row_vector = matlab_is_row_vector(dataset.name, variable->dims[0]);
    dataset.rows = (int64_t)variable->dims[is_row_vector];
    dataset.columns = variable->dims[!is_row_vector];
    dataset.is_table = dataset.columns > 1;
    /* An array without a name holds the contents of the file's objects. */
    dataset.is_auxiliary = !*dataset.name || variable->dims[0] * variable->dims[1] <= 1;
    return dataset;
}

static farout_status list(void *file, dataset_fn *found, void *context, farout_error *error)
{
    FAROUT_TRY(check_whole(file, NULL, error));
    matvar_t *variable;
    for (int64_t index = 0; (variable = Mat_VarReadNextInfo(file)); index++) {
        struct dataset dataset = dataset_of(variable, index);
        farout_status status = found(context, &dataset, error);
        Mat_VarFree(variable);
        FAROUT_TRY(status);
    }
    return check(true, error);
}

/* ---- Rows ---- */

static farout_status describe(void *file, const struct dataset *dataset, size_t memory,
                              field_fn *found, void *context, struct record_source *source,
                              farout_error *error)
{
    struct table *table = malloc(sizeof *table);
    if (!table)
        return FAROUT_FAIL_MEMORY(error);
    *table = (struct table){.file = file, .variable = Mat_VarReadInfo(file, dataset->name)};
    *source = (struct record_source){.handle = table, .offset = -1};
    const matvar_t *variable = table->variable;
    /* The library counts in int, and the format allows no more than that to a variable. */
    FAROUT_TRY(check(variable && !refusal_of(variable) &&
                         (double)dataset->rows * (double)dataset->columns <= INT_MAX,
                     error));
    FAROUT_TRY(check_whole(file, dataset, error));
    table->rows = (size_t)dataset->rows;
    table->columns = dataset->columns;
    table->size = Mat_SizeOfClass(variable->class_type);
    table->is_row_vector = matlab_is_row_vector(dataset->name, variable->dims[0]);
    source->record_size = table->columns * table->size;
    table->capacity = min_size(max_size(memory / max_size(source->record_size, 1), 1), table->rows);
    source->held_bytes = table->capacity * source->record_size;
    struct field field = {.kind = FIELD_NUMBER,
                          .type = value_type_of(variable),
                          .size = table->size,
                          .count = table->columns,
                          .scale = 1};
    return found(context, &field, error);
}

static farout_status read_band(struct table *table, size_t first, farout_error *error)
{
    size_t values = max_size(table->capacity * table->columns, 1);
    if (!table->band && !(table->band = calloc(values, table->size)))
        return FAROUT_FAIL_MEMORY(error);
    table->first = first;
    table->count = min_size(table->capacity, table->rows - first);
    int start[2] = {0, 0}, stride[2] = {1, 1}, edge[2];
    start[table->is_row_vector] = (int)first;
    edge[table->is_row_vector] = (int)table->count;
    edge[!table->is_row_vector] = (int)table->columns;
    int code = Mat_VarReadData(table->file, table->variable, table->band, start, stride, edge);
    return check(code == 0, error);
}

static farout_status read_records(void *handle, int64_t first, size_t count, void *records,
                                  farout_error *error)
{
    struct table *table = handle;
    char *out = records;
    for (size_t row = (size_t)first; row < (size_t)first + count; row++) {
        if (row < table->first || row >= table->first + table->count)
            FAROUT_TRY(read_band(table, row, error));
        const char *value = table->band + (row - table->first) * table->size;
        for (size_t column = 0; column < table->columns; column++, out += table->size)
            memcpy(out, value + column * table->count * table->size, table->size);
    }
    return FAROUT_OK;
}

static void drop(void *handle)
{
    struct table *table = handle;
    Mat_VarFree(table->variable);
    free(table->band);
    free(table);
}

FAROUT_API const struct record_module MODULE_TABLE = {
    .open = open_file,
    .close = close_file,
    .list = list,
    .describe = describe,
    .read = read_records,
    .drop = drop,
};
