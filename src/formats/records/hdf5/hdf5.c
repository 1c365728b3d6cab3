/* The module that opens an HDF5 file and fetches the rows of its datasets. */
#include "base/numbers.h"
#include "formats/records/hdf5/hdf5_module.h"
#include "io/module.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#if !H5_VERSION_GE(1, 12, 0)
#define H5Treclaim H5Dvlen_reclaim
#endif

/* What the library takes to convert types, and for the metadata that it keeps. */
#define CONVERSION_BYTES (2 * MIB)

struct file {
    hid_t id;
};

struct table {
    hid_t dataset, type;
    struct shape shape;

    /* The records last read, while the library has strings allocated for them. */
    bool allocates;
    void *records;
    hsize_t held_elements;
};

/* ---- Calls into the library ---- */

/* Most builds of the library allow one thread at a time, and print their errors by default. */
static pthread_mutex_t library = PTHREAD_MUTEX_INITIALIZER;
static H5E_auto2_t printer;
static void *printer_context;

static void silence(void)
{
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

static void lock_library(void)
{
    pthread_mutex_lock(&library);
    H5Eget_auto2(H5E_DEFAULT, &printer, &printer_context);
    silence();
}

static farout_status unlock_library(farout_status status)
{
    H5Eset_auto2(H5E_DEFAULT, printer, printer_context);
    pthread_mutex_unlock(&library);
    return status;
}

static herr_t keep_cause(unsigned depth, const H5E_error2_t *entry, void *error)
{
    /* A search for a missing filter's plugin says less than the entry above it, which names it. */
    if (entry->maj_num == H5E_PLUGIN)
        return 0;
    (void)depth;
    farout_describe(error, 0, "%.*s", (int)strcspn(entry->desc, "\n"), entry->desc);
    return 1;
}

farout_status farout_hdf5_fail(farout_error *error)
{
    farout_describe(error, 0, "it is damaged");
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_cause, error);

    /* A damaged file makes the library leak, of which its own exit handler complains. */
    static bool is_silent_at_exit;
    if (!is_silent_at_exit)
        is_silent_at_exit = atexit(silence) == 0;
    return FAROUT_ERROR_IO;
}

/* ---- Files ---- */

static farout_status open_id(const char *path, struct file *file, farout_error *error)
{
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    /* The default driver insists on resolving a link, and a temporary copy has no name to reach. */
    char resolved[PATH_MAX];
    if (!realpath(path, resolved))
        H5Pset_fapl_stdio(access);
    file->id = H5Fopen(path, H5F_ACC_RDONLY, access);
    farout_status status = file->id < 0 ? farout_hdf5_fail(error) : FAROUT_OK;
    H5Pclose(access);
    return status;
}

static farout_status open_file(const char *path, void **handle, farout_error *error)
{
    struct file *file = malloc(sizeof *file);
    if (!file)
        return FAROUT_FAIL_MEMORY(error);
    lock_library();
    farout_status status = unlock_library(open_id(path, file, error));
    if (status != FAROUT_OK)
        free(file);
    else
        *handle = file;
    return status;
}

static void close_file(void *handle)
{
    struct file *file = handle;
    lock_library();
    H5Fclose(file->id);
    unlock_library(FAROUT_OK);
    free(file);
}

static farout_status list(void *handle, dataset_fn *found, void *context, farout_error *error)
{
    const struct file *file = handle;
    lock_library();
    return unlock_library(farout_hdf5_list(file->id, found, context, error));
}

/* ---- Datasets ---- */

/* The bytes of one compressed chunk once expanded, and how many chunks lie side by side; or 0. */
static size_t chunk_bytes(const struct table *table, size_t *chunks_per_row)
{
    const struct shape *shape = &table->shape;
    hsize_t chunk[H5S_MAX_RANK];
    hid_t creation = H5Dget_create_plist(table->dataset);
    bool is_chunked = H5Pget_layout(creation) == H5D_CHUNKED &&
                      H5Pget_chunk(creation, shape->rank, chunk) == shape->rank;
    H5Pclose(creation);
    size_t bytes = is_chunked ? H5Tget_size(table->type) : 0;
    *chunks_per_row = 1;
    for (int axis = 0; bytes && axis < shape->rank; axis++) {
        bytes *= chunk[axis]; /* the format keeps a chunk under 4 GiB */
        if (axis != shape->transposed && chunk[axis])
            *chunks_per_row *= divide_up(shape->extent[axis], chunk[axis]);
    }
    return bytes;
}

/* Reopens the dataset with a cache for one band of chunks, so that each is expanded only once
 * however the batches cut it. With less memory than that, reading is slower but the same. */
static farout_status size_cache(const struct file *file, const char *name, size_t memory,
                                struct table *table, size_t *held, farout_error *error)
{
    size_t chunks_per_row;
    size_t bytes = chunk_bytes(table, &chunks_per_row);
    if (bytes == 0)
        return FAROUT_OK;
    size_t cached = clamp_size(memory / bytes, 1, max_size(chunks_per_row, 1));
    *held += (cached + 2) * bytes; /* a filter has an input and an output */

    hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_chunk_cache(access, 8 * cached + 1, cached * bytes, 1.0);
    H5Dclose(table->dataset);
    table->dataset = H5Dopen2(file->id, name, access);
    farout_status status = table->dataset < 0 ? farout_hdf5_fail(error) : FAROUT_OK;
    H5Pclose(access);
    return status;
}

static farout_status open_table(const struct file *file, const char *name, size_t memory,
                                struct table *table, struct record_source *source,
                                farout_error *error)
{
    table->dataset = H5Dopen2(file->id, name, H5P_DEFAULT);
    if (table->dataset < 0)
        return farout_hdf5_fail(error);
    table->shape = farout_hdf5_shape(table->dataset);
    FAROUT_TRY(farout_hdf5_check_storage(table->dataset, &source->is_unwritten, error));
    hid_t stored = H5Dget_type(table->dataset);
    table->type = farout_hdf5_memory_type(stored);
    farout_status status = table->type < 0 ? farout_hdf5_fail(error) : FAROUT_OK;
    bool is_as_stored = status == FAROUT_OK && H5Tequal(stored, table->type) > 0;
    H5Tclose(stored);
    FAROUT_TRY(status);

    table->allocates =
        H5Tdetect_class(table->type, H5T_VLEN) > 0 || H5Tdetect_class(table->type, H5T_STRING) > 0;
    if (__builtin_mul_overflow(table->shape.elements, H5Tget_size(table->type),
                               &source->record_size))
        source->record_size = SIZE_MAX;
    if (is_as_stored && !table->shape.transposed && H5Dget_storage_size(table->dataset) > 0 &&
        H5Dget_offset(table->dataset) != HADDR_UNDEF)
        source->offset = (int64_t)H5Dget_offset(table->dataset);
    source->held_bytes = is_as_stored ? 0 : min_size(CONVERSION_BYTES, memory);
    return size_cache(file, name, memory, table, &source->held_bytes, error);
}

static farout_status describe(void *handle, const struct dataset *dataset, size_t memory,
                              field_fn *found, void *context, struct record_source *source,
                              farout_error *error)
{
    struct table *table = malloc(sizeof *table);
    if (!table)
        return FAROUT_FAIL_MEMORY(error);
    *table = (struct table){.dataset = H5I_INVALID_HID, .type = H5I_INVALID_HID};
    *source = (struct record_source){.handle = table, .offset = -1};
    lock_library();
    farout_status status = open_table(handle, dataset->name, memory, table, source, error);
    source->absent_rows = dataset->rows - (int64_t)table->shape.rows;
    if (status == FAROUT_OK)
        status =
            farout_hdf5_fields(table->dataset, table->type, &table->shape, found, context, error);
    return unlock_library(status);
}

static void reclaim(struct table *table)
{
    if (!table->records)
        return;
    hid_t space = H5Screate_simple(1, &table->held_elements, NULL);
    H5Treclaim(table->type, space, H5P_DEFAULT, table->records);
    H5Sclose(space);
    table->records = NULL;
}

/* Reads whole rows, or of a transposed matrix one column into its place in each record. */
static farout_status read_slab(const struct table *table, hsize_t first, hsize_t count,
                               hsize_t column, void *records, farout_error *error)
{
    const struct shape *shape = &table->shape;
    hsize_t start[H5S_MAX_RANK] = {first};
    hsize_t extent[H5S_MAX_RANK];
    memcpy(extent, shape->extent, sizeof extent);
    extent[0] = count;
    if (shape->transposed)
        extent[1] = shape->elements;
    hid_t target = H5Screate_simple(shape->rank, extent, NULL);
    if (shape->transposed) {
        H5Sselect_hyperslab(target, H5S_SELECT_SET, (hsize_t[]){0, column}, NULL,
                            (hsize_t[]){count, 1}, NULL);
        start[0] = column;
        start[1] = first;
        extent[0] = 1;
        extent[1] = count;
    }
    hid_t origin = H5Dget_space(table->dataset);
    farout_status status = FAROUT_OK;
    if (H5Sselect_hyperslab(origin, H5S_SELECT_SET, start, NULL, extent, NULL) < 0 ||
        H5Dread(table->dataset, table->type, target, origin, H5P_DEFAULT, records) < 0)
        status = farout_hdf5_fail(error);
    H5Sclose(origin);
    H5Sclose(target);
    return status;
}

static farout_status read_records(void *handle, int64_t first, size_t count, void *records,
                                  farout_error *error)
{
    struct table *table = handle;
    size_t slabs = table->shape.transposed ? table->shape.elements : 1;
    farout_status status = FAROUT_OK;
    lock_library();
    reclaim(table);
    for (size_t i = 0; i < slabs && status == FAROUT_OK; i++)
        status = read_slab(table, (hsize_t)first, count, i, records, error);
    if (status == FAROUT_OK && table->allocates) {
        table->records = records;
        table->held_elements = count * table->shape.elements;
    }
    return unlock_library(status);
}

static void drop(void *handle)
{
    struct table *table = handle;
    lock_library();
    reclaim(table);
    H5Tclose(table->type);
    H5Dclose(table->dataset);
    unlock_library(FAROUT_OK);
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
