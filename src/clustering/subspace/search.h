/* The two ways to find the dense units that have enough columns. */
#ifndef FAROUT_CLUSTERING_SUBSPACE_SEARCH_H
#define FAROUT_CLUSTERING_SUBSPACE_SEARCH_H

#include "clustering/subspace/cost.h"
#include "clustering/subspace/groups.h"
#include "device/units.h"

#include <stdatomic.h>

struct unit_search {
    struct job *job;
    const struct unit_index *index;
    struct unit_device *device; /* it has the ranks */
    struct groups *groups;      /* gets the units */

    atomic_uint_least64_t steps, pairs;
    double forecast_steps; /* signatures revise it, once they know their slices */
    size_t slices;
    atomic_bool failed; /* tells the other lanes to stop */
};

/* pairs.c: meets each unit once, from its two lowest rows, and only while it can still be kept. */
farout_status farout_search_pairs(struct unit_search *search, farout_error *error);

/* signatures.c: hashes every unit of every column. Clearing bits of `key_mask` makes signatures
 * collide, which only costs time. */
farout_status farout_search_signatures(struct unit_search *search, uint64_t key_mask,
                                       farout_error *error);

/* ---- For both (search.c) ---- */

farout_status farout_search_share_ranks(const struct unit_search *search,
                                        struct unit_device *device, farout_error *error);

/* Sends the plan, which is the first `plan_bytes` of the lane, runs a kernel and fetches the plan.
 */
farout_status farout_search_run(struct unit_device *device, struct unit_lane lane,
                                enum unit_kernel kernel, size_t plan_bytes, uint32_t threads,
                                farout_error *error);

/* Fetches a run's finds and adds them to the groups. It checks the limits, and for cancellation. */
farout_status farout_search_collect(struct unit_search *search, struct unit_device *device,
                                    struct unit_lane lane, struct finds finds, farout_error *error);

/* The bytes that each of so many lanes can have on a device with memory of its own. */
size_t farout_search_lane_bytes(const struct unit_device *device, size_t lanes);

#endif
