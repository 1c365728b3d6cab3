/* All the threads read a strip, and then its dropped rows are squeezed out. */
#include "clustering/mapper/row_scan.h"

#include "base/numbers.h"

#include <string.h>

#define STRIP_BYTES_PER_THREAD (512 * KIB)

struct filling {
    const struct reading *reading;
    size_t first, count, shares;
};

static farout_status read_share(void *context, size_t share, size_t lane, farout_error *error)
{
    const struct filling *filling = context;
    const struct reading *reading = filling->reading;
    size_t start = part_start(filling->count, filling->shares, share);
    size_t end = part_start(filling->count, filling->shares, share + 1);
    return farout_row_reader_read(&reading->source, lane, filling->first + start, end - start,
                                  FAROUT_FLOAT64, reading->values + start * reading->columns,
                                  reading->rows + start, error);
}

static struct strip kept_rows(const struct reading *reading, size_t count)
{
    size_t kept = 0, columns = reading->columns;
    for (size_t i = 0; i < count; i++) {
        if (reading->rows[i] == NO_ROW)
            continue;
        if (kept < i)
            memcpy(reading->values + kept * columns, reading->values + i * columns,
                   columns * sizeof *reading->values);
        reading->rows[kept++] = reading->rows[i];
    }
    return (struct strip){reading->rows, reading->values, kept};
}

farout_status farout_reading_pass(struct reading *reading, const char *phase, strip_fn *take,
                                  void *context, farout_error *error)
{
    struct job *job = reading->job;
    size_t total = reading->source.count;
    if (phase)
        farout_monitor_phase(job->monitor, phase, "rows", (int64_t)total);
    for (size_t first = 0; first < total; first += reading->strip_rows) {
        size_t count = min_size(total - first, reading->strip_rows);
        struct filling filling = {reading, first, count, min_size(count, job->threads)};
        FAROUT_TRY(farout_workers_run(job->workers, filling.shares, read_share, &filling, error));
        struct strip strip = kept_rows(reading, count);
        if (strip.count > 0)
            FAROUT_TRY(take(context, strip, error));
        if (phase)
            farout_monitor_advance(job->monitor, (int64_t)count);
    }
    reading->stats->passes++;
    return FAROUT_OK;
}

farout_status farout_reading_row(const struct reading *reading, size_t row, double *values,
                                 farout_error *error)
{
    return farout_row_reader_read(&reading->source, 0, row, 1, FAROUT_FLOAT64, values,
                                  &(int64_t){0}, error);
}

farout_status farout_reading_open(struct reading *reading, struct job *job, struct table *table,
                                  struct search_stats *stats, farout_error *error)
{
    size_t columns = farout_table_shape(table).columns;
    *reading = (struct reading){.job = job, .stats = stats, .columns = columns};
    FAROUT_TRY(farout_row_reader_open(&reading->source, job, table, error));
    stats->spilled_bytes += reading->source.copy.size;
    size_t bytes =
        min_size(job->threads * STRIP_BYTES_PER_THREAD, farout_budget_available(job->budget) / 16);
    reading->strip_rows =
        clamp_size(bytes / ((columns + 1) * sizeof(double)), 1, reading->source.count);
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, reading->rows, reading->strip_rows, error));
    return FAROUT_ALLOCATE(job->budget, reading->values, reading->strip_rows * columns, error);
}

void farout_reading_close(struct reading *reading)
{
    farout_row_reader_close(&reading->source);
    farout_release(reading->rows);
    farout_release(reading->values);
}
