/* Chooses the bandwidth of the Gaussian kernel for a density. */
#ifndef FAROUT_PAIRWISE_BANDWIDTH_H
#define FAROUT_PAIRWISE_BANDWIDTH_H

#include "pairwise/row_reader.h"

/* Gives --bandwidth if set. The default is the root of the total variance, and a notice says so. */
farout_status farout_bandwidth_choose(struct job *job, const struct row_reader *reader,
                                      double *bandwidth, farout_error *error);

#endif
