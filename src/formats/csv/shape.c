/* Compares a single line with the table's columns. */
#include "formats/csv/shape.h"
#include "formats/csv/marks.h"

struct shape {
    bool fits; /* it has the table's width */
    struct text first;
    size_t filled;
    size_t expected, numbers, words; /* the numeric columns, and what the line has in them */
};

/* Counts numbers and words from column `from` on. */
static struct shape shape_of(const struct dialect *dialect, const char *line, const char *end,
                             size_t from)
{
    struct shape shape = {.fits = true};
    size_t column = 0;
    for (struct text_field field = {0}; !field.last; column++) {
        line = farout_field_read(line, end, dialect->delimiter, &field);
        shape.first = column == 0 ? field.text : shape.first;
        shape.filled += field.text.length > 0;
        shape.fits &= column < dialect->width || field.text.length == 0;
        if (column < from || column >= dialect->width || !dialect->numeric[column])
            continue;
        double value;
        enum cell_kind kind = farout_dialect_any_cell(dialect, field.text, &value);
        shape.expected++;
        shape.numbers += kind == CELL_NUMBER;
        shape.words += kind == CELL_WORD;
    }
    shape.fits &= column + dialect->spare_column >= dialect->width;
    return shape;
}

static bool is_number_after_hash(const struct dialect *dialect, struct text cell)
{
    double value;
    struct text rest = {cell.bytes + 1, cell.length - 1};
    return farout_dialect_any_cell(dialect, rest, &value) == CELL_NUMBER;
}

enum hash_line farout_hash_line(const struct dialect *dialect, const char *line, const char *end)
{
    bool label = starts_like_a_label(skip_blanks(line, dialect->delimiter));
    if (dialect->hash_rows && label)
        return HASH_ROW;
    struct shape shape = shape_of(dialect, line, end, 1);
    if (!shape.fits)
        return HASH_COMMENT;
    if (farout_dialect_cell(dialect, shape.first, &(double){0}) == CELL_MISSING)
        return HASH_ROW;

    /* Prose may have any number of words, so between blanks only numbers count. */
    bool blanks = dialect->delimiter == BLANKS, bare = shape.first.length == 1;
    bool has_values = shape.numbers > 0 ? shape.numbers >= shape.words
                                        : label && !blanks && shape.words == 0 && shape.filled > 1;
    if (!has_values || (bare && blanks))
        return HASH_COMMENT;
    if (!label && !bare) /* a remark may well end in one number */
        return shape.numbers > 1 ||
                       (dialect->numeric[0] && is_number_after_hash(dialect, shape.first))
                   ? HASH_COMMENTED_ROW
                   : HASH_COMMENT;
    return dialect->numeric[0] ? HASH_ROW_IF_ID : HASH_ROW;
}

bool farout_record_swallows_rows(const struct dialect *dialect, const char *record, const char *end)
{
    size_t rows = 0;
    for (const char *line = record, *next; line < end && rows < 2; line = next) {
        next = farout_line_end(line, end);
        struct shape shape = shape_of(dialect, line, next, 0);
        rows += shape.fits && shape.words == 0 &&
                (shape.expected > 0 ? shape.numbers > 0 : dialect->width > 1);
    }
    return rows > 1;
}
