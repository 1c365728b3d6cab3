/* The --id text of a result's entries. Copying it lets a result outlive its input. */
#ifndef FAROUT_RESULT_IDS_H
#define FAROUT_RESULT_IDS_H

#include "io/spill/spill_buffer.h"
#include "result/frame.h"
#include "table/table.h"

struct ids {
    size_t first_id, columns; /* among the table's ids */
    enum notation *notations; /* how the first file of the input writes each column's numbers */

    struct spill_buffer chunks;
    struct buffer chunk; /* the one being filled, or the one last read */
    int64_t next_chunk;  /* the offset of the chunk after the one last read */
    size_t position;     /* in `chunk`, of the next entry */
    int64_t next;        /* the number of that entry */
    union datum data[];  /* the entry last read */
};

/* The ids are appended in the order of the entries, and flushed before any is read. Free `*ids`
 * whether or not these succeed. */
farout_status farout_ids_new(const struct table *table, size_t first_id, size_t columns,
                             struct ids **ids, farout_error *error);
/* Adds those of up to MOST_ENTRIES rows. It is collective if the table is a shard. */
farout_status farout_ids_append(struct ids *ids, struct table *table, const int64_t *rows,
                                size_t count, farout_error *error);
farout_status farout_ids_flush(struct ids *ids, farout_error *error);
void farout_ids_free(struct ids *ids);

static inline size_t ids_columns(const struct ids *ids)
{
    return ids ? ids->columns : 0;
}

/* Sets `ids->data`, which is valid until the next call. Reading an earlier entry starts again from
 * entry 0. */
farout_status farout_ids_read(struct ids *ids, int64_t entry, farout_error *error);

#endif
