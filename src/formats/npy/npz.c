/* The NPZ format: a ZIP archive whose members are NPY arrays. */
#include "base/numbers.h"
#include "formats/archive.h"
#include "formats/npy/npy.h"
#include "formats/npy/zip_module.h"
#include "formats/registry.h"
#include "io/module.h"
#include "job/settings/format.h"

#include <stdlib.h>

#define KIND "an NPZ file"
#define EXTENSION ".npy"

struct member {
    struct member *next;
    const struct zip_module *zip;
    void *handle;
    struct stream *stream;
    bool is_damaged;
    char name[]; /* the file's and the array's, for messages */
};

struct npz {
    struct archive archive;
    const struct zip_module *zip;
    void *handle;
    int64_t member_count;
    struct member *members; /* those that are open */
};

static farout_status add_file_name(const char *name, farout_status status,
                                   const farout_error *cause, farout_error *error)
{
    if (status == FAROUT_OK)
        return FAROUT_OK;
    return FAROUT_FAIL(error, status, "cannot read %s as " KIND ": %s", name, cause->message);
}

static farout_status pull(void *context, void *buffer, size_t size, size_t *got,
                          farout_error *error)
{
    struct member *member = context;
    farout_error cause;
    farout_status status = member->zip->read(member->handle, buffer, size, got, &cause);
    member->is_damaged = status != FAROUT_OK;
    return add_file_name(member->name, status, &cause, error);
}

static void close_members(struct npz *self)
{
    while (self->members) {
        struct member *member = self->members;
        self->members = member->next;
        farout_stream_close(member->stream);
        if (member->handle)
            self->zip->close_member(member->handle);
        free(member);
    }
}

/* The member becomes the first of self->members. */
static farout_status open_member(struct npz *self, const struct dataset *dataset,
                                 farout_error *error)
{
    const struct archive *archive = &self->archive;
    size_t size = strlen(archive->name) + strlen(dataset->name) + sizeof " (array )";
    struct member *member = calloc(1, sizeof *member + size);
    if (!member)
        return FAROUT_FAIL_MEMORY(error);
    snprintf(member->name, size, "%s (array %s)", archive->name, dataset->name);
    member->zip = self->zip;
    member->next = self->members;
    self->members = member;

    farout_error cause;
    farout_status status =
        self->zip->open_member(self->handle, dataset->index, &member->handle, &cause);
    FAROUT_TRY(add_file_name(member->name, status, &cause, error));
    return farout_stream_wrap(pull, member, member->name, archive->job, &member->stream, error);
}

static farout_status open_array(struct archive *archive, const struct dataset *dataset,
                                size_t parts, struct reader **reader, farout_error *error)
{
    struct npz *self = (struct npz *)archive;
    FAROUT_TRY(open_member(self, dataset, error));
    const struct member *member = self->members;
    FAROUT_TRY(farout_npy_open(member->stream, archive->job, reader, error));
    const struct matrix_layout *matrix = (*reader)->matrix;
    if (parts > 1 && matrix && matrix->column_major && (*reader)->column_count > 1)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "%s is in Fortran order, so it can only be read alone; change --dataset",
                           member->name);
    return FAROUT_OK;
}

/* Reads the member to its end, since only the checksum tells a damaged header from that of an array
 * that is no table. */
static farout_status check_rest(struct member *member, farout_error *error)
{
    char bytes[4096];
    for (size_t got = 1; got;)
        FAROUT_TRY(farout_stream_read(member->stream, bytes, sizeof bytes, &got, error));
    return FAROUT_OK;
}

/* Fills in the array's shape. One that cannot be read, such as a pickled object, keeps none. */
static farout_status measure(struct npz *self, struct dataset *dataset, farout_error *error)
{
    FAROUT_TRY(open_member(self, dataset, error));
    struct stream *stream = self->members->stream;
    struct text head;
    FAROUT_TRY(farout_stream_peek(stream, FORMAT_HEAD_BYTES, &head.bytes, &head.length, error));
    dataset->is_table = farout_npy_may_be_table(head);

    struct reader *reader = NULL;
    farout_status status = farout_npy_open(stream, self->archive.job, &reader, error);
    if (status == FAROUT_OK) {
        dataset->rows = reader->rows;
        dataset->columns = reader->column_count;
    }
    if (status == FAROUT_ERROR_DATA && !self->members->is_damaged)
        status = check_rest(self->members, error);
    if (reader)
        reader->methods->close(reader);
    close_members(self);
    return status;
}

