/* What the module around libparquet and libarrow offers: a file as an Arrow C stream, and a
 * writer of Parquet. */
#ifndef FAROUT_FORMATS_ARROW_ARROW_MODULE_H
#define FAROUT_FORMATS_ARROW_ARROW_MODULE_H

#include "base/error.h"
#include "formats/arrow/arrow_abi.h"

#include <stdbool.h>

enum arrow_container { CONTAINER_PARQUET, CONTAINER_IPC_FILE, CONTAINER_IPC_STREAM };

struct arrow_request {
    enum arrow_container container;
    int file; /* a regular file, which must outlive the stream */
    /* For Parquet whose `file` is -1: its size, and a reader of its bytes. */
    int64_t size;
    bool (*read)(void *context, int64_t offset, void *buffer, size_t bytes);
    const bool *wanted;   /* for each top-level field, whether to decode it; NULL for all */
    size_t batch_bytes;   /* about how large a batch should be */
    size_t decoder_bytes; /* about how much more the decoding of Parquet may hold */

    /* Gives zeroed memory aligned to 64 bytes, or NULL. Every large buffer comes from here. */
    void *(*allocate)(void *context, size_t bytes);
    void (*release)(void *memory);
    /* Gives a new descriptor, which the module closes, or -1. */
    int (*temporary_file)(void *context);
    bool (*is_cancelled)(void *context);
    void *context;
};

struct parquet_writer;

/* A message gives the cause alone, without the file's name. */
struct arrow_module {
    /* The stream holds the wanted fields, and its arrays have been validated. `rows` is -1 when
     * unknown. */
    farout_status (*open)(const struct arrow_request *request, struct ArrowArrayStream *stream,
                          int64_t *rows, farout_error *error);

    /* Starts a Parquet file, whose bytes depend on the rows alone. Of the request it uses the
     * callbacks, and `decoder_bytes` for the rows that it holds back. It releases the schema.
     * Destroy `*writer` whether or not this succeeds. */
    farout_status (*create)(const struct arrow_request *request, FILE *stream,
                            struct ArrowSchema *schema, struct parquet_writer **writer,
                            farout_error *error);
    /* Takes over the batch, and writes the rows whose byte in `keep` is 1. Plain numbers and
     * strings are copied at once, but the buffers of other types may be in use until the next
     * `release_batches`. */
    farout_status (*append)(struct parquet_writer *writer, struct ArrowArray *batch,
                            const uint8_t *keep, farout_error *error);
    farout_status (*release_batches)(struct parquet_writer *writer, farout_error *error);
    farout_status (*finish)(struct parquet_writer *writer, farout_error *error);
    void (*destroy)(struct parquet_writer *writer);

    /* Releases both schemas, and makes `schema` one with the fields of both if their types allow.
     */
    void (*unify)(struct ArrowSchema *schema, struct ArrowSchema *other);
    /* Replaces the stream by one of `schema`, which it releases. A field that the stream lacks gets
     * the value that its entry in `values` spells, or null for NULL. It sets `*casts` if a field
     * changes type; a batch then fails if a value would change. */
    farout_status (*conform)(const struct arrow_request *request, struct ArrowArrayStream *stream,
                             struct ArrowSchema *schema, const char *const *values, bool *casts,
                             farout_error *error);
};

#endif
