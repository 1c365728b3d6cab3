/* Sorts the columns, and counts their dense units. */
#include "clustering/subspace/unit_index.h"

#include "search/order.h"

#include <stdatomic.h>

enum { COLUMN_RUN = 16 }; /* neighbouring columns share cache lines, so go to one thread */

struct census {
    double units, load;
    size_t widest, largest_chunk;
};

struct building {
    struct unit_index *index;
    double epsilon;
    bool sorted;
    double *units_from; /* the units that have their lowest place there, by the size of its chunk */
    struct census *censuses;
    size_t run;
    atomic_size_t next_column;
};

double farout_choose(size_t n, size_t k)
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
static void sort_column(const struct building *building, size_t column, struct scored_row *entries)
{
    const struct unit_index *index = building->index;
    size_t rows = index->shape.rows;
    uint32_t *order = index->words + column * rows, *place = order + index_cells(index);
    for (size_t i = 0; i < rows; i++) {
        size_t row = building->sorted ? order[i] : i;
        entries[i] = (struct scored_row){-grid_value(index->grid, row, column), (int64_t)row};
    }
    if (building->sorted)
        return;
    farout_order_sort(entries, rows);
    for (size_t i = 0; i < rows; i++) {
        order[i] = (uint32_t)entries[i].row;
        place[order[i]] = (uint32_t)i;
    }
}

static struct census measure_column(const struct building *building, size_t column,
                                    const struct scored_row *entries)
{
    const struct unit_index *index = building->index;
    size_t rows = index->shape.rows;
    uint32_t *lows = index->low + column * rows;
    uint32_t *highs = index->words + 2 * index_cells(index) + column * rows;
    struct census census = {0};
    for (size_t i = 0, low = 0, high = 0; i < rows; i++) {
        while (high < rows && entries[i].score - entries[high].score < building->epsilon)
            high++;
        highs[i] = (uint32_t)high;
        while (highs[low] <= i)
            low++;
        /* Tied values are in the order of their rows. */
        lows[i] = (uint32_t)(entries[low].score == entries[i].score ? i + 1 : low);
        census.units += building->units_from[high - i];
        census.load += (double)(high - lows[i]);
        census.widest = max_size(census.widest, high - lows[i]);
        census.largest_chunk = max_size(census.largest_chunk, high - i);
    }
    return census;
}

static farout_status build_columns(void *context, size_t item, size_t worker, farout_error *error)
{
    (void)item, (void)worker;
    struct building *building = context;
    struct job *job = building->index->job;
    struct unit_shape shape = building->index->shape;
    struct scored_row *entries;
    farout_status status = FAROUT_ALLOCATE(job->budget, entries, shape.rows, error);
    while (status == FAROUT_OK) {
        size_t first = atomic_fetch_add(&building->next_column, building->run);
        if (first >= shape.columns)
            break;
        size_t end = min_size(first + building->run, shape.columns);
        for (size_t column = first; column < end && status == FAROUT_OK; column++) {
            sort_column(building, column, entries);
            building->censuses[column] = measure_column(building, column, entries);
            status = farout_monitor_check(job->monitor, error);
        }
        farout_monitor_advance(job->monitor, (int64_t)(end - first));
    }
    farout_release(entries);
    return status;
}

static void add_up(struct unit_index *index, const struct census *censuses)
{
    index->units = index->mean_load = 0;
    index->most_load = index->largest_chunk = 0;
    for (size_t column = 0; column < index->shape.columns; column++) {
        index->units += censuses[column].units;
        index->mean_load += censuses[column].load / index->shape.rows;
        index->most_load += censuses[column].widest;
        index->largest_chunk = max_size(index->largest_chunk, censuses[column].largest_chunk);
    }
}

static farout_status build(struct building *building, farout_error *error)
{
    struct unit_index *index = building->index;
    struct job *job = index->job;
    struct unit_shape shape = index->shape;
    if (!building->sorted) {
        FAROUT_TRY(FAROUT_ALLOCATE(job->budget, index->words, 4 * index_cells(index), error));
        index->low = index->words + 3 * index_cells(index);
    }
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, building->censuses, shape.columns, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, building->units_from, shape.rows + 1, error));
    for (size_t size = 1; size <= shape.rows; size++)
        building->units_from[size] = farout_choose(size - 1, shape.members - 1);

    size_t threads =
        farout_threads_within(job, shape.rows * sizeof(struct scored_row), shape.columns);
    building->run = clamp_size(shape.columns / threads / 8, 1, COLUMN_RUN);
    farout_monitor_phase(job->monitor, "counting units", "columns", shape.columns);
    FAROUT_TRY(farout_workers_run(job->workers, threads, build_columns, building, error));
    add_up(index, building->censuses);
    return FAROUT_OK;
}

farout_status farout_unit_index_build(struct unit_index *index, double epsilon, farout_error *error)
{
    struct building building = {.index = index, .epsilon = epsilon, .sorted = index->words};
    farout_status status = build(&building, error);
    farout_release(building.censuses);
    farout_release(building.units_from);
    return status;
}

void farout_unit_index_free(struct unit_index *index)
{
    farout_release(index->words);
    index->words = index->low = NULL;
}
