/* For --metric haversine, a row is the unit vector that points at its position on a sphere. The
 * great-circle distance is then the angle between two rows. */
#ifndef FAROUT_TABLE_POSITION_H
#define FAROUT_TABLE_POSITION_H

#include "table/state.h"

enum { POSITION_COLUMNS = 3 };
enum { LATITUDE, LONGITUDE }; /* among the used columns */

/* Fails unless `degrees`, the latitude and longitude of the input's row `row`, are in range. */
farout_status farout_position_check(const struct table *table, const double degrees[2], int64_t row,
                                    farout_error *error);

/* The degrees may lie within `vector`. Every spelling of one place, such as the longitudes -180
 * and 180, or any longitude at a pole, gives the same bits. */
void farout_position_vector(const double degrees[2], double vector[POSITION_COLUMNS]);

/* The part of the chord between two positions that is due to one coordinate, in degrees. The
 * squares of the two parts add up to that of the chord. */
double farout_position_difference(const double a[2], const double b[2], size_t coordinate);

#endif
