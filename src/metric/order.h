/* Sorts scored rows in place, by descending score and then by row. */
#ifndef FAROUT_METRIC_ORDER_H
#define FAROUT_METRIC_ORDER_H

#include "metric/score.h"

void farout_order_sort(struct scored_row *entries, size_t count);

/* Moves to `index` the entry that a sort would put there, with all that rank before it to its
 * left. */
void farout_order_select(struct scored_row *entries, size_t count, size_t index);

#endif
