/* The best rows scored so far, in order of (score descending, row), in bounded memory. */
#ifndef FAROUT_OUTLIER_RANKING_H
#define FAROUT_OUTLIER_RANKING_H

#include "base/job.h"
#include "metric/score.h"

struct ranking;

void farout_ranking_free(struct ranking *ranking);

/* On a finished ranking. */
int64_t farout_ranking_count(const struct ranking *ranking);
farout_status farout_ranking_read(const struct ranking *ranking, int64_t first, size_t count,
                                  struct scored_row *entries, farout_error *error);
int64_t farout_ranking_spilled_bytes(const struct ranking *ranking);

#endif
