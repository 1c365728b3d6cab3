/* Reads the input's own rows again: in order, with every column, and as the files have them. */
#ifndef FAROUT_RESULT_EMIT_REREAD_H
#define FAROUT_RESULT_EMIT_REREAD_H

#include "source/source.h"

struct input_batch {
    const struct part *part;
    const struct cells *cells;    /* for each of the files' columns */
    const enum value_type *types; /* likewise, in this part */
    bool guessed;                 /* whether `types` were guessed from a sample */
    size_t count;
    const int64_t *rows; /* ascending, but NO_ROW where a row does not pass --where */
};

typedef farout_status input_batch_fn(void *context, const struct input_batch *batch,
                                     farout_error *error);

struct rereader {
    struct source *source;
    struct job quiet; /* the source's job, except that readers do not repeat their notices */
    struct buffer rows, passes;
    struct sorter *records; /* a store's, once they are sorted */
};

/* End the rereader whether or not this succeeds. */
farout_status farout_rereader_start(struct rereader *rereader, struct source *source,
                                    farout_error *error);
void farout_rereader_end(struct rereader *rereader);

/* One pass, which reports its progress in rows. `wanted` has an entry for each of the files'
 * columns. A column has its numbers only if it may be numeric. */
farout_status farout_reread(struct rereader *rereader, const uint8_t *wanted, input_batch_fn *visit,
                            void *context, farout_error *error);

/* ---- For a format that reads a part by itself ---- */

/* The row numbers of a part's next `count` rows after the first `done`, as a batch has them. They
 * last until the next call. */
farout_status farout_rereader_rows(struct rereader *rereader, const struct part *part, int64_t done,
                                   size_t count, const int64_t **rows, farout_error *error);

#endif
