/* A copy of the unscaled rows of the block that a device holds, and of the next one, which is being
 * read meanwhile. */
#ifndef FAROUT_EXPLAIN_RAW_BLOCK_H
#define FAROUT_EXPLAIN_RAW_BLOCK_H

#include "table/state.h"

#define NOT_SAVED ((int64_t)-1)

struct raw_block {
    struct table *table;
    size_t block_rows; /* may be lowered before the first read; blocks start at its multiples */
    int64_t *saved_offsets; /* the caller's: for each row of the block, at first NOT_SAVED */

    size_t first, count; /* the positions of the current block */
    size_t row_bytes;
    char *values;
    int64_t *rows;
    uint32_t *
        hash_table; /* from row number to index in the current block; only for a store or a group */
    bool hashed;    /* whether the hash table is of the current block */
};

/* From now on copies the rows that are read from the table, within about `bytes`. End `raw`
 * whether or not this succeeds; one that is zeroed may be ended too. */
farout_status farout_raw_block_start(struct raw_block *raw, struct table *table, size_t bytes,
                                     farout_error *error);
void farout_raw_block_end(struct raw_block *raw);

/* Makes a block that has been read the current one. The indices below count from its first
 * position. */
void farout_raw_block_select(struct raw_block *raw, size_t first, size_t count);

int64_t farout_raw_block_row(const struct raw_block *raw, size_t index);
void farout_raw_block_values(const struct raw_block *raw, size_t index, double *values);
/* The index of a row that is in the block. */
size_t farout_raw_block_find(struct raw_block *raw, int64_t row);

#endif
