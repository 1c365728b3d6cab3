/* Estimates, from a sample of each table, how many pairs of rows lie within a distance. */
#ifndef FAROUT_NEIGHBORS_PAIR_ESTIMATE_H
#define FAROUT_NEIGHBORS_PAIR_ESTIMATE_H

#include "search/tables.h"

struct pair_estimate {
    double likely;
    double least; /* three standard errors lower */
};

/* The samples are large enough to tell whether there are more than `limit` pairs, if that costs
 * only a few distances for each row. They depend on neither the threads nor the budget. */
farout_status farout_pairs_estimate(struct job *job, struct tables tables, double radius,
                                    double limit, struct pair_estimate *estimate,
                                    farout_error *error);
/* The same for tables that have a grouping, from some of the groups. */
farout_status farout_pairs_estimate_in_groups(struct job *job, struct tables tables, double radius,
                                              double limit, struct pair_estimate *estimate,
                                              farout_error *error);

/* The error for more pairs than --max-pairs. `qualifier` is such as "about". */
farout_status farout_pairs_refuse(struct tables tables, double radius, const char *qualifier,
                                  double pairs, farout_error *error);

#endif
