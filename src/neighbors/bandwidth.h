/* The bandwidth of a density. */
#ifndef FAROUT_NEIGHBORS_BANDWIDTH_H
#define FAROUT_NEIGHBORS_BANDWIDTH_H

#include "neighbors/ordered.h"

/* The option's, or else the root of the total variance, which a notice gives. */
farout_status farout_bandwidth_choose(struct job *job, const struct ordered *source,
                                      double *bandwidth, farout_error *error);

#endif
