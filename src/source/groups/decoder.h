/* Decodes row groups on threads of its own, so that it can be used from within the job's tasks.
 * Each thread has a lane: a reader of one part at a time, and memory that is set aside for it. */
#ifndef FAROUT_SOURCE_GROUPS_DECODER_H
#define FAROUT_SOURCE_GROUPS_DECODER_H

#include "source/cells.h"
#include "source/formula/computed.h"
#include "source/groups/groups.h"

struct decoder {
    struct source *source;
    struct workers *workers; /* a task's `worker` is its lane */
    struct decoder_lane *lanes;
    size_t lane_count;
    size_t room;                       /* set aside for all of them */
    size_t batch_bytes, decoder_bytes; /* what a lane has room for */
    size_t metadata_bytes;             /* charged for the files that the lanes have open */
};

/* Starts as many lanes as fit in `room`, but at least one, that each decode `fields` at once. End
 * the decoder whether or not this succeeds; one that is zeroed may be ended too. */
farout_status farout_decoder_start(struct decoder *decoder, struct source *source, size_t fields,
                                   size_t room, farout_error *error);
/* Gives its room to half as many lanes, of which there must be two or more. A footer does not state
 * all that decoding takes, so call this and try again if they ran out of memory. */
farout_status farout_decoder_halve(struct decoder *decoder, farout_error *error);
void farout_decoder_end(struct decoder *decoder);

/* Some rows and columns of one group. */
struct decoding {
    const struct group *group;
    struct range positions;
    size_t first_column, end_column; /* among the files' */
    unsigned purposes;
    bool with_shown_ids;   /* also the numbers of the ids that have no text */
    const int64_t *picked; /* as in struct group_rows */
    size_t picked_count;
};

/* The cells of the columns that are not wanted are zeroed. If rows are picked, `first` counts on
 * from the decoding's first position as if there were no others. */
typedef farout_status cells_fn(void *context, const struct cell_rows *rows, farout_error *error);

farout_status farout_decode(struct decoder *decoder, size_t lane, struct decoding decoding,
                            cells_fn *visit, void *context, farout_error *error);

#endif
