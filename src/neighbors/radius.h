/* Every row's neighbours within a distance. */
#ifndef FAROUT_NEIGHBORS_RADIUS_H
#define FAROUT_NEIGHBORS_RADIUS_H

#include "neighbors/pairs.h"
#include "search/tables.h"

/* Makes `*pairs` a finished sorter of `struct row_pair`; free it also after a failure. If the job
 * was given a k, a row has at most that many. Otherwise too many in all are an error. */
farout_status farout_radius_find(struct job *job, struct tables tables, double radius,
                                 struct sorter **pairs, struct search_stats *stats,
                                 farout_error *error);

#endif
