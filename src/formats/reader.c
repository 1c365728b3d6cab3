/* Helpers for the users of any reader. */
#include "formats/reader.h"

#include "base/text/number.h"

farout_status farout_check_column_count(const char *name, size_t count, farout_error *error)
{
    if (count == 0)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s has no columns", name);
    if (count > MAX_COLUMNS)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s has more than the limit of %zu columns",
                           name, MAX_COLUMNS);
    return FAROUT_OK;
}

farout_status farout_next_batch(struct reader *reader, struct batch *batch, farout_error *error)
{
    if (!reader->methods->claim)
        return reader->methods->read(reader, 0, batch, error);
    *batch = (struct batch){0};
    while (batch->rows == 0) {
        bool found = true;
        FAROUT_TRY(reader->methods->claim(reader, 0, &found, error));
        if (!found)
            break;
        FAROUT_TRY(reader->methods->read(reader, 0, batch, error));
    }
    return FAROUT_OK;
}

bool farout_cells_have_word(const struct cells *cells, size_t row)
{
    double value;
    farout_numbers_widen(numbers_from(cells->numbers, row), 1, &value, 1);
    return is_word_value(value);
}

struct text farout_cells_word(const struct cells *cells, size_t row)
{
    if (cells->texts)
        return cells->texts[row];
    size_t first = 0;
    while (cells->words > 0 && first < row && !farout_cells_have_word(cells, first))
        first++;
    return cells->words > 0 && first == row ? cells->first_word : text_of("");
}
