/* Rows of length 1, which is how the angular metrics take them. */
#ifndef FAROUT_TABLE_UNIT_H
#define FAROUT_TABLE_UNIT_H

#include "metric/metric.h"

/* Scales a finite row to length 1, after subtracting its mean if `centred`. Returns false if there
 * is nothing to scale. The result depends on the row's values alone. */
bool farout_unit_row(double *row, size_t count, bool centred);

#endif
