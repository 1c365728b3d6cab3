/* Values that fit in memory are looked up there. Otherwise each batch first files its requests by
 * the window of values that they need. Each window then answers its requests where they lie in the
 * file. So the values are read once, however many batches there are. */
#include "neighbors/lookup.h"

#include "base/numbers.h"
#include "job/settings/neighbors.h"

enum { NODES_PER_TASK = 1024 };

farout_status farout_lookup_open(struct lookup *lookup, struct job *job,
                                 const struct sorter *values, size_t window_capacity,
                                 size_t batch_capacity, farout_error *error)
{
    *lookup =
        (struct lookup){.job = job,
                        .values = values,
                        .k = (size_t)job->neighbors->k,
                        .batch_capacity = batch_capacity,
                        .windows = divide_up((size_t)farout_sorter_count(values), window_capacity),
                        .window_capacity = window_capacity};
    farout_spill_start(&lookup->file, job, 0);
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, lookup->window, window_capacity, error));
    if (lookup->windows == 1)
        return FAROUT_OK;
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, lookup->first_rows, lookup->windows, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, lookup->starts, lookup->windows + 1, error));
    return FAROUT_ALLOCATE(job->budget, lookup->requests, batch_capacity * lookup->k, error);
}

void farout_lookup_close(struct lookup *lookup)
{
    farout_spill_end(&lookup->file);
    farout_release(lookup->window);
    farout_release(lookup->first_rows);
    farout_release(lookup->starts);
    farout_release(lookup->requests);
}

static int64_t neighbor_of(const struct lookup *lookup, struct node_batch batch, size_t node,
                           size_t rank)
{
    return ((const struct node *)(batch.nodes + node * node_bytes(lookup->k)))
        ->edges[rank]
        .neighbor;
}

/* ---- Within a window ---- */

static farout_status read_window(struct lookup *lookup, size_t index, farout_error *error)
{
    size_t first = index * lookup->window_capacity;
    lookup->window_count =
        min_size(lookup->window_capacity, (size_t)farout_sorter_count(lookup->values) - first);
    return farout_sorter_read(lookup->values, (int64_t)first, lookup->window_count, lookup->window,
                              error);
}

/* Binary search for a row that is in the window. Its index falls short of its offset from the first
 * row by at most the number of absent rows, which narrows the search. */
static double value_of(const struct lookup *lookup, int64_t row)
{
    const struct row_value *window = lookup->window;
    size_t count = lookup->window_count;
    size_t absent = (size_t)(window[count - 1].row - window[0].row) + 1 - count;
    size_t offset = (size_t)(row - window[0].row);
    size_t low = offset - min_size(offset, absent), high = min_size(offset, count - 1);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (window[middle].row < row)
            low = middle + 1;
        else
            high = middle;
    }
    return window[low].value;
}

struct direct_lookup {
    const struct lookup *lookup;
    struct node_batch batch;
    double *values;
};

static farout_status look_up_directly(void *context, size_t task, size_t worker,
                                      farout_error *error)
{
    (void)worker, (void)error;
    const struct direct_lookup *direct = context;
    const struct lookup *lookup = direct->lookup;
    size_t end = min_size((task + 1) * NODES_PER_TASK, direct->batch.count);
    for (size_t node = task * NODES_PER_TASK; node < end; node++)
        for (size_t rank = 0; rank < lookup->k; rank++)
            direct->values[node * lookup->k + rank] =
                value_of(lookup, neighbor_of(lookup, direct->batch, node, rank));
    return FAROUT_OK;
}

/* ---- Through the file ---- */

static size_t window_of(const struct lookup *lookup, int64_t row)
{
    size_t first = 0;
    for (size_t count = lookup->windows; count > 1; count -= count / 2)
        first += lookup->first_rows[first + count / 2] <= row ? count / 2 : 0;
    return first;
}

static size_t starts_bytes(const struct lookup *lookup)
{
    return (lookup->windows + 1) * sizeof *lookup->starts;
}

static int64_t starts_offset(const struct lookup *lookup, size_t batch)
{
    return (int64_t)(batch * (starts_bytes(lookup) +
                              lookup->batch_capacity * lookup->k * sizeof *lookup->requests));
}

static int64_t request_offset(const struct lookup *lookup, size_t batch, size_t index)
{
    return starts_offset(lookup, batch) +
           (int64_t)(starts_bytes(lookup) + index * sizeof *lookup->requests);
}

