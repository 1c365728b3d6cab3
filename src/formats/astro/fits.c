/* The module that finds the tables of a FITS file, binary or ASCII, and fetches their rows. */
#include "base/numbers.h"
#include "formats/records/record_module.h"
#include "io/module.h"

#include <errno.h>
#include <fcntl.h>
#include <fitsio.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Opening and closing change tables that the library shares among all its files. */
static pthread_mutex_t open_files = PTHREAD_MUTEX_INITIALIZER;

struct file {
    fitsfile *fits;
    int descriptor;
    int64_t size;
};

struct table {
    fitsfile *fits;
    int unit; /* the library's number for the extension, from 1 */
    int64_t record_size;
};

static farout_status fail(int code, farout_error *error)
{
    char text[FLEN_STATUS];
    fits_get_errstatus(code, text);
    fits_clear_errmsg();
    return FAROUT_FAIL(error, FAROUT_ERROR_IO, "%s",
                       code == END_OF_FILE || code == READ_ERROR ? "it is cut short" : text);
}

static void close_file(void *handle)
{
    struct file *file = handle;
    pthread_mutex_lock(&open_files);
    if (file->fits)
        fits_close_file(file->fits, &(int){0});
    pthread_mutex_unlock(&open_files);
    if (file->descriptor >= 0)
        close(file->descriptor);
    free(file);
}

static farout_status attach(struct file *file, const char *path, farout_error *error)
{
    struct stat status;
    file->descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (file->descriptor < 0 || fstat(file->descriptor, &status) != 0)
        return FAROUT_FAIL_IO(error, errno, "it cannot be opened");
    file->size = status.st_size;

    /* Through this alias cfitsio sees no URL or brackets to interpret, and does not share its
     * position with another user of the same file. */
    char alias[32];
    snprintf(alias, sizeof alias, "/proc/self/fd/%d", file->descriptor);
    int code = 0;
    pthread_mutex_lock(&open_files);
    fits_open_diskfile(&file->fits, alias, READONLY, &code);
    pthread_mutex_unlock(&open_files);
    return code ? fail(code, error) : FAROUT_OK;
}

static farout_status open_file(const char *path, size_t memory, void **handle, farout_error *error)
{
    (void)memory;
    struct file *file = calloc(1, sizeof *file);
    if (!file)
        return FAROUT_FAIL_MEMORY(error);
    farout_status status = attach(file, path, error);
    if (status != FAROUT_OK)
        close_file(file);
    else
        *handle = file;
    return status;
}

/* Gives an empty text for a keyword that is absent. */
static void read_keyword(fitsfile *fits, const char *stem, int column, char value[FLEN_VALUE])
{
    char keyword[FLEN_KEYWORD];
    snprintf(keyword, sizeof keyword, column ? "%s%d" : "%s", stem, column);
    if (fits_read_key(fits, TSTRING, keyword, value, NULL, &(int){0})) {
        *value = '\0';
        fits_clear_errmsg();
    }
}

static farout_status list(void *handle, dataset_fn *found, void *context, farout_error *error)
{
    const struct file *file = handle;
    LONGLONG end = 0;
    for (int unit = 1, code = 0;; unit++) {
        int type;
        fits_movabs_hdu(file->fits, unit, &type, &code);
        /* What follows the last extension need not be one, but may be the remains of one. */
        if (code == END_OF_FILE || code == READ_ERROR || code == UNKNOWN_REC) {
            char head[8];
            bool is_cut = pread(file->descriptor, head, sizeof head, end) == sizeof head &&
                          memcmp(head, "XTENSION", sizeof head) == 0;
            fits_clear_errmsg();
            return is_cut ? fail(END_OF_FILE, error) : FAROUT_OK;
        }
        if (fits_get_hduaddrll(file->fits, NULL, NULL, &end, &code))
            return fail(code, error);
        if (type == IMAGE_HDU)
            continue;

        char name[FLEN_VALUE];
        LONGLONG rows = 0;
        int columns = 0;
        read_keyword(file->fits, "EXTNAME", 0, name);
        fits_get_num_rowsll(file->fits, &rows, &code);
        if (fits_get_num_cols(file->fits, &columns, &code))
            return fail(code, error);
        struct dataset dataset = {.name = name,
                                  .index = unit - 1,
                                  .rows = rows,
                                  .columns = (size_t)columns,
                                  .is_table = true};
        FAROUT_TRY(found(context, &dataset, error));
    }
}

