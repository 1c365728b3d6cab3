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

/* The library measures its cache of metadata as the file stores it, but the index of a dataset's
 * chunks takes so many times that in memory. */
enum { METADATA_EXPANSION = 8 };
#define LEAST_METADATA_BYTES (64 * KIB)

/* The library holds about 6 KiB for each chunk that one read touches, and gets slower with more. */
enum { CHUNKS_PER_READ = 32 };

/* What the library's cache takes for each chunk besides its values. */
#define CACHE_ENTRY_BYTES (1 * KIB)

/* Up to this size, finding a chunk takes the library longer than reading it. */
#define SMALL_CHUNK_BYTES (1 * KIB)

struct file {
    hid_t id;
    hid_t buffered; /* the same file read through stdio, once a dataset has needed that */
};

struct table {
    hid_t dataset, type;
    struct shape shape;
    hsize_t slab_rows, slab_width; /* the most that one read takes; see slab_columns */
    bool has_plain_chunks;         /* each slab is one small chunk, which is stored as it is read */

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

static void limit_metadata(hid_t access, size_t memory)
{
    H5AC_cache_config_t cache = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    H5Pget_mdc_config(access, &cache);
    cache.max_size = clamp_size(memory / METADATA_EXPANSION, LEAST_METADATA_BYTES, cache.max_size);
    cache.min_size = min_size(cache.min_size, cache.max_size);
    cache.initial_size = min_size(cache.initial_size, cache.max_size);
    H5Pset_mdc_config(access, &cache);
}

static farout_status open_id(const char *path, size_t memory, struct file *file,
                             farout_error *error)
{
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    limit_metadata(access, memory);
    /* The default driver insists on resolving a link, and a temporary copy has no name to reach. */
    char resolved[PATH_MAX];
    if (!realpath(path, resolved))
        H5Pset_fapl_stdio(access);
    file->id = H5Fopen(path, H5F_ACC_RDONLY, access);
    farout_status status = file->id < 0 ? farout_hdf5_fail(error) : FAROUT_OK;
    H5Pclose(access);
    return status;
}

static farout_status open_file(const char *path, size_t memory, void **handle, farout_error *error)
{
    struct file *file = malloc(sizeof *file);
    if (!file)
        return FAROUT_FAIL_MEMORY(error);
    file->buffered = H5I_INVALID_HID;
    lock_library();
    /* Each of its two ids has a cache. */
    farout_status status = unlock_library(open_id(path, memory / 2, file, error));
    if (status != FAROUT_OK)
        free(file);
    else
        *handle = file;
    return status;
}

/* The default driver makes a system call for each chunk, however small. */
static farout_status open_buffered(struct file *file, farout_error *error)
{
    char path[PATH_MAX] = "";
    H5Fget_name(file->id, path, sizeof path);
    hid_t access = H5Fget_access_plist(file->id);
    H5Pset_fapl_stdio(access);
    file->buffered = H5Fopen(path, H5F_ACC_RDONLY, access);
    farout_status status = file->buffered < 0 ? farout_hdf5_fail(error) : FAROUT_OK;
    H5Pclose(access);
    return status;
}

static void close_file(void *handle)
{
    struct file *file = handle;
    lock_library();
    if (file->buffered >= 0)
        H5Fclose(file->buffered);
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

struct chunks {
    hsize_t extent[H5S_MAX_RANK];
    size_t bytes;   /* of one, once expanded; 0 if the dataset has no chunks */
    size_t per_row; /* how many lie side by side */
    bool is_filtered;
};

static struct chunks find_chunks(const struct table *table)
{
    const struct shape *shape = &table->shape;
    struct chunks chunks = {.per_row = 1};
    hid_t creation = H5Dget_create_plist(table->dataset);
    bool is_chunked = H5Pget_layout(creation) == H5D_CHUNKED &&
                      H5Pget_chunk(creation, shape->rank, chunks.extent) == shape->rank;
    chunks.is_filtered = H5Pget_nfilters(creation) != 0;
    H5Pclose(creation);
    chunks.bytes = is_chunked ? H5Tget_size(table->type) : 0;
    for (int axis = 0; chunks.bytes && axis < shape->rank; axis++) {
        chunks.bytes *= chunks.extent[axis]; /* the format keeps a chunk under 4 GiB */
        if (axis != shape->transposed && chunks.extent[axis])
            chunks.per_row *= divide_up(shape->extent[axis], chunks.extent[axis]);
    }
    return chunks;
}

/* A read takes some rows, some of the length of this axis, and all of any further axes. */
static hsize_t slab_columns(const struct shape *shape)
{
    return shape->rank > 1 ? shape->extent[!shape->transposed] : 1;
}

/* A transposed matrix is read one column at a time. */
static void size_slabs(struct table *table, const struct chunks *chunks, bool is_as_stored)
{
    const struct shape *shape = &table->shape;
    table->slab_rows = shape->rows;
    table->slab_width = shape->transposed ? 1 : slab_columns(shape);
    if (chunks->bytes == 0 || chunks->per_row == 0)
        return;
    table->has_plain_chunks = is_as_stored && !table->allocates && !shape->transposed &&
                              !chunks->is_filtered && chunks->bytes <= SMALL_CHUNK_BYTES &&
                              memcmp(chunks->extent + 1, shape->extent + 1,
                                     (size_t)(shape->rank - 1) * sizeof(hsize_t)) == 0;
    if (table->has_plain_chunks) {
        table->slab_rows = chunks->extent[0];
        return;
    }
    size_t across = shape->transposed ? 1 : chunks->per_row;
    table->slab_rows = max_size(CHUNKS_PER_READ / across, 1) * chunks->extent[shape->transposed];
    if (across > CHUNKS_PER_READ) {
        size_t deep = across / divide_up(shape->extent[1], chunks->extent[1]);
        table->slab_width = max_size(CHUNKS_PER_READ / max_size(deep, 1), 1) * chunks->extent[1];
    }
}

/* Reopens the dataset with a cache for one band of chunks, so that each is expanded only once
 * however the batches cut it. With less memory than that, reading is slower but the same. */
static farout_status size_cache(struct file *file, const char *name, size_t memory,
                                const struct chunks *chunks, struct table *table, size_t *held,
                                farout_error *error)
{
    size_t bytes = chunks->bytes;
    if (bytes == 0)
        return FAROUT_OK;
    size_t entry_bytes = bytes + CACHE_ENTRY_BYTES;
    size_t cached = clamp_size(memory / entry_bytes, 1, max_size(chunks->per_row, 1));
    *held += cached * entry_bytes + 2 * bytes; /* a filter has an input and an output */

    bool is_small = bytes <= SMALL_CHUNK_BYTES;
    if (is_small && file->buffered < 0)
        FAROUT_TRY(open_buffered(file, error));
    hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_chunk_cache(access, 8 * cached + 1, cached * bytes, 1.0);
    H5Dclose(table->dataset);
    table->dataset = H5Dopen2(is_small ? file->buffered : file->id, name, access);
    farout_status status = table->dataset < 0 ? farout_hdf5_fail(error) : FAROUT_OK;
    H5Pclose(access);
    return status;
}

static farout_status open_table(struct file *file, const char *name, size_t memory,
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
    if (is_as_stored && !table->shape.transposed && H5Dget_offset(table->dataset) != HADDR_UNDEF &&
        H5Dget_storage_size(table->dataset) > 0)
        source->offset = (int64_t)H5Dget_offset(table->dataset);
    source->held_bytes = is_as_stored ? 0 : min_size(CONVERSION_BYTES, memory);
    struct chunks chunks = find_chunks(table);
    size_slabs(table, &chunks, is_as_stored);
    return size_cache(file, name, memory, &chunks, table, &source->held_bytes, error);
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

struct slab {
    hsize_t row, rows, column, columns;
};

/* Copies a whole chunk past the library's selections, which cost more than a small one does. It
 * returns false if the file does not store the chunk in full. */
static bool copy_chunk(const struct table *table, hsize_t row, size_t bytes, void *records)
{
    hsize_t start[H5S_MAX_RANK] = {row}, stored;
    uint32_t filters;
    return H5Dget_chunk_storage_size(table->dataset, start, &stored) >= 0 && stored == bytes &&
           H5Dread_chunk(table->dataset, H5P_DEFAULT, start, &filters, records) >= 0;
}

/* Reads into the records that start with the slab's first row. `origin` is the dataset's space. */
static farout_status read_slab(const struct table *table, hid_t origin, struct slab slab,
                               void *records, farout_error *error)
{
    const struct shape *shape = &table->shape;
    hsize_t start[H5S_MAX_RANK] = {0, slab.column};
    hsize_t extent[H5S_MAX_RANK];
    memcpy(extent, shape->extent, sizeof extent);
    extent[0] = slab.rows;
    extent[1] = slab_columns(shape);
    hid_t target = H5Screate_simple(shape->rank, extent, NULL);
    extent[1] = slab.columns;
    if (slab.columns < slab_columns(shape))
        H5Sselect_hyperslab(target, H5S_SELECT_SET, start, NULL, extent, NULL);

    start[shape->transposed] = slab.row;
    extent[shape->transposed] = slab.rows;
    start[!shape->transposed] = slab.column;
    extent[!shape->transposed] = slab.columns;
    farout_status status = FAROUT_OK;
    if (H5Sselect_hyperslab(origin, H5S_SELECT_SET, start, NULL, extent, NULL) < 0 ||
        H5Dread(table->dataset, table->type, target, origin, H5P_DEFAULT, records) < 0)
        status = farout_hdf5_fail(error);
    H5Sclose(target);
    return status;
}

static farout_status read_slabs(struct table *table, hid_t origin, hsize_t first, hsize_t count,
                                char *records, farout_error *error)
{
    size_t elements = table->shape.elements, record_size = elements * H5Tget_size(table->type);
    hsize_t width = slab_columns(&table->shape);
    for (struct slab slab = {.row = first}; slab.row < first + count;) {
        slab.rows =
            min_size(first + count - slab.row, table->slab_rows - slab.row % table->slab_rows);
        char *to = records + (slab.row - first) * record_size;
        bool is_copied = table->has_plain_chunks && slab.rows == table->slab_rows &&
                         copy_chunk(table, slab.row, slab.rows * record_size, to);
        for (slab.column = 0; !is_copied && slab.column < width; slab.column += slab.columns) {
            slab.columns = min_size(width - slab.column, table->slab_width);
            FAROUT_TRY(read_slab(table, origin, slab, to, error));
        }
        slab.row += slab.rows;
        table->records = table->allocates ? records : NULL;
        table->held_elements = (slab.row - first) * elements;
    }
    return FAROUT_OK;
}

static farout_status read_records(void *handle, int64_t first, size_t count, void *records,
                                  farout_error *error)
{
    struct table *table = handle;
    lock_library();
    reclaim(table);
    hid_t origin = H5Dget_space(table->dataset);
    farout_status status = read_slabs(table, origin, (hsize_t)first, count, records, error);
    H5Sclose(origin);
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