static bool has_member(const struct npz *self, const char *name)
{
    for (int64_t index = 0; index < self->member_count; index++) {
        const char *path = self->zip->name(self->handle, index);
        if (path && strcmp(path, name) == 0)
            return true;
    }
    return false;
}

/* Refuses an archive whose members show that another program has given it a structure. */
static farout_status check_kind(const struct npz *self, farout_error *error)
{
    static const char sparse[] = "a sparse matrix; load it, and save its toarray() as NPY";
    static const struct {
        const char *members[3], *refusal;
    } kinds[] = {
        {{"data.npy", "indices.npy", "indptr.npy"}, sparse},
        {{"data.npy", "row.npy", "shape.npy"}, sparse},
        {{"data.npy", "coords.npy", "shape.npy"}, sparse},
        {{"data.npy", "offsets.npy", "format.npy"}, sparse},
        {{"xl/workbook.xml"}, "an Excel workbook; save the sheet as CSV"},
        {{"mimetype", "content.xml"}, "an OpenDocument file; save the sheet as CSV"},
        {{"model.weights.h5"}, "a Keras model; save the table as NPY"},
    };
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        bool matches = true;
        for (size_t i = 0; i < COUNT_OF(kinds->members) && kinds[kind].members[i]; i++)
            matches = matches && has_member(self, kinds[kind].members[i]);
        if (matches)
            return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s is %s", self->archive.name,
                               kinds[kind].refusal);
    }
    return FAROUT_OK;
}

/* An array that cannot be read is listed too. It might be the table, so no other array may be
 * chosen in its place, and choosing it gives the reason. */
static farout_status list(struct archive *archive, struct datasets *datasets, farout_error *error)
{
    struct npz *self = (struct npz *)archive;
    if (!archive->job->format->dataset)
        FAROUT_TRY(check_kind(self, error));
    for (int64_t index = 0; index < self->member_count; index++) {
        const char *path = self->zip->name(self->handle, index);
        size_t length = path ? strlen(path) : 0;
        if (length <= strlen(EXTENSION) ||
            strcmp(path + length - strlen(EXTENSION), EXTENSION) != 0)
            continue;
        char name[512];
        snprintf(name, sizeof name, "%.*s", (int)(length - strlen(EXTENSION)), path);
        struct dataset dataset = {.name = name, .index = index, .rows = -1};
        FAROUT_TRY(measure(self, &dataset, error));
        FAROUT_TRY(farout_datasets_add(datasets, &dataset, error));
    }
    if (datasets->count == 0)
        return FAROUT_FAIL(
            error, FAROUT_ERROR_DATA,
            "%s is a ZIP archive that holds no NumPy arrays; unpack it, or pipe its table in: "
            "unzip -p FILE NAME | farout COMMAND -",
            archive->name);
    return FAROUT_OK;
}

static void close_archive(struct archive *archive)
{
    struct npz *self = (struct npz *)archive;
    close_members(self);
    self->zip->close(self->handle);
    free(self);
}

static farout_status open_npz(struct stream *stream, struct job *job, struct reader **reader,
                              farout_error *error)
{
    static const struct archive_methods methods = {list, open_array, close_archive};
    struct npz npz = {.archive = {&methods, farout_stream_name(stream), job}};
    const void *table;
    const char *path;
    FAROUT_TRY(farout_module_load(MODULE_ZIP, npz.archive.name, KIND, &table, error));
    npz.zip = table;
    FAROUT_TRY(farout_stream_path(stream, &path, error));
    farout_error cause;
    farout_status status = npz.zip->open(path, &npz.handle, &npz.member_count, &cause);
    FAROUT_TRY(add_file_name(npz.archive.name, status, &cause, error));

    struct npz *self = malloc(sizeof *self);
    if (!self) {
        npz.zip->close(npz.handle);
        return FAROUT_FAIL_MEMORY(error);
    }
    *self = npz;
    return farout_archive_open(&self->archive, reader, error);
}

/* An archive starts with its first member, or if it has none with its end. */
static bool is_zip(const char *head, size_t size)
{
    return size >= 4 && (memcmp(head, "PK\3\4", 4) == 0 || memcmp(head, "PK\5\6", 4) == 0);
}

const struct format farout_npz_format = {"npz", is_zip, open_npz, NULL};
