/* A group's key: 64 bits that stand for a row's values in the --by columns. Values are equal when
 * they would be as categories, and all gaps are equal. */
#ifndef FAROUT_TABLE_GROUPING_KEYS_H
#define FAROUT_TABLE_GROUPING_KEYS_H

#include "source/source.h"

/* How many of the --by columns, which are the source's first ids, can be read as categories. A
 * store has only their text. */
static inline size_t loaded_keys(const struct source *source)
{
    return source->store ? 0 : source->group_ids;
}

/* From the row's categories. */
uint64_t farout_group_key(const double *categories, size_t count);

/* From the row's text, which even a row that --where removed has. One thread at a time. */
farout_status farout_group_key_from_text(struct source *source, int64_t row, uint64_t *key,
                                         farout_error *error);

#endif
