/* A batch of nodes meets the neighbours' values a window at a time. Values that fit in one window
 * are read once; otherwise once for each batch, which is less than the search read. */
#include "neighbors/join.h"

#include "base/numbers.h"
#include "job/settings/neighbors.h"

enum { NODES_PER_TASK = 1024, RESIDENT_BATCH = 1 << 14 };

struct joining {
    struct job *job;
    const struct join *join;
    size_t k;

    size_t capacity, count; /* of the batch */
    char *nodes;
    double *theirs;
    struct row_value *own;

    size_t window_capacity, window_first, window_count;
    struct row_value *window;
};

static const struct node *node_at(const struct joining *joining, size_t index)
{
    return (const struct node *)(joining->nodes + index * node_bytes(joining->k));
}

/* The row is in the window. Only the rows that are absent can move it from its own place. */
static double value_of(const struct row_value *window, size_t count, int64_t row)
{
    size_t absent = (size_t)(window[count - 1].row - window[0].row) + 1 - count;
    size_t place = (size_t)(row - window[0].row);
    size_t low = place - min_size(place, absent), high = min_size(place, count - 1);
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
    const struct joining *joining = context;
    const struct row_value *window = joining->window;
    size_t end = min_size((task + 1) * NODES_PER_TASK, joining->count);
    int64_t lowest = window[0].row, highest = window[joining->window_count - 1].row;
    for (size_t i = task * NODES_PER_TASK; i < end; i++)
        for (size_t rank = 0; rank < joining->k; rank++) {
            int64_t row = node_at(joining, i)->edges[rank].neighbor;
            if (row >= lowest && row <= highest)
                joining->theirs[i * joining->k + rank] =
                    value_of(window, joining->window_count, row);
        }
    return FAROUT_OK;
}

static farout_status meet_every_window(struct joining *joining, farout_error *error)
{
    const struct sorter *theirs = joining->join->theirs;
    size_t total = (size_t)farout_sorter_count(theirs);
    for (size_t first = 0; first < total; first += joining->window_count) {
        if (joining->window_count == 0 || joining->window_first != first) {
            joining->window_first = first;
            joining->window_count = min_size(joining->window_capacity, total - first);
            FAROUT_TRY(farout_sorter_read(theirs, (int64_t)first, joining->window_count,
                                          joining->window, error));
        }
        FAROUT_TRY(farout_workers_run(joining->job->workers,
                                      divide_up(joining->count, NODES_PER_TASK), look_up, joining,
                                      error));
    }
    return FAROUT_OK;
}

static void write_value(const void *context, size_t index, size_t worker, void *record)
{
    (void)worker;
    const struct joining *joining = context;
    const struct node *node = node_at(joining, index);
    double value =
        joining->join->formula(joining->join->context, node, joining->k,
                               joining->theirs + index * joining->k, joining->own[index].value);
    *(struct row_value *)record = (struct row_value){node->row, value};
}

static farout_status allocate(struct joining *joining, farout_error *error)
{
    struct budget *budget = joining->job->budget;
    const struct join *join = joining->join;
    size_t share = farout_budget_available(budget) / 3, k = joining->k;
    size_t values = join->theirs ? (size_t)farout_sorter_count(join->theirs) : 1;
    joining->window_capacity = clamp_size(share / sizeof *joining->window, 1, values);
    size_t each = node_bytes(k) + k * sizeof *joining->theirs + sizeof *joining->own;
    joining->capacity = clamp_size(share / each, 1, (size_t)farout_sorter_count(join->graph));
    if (joining->window_capacity == values)
        joining->capacity = min_size(joining->capacity, RESIDENT_BATCH);

    FAROUT_TRY(FAROUT_ALLOCATE(budget, joining->window, joining->window_capacity, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, joining->nodes, joining->capacity * node_bytes(k), error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, joining->theirs, joining->capacity * k, error));
    return FAROUT_ALLOCATE(budget, joining->own, joining->capacity, error);
}

static farout_status join_all(struct joining *joining, struct sorter **values, farout_error *error)
{
    const struct join *join = joining->join;
    int64_t total = farout_sorter_count(join->graph);
    FAROUT_TRY(farout_sorter_new(joining->job, sizeof(struct row_value), total, values, error));
    FAROUT_TRY(allocate(joining, error));
    farout_monitor_phase(joining->job->monitor, "comparing with neighbours", "rows", total);
    for (int64_t first = 0; first < total; first += (int64_t)joining->count) {
        joining->count = min_size(joining->capacity, (size_t)(total - first));
        FAROUT_TRY(farout_sorter_read(join->graph, first, joining->count, joining->nodes, error));
        if (join->own)
            FAROUT_TRY(farout_sorter_read(join->own, first, joining->count, joining->own, error));
        if (join->theirs)
            FAROUT_TRY(meet_every_window(joining, error));
        FAROUT_TRY(farout_sorter_add(*values, joining->count, write_value, joining, error));
        farout_monitor_advance(joining->job->monitor, (int64_t)joining->count);
    }
    return farout_sorter_finish(*values, error);
}

farout_status farout_join(struct job *job, const struct join *join, struct sorter **values,
                          farout_error *error)
{
    struct joining joining = {.job = job, .join = join, .k = (size_t)job->neighbors->k};
    farout_status status = join_all(&joining, values, error);
    farout_release(joining.window);
    farout_release(joining.nodes);
    farout_release(joining.theirs);
    farout_release(joining.own);
    return status;
}
