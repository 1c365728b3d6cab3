/* Enforces --max-work and --max-units, before a search and during it. */
#ifndef FAROUT_CLUSTERING_SUBSPACE_LIMITS_H
#define FAROUT_CLUSTERING_SUBSPACE_LIMITS_H

#include "clustering/subspace/cost.h"
#include "job/settings/clustering.h"

/* Estimates the search's cost, and refuses a search that exceeds the limits. After a refusal the
 * index is unusable, because finding settings to suggest changes it. */
farout_status farout_limits_check(struct unit_index *index, struct cost *cost, farout_error *error);

/* Checks the steps of the method of signatures, which depend on the device's slices. */
farout_status farout_limits_check_slices(const struct unit_index *index, bool on_host,
                                         double slices, double steps, farout_error *error);

/* Fails once a running search is so far past a limit that the estimate must have been wrong. */
farout_status farout_limits_check_spent(const struct clustering_settings *settings,
                                        struct cost spent, farout_error *error);

/* A count as text for a message: in full if it is short, and otherwise as 1.2e13. */
struct count_text {
    char text[32];
};

struct count_text farout_count_text(double count);

#endif
