/* Sorts scored rows into the order of outliers, in place. */
#ifndef FAROUT_SEARCH_ORDER_H
#define FAROUT_SEARCH_ORDER_H

#include "metric/score.h"

void farout_order_sort(struct scored_row *entries, size_t count);

/* Puts in place entry `index` of the sorted order, with those that rank before it to its left. */
void farout_order_select(struct scored_row *entries, size_t count, size_t index);

#endif
