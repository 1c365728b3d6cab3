/* DBSCAN's radius when none is given. */
#ifndef FAROUT_TOPOLOGY_EPSILON_H
#define FAROUT_TOPOLOGY_EPSILON_H

#include "topology/lens.h"

/* The lens tells which rows were kept. */
farout_status farout_epsilon_choose(struct reading *reading, const struct lens *lens,
                                    size_t min_points, double *epsilon, farout_error *error);

#endif
