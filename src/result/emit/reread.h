/* The input's own rows once more, in order and with all of their columns, as the files have them.
 */
#ifndef FAROUT_RESULT_EMIT_REREAD_H
#define FAROUT_RESULT_EMIT_REREAD_H

#include "source/source.h"

struct replayed {
    const struct part *part;
    const struct cells *cells;    /* for each of the files' columns */
    const enum value_type *types; /* likewise, in this part */
    bool guessed;                 /* those types come from a sample */
    size_t count;
    const int64_t *rows; /* ascending, but NO_ROW where a row does not pass --where */
};

typedef farout_status replay_fn(void *context, const struct replayed *batch, farout_error *error);

struct replay {
    struct source *source;
    struct job quiet; /* the source's job, except that readers do not repeat their notices */
    struct buffer rows, passes;
    struct sorter *records; /* a store's, once they are sorted */
};

/* End the replay whether or not this succeeds. */
farout_status farout_replay_start(struct replay *replay, struct source *source,
                                  farout_error *error);
void farout_replay_end(struct replay *replay);

/* One pass, which reports its progress in rows. `wanted` has an entry for each of the files'
 * columns. A column has its numbers only if it may be numeric. */
farout_status farout_replay(struct replay *replay, const uint8_t *wanted, replay_fn *visit,
                            void *context, farout_error *error);

/* ---- For reading a part in some other way ---- */

/* Opens its file again. */
farout_status farout_replay_open(struct replay *replay, const struct part *part,
                                 struct stream **stream, farout_error *error);

/* The numbers of its next `count` rows after the first `done`, as a batch has them. They last until
 * the next call. */
farout_status farout_replay_rows(struct replay *replay, const struct part *part, int64_t done,
                                 size_t count, const int64_t **rows, farout_error *error);

#endif
