/* One Arrow array of plain values or of text, as it is being built. */
#ifndef FAROUT_RESULT_ARROW_COLUMN_H
#define FAROUT_RESULT_ARROW_COLUMN_H

#include "base/buffer.h"
#include "base/text/text.h"
#include "formats/arrow/arrow_abi.h"

/* Start it zeroed. A text has an offset of 32 bits in place of a value. */
struct built_column {
    const void *buffers[3];
    struct buffer present, values, text;
};

/* Makes room for `rows` values of `size` bytes, and keeps the first `held`. */
farout_status farout_column_reserve(struct built_column *column, struct budget *budget, size_t size,
                                    size_t held, size_t rows, farout_error *error);

/* Bits are set in order, so the first of a byte clears the rest. */
static inline void set_bit(char *bits, size_t index, bool value)
{
    bits[index / 8] = (char)((index % 8 ? bits[index / 8] : 0) | value << index % 8);
}

/* Rows are set in order, and row 0 starts the column anew. */
farout_status farout_column_set_text(struct built_column *column, struct budget *budget, size_t row,
                                     struct text text, bool present, farout_error *error);

/* An array that points into the column, and owns nothing. */
struct ArrowArray farout_column_array(struct built_column *column, size_t rows, bool is_text);

void farout_column_end(struct built_column *column);

#endif
