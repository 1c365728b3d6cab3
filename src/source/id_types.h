/* The types of ids. An id is kept as text, and gets its type back in Arrow and Parquet. */
#ifndef FAROUT_SOURCE_ID_TYPES_H
#define FAROUT_SOURCE_ID_TYPES_H

#include "source/state.h"

struct id_type {
    char format[64];        /* as the Arrow C interface spells it; empty for text */
    enum notation notation; /* of the numbers in the text */
};

/* The type that the files declare for a column whose text can be read. If they declare none, or
 * disagree, it reads every row for the type that --emit would choose. It is collective. */
farout_status farout_id_type(struct source *source, size_t column, struct id_type *type,
                             farout_error *error);

#endif
