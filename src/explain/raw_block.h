/* The unscaled rows of the block that a device holds, and of the one that is being read. */
#ifndef FAROUT_EXPLAIN_RAW_BLOCK_H
#define FAROUT_EXPLAIN_RAW_BLOCK_H

#include "table/cleaned.h"

#define NO_EXHIBIT ((int64_t)-1)

struct stage {
    struct table *table;
    size_t block_rows; /* may be lowered before the first read; blocks start at its multiples */
    int64_t *exhibits; /* the caller's: one for each position shown, at first NO_EXHIBIT */

    size_t row_bytes, first, count;
    char *values;
    int64_t *rows;
    uint32_t *directory; /* a hash table of the positions shown, by row; only for a store */
    bool listed;
};

/* Taps the table, within about `bytes`. End the stage whether or not this succeeds; a stage that is
 * zeroed may be ended too. */
farout_status farout_stage_start(struct stage *stage, struct table *table, size_t bytes,
                                 farout_error *error);
void farout_stage_end(struct stage *stage);

/* Turns to a block that has been read. The indices below count from its first position. */
void farout_stage_show(struct stage *stage, size_t first, size_t count);

int64_t farout_stage_row(const struct stage *stage, size_t index);
void farout_stage_values(const struct stage *stage, size_t index, double *values);
/* The index of a row that is in the block. */
size_t farout_stage_find(struct stage *stage, int64_t row);

#endif
