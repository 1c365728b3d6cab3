/* Sorts the columns, and counts their dense units. */
#include "clustering/subspace/unit_index.h"

#include "metric/order.h"

#include <stdatomic.h>

enum { MAX_COLUMNS_PER_TASK = 16 }; /* neighbouring columns share cache lines */

struct column_counts {
    double units, load;
    size_t widest, largest_chunk;
};

struct index_builder {
    struct unit_index *index;
    double epsilon;
    bool sorted;
    double *units_from; /* by a chunk's size: its units that include its lowest place */
    struct column_counts *column_counts;
    size_t columns_per_task;
    atomic_size_t next_column;
};

double farout_binomial(size_t n, size_t k)
{
    double ways = k <= n;
    for (size_t i = 0; k <= n && i < min_size(k, n - k) && isfinite(ways); i++)
        ways = ways * (double)(n - i) / (double)(i + 1);
    return ways;
}

size_t farout_threads_within(const struct job *job, size_t bytes, size_t most)
{
    size_t fitting = farout_budget_available(job->budget) / 2 / (bytes + BUDGET_OVERHEAD);
    return max_size(min_size(fitting, min_size(job->threads, most)), 1);
}

/* Leaves the column in `entries`, ascending. A score is the negated value. */
static void sort_column(const struct index_builder *builder, size_t column,
                        struct scored_row *entries)
{
    const struct unit_index *index = builder->index;
    size_t rows = index->shape.rows;
    uint32_t *order = index->words + column * rows, *place = order + index_cells(index);
    for (size_t i = 0; i < rows; i++) {
        size_t row = builder->sorted ? order[i] : i;
        entries[i] = (struct scored_row){-loaded_value(index->data, row, column), (int64_t)row};
    }
    if (builder->sorted)
        return;
    farout_order_sort(entries, rows);
    for (size_t i = 0; i < rows; i++) {
        order[i] = (uint32_t)entries[i].row;
        place[order[i]] = (uint32_t)i;
    }
}

static struct column_counts measure_column(const struct index_builder *builder, size_t column,
                                           const struct scored_row *entries)
{
    const struct unit_index *index = builder->index;
    size_t rows = index->shape.rows;
    uint32_t *lows = index->low + column * rows;
    uint32_t *highs = index->words + 2 * index_cells(index) + column * rows;
    struct column_counts counts = {0};
    for (size_t i = 0, low = 0, high = 0; i < rows; i++) {
        while (high < rows && entries[i].score - entries[high].score < builder->epsilon)
            high++;
        highs[i] = (uint32_t)high;
        while (highs[low] <= i)
            low++;
        /* Tied values are in the order of their rows. */
        lows[i] = (uint32_t)(entries[low].score == entries[i].score ? i + 1 : low);
        counts.units += builder->units_from[high - i];
        counts.load += (double)(high - lows[i]);
        counts.widest = max_size(counts.widest, high - lows[i]);
        counts.largest_chunk = max_size(counts.largest_chunk, high - i);
    }
    return counts;
}

static farout_status build_columns(void *context, size_t item, size_t worker, farout_error *error)
{
    (void)item, (void)worker;
    struct index_builder *builder = context;
    struct job *job = builder->index->job;
    struct unit_shape shape = builder->index->shape;
    struct scored_row *entries;
    farout_status status = FAROUT_ALLOCATE(job->budget, entries, shape.rows, error);
    while (status == FAROUT_OK) {
        size_t first = atomic_fetch_add(&builder->next_column, builder->columns_per_task);
        if (first >= shape.columns)
            break;
        size_t end = min_size(first + builder->columns_per_task, shape.columns);
        for (size_t column = first; column < end && status == FAROUT_OK; column++) {
            sort_column(builder, column, entries);
            builder->column_counts[column] = measure_column(builder, column, entries);
            status = farout_monitor_check(job->monitor, error);
        }
        farout_monitor_advance(job->monitor, (int64_t)(end - first));
    }
    farout_release(entries);
    return status;
}

static void add_up(struct unit_index *index, const struct column_counts *column_counts)
{
    index->units = index->mean_load = 0;
    index->max_load = index->largest_chunk = 0;
    for (size_t column = 0; column < index->shape.columns; column++) {
        index->units += column_counts[column].units;
        index->mean_load += column_counts[column].load / index->shape.rows;
        index->max_load += column_counts[column].widest;
        index->largest_chunk = max_size(index->largest_chunk, column_counts[column].largest_chunk);
    }
}

static farout_status build(struct index_builder *builder, farout_error *error)
{
    struct unit_index *index = builder->index;
    struct job *job = index->job;
    struct unit_shape shape = index->shape;
    if (!builder->sorted) {
        FAROUT_TRY(FAROUT_ALLOCATE(job->budget, index->words, 4 * index_cells(index), error));
        index->low = index->words + 3 * index_cells(index);
    }
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, builder->column_counts, shape.columns, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, builder->units_from, shape.rows + 1, error));
    for (size_t size = 1; size <= shape.rows; size++)
        builder->units_from[size] = farout_binomial(size - 1, shape.members - 1);

    size_t threads =
        farout_threads_within(job, shape.rows * sizeof(struct scored_row), shape.columns);
    builder->columns_per_task = clamp_size(shape.columns / threads / 8, 1, MAX_COLUMNS_PER_TASK);
    farout_monitor_phase(job->monitor, "counting units", "columns", shape.columns);
    FAROUT_TRY(farout_workers_run(job->workers, threads, build_columns, builder, error));
    add_up(index, builder->column_counts);
    return FAROUT_OK;
}

farout_status farout_unit_index_build(struct unit_index *index, double epsilon, farout_error *error)
{
    struct index_builder builder = {.index = index, .epsilon = epsilon, .sorted = index->words};
    farout_status status = build(&builder, error);
    farout_release(builder.column_counts);
    farout_release(builder.units_from);
    return status;
}

void farout_unit_index_free(struct unit_index *index)
{
    farout_release(index->words);
}
