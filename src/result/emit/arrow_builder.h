/* Arrow record batches of plain numbers and text, made from the cells of any input. */
#ifndef FAROUT_RESULT_EMIT_ARROW_BUILDER_H
#define FAROUT_RESULT_EMIT_ARROW_BUILDER_H

#include "formats/arrow/arrow_abi.h"
#include "result/emit/emitter.h"

struct flat {
    struct emission *emission;
    struct built_column *columns;
    struct ArrowArray **children;
    struct buffer room;
};

/* For an emission that has been surveyed. Start `flat` zeroed, and end it whether or not this
 * succeeds. */
farout_status farout_flat_start(struct flat *flat, struct emission *emission,
                                struct ArrowSchema *schema, farout_error *error);
void farout_flat_end(struct flat *flat);

/* The array's buffers last until the next call. */
farout_status farout_flat_batch(struct flat *flat, const struct replayed *batch,
                                struct ArrowArray *array, farout_error *error);

#endif
