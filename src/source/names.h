/* What a column's name says about it. */
#ifndef FAROUT_SOURCE_NAMES_H
#define FAROUT_SOURCE_NAMES_H

#include <stdbool.h>
#include <stddef.h>

/* A column's semantic type: what it holds, if not measurements. Stores record these numbers. */
enum semantic_type {
    SEMANTIC_NONE,
    SEMANTIC_IDENTIFIER,
    SEMANTIC_COUNTER,
    SEMANTIC_TIME,
    SEMANTIC_LABEL
};

/* The type that the name suggests, which the values must confirm. No name suggests a counter. */
enum semantic_type farout_name_suggests(const char *name);

/* Whether the name may be that of a series' times, as `seconds`, `elapsed` and `Zeit` are, although
 * such a column may as well hold a measured duration. */
bool farout_name_may_be_time(const char *name);

/* The fields of a date and time that a table may keep in columns of their own. */
enum time_part { PART_NONE, PART_YEAR, PART_MONTH, PART_DAY, PART_HOUR, PART_MINUTE, PART_SECOND };

enum time_part farout_name_time_part(const char *name);

/* For an element of a vector, such as flux[3], the length of the name before the bracket;
 * else 0. */
size_t farout_vector_name_length(const char *name);

#endif
