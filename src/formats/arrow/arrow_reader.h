/* A reader over any Arrow C stream of record batches. */
#ifndef FAROUT_FORMATS_ARROW_ARROW_READER_H
#define FAROUT_FORMATS_ARROW_ARROW_READER_H

#include "formats/arrow/arrow_module.h"
#include "formats/registry.h"

/* Where a stream comes from: the first member of its producer's own state. */
struct arrow_origin {
    const char *name; /* for messages */
    int64_t rows;     /* -1 when unknown */
    size_t groups;    /* 0 if it can only be read from its start */
    struct metadata_memory metadata;
    struct ArrowArrayStream stream;

    /* Optional: replaces `stream`, which has been released, by one of the selection. */
    farout_status (*select)(struct arrow_origin *origin, struct arrow_selection selection,
                            farout_error *error);
    /* For an origin that has groups, as in struct arrow_module. `bounds` is optional. */
    farout_status (*describe)(struct arrow_origin *origin, struct arrow_selection selection,
                              struct row_group *group, farout_error *error);
    struct bounds (*bounds)(struct arrow_origin *origin, size_t group, const char *column);
    /* Describes a failure of the stream, whose own message is `cause`. */
    farout_status (*fail)(struct arrow_origin *origin, const char *cause, farout_error *error);
    /* Called last, when the stream and its arrays have been released. */
    void (*close)(struct arrow_origin *origin);
};

/* Takes what a call on the origin's stream returned. */
farout_status farout_arrow_check(struct arrow_origin *origin, int code, farout_error *error);

/* Releases the stream, and closes the origin. */
void farout_arrow_close(struct arrow_origin *origin);

/* Follows the rules of a format's `open`. It owns `origin` from here on, even if it fails. */
farout_status farout_arrow_open(struct arrow_origin *origin, struct job *job,
                                struct reader **reader, farout_error *error);

#endif
