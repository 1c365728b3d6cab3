/* Keeps the three buffers of an array: its validity, its values or offsets, and its text. */
#include "result/arrow/column.h"

#include "base/numbers.h"
#include "formats/arrow/arrow_unowned.h"

farout_status farout_column_reserve(struct built_column *column, struct budget *budget, size_t size,
                                    size_t held, size_t rows, farout_error *error)
{
    FAROUT_TRY(
        farout_buffer_reserve(&column->present, budget, rows / 8 + 1, divide_up(held, 8), error));
    return farout_buffer_reserve(&column->values, budget, (rows + 1) * size,
                                 held ? (held + 1) * size : 0, error);
}

farout_status farout_column_set_text(struct built_column *column, struct budget *budget, size_t row,
                                     struct text text, bool present, farout_error *error)
{
    int32_t *offsets = (int32_t *)column->values.bytes;
    if (row == 0)
        column->text.length = offsets[0] = 0;
    if (column->text.length + text.length > INT32_MAX)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "a batch of rows has over 2 GiB of text");
    FAROUT_TRY(farout_buffer_append(&column->text, budget, text.bytes, text.length, error));
    offsets[row + 1] = (int32_t)column->text.length;
    set_bit(column->present.bytes, row, present);
    return FAROUT_OK;
}

struct ArrowArray farout_column_array(struct built_column *column, size_t rows, bool is_text)
{
    column->buffers[0] = column->present.bytes;
    column->buffers[1] = column->values.bytes;
    column->buffers[2] = column->text.bytes ? column->text.bytes : "";
    return (struct ArrowArray){.length = (int64_t)rows,
                               .null_count = -1,
                               .n_buffers = is_text ? 3 : 2,
                               .buffers = column->buffers,
                               .release = release_unowned_array};
}

void farout_column_end(struct built_column *column)
{
    farout_release(column->present.bytes);
    farout_release(column->values.bytes);
    farout_release(column->text.bytes);
}
