/* Hands the chunks of a table to the workers, a block at a time. */
#include "table/scan.h"

#include "table/scan_checkpoint.h"

#define BLOCK_BYTES (2 * MIB)

enum { SAVED_CHUNKS_PER_THREAD = 16 };

struct scan {
    struct table *table;
    const struct visitor *visitor;
    struct range range;
    struct scan_saver saver;
    size_t first_chunk, block_rows;
    double *values; /* a block for each worker */
    int64_t *rows;
};

static size_t block_values(const struct scan *scan)
{
    return round_up(scan->block_rows * scan->table->used_count + VECTOR_LANES, 8);
}

static farout_status scan_blocks(const struct scan *scan, size_t item, size_t worker, size_t start,
                                 size_t end, farout_error *error)
{
    struct table *table = scan->table;
    double *values = scan->values + worker * block_values(scan);
    int64_t *rows = scan->rows + worker * scan->block_rows;
    struct target target = used_target(table, values, FAROUT_FLOAT64);

    for (size_t first = start, count; first < end; first += count) {
        count = min_size(end - first, scan->block_rows);
        struct block block = {item, worker, (int64_t)first, count, values, rows};
        FAROUT_TRY(farout_monitor_check(table->job->monitor, error));
        FAROUT_TRY(farout_table_gather(table, worker, block.first, count, target, rows, error));
        FAROUT_TRY(scan->visitor->visit(scan->visitor->context, &block, error));
    }
    farout_monitor_advance(table->job->monitor, (int64_t)(end - start));
    return FAROUT_OK;
}

static farout_status scan_chunk(void *context, size_t item, size_t worker, farout_error *error)
{
    const struct scan *scan = context;
    size_t start = (size_t)scan->range.first + (scan->first_chunk + item) * CHUNK_ROWS;
    size_t end = min_size(start + CHUNK_ROWS, (size_t)scan->range.end);
    farout_source_expect(&scan->table->source, worker, (int64_t)start, end - start);
    farout_status status = scan_blocks(scan, item, worker, start, end, error);
    farout_source_expect(&scan->table->source, worker, 0, 0);
    return status;
}

static farout_status scan_rounds(struct scan *scan, farout_error *error)
{
    const struct visitor *visitor = scan->visitor;
    size_t chunks = divide_up((size_t)range_length(scan->range), CHUNK_ROWS);
    struct job *job = scan->table->job;
    size_t rows = scan->block_rows * job->threads;
    FAROUT_TRY(
        FAROUT_ALLOCATE(job->budget, scan->values, job->threads * block_values(scan), error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, scan->rows, rows, error));
    size_t round_chunks = visitor->end_round       ? visitor->round_chunks
                          : scan->saver.checkpoint ? SAVED_CHUNKS_PER_THREAD * job->threads
                                                   : SIZE_MAX;
    for (size_t count; scan->first_chunk < chunks; scan->first_chunk += count) {
        count = min_size(chunks - scan->first_chunk, round_chunks);
        FAROUT_TRY(farout_workers_run(job->workers, count, scan_chunk, scan, error));
        if (visitor->end_round)
            FAROUT_TRY(visitor->end_round(visitor->context, count, error));
        size_t done = scan->first_chunk + count;
        FAROUT_TRY(farout_scan_saver_save(&scan->saver, done, done == chunks, error));
    }
    return FAROUT_OK;
}

farout_status farout_scan_range(struct table *table, struct range range,
                                const struct visitor *visitor, farout_error *error)
{
    struct job *job = table->job;
    const struct source *source = &table->source;
    size_t row_bytes = table->used_count * sizeof(double) + sizeof(int64_t);
    size_t bytes = min_size(farout_budget_limit(job->budget) / 8 / job->threads, BLOCK_BYTES);
    size_t most = min_size(farout_source_stride(source, row_bytes), (size_t)range_length(range));
    struct scan scan = {.table = table,
                        .visitor = visitor,
                        .range = range,
                        .block_rows = clamp_size(bytes / row_bytes, 1, min_size(most, CHUNK_ROWS))};
    if (scan.block_rows > LEAF_ROWS)
        scan.block_rows -= scan.block_rows % LEAF_ROWS;

    if (visitor->phase) {
        /* A search follows, which reads the table once if it fits in memory, and otherwise
         * twice. */
        double table_bytes =
            (double)range_length(range) * (double)(table->used_count * sizeof(float));
        farout_monitor_phase(job->monitor, visitor->phase, "rows", range_length(range));
        farout_monitor_expect(job->monitor,
                              table_bytes < (double)farout_budget_limit(job->budget) ? 1 : 2, true);
    }
    farout_status status =
        farout_scan_saver_open(&scan.saver, table, range, visitor, &scan.first_chunk, error);
    struct range unread =
        overlap(range, range.first + (int64_t)(scan.first_chunk * CHUNK_ROWS), range_length(range));
    if (unread.first > range.first)
        farout_monitor_advance(job->monitor, range_length(range) - range_length(unread));
    if (status == FAROUT_OK)
        status = scan_rounds(&scan, error);
    farout_journal_close(&scan.saver.journal);
    farout_release(scan.values);
    farout_release(scan.rows);

    for (size_t i = 0; i < source->part_count && !is_group(table); i++) {
        const struct part *part = &source->parts[i];
        if (!part->compact && part->place != PLACE_SPILL)
            table->scanned_bytes += range_length(overlap(unread, part->first, part->rows)) *
                                    (int64_t)farout_part_row_bytes(part);
    }
    return status;
}

farout_status farout_scan(struct table *table, const struct visitor *visitor, farout_error *error)
{
    return farout_scan_range(table, (struct range){0, table->source.positions}, visitor, error);
}
