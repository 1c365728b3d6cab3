/* The bandwidth of a density. */
#ifndef FAROUT_PAIRWISE_BANDWIDTH_H
#define FAROUT_PAIRWISE_BANDWIDTH_H

#include "pairwise/row_reader.h"

/* The option's, or else the root of the total variance, which a notice gives. */
farout_status farout_bandwidth_choose(struct job *job, const struct ordered *source,
                                      double *bandwidth, farout_error *error);

#endif
