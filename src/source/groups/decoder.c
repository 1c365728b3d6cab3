/* Keeps a reader for each lane, and starts it at the rows and columns that are asked for. */
#include "source/groups/decoder.h"

#include "io/file.h"
#include "source/part_reader.h"

#define LARGEST_BATCH (1 * MIB)
#define READER_BYTES (192 * KIB) /* what an open reader holds, besides its columns */

enum { BYTES_PER_COLUMN = 320, SAFETY = 4 };

struct decoder_lane {
    struct job job; /* the source's, with the lane's budget */
    const struct part *part;
    struct part_reader open; /* on that part */
    uint8_t *wanted;         /* for each of the reader's columns */
    struct cells *cells;     /* for each of the source's */
};

static farout_status start_lane(struct decoder_lane *lane, const struct source *source,
                                size_t bytes, farout_error *error)
{
    lane->job = *source->job;
    lane->job.metadata_charged = true;
    FAROUT_TRY(farout_budget_reserve(source->job->budget, bytes, &lane->job.budget, error));
    FAROUT_TRY(FAROUT_ALLOCATE(lane->job.budget, lane->wanted, source->file_columns, error));
    return FAROUT_ALLOCATE(lane->job.budget, lane->cells, source->column_count, error);
}

/* Lanes that read one file share its footer. */
static size_t metadata_bytes(const struct source *source, size_t lanes)
{
    struct metadata_memory metadata = source->groups->metadata;
    return min_size(lanes, source->part_count) * metadata.shared + lanes * metadata.per_reader;
}

/* The lanes open their files later, when a search may have taken the rest of the budget. So the
 * metadata is charged here. */
static farout_status start_lanes(struct decoder *decoder, size_t count, farout_error *error)
{
    const struct source *source = decoder->source;
    struct job *job = source->job;
    size_t allowed = max_size(farout_budget_limit(job->budget) / METADATA_SHARE,
                              metadata_bytes(source, 1) + decoder->room);
    while (metadata_bytes(source, count) > allowed)
        count--;
    FAROUT_TRY(farout_budget_charge(job->budget, metadata_bytes(source, count), error));
    decoder->metadata_bytes = metadata_bytes(source, count);
    FAROUT_TRY(farout_workers_new(count, job->monitor, &decoder->workers, error));
    while (decoder->lane_count < count)
        FAROUT_TRY(start_lane(&decoder->lanes[decoder->lane_count++], decoder->source,
                              decoder->room / count, error));
    return FAROUT_OK;
}

static void end_lanes(struct decoder *decoder)
{
    farout_workers_free(decoder->workers);
    decoder->workers = NULL;
    while (decoder->lane_count > 0) {
        struct decoder_lane *lane = &decoder->lanes[--decoder->lane_count];
        farout_part_reader_close(&lane->open);
        farout_release(lane->wanted);
        farout_release(lane->cells);
        farout_budget_free(lane->job.budget);
        *lane = (struct decoder_lane){0};
    }
    if (decoder->metadata_bytes > 0)
        farout_budget_refund_heap(decoder->source->job->budget, decoder->metadata_bytes);
    decoder->metadata_bytes = 0;
}

/* The library's buffers are rounded up, and some are kept for reuse: hence the half more. */
farout_status farout_decoder_start(struct decoder *decoder, struct source *source, size_t fields,
                                   size_t room, farout_error *error)
{
    struct job *job = source->job;
    size_t batch = clamp_size(room / job->threads / 8, 16 * KIB, LARGEST_BATCH);
    size_t decoding = max_size(fields * source->groups->decoder_bytes, 2 * batch);
    size_t each =
        (decoding + batch) * 3 / 2 + READER_BYTES + source->column_count * BYTES_PER_COLUMN;
    *decoder = (struct decoder){.source = source,
                                .room = min_size(room, SAFETY * each * job->threads),
                                .batch_bytes = batch,
                                .decoder_bytes = decoding};
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, decoder->lanes, job->threads, error));
    return start_lanes(decoder, clamp_size(room / each, 1, job->threads), error);
}

