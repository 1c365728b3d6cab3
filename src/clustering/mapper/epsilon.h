/* Chooses DBSCAN's radius when --epsilon is not given. */
#ifndef FAROUT_CLUSTERING_MAPPER_EPSILON_H
#define FAROUT_CLUSTERING_MAPPER_EPSILON_H

#include "clustering/mapper/lens.h"

/* `lens` may be any lens: its values only tell which rows were kept. */
farout_status farout_epsilon_choose(struct row_scan *scan, const struct lens *lens,
                                    size_t min_points, double *epsilon, farout_error *error);

#endif
