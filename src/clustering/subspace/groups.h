/* Groups the dense units by subspace: a group has the rows of all units with the same columns. */
#ifndef FAROUT_CLUSTERING_SUBSPACE_GROUPS_H
#define FAROUT_CLUSTERING_SUBSPACE_GROUPS_H

#include "job/job.h"

struct unit_group {
    const uint32_t *columns; /* ascending, as are the rows */
    uint32_t *rows;
    uint32_t width, size;
};

struct groups;

/* For units of `members` rows. Free `*groups` whether or not this succeeds. */
farout_status farout_groups_new(struct budget *budget, size_t members, struct groups **groups,
                                farout_error *error);
void farout_groups_free(struct groups *groups);

/* Adds the units in `count` words of a kernel's output (device/units/words.h), from any thread. */
farout_status farout_groups_add(struct groups *groups, const uint32_t *words, size_t count,
                                farout_error *error);

/* The rows added so far, divided by the rows of a unit. This is what --max-units limits. */
double farout_groups_listed(const struct groups *groups);
/* The number of units added. No thread may be adding meanwhile. */
double farout_groups_units(const struct groups *groups);

/* Ends the adding, and lists the groups in the order of their columns. The caller releases the
 * list, whose entries point into `groups`. */
farout_status farout_groups_list(struct groups *groups, struct job *job, struct unit_group **list,
                                 size_t *count, farout_error *error);

#endif
