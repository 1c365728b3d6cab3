/* A block nested-loop join: each batch of nodes looks up its neighbours' values in one window of
 * those values after another. Values that fit in one window are read once. Otherwise they are read
 * once for each batch, which is still less than the search read. */
#include "neighbors/join.h"

#include "base/numbers.h"
#include "job/settings/neighbors.h"

enum { NODES_PER_TASK = 1024, IN_CORE_BATCH = 1 << 14 };

struct join_state {
    struct job *job;
    const struct join *join;
    size_t k;

    size_t capacity, count; /* of the batch */
    char *nodes;
    double *neighbor_values;
    struct row_value *own_values;

    size_t window_capacity, window_first, window_count;
    struct row_value *window;
};

static const struct node *node_at(const struct join_state *state, size_t index)
{
    return (const struct node *)(state->nodes + index * node_bytes(state->k));
}

/* Binary search for a row that is in the window. Its index falls short of its offset from the first
 * row by at most the number of absent rows, which narrows the search. */
static double value_of(const struct row_value *window, size_t count, int64_t row)
{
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

static farout_status look_up(void *context, size_t task, size_t worker, farout_error *error)
{
    (void)worker, (void)error;
    const struct join_state *state = context;
    const struct row_value *window = state->window;
    size_t end = min_size((task + 1) * NODES_PER_TASK, state->count);
    int64_t lowest = window[0].row, highest = window[state->window_count - 1].row;
    for (size_t i = task * NODES_PER_TASK; i < end; i++)
        for (size_t rank = 0; rank < state->k; rank++) {
            int64_t row = node_at(state, i)->edges[rank].neighbor;
            if (row >= lowest && row <= highest)
                state->neighbor_values[i * state->k + rank] =
                    value_of(window, state->window_count, row);
        }
    return FAROUT_OK;
}

static farout_status look_up_in_every_window(struct join_state *state, farout_error *error)
{
    const struct sorter *neighbor_values = state->join->neighbor_values;
    size_t total = (size_t)farout_sorter_count(neighbor_values);
    for (size_t first = 0; first < total; first += state->window_count) {
        if (state->window_count == 0 || state->window_first != first) {
            state->window_first = first;
            state->window_count = min_size(state->window_capacity, total - first);
            FAROUT_TRY(farout_sorter_read(neighbor_values, (int64_t)first, state->window_count,
                                          state->window, error));
        }
        FAROUT_TRY(farout_workers_run(state->job->workers, divide_up(state->count, NODES_PER_TASK),
                                      look_up, state, error));
    }
    return FAROUT_OK;
}

static void write_value(const void *context, size_t index, size_t worker, void *record)
{
    (void)worker;
    const struct join_state *state = context;
    const struct node *node = node_at(state, index);
    double value = state->join->combine(state->join->context, node, state->k,
                                        state->neighbor_values + index * state->k,
                                        state->own_values[index].value);
    *(struct row_value *)record = (struct row_value){node->row, value};
}

static farout_status allocate(struct join_state *state, farout_error *error)
{
    struct budget *budget = state->job->budget;
    const struct join *join = state->join;
    size_t allowance = farout_budget_available(budget) / 3, k = state->k;
    size_t values = join->neighbor_values ? (size_t)farout_sorter_count(join->neighbor_values) : 1;
    state->window_capacity = clamp_size(allowance / sizeof *state->window, 1, values);
    size_t bytes_per_node =
        node_bytes(k) + k * sizeof *state->neighbor_values + sizeof *state->own_values;
    state->capacity =
        clamp_size(allowance / bytes_per_node, 1, (size_t)farout_sorter_count(join->graph));
    if (state->window_capacity == values)
        state->capacity = min_size(state->capacity, IN_CORE_BATCH);

    FAROUT_TRY(FAROUT_ALLOCATE(budget, state->window, state->window_capacity, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, state->nodes, state->capacity * node_bytes(k), error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, state->neighbor_values, state->capacity * k, error));
    return FAROUT_ALLOCATE(budget, state->own_values, state->capacity, error);
}

static farout_status join_all(struct join_state *state, struct sorter **values, farout_error *error)
{
    const struct join *join = state->join;
    int64_t total = farout_sorter_count(join->graph);
    FAROUT_TRY(farout_sorter_new(state->job, sizeof(struct row_value), total, values, error));
    FAROUT_TRY(allocate(state, error));
    farout_monitor_phase(state->job->monitor, "comparing with neighbours", "rows", total);
    for (int64_t first = 0; first < total; first += (int64_t)state->count) {
        state->count = min_size(state->capacity, (size_t)(total - first));
        FAROUT_TRY(farout_sorter_read(join->graph, first, state->count, state->nodes, error));
        if (join->own_values)
            FAROUT_TRY(farout_sorter_read(join->own_values, first, state->count, state->own_values,
                                          error));
        if (join->neighbor_values)
            FAROUT_TRY(look_up_in_every_window(state, error));
        FAROUT_TRY(farout_sorter_add(*values, state->count, write_value, state, error));
        farout_monitor_advance(state->job->monitor, (int64_t)state->count);
    }
    return farout_sorter_finish(*values, error);
}

farout_status farout_join(struct job *job, const struct join *join, struct sorter **values,
                          farout_error *error)
{
    struct join_state state = {.job = job, .join = join, .k = (size_t)job->neighbors->k};
    farout_status status = join_all(&state, values, error);
    farout_release(state.window);
    farout_release(state.nodes);
    farout_release(state.neighbor_values);
    farout_release(state.own_values);
    return status;
}
