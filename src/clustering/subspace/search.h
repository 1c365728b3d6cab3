/* The two methods that find the dense units with enough columns: pairs and signatures. */
#ifndef FAROUT_CLUSTERING_SUBSPACE_SEARCH_H
#define FAROUT_CLUSTERING_SUBSPACE_SEARCH_H

#include "clustering/subspace/groups.h"
#include "clustering/subspace/limits.h"
#include "device/units.h"

#include <stdatomic.h>

struct unit_search {
    struct job *job;
    const struct unit_index *index;
    struct unit_device *device; /* the ranks have been uploaded to it */
    struct groups *groups;      /* gets the units */

    atomic_uint_least64_t steps, pairs;
    double estimated_steps; /* signatures revise it once their slices are known */
    size_t slices;
    atomic_bool failed; /* tells the other lanes to stop */
};

/* Visits each unit once, from its two lowest rows, and prunes branches with too few columns. */
farout_status farout_search_pairs(struct unit_search *search, farout_error *error);

/* Hashes every unit of every column. Clearing bits of `key_mask` makes signatures collide, which
 * only costs time. */
farout_status farout_search_signatures(struct unit_search *search, uint64_t key_mask,
                                       farout_error *error);

/* ---- What both methods use ---- */

farout_status farout_search_upload_ranks(const struct unit_search *search,
                                         struct unit_device *device, farout_error *error);

/* Sends the plan (the lane's first `plan_bytes`), runs a kernel, and fetches the plan back. */
farout_status farout_search_run(struct unit_device *device, struct unit_lane lane,
                                enum unit_kernel kernel, size_t plan_bytes, uint32_t threads,
                                farout_error *error);

/* Adds the units that a run found to the groups, and checks the limits and for cancellation. */
farout_status farout_search_collect(struct unit_search *search, struct unit_device *device,
                                    struct unit_lane lane, struct finds finds, farout_error *error);

/* The bytes that each of `lanes` lanes can have on a device with its own memory. */
size_t farout_search_lane_bytes(const struct unit_device *device, size_t lanes);

#endif
