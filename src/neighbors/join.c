/* Reads the graph in batches, looks up their neighbours' values, and combines them. */
#include "neighbors/join.h"

#include "base/numbers.h"
#include "job/settings/neighbors.h"
#include "neighbors/lookup.h"

enum { IN_CORE_BATCH = 1 << 14 };

struct join_state {
    struct job *job;
    const struct join *join;
    size_t k;

    size_t capacity, count; /* of the batch */
    char *nodes;
    double *neighbor_values;
    struct row_value *own_values;
    struct lookup lookup;
};

static const struct node *node_at(const struct join_state *state, size_t index)
{
    return (const struct node *)(state->nodes + index * node_bytes(state->k));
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
    size_t window = clamp_size(allowance / sizeof(struct row_value), 1, values);
    size_t bytes_per_node =
        node_bytes(k) + k * (sizeof(double) + sizeof(union request)) + sizeof *state->own_values;
    state->capacity =
        clamp_size(allowance / bytes_per_node, 1, (size_t)farout_sorter_count(join->graph));
    if (window == values)
        state->capacity = min_size(state->capacity, IN_CORE_BATCH);

    if (join->neighbor_values)
        FAROUT_TRY(farout_lookup_open(&state->lookup, state->job, join->neighbor_values, window,
                                      state->capacity, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, state->nodes, state->capacity * node_bytes(k), error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, state->neighbor_values, state->capacity * k, error));
    return FAROUT_ALLOCATE(budget, state->own_values, state->capacity, error);
}

static farout_status join_all(struct join_state *state, struct sorter **values, farout_error *error)
{
    const struct join *join = state->join;
    int64_t total = farout_sorter_count(join->graph);
    FAROUT_TRY(farout_sorter_new(state->job, sizeof(struct row_value), total, values, error));
    if (total == 0) /* no group can be scored */
        return farout_sorter_finish(*values, error);
    FAROUT_TRY(allocate(state, error));
    farout_monitor_phase(state->job->monitor, "comparing with neighbours", "rows", total);
    if (join->neighbor_values)
        FAROUT_TRY(farout_lookup_prepare(&state->lookup, join->graph, state->nodes, error));
    for (int64_t first = 0; first < total; first += (int64_t)state->count) {
        state->count = min_size(state->capacity, (size_t)(total - first));
        FAROUT_TRY(farout_sorter_read(join->graph, first, state->count, state->nodes, error));
        if (join->own_values)
            FAROUT_TRY(farout_sorter_read(join->own_values, first, state->count, state->own_values,
                                          error));
        struct node_batch batch = {state->nodes, (size_t)first / state->capacity, state->count};
        if (join->neighbor_values)
            FAROUT_TRY(farout_lookup_batch(&state->lookup, batch, state->neighbor_values, error));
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
    farout_lookup_close(&state.lookup);
    farout_release(state.nodes);
    farout_release(state.neighbor_values);
    farout_release(state.own_values);
    return status;
}
