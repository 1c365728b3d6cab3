/* The FITS, HDF5 and MAT formats: joins their modules to the reader of records. */
#include "formats/records/records.h"
#include "formats/registry.h"
#include "io/module.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { METADATA_SHARE = 32 }; /* of the budget */

static farout_status add_dataset(void *datasets, const struct dataset *dataset, farout_error *error)
{
    return farout_datasets_add(datasets, dataset, error);
}

/* An unlimited dimension is as long as the longest variable on it. */
static void extend_to_dimensions(struct datasets *datasets)
{
    struct dataset *end = datasets->items + datasets->count;
    for (struct dataset *item = datasets->items; item < end; item++)
        for (const struct dataset *other = datasets->items; item->dimension && other < end; other++)
            if (other->dimension == item->dimension && other->rows > item->rows)
                item->rows = other->rows;
}

static farout_status list(struct archive *archive, struct datasets *datasets, farout_error *error)
{
    const struct record_file *self = (struct record_file *)archive;
    datasets->numbered = self->module->numbered;
    farout_status status = self->module->list(self->handle, add_dataset, datasets, error);
    extend_to_dimensions(datasets);
    return farout_records_name_file(self, status, error);
}

static void close_file(struct archive *archive)
{
    struct record_file *self = (struct record_file *)archive;
    self->module->close(self->handle);
    free(self);
}

static farout_status open_file(enum module module, const char *kind, struct stream *stream,
                               struct job *job, struct reader **reader, farout_error *error)
{
    static const struct archive_methods methods = {list, farout_records_open, close_file};
    struct record_file file = {
        .archive = {&methods, farout_stream_name(stream), job},
        .kind = kind,
        .is_plain = farout_stream_size(stream) >= 0,
    };
    const void *table;
    const char *path;
    FAROUT_TRY(farout_module_load(module, file.archive.name, kind, &table, error));
    file.module = table;
    FAROUT_TRY(farout_stream_path(stream, &path, error));
    size_t memory = farout_budget_limit(job->budget) / METADATA_SHARE;
    FAROUT_TRY(farout_records_name_file(&file, file.module->open(path, memory, &file.handle, error),
                                        error));

    struct record_file *self = malloc(sizeof *self);
    if (!self) {
        file.module->close(file.handle);
        return FAROUT_FAIL_MEMORY(error);
    }
    *self = file;
    return farout_archive_open(&self->archive, reader, error);
}

static bool is_fits(const char *head, size_t size)
{
    return size >= 30 && memcmp(head, "SIMPLE  =", 9) == 0;
}

static farout_status open_fits(struct stream *stream, struct job *job, struct reader **reader,
                               farout_error *error)
{
    return open_file(MODULE_FITS, "a FITS file", stream, job, reader, error);
}

/* The signature may follow a block of the writer's own, whose size is 512 times a power of two. */
static bool is_hdf5(const char *head, size_t size)
{
    for (size_t offset = 0; offset + 8 <= size; offset = offset ? 2 * offset : 512)
        if (memcmp(head + offset, "\x89HDF\r\n\x1a\n", 8) == 0)
            return true;
    return false;
}

static farout_status open_hdf5(struct stream *stream, struct job *job, struct reader **reader,
                               farout_error *error)
{
    return open_file(MODULE_HDF5, "an HDF5 file", stream, job, reader, error);
}

/* Version 4 has no signature. It starts with five 32-bit numbers (a type of four small digits, the
 * rows, the columns, whether it is complex, and the length of a name) and then that name. */
static bool is_mat_4(const char *head, size_t size, bool swapped)
{
    enum { TYPE, ROWS, COLUMNS, IS_COMPLEX, NAME_BYTES, NUMBERS, HIGHEST_TYPE = 1052 };
    double numbers[NUMBERS];
    size_t name = NUMBERS * sizeof(uint32_t);
    if (size <= name)
        return false;
    farout_numbers_widen((struct numbers){head, sizeof(uint32_t), VALUE_UINT32, swapped}, NUMBERS,
                         numbers, 1);
    return numbers[TYPE] <= HIGHEST_TYPE && numbers[IS_COMPLEX] <= 1 &&
           isalpha((unsigned char)head[name]) &&
           (double)strnlen(head + name, size - name) + 1 == numbers[NAME_BYTES];
}

/* The header of version 5, which 6 and 7 share, ends in the version and the byte order. */
static bool is_mat(const char *head, size_t size)
{
    enum { HEADER_BYTES = 128, MARK_BYTES = 4 };
    const char *mark = size >= HEADER_BYTES ? head + HEADER_BYTES - MARK_BYTES : "none";
    return !memcmp(mark, "\0\1IM", MARK_BYTES) || !memcmp(mark, "\1\0MI", MARK_BYTES) ||
           is_mat_4(head, size, false) || is_mat_4(head, size, true);
}

static farout_status open_mat(struct stream *stream, struct job *job, struct reader **reader,
                              farout_error *error)
{
    const char *head;
    size_t size;
    FAROUT_TRY(farout_stream_peek(stream, FORMAT_HEAD_BYTES, &head, &size, error));
    if (is_hdf5(head, size)) /* version 7.3 */
        return open_hdf5(stream, job, reader, error);
    return open_file(MODULE_MAT, "a MAT file", stream, job, reader, error);
}

const struct format farout_mat_format = {"mat", is_mat, open_mat, NULL};
const struct format farout_fits_format = {"fits", is_fits, open_fits, NULL};
const struct format farout_hdf5_format = {"hdf5", is_hdf5, open_hdf5, NULL};
