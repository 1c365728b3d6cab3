/* The smallest levels as trees on the host. Each tree has the rows that its level adds to the one
 * before, so a query takes its nearest rows along from tree to tree.
 *
 * There are no trees for Minkowski distance, angles or positions, with categories, or beyond 512
 * columns or k = 256. A level without a tree is searched on the device, through
 * search/nearest.h. */
#ifndef FAROUT_OUTLIER_MULTISCALE_FOREST_H
#define FAROUT_OUTLIER_MULTISCALE_FOREST_H

#include "outlier/multiscale/levels.h"
#include "outlier/multiscale/partial.h"
#include "outlier/multiscale/tree.h"

struct forest {
    const struct levels *levels;
    size_t columns, k;  /* the second is the size of a heap */
    bool may_be_unsure; /* whether a total may not give its distance */
    size_t count;
    struct tree trees[MOST_LEVELS]; /* the smallest level's comes first */
};

/* Builds the trees of the levels from the smallest to `finest` at most, for as long as they fit and
 * are quicker than a device. There may be none. Close the forest whether or not this succeeds. */
farout_status farout_forest_build(struct forest *forest, const struct levels *levels, size_t finest,
                                  farout_error *error);
void farout_forest_close(struct forest *forest);

/* A packet's point, and then its totals. */
static inline size_t packet_items(const struct forest *forest)
{
    return forest->columns + forest->k;
}

/* Rows that go through the trees together. Those in a row should lie near each other. */
struct forest_task {
    const void *values; /* of all the batch's rows, of the queries' type */
    const int64_t *rows;
    uint32_t *members; /* indices of those */
    size_t count;
    struct scored_row threshold;

    /* Room for each member */
    struct lanes *packets;
    char *queries; /* of `struct level_query` */
};

static inline struct level_query *task_query(const struct forest *forest,
                                             const struct forest_task *task, size_t place)
{
    return (struct level_query *)(task->queries + place * level_query_bytes(forest->levels->k));
}

/* Both remove the members whose bounds they find to rank after the threshold, and return the pairs
 * compared. The first looks only at the first tree, and does not use `queries`. The second takes
 * the queries through all the forest's levels. */
int64_t farout_forest_screen(const struct forest *forest, struct forest_task *task);
int64_t farout_forest_search(const struct forest *forest, struct forest_task *task);

#endif
