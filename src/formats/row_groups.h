/* What a reader offers if its file can be read from any row: Parquet's row groups, or the record
 * batches of Arrow. */
#ifndef FAROUT_FORMATS_ROW_GROUPS_H
#define FAROUT_FORMATS_ROW_GROUPS_H

#include "base/error.h"

#include <stdbool.h>

struct row_group {
    int64_t rows;
    int64_t least_rows; /* decoding fewer of its rows takes about as long as decoding so many */
    bool by_fields;     /* whether its fields can be decoded one at a time at no extra cost */
    size_t
        decoder_bytes; /* the memory needed besides the batches; if `by_fields`, for each field */
};

/* `count` rows that start `skipped` rows into a group, and may go on into later groups. */
struct group_rows {
    size_t group;
    int64_t skipped, count;
    int64_t number;     /* of the first of them in the file */
    size_t batch_bytes; /* a lower limit than usual on the size of their batches, or 0 */

    /* Unless NULL, the batches have only the rows with these numbers, which ascend. */
    const int64_t *picked;
    size_t picked_count;
};

/* No value lies outside. */
struct bounds {
    double min, max;
};

/* What a library holds for an open file, besides its buffers. */
struct metadata_memory {
    size_t shared;     /* by all the readers that have the file open */
    size_t per_reader; /* for each of them */
};

struct row_groups {
    size_t count;
    struct metadata_memory metadata; /* zeros if the job has `metadata_charged` */

    /* Makes the reader's next `start` give these rows alone. A reader that has row groups may be
     * started any number of times. */
    void (*seek)(struct row_groups *groups, struct group_rows rows);

    /* Describes a group, as far as the columns go that the reader was last started with. */
    farout_status (*describe)(struct row_groups *groups, size_t index, struct row_group *group,
                              farout_error *error);

    /* What the file's statistics say of a numeric column. Infinite if they say nothing. */
    struct bounds (*bounds)(struct row_groups *groups, size_t index, const char *column);
};

#endif