farout_status farout_decoder_halve(struct decoder *decoder, farout_error *error)
{
    size_t count = decoder->lane_count / 2;
    end_lanes(decoder);
    return start_lanes(decoder, count, error);
}

void farout_decoder_end(struct decoder *decoder)
{
    end_lanes(decoder);
    farout_release(decoder->lanes);
    *decoder = (struct decoder){0};
}

static farout_status open_part(struct decoder_lane *lane, const struct source *source,
                               const struct part *part, farout_error *error)
{
    if (lane->part == part)
        return FAROUT_OK;
    farout_part_reader_close(&lane->open);
    FAROUT_TRY(farout_part_reader_open(&lane->open, source, part, &lane->job, error));
    if (!lane->open.reader->groups)
        return refuse_change(part->name, error);
    lane->part = part;
    return FAROUT_OK;
}

static farout_status start_reader(const struct decoder *decoder, struct decoder_lane *lane,
                                  struct decoding decoding, farout_error *error)
{
    const struct source *source = decoder->source;
    struct reader *reader = lane->open.reader;
    const size_t *places = lane->open.places;
    memset(lane->wanted, 0, source->file_columns);
    for (size_t c = decoding.first_column; c < decoding.end_column; c++) {
        bool shown = decoding.with_shown_ids && source->columns[c].semantic_type;
        lane->wanted[places[c]] = farout_cells_wanted(source, c, reader, places[c],
                                                      decoding.purposes | (shown ? FOR_VALUES : 0));
    }
    int64_t first = decoding.positions.first;
    struct group_rows rows = {.group = decoding.group->index,
                              .skipped = first - decoding.group->first,
                              .count = range_length(decoding.positions),
                              .number = first - lane->part->first,
                              .batch_bytes = decoder->batch_bytes,
                              .picked = decoding.picked,
                              .picked_count = decoding.picked_count};
    reader->groups->seek(reader->groups, rows);
    return reader->methods->start(reader, lane->wanted, &(size_t){1}, error);
}

static farout_status read_batches(const struct decoder *decoder, struct decoder_lane *lane,
                                  struct decoding decoding, cells_fn *visit, void *context,
                                  farout_error *error)
{
    struct cell_rows rows = {lane->part, lane->cells, decoding.positions.first, 0, NULL};
    int64_t end =
        decoding.picked ? rows.first + (int64_t)decoding.picked_count : decoding.positions.end;
    FAROUT_TRY(start_reader(decoder, lane, decoding, error));
    for (;; rows.first += (int64_t)rows.count) {
        struct batch batch;
        FAROUT_TRY(farout_next_batch(lane->open.reader, &batch, error));
        rows.count = batch.rows;
        if (rows.count == 0 || (int64_t)rows.count > end - rows.first)
            return rows.first == end ? FAROUT_OK : refuse_change(lane->part->name, error);
        for (size_t c = decoding.first_column; c < decoding.end_column; c++) {
            size_t place = lane->open.places[c];
            lane->cells[c] = lane->wanted[place] ? batch.columns[place] : (struct cells){0};
        }
        FAROUT_TRY(visit(context, &rows, error));
    }
}

farout_status farout_decode(struct decoder *decoder, size_t lane, struct decoding decoding,
                            cells_fn *visit, void *context, farout_error *error)
{
    struct decoder_lane *own = &decoder->lanes[lane];
    const struct part *part = decoding.group->part;
    farout_status status = open_part(own, decoder->source, part, error);
    if (status == FAROUT_OK)
        status = read_batches(decoder, own, decoding, visit, context, error);
    if (status != FAROUT_OK)
        own->part = NULL; /* so that it is opened afresh */
    FAROUT_TRY(farout_part_confirm(part, error));
    return status;
}