/* ---- Fields ---- */

/* A field, and the strings that it points to. */
struct description {
    struct field field;
    char name[FLEN_VALUE], null[FLEN_VALUE];
    size_t bytes; /* that it takes in a record of a binary table */
};

/* The standard has TNULL name a stored value, but for an unsigned column astropy writes the value
 * after TZERO. Other writers choose an end of the stored range, and the rest is taken as
 * astropy's. */
static __int128_t stored_null(const struct field *field, __int128_t null)
{
    __int128_t half = (__int128_t)1 << (8 * field->size - 1);
    bool is_unsigned = field->size > 1 && field->scale == 1 && field->zero == (double)half;
    return is_unsigned && null >= 0 && null != half - 1 ? null - half : null;
}

/* A null value that the type cannot hold matches nothing. */
static void encode_null(struct description *column, const char *keyword)
{
    size_t size = column->field.size;
    __int128_t null = *keyword == '-' ? (__int128_t)strtoll(keyword, NULL, 10)
                                      : (__int128_t)strtoull(keyword, NULL, 10);
    __int128_t span = (__int128_t)1 << 8 * size, lowest = size == 1 ? 0 : -span / 2;
    null = stored_null(&column->field, null);
    if (null < lowest || null >= lowest + span)
        return;
    for (size_t i = 0; i < size; i++)
        column->null[i] = (char)((uint64_t)null >> 8 * (size - 1 - i));
    column->field.null = (struct text){column->null, size};
}

/* A field of characters is a vector of strings if TDIM, or a width after the A, says so. */
static void describe_strings(fitsfile *fits, int number, size_t width, struct field *field)
{
    size_t length = field->count;
    LONGLONG first_axis = 0;
    int axes = 0;
    if (fits_read_tdimll(fits, number, 1, &axes, &first_axis, &(int){0}) == 0 && axes > 1)
        width = (size_t)first_axis;
    field->kind = FIELD_CHARS;
    field->size = width && width <= length && length % width == 0 ? width : length;
    field->count = length ? length / field->size : 0;
}

static int describe_binary(fitsfile *fits, int number, struct description *column)
{
    static const struct {
        int code;
        enum field_kind kind;
        enum value_type type;
    } types[] = {
        {TLOGICAL, FIELD_LOGICAL, VALUE_BOOL}, {TBIT, FIELD_BIT, VALUE_BOOL},
        {TBYTE, FIELD_NUMBER, VALUE_UINT8},    {TSHORT, FIELD_NUMBER, VALUE_INT16},
        {TLONG, FIELD_NUMBER, VALUE_INT32},    {TLONGLONG, FIELD_NUMBER, VALUE_INT64},
        {TFLOAT, FIELD_NUMBER, VALUE_FLOAT32}, {TDOUBLE, FIELD_NUMBER, VALUE_FLOAT64},
    };
    struct field *field = &column->field;
    char form[FLEN_VALUE];
    LONGLONG repeat = 0;
    long width = 0;
    int type = 0, code = 0;
    read_keyword(fits, "TFORM", number, form);
    fits_binary_tformll(form, &type, &repeat, &width, &code);
    if (fits_get_bcolparmsll(fits, number, column->name, NULL, NULL, NULL, &field->scale,
                             &field->zero, NULL, NULL, &code))
        return code;

    field->swapped = !HOST_IS_BIG_ENDIAN;
    field->count = (size_t)repeat;
    field->size = (size_t)width;
    if (type < 0) /* the record holds a descriptor of an array that lies elsewhere */
        field->size = form[strspn(form, " 0123456789")] == 'Q' ? 16 : 8;
    if (type == TSTRING)
        describe_strings(fits, number, (size_t)width, field);
    column->bytes = type == TBIT ? divide_up(field->count, 8) : field->count * field->size;
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (types[i].code == type) {
            field->kind = types[i].kind;
            field->type = types[i].type;
        }
    }
    if (field->kind == FIELD_OTHER)
        field->count = min_size(field->count, 1);

    read_keyword(fits, "TNULL", number, form);
    if (*form && field->kind == FIELD_NUMBER && field->type < VALUE_FLOAT16)
        encode_null(column, form);
    return 0;
}

