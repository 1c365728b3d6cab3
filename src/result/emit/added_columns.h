/* Arrow record batches with the columns that `--emit all` adds. */
#ifndef FAROUT_RESULT_EMIT_ADDED_COLUMNS_H
#define FAROUT_RESULT_EMIT_ADDED_COLUMNS_H

#include "formats/arrow/arrow_abi.h"
#include "result/emit/emitter.h"

/* Gives `schema` with the emitter's added columns after its own, if it has any. The result owns
 * nothing: it lasts as long as the emitter and `schema`, and its fields may be renamed. */
farout_status farout_added_schema(struct emitter *emitter, const struct ArrowSchema *schema,
                                  struct ArrowSchema *whole, farout_error *error);

/* Replaces `batch` by one that has those columns too, and that owns the old one. */
farout_status farout_added_batch(struct emitter *emitter, struct row_choice choice,
                                 struct ArrowArray *batch, farout_error *error);

#endif
