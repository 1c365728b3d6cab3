/* What the module around libparquet and libarrow offers: any rows and fields of a file as an Arrow
 * C stream, and a writer of Parquet and IPC files. */
#ifndef FAROUT_FORMATS_ARROW_ARROW_MODULE_H
#define FAROUT_FORMATS_ARROW_ARROW_MODULE_H

#include "base/error.h"
#include "formats/arrow/arrow_abi.h"
#include "formats/row_groups.h"

#include <stdbool.h>

enum arrow_container { CONTAINER_PARQUET, CONTAINER_IPC_FILE, CONTAINER_IPC_STREAM };

struct arrow_request {
    enum arrow_container container;
    int file; /* a regular file, which must outlive the source */
    /* For Parquet whose `file` is -1: its size, and a reader of its bytes. */
    int64_t size;
    bool (*read)(void *context, int64_t offset, void *buffer, size_t bytes);
    size_t batch_bytes;      /* about how large a batch should be */
    size_t wide_batch_bytes; /* how large it may be, if it would otherwise have very few rows */
    size_t decoder_bytes;    /* about how much more the decoding of Parquet may hold */
    size_t spare_bytes;      /* how much memory that is no longer in use may be kept for reuse */
    /* Sources that are open at once with the same pair, if it is not NULL, are of one file. They
     * share its footer, which may be large. */
    const void *identity[2];

    /* Gives zeroed memory aligned to 64 bytes, or NULL. Every large buffer comes from here. */
    void *(*allocate)(void *context, size_t bytes);
    void (*release)(void *memory);
    /* Gives a new descriptor, which the module closes, or -1. */
    int (*temporary_file)(void *context);
    bool (*is_cancelled)(void *context);
    /* Unless `threads` is 1, runs tasks [0, count) on so many. The other callbacks, but for
     * `temporary_file`, may be called from those. Returns false if it was cancelled. */
    size_t threads;
    bool (*run)(void *context, size_t count, void (*task)(void *state, size_t index), void *state);
    void *context;
};

struct field_selection {
    bool wanted;
    size_t length; /* if it is a list, the length that is expected of it in every row; else 0 */
};

struct arrow_selection {
    const struct field_selection *fields; /* for each top-level field; NULL for all */
    struct group_rows rows;
};

#define EVERY_ROW ((struct group_rows){.count = INT64_MAX})

struct arrow_source;
struct table_writer;

/* A message gives the cause alone, without the file's name. */
struct arrow_module {
    /* `rows` is -1 when unknown, and `groups` is 0 if the file can only be read from its start.
     * Close `*source` whether or not this succeeds, after releasing its streams and arrays. */
    farout_status (*open)(const struct arrow_request *request, struct arrow_source **source,
                          int64_t *rows, size_t *groups, farout_error *error);
    /* Makes a stream of the selection, whose arrays have been validated. One at a time. */
    farout_status (*read)(struct arrow_source *source, struct arrow_selection selection,
                          struct ArrowArrayStream *stream, farout_error *error);
    /* Describes the selection's first row group, as far as its fields go. */
    farout_status (*describe)(struct arrow_source *source, struct arrow_selection selection,
                              struct row_group *group, farout_error *error);
    /* As in struct row_groups. */
    struct bounds (*bounds)(struct arrow_source *source, size_t group, const char *column);
    void (*close)(struct arrow_source *source);

    /* Starts a Parquet or IPC file, whose bytes depend on the rows alone. Of the request it uses
     * the container, the callbacks, and `decoder_bytes` for the rows that it holds back. It
     * releases the schema. Destroy `*writer` whether or not this succeeds. */
    farout_status (*create)(const struct arrow_request *request, FILE *stream,
                            struct ArrowSchema *schema, struct table_writer **writer,
                            farout_error *error);
    /* Takes over the batch, and writes the rows whose byte in `keep` is 1. Plain numbers and
     * strings are copied at once, but the buffers of other types may be in use until the next
     * `release_batches`. If `keep` is NULL it writes every row, and copies nothing at once. */
    farout_status (*append)(struct table_writer *writer, struct ArrowArray *batch,
                            const uint8_t *keep, farout_error *error);
    farout_status (*release_batches)(struct table_writer *writer, farout_error *error);
    farout_status (*finish)(struct table_writer *writer, farout_error *error);
    void (*destroy)(struct table_writer *writer);

    /* Releases both schemas, and makes `schema` one with the fields of both if their types
     * allow. */
    void (*unify)(struct ArrowSchema *schema, struct ArrowSchema *other);
    /* Replaces the stream by one of `schema`, which it releases. A field that the stream lacks gets
     * the value that its entry in `values` spells, or null for NULL. It sets `*casts` if a field
     * changes type; a batch then fails if a value would change. */
    farout_status (*conform)(const struct arrow_request *request, struct ArrowArrayStream *stream,
                             struct ArrowSchema *schema, const char *const *values, bool *casts,
                             farout_error *error);
};

#endif
