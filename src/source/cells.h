/* What a source asks a reader for, and how the cells that it gets become its own numbers. */
#ifndef FAROUT_SOURCE_CELLS_H
#define FAROUT_SOURCE_CELLS_H

#include "source/state.h"
#include "source/target.h"

/* Why cells are read: a set of these flags. */
enum {
    FOR_VALUES = 1, /* the numbers, or keys, of the loaded columns */
    FOR_IDS = 2,
    FOR_FORMULAS = 4,
    FOR_TALLIES = 8, /* the gaps and words of the other columns */
    FOR_ALL = 15
};

static inline bool is_category(const struct source_column *column)
{
    return column->loaded && (column->roles & ROLES_KEYED);
}

/* The WANT_ flags for one of the files' columns, which is at `place` in the reader. */
uint8_t farout_cells_wanted(const struct source *source, size_t column, const struct reader *reader,
                            size_t place, unsigned purposes);

/* Makes the part compact, with the narrowest type that holds the reader's loaded columns, and fills
 * `wanted`, which has an entry for each of the reader's columns, for all purposes. */
farout_status farout_cells_plan(const struct source *source, struct part *part,
                                const struct reader *reader, const size_t *places, uint8_t *wanted,
                                farout_error *error);

/* Writes rows [first, first + count) of a loaded column to the start of each row of `target`. */
void farout_cells_put(const struct source *source, const struct part *part, size_t column,
                      struct cells cells, size_t first, size_t count, struct target target);

/* Counts the gaps in the rows that pass, by their formulas' `records` if there are any. */
int64_t farout_cells_gaps(const struct source *source, struct cells cells, size_t rows,
                          const char *records);

/* Rows of `width` values of the part's type. */
static inline struct target part_target(const struct part *part, void *values, size_t width)
{
    farout_type type = part->layout.type == VALUE_FLOAT32 ? FAROUT_FLOAT32 : FAROUT_FLOAT64;
    return (struct target){.values = values, .type = type, .width = width};
}

#endif