static int describe_ascii(fitsfile *fits, int number, struct description *column)
{
    struct field *field = &column->field;
    char form[FLEN_VALUE];
    long start = 0, width = 0;
    int type = 0, code = 0;
    fits_get_acolparms(fits, number, column->name, &start, NULL, form, &field->scale, &field->zero,
                       column->null, NULL, &code);
    if (fits_ascii_tform(form, &type, &width, &(int){0}, &code))
        return code;
    field->kind = type == TSTRING ? FIELD_CHARS : FIELD_DIGITS;
    field->type = type == TFLOAT || type == TDOUBLE ? VALUE_FLOAT64 : VALUE_INT64;
    field->offset = (size_t)start - 1;
    field->size = column->bytes = (size_t)width;
    field->count = 1;
    const char *null = column->null + strspn(column->null, " ");
    field->null = (struct text){null, strlen(null)};
    return 0;
}

static farout_status check_extent(const struct file *file, const struct dataset *dataset,
                                  struct table *table, farout_error *error)
{
    char compressed[FLEN_VALUE];
    read_keyword(file->fits, "ZTABLE", 0, compressed);
    if (*compressed == 'T')
        return FAROUT_FAIL(error, FAROUT_ERROR_IO,
                           "the table is tile-compressed; expand it with funpack");
    LONGLONG start = 0, record_size = 0;
    int code = 0;
    fits_get_hduaddrll(file->fits, NULL, &start, NULL, &code);
    if (fits_read_key(file->fits, TLONGLONG, "NAXIS1", &record_size, NULL, &code))
        return fail(code, error);
    table->record_size = record_size;
    int64_t present = record_size > 0 ? (file->size - start) / record_size : 0;
    if (present < dataset->rows)
        return FAROUT_FAIL(error, FAROUT_ERROR_IO,
                           "it is cut short, with %" PRId64 " of its %" PRId64 " rows", present,
                           dataset->rows);
    return FAROUT_OK;
}

static farout_status describe(void *handle, const struct dataset *dataset, size_t memory,
                              field_fn *found, void *context, struct record_source *source,
                              farout_error *error)
{
    (void)memory;
    const struct file *file = handle;
    struct table *table = malloc(sizeof *table);
    if (!table)
        return FAROUT_FAIL_MEMORY(error);
    *table = (struct table){.fits = file->fits, .unit = (int)dataset->index + 1};
    *source = (struct record_source){.handle = table, .offset = -1};
    int type, code = 0;
    if (fits_movabs_hdu(file->fits, table->unit, &type, &code))
        return fail(code, error);
    FAROUT_TRY(check_extent(file, dataset, table, error));
    source->record_size = (size_t)table->record_size;

    size_t offset = 0;
    for (int number = 1; number <= (int)dataset->columns; number++) {
        struct description column = {.field = {.name = column.name, .offset = offset}};
        code = type == ASCII_TBL ? describe_ascii(file->fits, number, &column)
                                 : describe_binary(file->fits, number, &column);
        if (code)
            return fail(code, error);
        if (!*column.name)
            snprintf(column.name, sizeof column.name, "col%d", number);
        if (__builtin_add_overflow(column.field.offset, column.bytes, &offset) ||
            offset > source->record_size)
            return FAROUT_FAIL(error, FAROUT_ERROR_IO, "column %s lies outside the row",
                               column.name);
        FAROUT_TRY(found(context, &column.field, error));
    }
    return FAROUT_OK;
}

static farout_status read_records(void *handle, int64_t first, size_t count, void *records,
                                  farout_error *error)
{
    const struct table *table = handle;
    int code = 0;
    fits_movabs_hdu(table->fits, table->unit, NULL, &code);
    if (fits_read_tblbytes(table->fits, first + 1, 1, (LONGLONG)count * table->record_size, records,
                           &code))
        return fail(code, error);
    return FAROUT_OK;
}

FAROUT_API const struct record_module MODULE_TABLE = {
    .numbered = true,
    .open = open_file,
    .close = close_file,
    .list = list,
    .describe = describe,
    .read = read_records,
    .drop = free,
};
