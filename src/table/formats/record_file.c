/* The FITS and HDF5 formats: joins their modules to the reader of records. */
#include "table/formats/formats.h"
#include "table/formats/module.h"
#include "table/formats/records.h"

#include <stdlib.h>
#include <string.h>

static farout_status add_dataset(void *datasets, const struct dataset *dataset, farout_error *error)
{
    return farout_datasets_add(datasets, dataset, error);
}

static farout_status list(struct archive *archive, struct datasets *datasets, farout_error *error)
{
    const struct record_file *self = (struct record_file *)archive;
    datasets->numbered = self->module->numbered;
    farout_status status = self->module->list(self->handle, add_dataset, datasets, error);
    return farout_records_explain(self, status, error);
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
    FAROUT_TRY(farout_records_explain(&file, file.module->open(path, &file.handle, error), error));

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

const struct format farout_fits_format = {"fits", is_fits, open_fits, NULL};
const struct format farout_hdf5_format = {"hdf5", is_hdf5, open_hdf5, NULL};
