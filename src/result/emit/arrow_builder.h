/* Arrow record batches of plain numbers and text, made from the cells of any input. */
#ifndef FAROUT_RESULT_EMIT_ARROW_BUILDER_H
#define FAROUT_RESULT_EMIT_ARROW_BUILDER_H

#include "formats/arrow/arrow_abi.h"
#include "result/emit/emitter.h"

struct arrow_builder {
    struct emitter *emitter;
    struct built_column *columns;
    struct ArrowArray **children;

    size_t full_rows, full_text_bytes; /* either makes a batch full */

    /* The batch that is being made */
    struct buffer rows; /* their numbers, as in struct input_batch */
    size_t count, text_bytes;
};

/* Comes after farout_emitter_infer_types. Start `builder` zeroed, and end it whether or not this
 * succeeds. */
farout_status farout_arrow_builder_start(struct arrow_builder *builder, struct emitter *emitter,
                                         struct ArrowSchema *schema, farout_error *error);
void farout_arrow_builder_end(struct arrow_builder *builder);

farout_status farout_arrow_builder_add(struct arrow_builder *builder,
                                       const struct input_batch *batch, farout_error *error);
/* Whether the rows that were added are enough for a batch. */
bool farout_arrow_builder_is_full(const struct arrow_builder *builder);
/* Makes a batch of those rows, and returns their numbers. Both last until more are added. */
const int64_t *farout_arrow_builder_take(struct arrow_builder *builder, struct ArrowArray *array);

#endif
