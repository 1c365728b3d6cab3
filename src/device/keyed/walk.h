/* One query's search of one column's trees. */
#ifndef FAROUT_DEVICE_KEYED_WALK_H
#define FAROUT_DEVICE_KEYED_WALK_H

#include "device/keyed/trees.h"

/* A query searches the columns in turn, and a row is met in the first turn in which it has the
 * query's key. The last turn is that of no column, for all the rows that are left. */
enum { NO_TURN = UINT16_MAX };

struct walk {
    const struct trees *trees;
    size_t turn;
    const uint16_t *turns; /* by column */

    const struct queries *batch;
    size_t query;
    const struct goal *goal;
    double radius; /* the goal's */
    double limit;  /* no row beyond this is wanted */
    size_t reach;  /* the most rows to compare */

    double *corner; /* working space for one row */
    size_t pairs;   /* compared so far */
};

/* How far the query must still look; negative if it needs no more rows. */
static inline double limited_bound(const struct queries *batch, size_t query,
                                   const struct goal *goal, double radius, double limit)
{
    return min_real(query_goal_bound(batch, query, *query_heap(batch, query), goal, radius), limit);
}

static inline double walk_bound(const struct walk *walk)
{
    return limited_bound(walk->batch, walk->query, walk->goal, walk->radius, walk->limit);
}

/* Enters one row in the query's heap, if this is its turn. */
void farout_walk_meet(struct walk *walk, size_t position);
/* The same for all the rows that may be near enough. */
void farout_walk_trees(struct walk *walk);

#endif
