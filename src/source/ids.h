/* The ids of a source, and its other kept texts: packed into a record for each row, and found again
 * by row. */
#ifndef FAROUT_SOURCE_IDS_H
#define FAROUT_SOURCE_IDS_H

#include "source/state.h"

/* Appends the record of one row of a batch to `buffer`. `cells` has an entry for each id. */
farout_status farout_ids_pack(const struct source *source, const struct cells *cells, size_t row,
                              struct buffer *buffer, size_t *used, farout_error *error);

/* As farout_source_text, for a column that is not derived. */
farout_status farout_ids_text(struct source *source, int64_t row, size_t column, struct text *text,
                              farout_error *error);

/* Adds the columns that have a semantic type to the ids that are shown. This reorders the ids, so
 * all records must have been packed. */
void farout_ids_show_semantic(struct source *source);

#endif
