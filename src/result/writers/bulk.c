/* Writes a frame of numbers in rounds: the workers lay out a chunk of rows each in memory, and the
 * calling thread passes the chunks on in order. */
#include "base/numbers.h"
#include "result/writers/writer.h"

enum { CHUNKS_PER_THREAD = 2, LEAST_CHUNK_ROWS = 256, ROOM_PER_FIELD = 48 };
#define MOST_CHUNK_BYTES MIB

struct bulk {
    struct writing *writing;
    size_t chunks, chunk_rows, chunk_bytes;
    int64_t first; /* the row that the round starts with */
    char *bytes;
    size_t *sizes;
};

static farout_status lay_out_chunk(void *context, size_t chunk, size_t worker, farout_error *error)
{
    (void)worker;
    const struct bulk *bulk = context;
    const struct frame *frame = bulk->writing->frame;
    struct writing writing = {.frame = frame,
                              .layout = bulk->writing->layout,
                              .row = bulk->first + (int64_t)(chunk * bulk->chunk_rows),
                              .sink.memory = bulk->bytes + chunk * bulk->chunk_bytes};
    for (size_t left = min_size(bulk->chunk_rows, (size_t)(frame->rows - writing.row)); left > 0;) {
        union datum data[MOST_ENTRIES * MOST_FIELDS];
        size_t count = min_size(left, MOST_ENTRIES);
        FAROUT_TRY(frame->read_many(frame->context, writing.row, count, data, error));
        for (size_t i = 0; i < count; i++, writing.row++)
            writing.layout->row(&writing, data + i * frame->width);
        left -= count;
    }
    farout_sink_drain(&writing.sink);
    bulk->sizes[chunk] = sink_size(&writing.sink);
    return FAROUT_OK;
}

static farout_status write_rounds(struct bulk *bulk, struct workers *workers, farout_error *error)
{
    struct monitor *monitor = bulk->writing->destination->monitor;
    struct sink *sink = &bulk->writing->sink;
    int64_t rows = bulk->writing->frame->rows;
    while (bulk->first < rows && !sink->failure) {
        size_t count = min_size((size_t)(rows - bulk->first), bulk->chunks * bulk->chunk_rows);
        size_t chunks = divide_up(count, bulk->chunk_rows);
        FAROUT_TRY(farout_workers_run(workers, chunks, lay_out_chunk, bulk, error));
        for (size_t i = 0; i < chunks; i++) {
            farout_sink_bulk(sink, bulk->bytes + i * bulk->chunk_bytes, bulk->sizes[i]);
            FAROUT_TRY(farout_monitor_check(monitor, error));
        }
        bulk->first += (int64_t)count;
        farout_monitor_advance(monitor, (int64_t)count);
    }
    return FAROUT_OK;
}

/* An upper bound, for every format, on the bytes of a row of numbers. */
static size_t row_room(const struct frame *frame)
{
    size_t room = 0;
    for (size_t i = 0; i < frame->width; i++)
        room += strlen(frame->fields[i].name) + ROOM_PER_FIELD;
    return room;
}

farout_status farout_write_in_bulk(struct writing *writing, farout_error *error)
{
    const struct destination *destination = writing->destination;
    const struct job *job = destination->job;
    size_t room = row_room(writing->frame), allowed = farout_budget_available(job->budget) / 2;
    size_t chunks =
        clamp_size(allowed / (LEAST_CHUNK_ROWS * room), 1, CHUNKS_PER_THREAD * job->threads);
    size_t chunk_rows = divide_up(min_size(allowed / chunks, MOST_CHUNK_BYTES) + 1, room);
    struct bulk bulk = {writing, chunks, chunk_rows, chunk_rows * room, 0, NULL, NULL};
    struct workers *workers = NULL;

    farout_monitor_phase(destination->monitor, "writing", "rows", writing->frame->rows);
    farout_status status =
        FAROUT_ALLOCATE(job->budget, bulk.bytes, chunks * bulk.chunk_bytes, error);
    if (status == FAROUT_OK)
        status = FAROUT_ALLOCATE(job->budget, bulk.sizes, chunks, error);
    if (status == FAROUT_OK)
        status = farout_workers_new(job->threads, destination->monitor, &workers, error);
    if (status == FAROUT_OK)
        status = write_rounds(&bulk, workers, error);
    farout_workers_free(workers);
    farout_release(bulk.bytes);
    farout_release(bulk.sizes);
    return status;
}
