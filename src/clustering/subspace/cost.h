/* Estimates what a search would cost, from a sample of it. */
#ifndef FAROUT_CLUSTERING_SUBSPACE_COST_H
#define FAROUT_CLUSTERING_SUBSPACE_COST_H

#include "clustering/subspace/unit_index.h"

struct cost {
    double steps;    /* each about one comparison of two ranks or masks */
    double units;    /* those that have enough columns */
    double listed;   /* fewer than `units`: a block of tied units counts only for its rows */
    bool is_partial; /* the estimate stopped early, so the true cost is higher */
};

static inline bool cost_exceeds(struct cost cost, struct cost limit)
{
    return cost.steps > limit.steps || cost.units > limit.units || cost.listed > limit.listed;
}

/* Estimates the cost of the method of pairs. The sample depends only on the index. Once the cost
 * exceeds `limit`, sampling stops early if `max_sample_steps` is 0, or if the search is deep and
 * finishing the sample would take more steps than that. */
farout_status farout_cost_estimate(const struct unit_index *index, struct cost limit,
                                   double max_sample_steps, struct cost *cost, farout_error *error);

#endif
