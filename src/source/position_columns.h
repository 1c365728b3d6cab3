/* Finds the two columns that --metric haversine uses. */
#ifndef FAROUT_SOURCE_POSITION_COLUMNS_H
#define FAROUT_SOURCE_POSITION_COLUMNS_H

#include "source/state.h"

/* Gives ROLE_LATITUDE and ROLE_LONGITUDE to one column each, unless the options have, and leaves
 * out the other columns. */
farout_status farout_position_columns_choose(struct source *source, farout_error *error);

#endif
