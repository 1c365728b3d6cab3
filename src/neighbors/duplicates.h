/* The rows that repeat an earlier row, or a row of the reference, to within a distance. */
#ifndef FAROUT_NEIGHBORS_DUPLICATES_H
#define FAROUT_NEIGHBORS_DUPLICATES_H

#include "neighbors/pairs.h"
#include "search/tables.h"

/* Makes `*pairs` a finished sorter with a `struct row_pair` for each such row, whose neighbour is
 * the original: the nearest, and the lowest on a tie. Free it also after a failure. */
farout_status farout_duplicates_find(struct job *job, struct tables tables, double radius,
                                     struct sorter **pairs, struct search_stats *stats,
                                     farout_error *error);

#endif
