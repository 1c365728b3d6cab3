/* What --derive and --where compute for each row of a source: the values of the derived columns,
 * and whether the row passes. It is computed once, as the source opens, and kept in a
 * spill buffer: a byte for each row, and 8 for each derived value. */
#ifndef FAROUT_SOURCE_FORMULA_COMPUTED_H
#define FAROUT_SOURCE_FORMULA_COMPUTED_H

#include "source/formula/formula.h"
#include "source/target.h"

struct computed {
    struct formula *definitions; /* one for each derived column */
    struct formula *conditions;
    size_t definition_count, condition_count;
    size_t early_definitions; /* those that are computed before the conditions */

    /* A position's record, in source->computed_records, is its derived values and a byte for
     * whether it passes. If they are `also_by_row`, the same records follow again in the order of
     * the rows' numbers. */
    bool also_by_row;
    size_t record_bytes;
    _Atomic int64_t rejected;
};

static inline bool has_conditions(const struct source *source)
{
    return source->computed && source->computed->condition_count > 0;
}

static inline bool record_passes(const struct computed *computed, const char *records, size_t index)
{
    return records[(index + 1) * computed->record_bytes - 1];
}

/* Rows of a part, with the cells of each of the files' columns that a formula needs. */
struct cell_rows {
    const struct part *part;
    const struct cells *cells;
    int64_t first; /* the position of the cells' first row */
    size_t count;
    const int64_t *numbers; /* the rows' numbers, if they are not their positions */
};

/* ---- Deciding which formulas apply (formulas.c) ---- */

/* Parses the formulas that apply to the source, whose files' columns must have their names. Adds
 * the derived columns, and sets source->computed unless there is nothing to compute. */
farout_status farout_computed_start(struct source *source, farout_error *error);
/* Accepts NULL. */
void farout_computed_free(struct computed *computed);

/* ---- Applying them (computed.c) ---- */

/* Makes room for the records of all positions below `positions`. One thread at a time. */
farout_status farout_computed_reserve(struct source *source, int64_t positions,
                                      farout_error *error);

/* Fills `records` for the rows, and saves them in room that has been reserved. Threads may call it
 * at once. */
farout_status farout_computed_add(struct source *source, const struct cell_rows *rows,
                                  char *records, farout_error *error);

/* Saves the records of rows that are known not to pass, likewise. */
farout_status farout_computed_reject(struct source *source, struct range positions,
                                     farout_error *error);

/* Computes all of the parts that are not compact. The source's lanes must have started. */
farout_status farout_computed_finish(struct source *source, farout_error *error);

/* Completes what farout_source_read has read: adds the target's derived columns, and blanks the
 * rows that do not pass. */
farout_status farout_computed_read(const struct source *source, size_t lane, int64_t first,
                                   size_t count, struct target target, int64_t *rows,
                                   farout_error *error);

/* Sets a byte for each of positions [first, first + count): whether its row passes. */
farout_status farout_computed_passes(const struct source *source, int64_t first, size_t count,
                                     uint8_t *passes, farout_error *error);

/* Puts one derived value of the input's row `row`, as text, into source->id_text. */
farout_status farout_computed_format(struct source *source, int64_t row, size_t column,
                                     size_t *length, farout_error *error);

#endif
