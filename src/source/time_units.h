/* Files of one table may count times and durations in different units, and from different dates. A
 * table has the unit of its first file, or of its reference. */
#ifndef FAROUT_SOURCE_TIME_UNITS_H
#define FAROUT_SOURCE_TIME_UNITS_H

#include "source/state.h"

static inline bool time_units_differ(struct time_unit one, struct time_unit other)
{
    return one.nanoseconds > 0 && other.nanoseconds > 0 &&
           (one.nanoseconds != other.nanoseconds || one.origin != other.origin);
}

/* If any unit of `*reader` is not the source's, replaces it by a reader that converts, and that
 * closes the first. `places` are those of farout_columns_match. */
farout_status farout_time_units_convert(const struct source *source, const size_t *places,
                                        struct budget *budget, struct reader **reader,
                                        farout_error *error);

#endif
