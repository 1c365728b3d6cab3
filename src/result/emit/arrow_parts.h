/* The record batches of a source's Parquet and Arrow parts, under one schema. That has the columns
 * of all the parts, each in its widest type, and those of their partitions. */
#ifndef FAROUT_RESULT_EMIT_ARROW_PARTS_H
#define FAROUT_RESULT_EMIT_ARROW_PARTS_H

#include "formats/arrow/arrow_host.h"
#include "result/emit/emitter.h"

/* Set the first three, and zero the rest. */
struct arrow_parts {
    struct emitter *emitter;
    const struct arrow_module *module;
    struct arrow_host host;

    struct ArrowSchema stored; /* what the files hold */
    struct ArrowSchema schema; /* the table's, which owns no memory */
    bool must_conform;         /* a part's own may differ from that */
    const char **values;       /* for each of its fields, the open part's constant */

    /* The part that is open. */
    struct stream *stream;
    struct arrow_origin *origin;
    bool casts;
};

/* Leaves `parts->schema` released unless all of the parts are Parquet or Arrow, and one schema
 * holds all of their values. */
farout_status farout_arrow_parts_start(struct arrow_parts *parts, farout_error *error);

/* Makes `parts->origin` the part's batches. Those of the part before it must have been released. */
farout_status farout_arrow_parts_open(struct arrow_parts *parts, const struct part *part,
                                      farout_error *error);

void farout_arrow_parts_end(struct arrow_parts *parts);

#endif
