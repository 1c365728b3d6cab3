/* Cells in the two notations. A cell's mark is the kind of evidence that it gives for a decimal
 * point or a decimal comma. */
#ifndef FAROUT_FORMATS_CSV_MARKS_H
#define FAROUT_FORMATS_CSV_MARKS_H

#include "formats/csv/dialect.h"

/* The kinds of cell. A column's marks are the set of those that it has. */
enum {
    MARK_POINT = 1 << 0,           /* a number only with a decimal point: 1.5 or 1,234.5 */
    MARK_COMMA = 1 << 1,           /* a number only with a decimal comma: 1,5 or 1.234,5 */
    MARK_AMBIGUOUS_POINT = 1 << 2, /* a number with either: 1.234 */
    MARK_AMBIGUOUS_COMMA = 1 << 3, /* likewise: 1,234 */
    MARK_WHOLE = 1 << 4,           /* a number with no point or comma */
    MARK_WORD = 1 << 5,

    MARKS_DECISIVE = MARK_POINT | MARK_COMMA,
    MARKS_AMBIGUOUS = MARK_AMBIGUOUS_POINT | MARK_AMBIGUOUS_COMMA,
    EXAMPLE_KINDS = 4 /* the first four are quoted in messages */
};

/* The first cell that has some mark, for a message. */
struct mark_example {
    struct line_tally place;
    char text[32];
};

static inline size_t example_index(unsigned mark)
{
    return (size_t)__builtin_ctz(mark);
}

static inline bool has_point_or_comma(struct text cell)
{
    for (size_t i = 0; i < cell.length; i++)
        if (cell.bytes[i] == '.' || cell.bytes[i] == ',')
            return true;
    return false;
}

/* farout_cell_parse with the dialect's notation and marks. */
enum cell_kind farout_dialect_cell(const struct dialect *dialect, struct text cell, double *value);

/* Like farout_dialect_cell, but a cell is a word only if it is one in both notations. */
enum cell_kind farout_dialect_any_cell(const struct dialect *dialect, struct text cell,
                                       double *value);

/* Whether the cell is an IPv4 address, which with decimal commas may also read as a number. */
bool farout_cell_is_address(struct text cell);

/* The cell's mark, or 0 for a gap. */
uint8_t farout_cell_mark(const struct dialect *dialect, struct text cell);

/* Keeps in `kept` whichever of the two examples comes first in the table. */
void farout_example_keep(struct mark_example *kept, struct mark_example other);

#endif
