/* The entries of a result that has one real for each row, as scores and densities do. */
#ifndef FAROUT_COMMANDS_ROW_VALUES_H
#define FAROUT_COMMANDS_ROW_VALUES_H

#include "io/spill/sorter.h"
#include "result/frame.h"

/* The `clear` and `read` of a content that starts with a pointer to a sorter of `struct
 * row_value`. */
static inline void clear_row_values(void *content)
{
    farout_sorter_free(*(struct sorter **)content);
}

static inline farout_status read_row_values(const void *content, int64_t first, size_t count,
                                            union datum *data, farout_error *error)
{
    struct row_value entries[MOST_ENTRIES];
    FAROUT_TRY(farout_sorter_read(*(struct sorter *const *)content, first, count, entries, error));
    for (size_t i = 0; i < count; i++) {
        data[2 * i].integer = entries[i].row;
        data[2 * i + 1].real = entries[i].value;
    }
    return FAROUT_OK;
}

/* Fills the last of each entry's `width` data from a sorter of `struct row_value`. */
static inline farout_status read_last_field(const struct sorter *values, int64_t first,
                                            size_t count, size_t width, union datum *data,
                                            farout_error *error)
{
    struct row_value entries[MOST_ENTRIES];
    FAROUT_TRY(farout_sorter_read(values, first, count, entries, error));
    for (size_t i = 0; i < count; i++)
        data[(i + 1) * width - 1].real = entries[i].value;
    return FAROUT_OK;
}

#endif
