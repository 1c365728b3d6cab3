/* What a column's name says about it. */
#ifndef FAROUT_SOURCE_NAMES_H
#define FAROUT_SOURCE_NAMES_H

#include <stddef.h>

/* What a column holds, if not measurements. Stores record these numbers. */
enum meaning { MEANING_NONE, MEANING_IDENTIFIER, MEANING_COUNTER, MEANING_TIME, MEANING_LABEL };

/* The values must confirm it. No name suggests a counter. */
enum meaning farout_name_suggests(const char *name);

/* For an element of a vector, such as flux[3], the length of the name before the bracket; else 0.
 */
size_t farout_vector_name_length(const char *name);

#endif
