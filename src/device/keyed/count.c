/* Clears the suspects that have enough close rows beside them in one column's trees. */
#include "device/keyed/state.h"
#include "device/keyed/totals.h"

enum { TASK_PLACES = 4096, ROWS_PER_NEEDED = 6 };

struct counting {
    const struct trees *trees;
    bool *is_suspect;
    size_t rows_needed;
    double radius;
};

/* The node around a place in which its row looks for others. */
static struct node node_around(const struct counting *counting, size_t place)
{
    const struct trees *trees = counting->trees;
    struct node node =
        root_of(trees, bucket_of(trees, block_row(trees->block, trees->order[place])));
    while (!is_leaf(node) && node.end - node.first > ROWS_PER_NEEDED * counting->rows_needed)
        node = half_of(node, place >= half_of(node, 1).first);
    return node;
}

INLINED void count_as(enum total_kind kind, const struct counting *counting, size_t first,
                      size_t end)
{
    const struct keyed_block *block = counting->trees->block;
    const uint32_t *order = counting->trees->order;
    double within = total_within(total_at(kind, block->columns, counting->radius));
    struct node node = {0, 0};
    for (size_t place = first; place < end; place++) {
        prefetch_block_row(block, order[min_size(place + LEAF_ROWS, end - 1)]);
        if (!counting->is_suspect[order[place]])
            continue;
        if (place >= node.end)
            node = node_around(counting, place);
        const double *point = block_row(block, order[place]);
        size_t missing = counting->rows_needed;
        for (size_t other = node.first; missing > 0 && missing <= node.end - other; other++)
            missing -= row_total(kind, block, point, block_row(block, order[other])) < within;
        counting->is_suspect[order[place]] = missing > 0;
    }
}

static ALSO_FOR_AVX2 farout_status count_some(void *context, size_t task, size_t worker,
                                              farout_error *error)
{
    (void)worker, (void)error;
    const struct counting *counting = context;
    const struct keyed_block *block = counting->trees->block;
    size_t first = task * TASK_PLACES, end = min_size(first + TASK_PLACES, block->count);
    if (block->job->metric.kind == METRIC_EUCLIDEAN)
        count_as(TOTAL_SQUARES, counting, first, end);
    else
        count_as(total_kind_of(block->job->metric), counting, first, end);
    return FAROUT_OK;
}

farout_status farout_keyed_count(struct keyed *keyed, struct trees *trees, const struct goal *goal,
                                 farout_error *error)
{
    const struct keyed_block *block = &keyed->block;
    for (size_t rank = 0; rank < block->count; rank++)
        if (keyed->is_suspect[block->by_rank[rank]])
            farout_trees_expect(trees, keyed->buckets[trees->column * block->count + rank]);
    FAROUT_TRY(farout_trees_build(&keyed->block, error));
    struct counting counting = {trees, keyed->is_suspect, goal_rows_needed(goal),
                                goal_radius(goal)};
    return farout_workers_run(block->job->workers, divide_up(block->count, TASK_PLACES), count_some,
                              &counting, error);
}
