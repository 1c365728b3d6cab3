/* Arrow record batches of plain numbers and text, made from the cells of any input. */
#ifndef FAROUT_RESULT_EMIT_ARROW_BUILDER_H
#define FAROUT_RESULT_EMIT_ARROW_BUILDER_H

#include "formats/arrow/arrow_abi.h"
#include "result/emit/emitter.h"

struct arrow_builder {
    struct emitter *emitter;
    struct built_column *columns;
    struct ArrowArray **children;
};

/* Comes after farout_emitter_infer_types. Start `builder` zeroed, and end it whether or not this
 * succeeds. */
farout_status farout_arrow_builder_start(struct arrow_builder *builder, struct emitter *emitter,
                                         struct ArrowSchema *schema, farout_error *error);
void farout_arrow_builder_end(struct arrow_builder *builder);

/* The array's buffers last until the next call. */
farout_status farout_arrow_builder_batch(struct arrow_builder *builder,
                                         const struct input_batch *batch, struct ArrowArray *array,
                                         farout_error *error);

#endif
