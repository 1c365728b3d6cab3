/* What is known of every window's score, and the discords that follow from it.
 *
 * Discords are picked greedily: the best window, then the best that overlaps no earlier pick, and
 * so on. Picking among only the windows whose scores are exact gives the true answer once no other
 * window is undecided: each has an upper bound that ranks after the last pick, or after a pick that
 * overlaps it. */
#ifndef FAROUT_OUTLIER_DISCORDS_PROFILE_H
#define FAROUT_OUTLIER_DISCORDS_PROFILE_H

#include "outlier/ranking.h"
#include "table/series.h"

/* A window is covered if a better pick overlaps it. */
enum window_mark { MARK_EXACT = 1, MARK_COVERED = 2 };

struct profile {
    const struct job *job;
    const struct series *series;
    int64_t exclusion; /* windows that start at most this far apart overlap */
    int64_t keep;      /* the most picks */
    struct goal goal;  /* its threshold is the last pick, if there are enough */

    double *bounds; /* by window, as are the marks */
    uint8_t *marks;
    struct mapped_array mapped_bounds, mapped_marks;
    struct ranking *known; /* for sorting the exact scores */
};

/* The first five members must be set and the others zero. Close the profile even if this fails. */
farout_status farout_profile_open(struct profile *profile, farout_error *error);
void farout_profile_close(struct profile *profile);

static inline bool profile_is_undecided(const struct profile *profile, int64_t start)
{
    return !profile->marks[start] && series_has(profile->series, start) &&
           goal_admits(&profile->goal, profile->bounds[start], start);
}

/* No score is below 0, so a bound of 0 is exact. */
static inline void profile_lower(const struct profile *profile, int64_t start, double bound,
                                 bool exact)
{
    profile->bounds[start] = min_real(profile->bounds[start], bound);
    if (exact || bound == 0)
        profile->marks[start] |= MARK_EXACT;
}

/* Picks anew among the exact scores that do not rank after `floor`, and sets the threshold. The
 * threshold may fall, because one new pick can displace two. */
farout_status farout_profile_pick(struct profile *profile, struct scored_row floor,
                                  struct ranking *picks, farout_error *error);

farout_status farout_profile_count_undecided(const struct profile *profile, size_t *undecided,
                                             farout_error *error);
/* Cuts the undecided windows into `count` equal runs, and gives the highest-bounded one of each. */
farout_status farout_profile_choose(const struct profile *profile, size_t undecided, size_t count,
                                    int64_t *starts, farout_error *error);

/* See farout_mapped_array_evict. */
void farout_profile_evict(const struct profile *profile);
int64_t farout_profile_spilled_bytes(const struct profile *profile);

#endif
