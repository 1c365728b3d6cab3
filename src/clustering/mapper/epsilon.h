/* DBSCAN's radius when none is given. */
#ifndef FAROUT_CLUSTERING_MAPPER_EPSILON_H
#define FAROUT_CLUSTERING_MAPPER_EPSILON_H

#include "clustering/mapper/lens.h"

/* The lens tells which rows were kept. */
farout_status farout_epsilon_choose(struct reading *reading, const struct lens *lens,
                                    size_t min_points, double *epsilon, farout_error *error);

#endif