static farout_status file_requests(struct lookup *lookup, struct node_batch batch,
                                   farout_error *error)
{
    size_t *starts = memset(lookup->starts, 0, starts_bytes(lookup));
    for (size_t node = 0; node < batch.count; node++)
        for (size_t rank = 0; rank < lookup->k; rank++)
            starts[window_of(lookup, neighbor_of(lookup, batch, node, rank)) + 1]++;
    for (size_t window = 0; window < lookup->windows; window++)
        starts[window + 1] += starts[window];
    FAROUT_TRY(farout_spill_append(&lookup->file, starts, starts_bytes(lookup), error));
    for (size_t node = 0; node < batch.count; node++)
        for (size_t rank = 0; rank < lookup->k; rank++) {
            int64_t row = neighbor_of(lookup, batch, node, rank);
            lookup->requests[starts[window_of(lookup, row)]++].row = row;
        }
    return farout_spill_append(&lookup->file, lookup->requests,
                               batch.count * lookup->k * sizeof *lookup->requests, error);
}

/* For the window that is in memory. */
static farout_status answer_requests(struct lookup *lookup, size_t window, size_t batch,
                                     farout_error *error)
{
    size_t range[2];
    FAROUT_TRY(farout_monitor_check(lookup->job->monitor, error));
    FAROUT_TRY(farout_spill_read(&lookup->file,
                                 starts_offset(lookup, batch) + (int64_t)(window * sizeof *range),
                                 range, sizeof range, error));
    size_t count = range[1] - range[0], bytes = count * sizeof *lookup->requests;
    int64_t offset = request_offset(lookup, batch, range[0]);
    FAROUT_TRY(farout_spill_read(&lookup->file, offset, lookup->requests, bytes, error));
    for (size_t i = 0; i < count; i++)
        lookup->requests[i].value = value_of(lookup, lookup->requests[i].row);
    return farout_spill_write(&lookup->file, offset, lookup->requests, bytes, error);
}

static farout_status take_answers(struct lookup *lookup, struct node_batch batch, double *values,
                                  farout_error *error)
{
    FAROUT_TRY(farout_spill_read(&lookup->file, starts_offset(lookup, batch.index), lookup->starts,
                                 starts_bytes(lookup), error));
    FAROUT_TRY(farout_spill_read(&lookup->file, request_offset(lookup, batch.index, 0),
                                 lookup->requests,
                                 batch.count * lookup->k * sizeof *lookup->requests, error));
    for (size_t node = 0; node < batch.count; node++)
        for (size_t rank = 0; rank < lookup->k; rank++) {
            size_t window = window_of(lookup, neighbor_of(lookup, batch, node, rank));
            *values++ = lookup->requests[lookup->starts[window]++].value;
        }
    return FAROUT_OK;
}

farout_status farout_lookup_prepare(struct lookup *lookup, const struct sorter *graph, char *nodes,
                                    farout_error *error)
{
    if (lookup->windows == 1)
        return read_window(lookup, 0, error);
    for (size_t window = 0; window < lookup->windows; window++)
        FAROUT_TRY(farout_sorter_read_bytes(
            lookup->values, (int64_t)(window * lookup->window_capacity * sizeof *lookup->window),
            sizeof *lookup->first_rows, &lookup->first_rows[window], error));
    size_t total = (size_t)farout_sorter_count(graph), capacity = lookup->batch_capacity;
    size_t batches = divide_up(total, capacity);
    for (size_t index = 0; index < batches; index++) {
        struct node_batch batch = {nodes, index, min_size(capacity, total - index * capacity)};
        FAROUT_TRY(farout_monitor_check(lookup->job->monitor, error));
        FAROUT_TRY(
            farout_sorter_read(graph, (int64_t)(index * capacity), batch.count, nodes, error));
        FAROUT_TRY(file_requests(lookup, batch, error));
    }
    for (size_t window = 0; window < lookup->windows; window++) {
        FAROUT_TRY(read_window(lookup, window, error));
        for (size_t index = 0; index < batches; index++)
            FAROUT_TRY(answer_requests(lookup, window, index, error));
    }
    return FAROUT_OK;
}

farout_status farout_lookup_batch(struct lookup *lookup, struct node_batch batch, double *values,
                                  farout_error *error)
{
    if (lookup->windows > 1)
        return take_answers(lookup, batch, values, error);
    return farout_workers_run(lookup->job->workers, divide_up(batch.count, NODES_PER_TASK),
                              look_up_directly, &(struct direct_lookup){lookup, batch, values},
                              error);
}
