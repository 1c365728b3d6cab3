/* An Arrow array of any type as a run of bytes, for this process to read back. */
#ifndef FAROUT_RESULT_EMIT_ARROW_PACK_H
#define FAROUT_RESULT_EMIT_ARROW_PACK_H

#include "base/pool.h"
#include "base/text/sink.h"
#include "formats/arrow/arrow_abi.h"

enum { PACK_ALIGNMENT = 16 };

/* Fails on a type that the Arrow C data interface does not define. */
farout_status farout_pack_check(const struct ArrowSchema *type, farout_error *error);

/* Writes a multiple of PACK_ALIGNMENT bytes. Of an array that is a slice of a larger one, they hold
 * only the slice, except for a dictionary and for what views or a dense union point to. */
void farout_pack(struct sink *sink, const struct ArrowSchema *type, const struct ArrowArray *array);

/* Describes packed bytes, which must be aligned, as an array that owns nothing. Its buffers lie in
 * the bytes, and its children in the pool. */
farout_status farout_unpack(const char *bytes, struct pool *pool, struct ArrowArray *array,
                            farout_error *error);

#endif
