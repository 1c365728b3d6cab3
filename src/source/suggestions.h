/* What a column may hold, going by its name, its type and the options, before any value is read. */
#ifndef FAROUT_SOURCE_SUGGESTIONS_H
#define FAROUT_SOURCE_SUGGESTIONS_H

#include "source/state.h"

/* Whether the options leave it to farout what becomes of the column. */
bool farout_is_undecided(const struct source *source, size_t column);

/* The column's semantic type, if its values turn out to agree. */
enum semantic_type farout_suggested_type(const struct source *source, size_t column);

static inline bool is_named_as_time(const struct source_column *column)
{
    return farout_name_suggests(column->name) == SEMANTIC_TIME;
}

/* Also true of a field such as `hour`, and of what may be a duration. */
static inline bool may_be_named_as_time(const struct source_column *column)
{
    return is_named_as_time(column) || farout_name_may_be_time(column->name) ||
           farout_name_time_part(column->name) || column->unit.nanoseconds > 0;
}

/* Whether a series is to be checked against the column, whose text must then be kept. */
bool farout_may_hold_times(const struct source *source, size_t column);

#endif
