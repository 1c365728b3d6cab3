/* Copies an Arrow stream to a temporary file and reads it back. For each batch the file holds its
 * size and row count, and then the packed batch. */
#include "result/emit/arrow_copy.h"

#include "base/numbers.h"
#include "formats/arrow/arrow_host.h"
#include "formats/arrow/arrow_unowned.h"
#include "formats/schema.h"
#include "io/file.h"
#include "io/spill/file.h"
#include "result/emit/arrow_pack.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* The lengths of lists are judged by this many rows of the first batch, so no slice has fewer. */
enum { LEAST_SLICE_ROWS = 4096 };

struct batch_header {
    int64_t bytes, rows;
};

_Static_assert(sizeof(struct batch_header) % PACK_ALIGNMENT == 0,
               "the batch that follows is aligned");

struct arrow_copy {
    struct job job; /* whose budget holds the descriptions of slices */
    struct ArrowSchema schema;
    struct sink sink;
};

/* ---- Writing ---- */

static void put_batch(struct arrow_copy *copy, const struct ArrowArray *batch)
{
    struct sink counter = {0};
    farout_pack(&counter, &copy->schema, batch);
    struct batch_header header = {(int64_t)sink_size(&counter), batch->length};
    farout_sink_bytes(&copy->sink, &header, sizeof header);
    farout_pack(&copy->sink, &copy->schema, batch);
    farout_monitor_advance(copy->job.monitor, batch->length);
}

static farout_status copy_batches(struct arrow_copy *copy, struct arrow_origin *origin,
                                  farout_error *error)
{
    struct ArrowArrayStream *stream = &origin->stream;
    FAROUT_TRY(farout_arrow_check(origin, stream->get_schema(stream, &copy->schema), error));
    FAROUT_TRY(farout_pack_check(&copy->schema, error));
    farout_monitor_phase(copy->job.monitor, "copying", "rows", 0);
    for (;;) {
        struct ArrowArray batch = {0};
        FAROUT_TRY(farout_monitor_check(copy->job.monitor, error));
        FAROUT_TRY(farout_sink_check(&copy->sink, TEMPORARY_FILE, error));
        FAROUT_TRY(farout_arrow_check(origin, stream->get_next(stream, &batch), error));
        if (!batch.release)
            break;
        if (batch.length > 0)
            put_batch(copy, &batch);
        batch.release(&batch);
    }
    farout_sink_flush(&copy->sink);
    return farout_sink_check(&copy->sink, TEMPORARY_FILE, error);
}

static farout_status open_file(struct arrow_copy *copy, farout_error *error)
{
    int file;
    FAROUT_TRY(farout_spill_file(&copy->job, &file, error));
    copy->sink.stream = fdopen(file, "w");
    if (copy->sink.stream)
        return FAROUT_OK;
    close(file);
    return FAROUT_FAIL_MEMORY(error);
}

farout_status farout_arrow_copy_new(const farout_input *input, const farout_options *options,
                                    struct arrow_copy **copy, farout_error *error)
{
    *copy = calloc(1, sizeof **copy);
    if (!*copy)
        return FAROUT_FAIL_MEMORY(error);
    FAROUT_TRY(farout_job_start(&(*copy)->job, options, error));
    FAROUT_TRY(open_file(*copy, error));
    struct arrow_origin *origin;
    FAROUT_TRY(farout_arrow_input_open(input, &origin, error));
    farout_status status = copy_batches(*copy, origin, error);
    farout_arrow_close(origin);
    return status;
}

void farout_arrow_copy_free(struct arrow_copy *copy)
{
    if (!copy)
        return;
    if (copy->schema.release)
        copy->schema.release(&copy->schema);
    if (copy->sink.stream)
        fclose(copy->sink.stream);
    farout_job_end(&copy->job);
    free(copy);
}

/* ---- Reading ---- */

struct cursor {
    struct arrow_copy *copy;
    int64_t offset; /* of a batch's header */
    int64_t row;    /* in that batch */
    farout_error error;
};

/* Each slice maps its whole batch, of which only the pages that it touches take memory. */
struct slice {
    struct pool pool;
    char *mapping;
    size_t bytes;
};

static void free_slice(struct slice *slice)
{
    if (slice->mapping != MAP_FAILED)
        munmap(slice->mapping, slice->bytes);
    farout_pool_clear(&slice->pool);
    free(slice);
}

static void release_slice(struct ArrowArray *batch)
{
    free_slice(batch->private_data);
    batch->release = NULL;
}

/* A record batch has no offset of its own, so its columns take it. */
static void narrow(struct ArrowArray *batch, int64_t first, int64_t rows)
{
    for (int64_t i = 0; i < batch->n_children; i++) {
        batch->children[i]->offset += batch->offset + first;
        batch->children[i]->length = rows;
    }
    batch->offset = batch->null_count = 0;
    batch->length = rows;
}

static farout_status map_slice(struct cursor *cursor, struct slice *slice, struct ArrowArray *batch)
{
    int file = fileno(cursor->copy->sink.stream);
    struct batch_header header;
    FAROUT_TRY(farout_file_read(file, TEMPORARY_FILE, cursor->offset, &header, sizeof header,
                                &cursor->error));
    int64_t start = cursor->offset + (int64_t)sizeof header, skip = start % sysconf(_SC_PAGESIZE);
    slice->bytes = (size_t)(skip + header.bytes);
    slice->mapping = mmap(NULL, slice->bytes, PROT_READ, MAP_SHARED, file, start - skip);
    if (slice->mapping == MAP_FAILED)
        return FAROUT_FAIL_IO(&cursor->error, errno, "cannot map %s", TEMPORARY_FILE);
    FAROUT_TRY(farout_unpack(slice->mapping + skip, &slice->pool, batch, &cursor->error));

    size_t usual = farout_batch_rows(&cursor->copy->job, (size_t)(header.bytes / header.rows));
    narrow(
        batch, cursor->row,
        (int64_t)min_size(max_size(usual, LEAST_SLICE_ROWS), (size_t)(header.rows - cursor->row)));
    cursor->row += batch->length;
    if (cursor->row == header.rows)
        *cursor = (struct cursor){.copy = cursor->copy, .offset = start + header.bytes};
    return FAROUT_OK;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *batch)
{
    struct cursor *cursor = stream->private_data;
    batch->release = NULL;
    if (cursor->offset == (int64_t)sink_size(&cursor->copy->sink))
        return 0;
    struct slice *slice = malloc(sizeof *slice);
    if (!slice)
        return ENOMEM;
    *slice = (struct slice){.pool.budget = cursor->copy->job.budget, .mapping = MAP_FAILED};
    if (map_slice(cursor, slice, batch) != FAROUT_OK) {
        free_slice(slice);
        batch->release = NULL;
        return EIO;
    }
    batch->private_data = slice;
    batch->release = release_slice;
    return 0;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema)
{
    const struct cursor *cursor = stream->private_data;
    *schema = cursor->copy->schema;
    schema->release = release_unowned_schema;
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    const struct cursor *cursor = stream->private_data;
    return *cursor->error.message ? cursor->error.message : NULL;
}

static void release_stream(struct ArrowArrayStream *stream)
{
    free(stream->private_data);
    stream->release = NULL;
}

int farout_arrow_copy_open(void *context, struct ArrowArrayStream *stream)
{
    struct cursor *cursor = malloc(sizeof *cursor);
    if (!cursor)
        return ENOMEM;
    *cursor = (struct cursor){.copy = context};
    *stream =
        (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, cursor};
    return 0;
}
