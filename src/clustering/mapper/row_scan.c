/* Each thread reads a part of a batch, and the dropped rows are then removed from it. */
#include "clustering/mapper/row_scan.h"

#include "base/numbers.h"

#include <string.h>

#define BATCH_BYTES_PER_THREAD (512 * KIB)

struct batch_read {
    const struct row_scan *scan;
    size_t first, count, parts;
};

static farout_status read_part(void *context, size_t part, size_t lane, farout_error *error)
{
    const struct batch_read *task = context;
    const struct row_scan *scan = task->scan;
    size_t start = part_start(task->count, task->parts, part);
    size_t end = part_start(task->count, task->parts, part + 1);
    return farout_row_reader_read(&scan->reader, lane, task->first + start, end - start,
                                  FAROUT_FLOAT64, scan->values + start * scan->columns,
                                  scan->rows + start, error);
}

static struct row_batch remove_dropped(const struct row_scan *scan, size_t count)
{
    size_t kept = 0, columns = scan->columns;
    for (size_t i = 0; i < count; i++) {
        if (scan->rows[i] == NO_ROW)
            continue;
        if (kept < i)
            memcpy(scan->values + kept * columns, scan->values + i * columns,
                   columns * sizeof *scan->values);
        scan->rows[kept++] = scan->rows[i];
    }
    return (struct row_batch){scan->rows, scan->values, kept};
}

farout_status farout_row_scan_pass(struct row_scan *scan, const char *phase, row_batch_fn *on_batch,
                                   void *context, farout_error *error)
{
    struct job *job = scan->job;
    size_t total = scan->reader.count;
    if (phase)
        farout_monitor_phase(job->monitor, phase, "rows", (int64_t)total);
    for (size_t first = 0; first < total; first += scan->batch_rows) {
        size_t count = min_size(total - first, scan->batch_rows);
        struct batch_read task = {scan, first, count, min_size(count, job->threads)};
        FAROUT_TRY(farout_workers_run(job->workers, task.parts, read_part, &task, error));
        struct row_batch batch = remove_dropped(scan, count);
        if (batch.count > 0)
            FAROUT_TRY(on_batch(context, batch, error));
        if (phase)
            farout_monitor_advance(job->monitor, (int64_t)count);
    }
    scan->stats->passes++;
    return FAROUT_OK;
}

farout_status farout_row_scan_read_row(const struct row_scan *scan, size_t row, double *values,
                                       farout_error *error)
{
    return farout_row_reader_read(&scan->reader, 0, row, 1, FAROUT_FLOAT64, values, &(int64_t){0},
                                  error);
}

static farout_status pack_rows(struct row_scan *scan, farout_error *error)
{
    struct row_reader *reader = &scan->reader;
    FAROUT_TRY(farout_row_reader_pack(reader, scan->job, error));
    if (!reader->packed)
        return FAROUT_OK;
    scan->numbers.count = reader->count;
    FAROUT_TRY(FAROUT_ALLOCATE(scan->job->budget, scan->numbers.by_index, reader->count, error));
    return farout_row_reader_numbers(reader, 0, reader->count, scan->numbers.by_index, error);
}

farout_status farout_row_scan_open(struct row_scan *scan, struct job *job, struct table *table,
                                   struct search_stats *stats, farout_error *error)
{
    size_t columns = farout_table_shape(table).columns;
    *scan = (struct row_scan){.job = job, .stats = stats, .columns = columns};
    FAROUT_TRY(farout_row_reader_open(&scan->reader, job, table, error));
    stats->spilled_bytes += scan->reader.copy.size;
    size_t input_rows = scan->reader.count;
    FAROUT_TRY(pack_rows(scan, error));
    size_t bytes =
        min_size(job->threads * BATCH_BYTES_PER_THREAD, farout_budget_available(job->budget) / 16);
    scan->batch_rows = clamp_size(bytes / ((columns + 1) * sizeof(double)), 1, input_rows);
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, scan->rows, scan->batch_rows, error));
    return FAROUT_ALLOCATE(job->budget, scan->values, scan->batch_rows * columns, error);
}

void farout_row_scan_close(struct row_scan *scan)
{
    farout_row_reader_close(&scan->reader);
    farout_release(scan->numbers.by_index);
    farout_release(scan->rows);
    farout_release(scan->values);
}
