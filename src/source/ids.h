/* The ids of a source, and its other kept texts: packed into a record for each row, and found again
 * by row. */
#ifndef FAROUT_SOURCE_IDS_H
#define FAROUT_SOURCE_IDS_H

#include "source/state.h"

#include <pthread.h>

/* Appends the record of one row of a batch to `buffer`. `cells` has an entry for each id. */
farout_status farout_ids_pack(const struct source *source, const struct cells *cells, size_t row,
                              struct buffer *buffer, size_t *used, farout_error *error);

/* Rows of a batch, and the offset in source->id_index of the first one's entry. */
struct id_rows {
    const struct cells *cells; /* for each id */
    size_t first, count;
    int64_t entry;
};

/* Adds the rows' records to the source, and fills in their entries, which have been reserved.
 * Threads that share `lock` may call it at once. `records` and `offsets`, which has an item for
 * each row, are room to work in. */
farout_status farout_ids_store(struct source *source, struct id_rows rows, struct buffer *records,
                               int64_t *offsets, pthread_mutex_t *lock, farout_error *error);

/* One id of the record whose entry is at that offset in source->id_index. */
farout_status farout_ids_find(struct source *source, int64_t entry, size_t place, struct text *text,
                              farout_error *error);

/* As farout_source_text, for a column that is not derived. */
farout_status farout_ids_text(struct source *source, int64_t row, size_t column, struct text *text,
                              farout_error *error);

/* Adds the columns that have a semantic type to the ids that are shown. This reorders the ids, so
 * all records must have been packed. */
void farout_ids_show_semantic(struct source *source);

#endif
