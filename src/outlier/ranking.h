/* The best rows scored so far, in order of (score descending, row), in bounded memory. */
#ifndef FAROUT_OUTLIER_RANKING_H
#define FAROUT_OUTLIER_RANKING_H

#include "base/rows.h"
#include "device/queries.h"
#include "job/job.h"

struct ranking;

/* Makes a ranking of the best `keep` rows that uses at most about `bytes`, and spills beyond that.
 * Free it whether or not this succeeds. */
farout_status farout_ranking_new(const struct job *job, int64_t keep, size_t bytes,
                                 struct ranking **ranking, farout_error *error);
/* Makes a ranking within groups, which come in the order of their first rows. It keeps all of the
 * up to `most` rows that it is given, and takes them only from farout_ranking_add_group. */
farout_status farout_ranking_new_per_group(const struct job *job, int64_t most,
                                           struct ranking **ranking, farout_error *error);
void farout_ranking_free(struct ranking *ranking);

void farout_ranking_clear(struct ranking *ranking);
/* No row may be added twice. */
farout_status farout_ranking_add(struct ranking *ranking, struct scored_row entry,
                                 farout_error *error);
farout_status farout_ranking_add_all(struct ranking *ranking, const struct scored_row *entries,
                                     size_t count, farout_error *error);
/* Adds the queries that the goal admits, whose scores must be exact, and raises its threshold. */
farout_status farout_ranking_add_queries(struct ranking *ranking, const struct queries *finished,
                                         struct goal *goal, farout_error *error);

/* Some of one group's outliers, in order. */
struct group_outliers {
    int64_t first_row;  /* of the group in the input */
    int64_t first_rank; /* from 0 */
    const struct scored_row *rows;
    size_t count;
};

/* For a ranking of either kind. The lower ranks of a group must be added first. */
farout_status farout_ranking_add_group(struct ranking *ranking, struct group_outliers outliers,
                                       farout_error *error);

/* Raises `threshold` to the last row kept, once `keep` have been added. If they are not in memory,
 * it lags a little behind that. */
void farout_ranking_raise(struct ranking *ranking, struct scored_row *threshold);

/* Sorts the rows. No more may be added. */
farout_status farout_ranking_finish(struct ranking *ranking, farout_error *error);
void farout_ranking_truncate(struct ranking *ranking, int64_t keep);

int64_t farout_ranking_count(const struct ranking *ranking);
/* Copies entries [first, first + count) of a finished ranking. */
farout_status farout_ranking_read(const struct ranking *ranking, int64_t first, size_t count,
                                  struct scored_row *entries, farout_error *error);
/* The same for their ranks, which count from 0. */
farout_status farout_ranking_read_ranks(const struct ranking *ranking, int64_t first, size_t count,
                                        int64_t *ranks, farout_error *error);
/* In a finished ranking within groups, the entries of the group that starts at that row. */
farout_status farout_ranking_find_group(const struct ranking *ranking, int64_t first_row,
                                        struct range *entries, farout_error *error);
int64_t farout_ranking_spilled_bytes(const struct ranking *ranking);

#endif
