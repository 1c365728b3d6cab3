/* Text to float64: correctly rounded, whatever the locale. */
#ifndef FAROUT_BASE_TEXT_NUMBER_H
#define FAROUT_BASE_TEXT_NUMBER_H

#include "base/numbers.h"
#include "base/text/text.h"

/* Reads a number such as -12, .5 or 1.5e-3 at the start of [text, end). Returns where it ends, or
 * NULL if there is none. A magnitude beyond float64 gives an infinity. */
const char *farout_number_scan(const char *text, const char *end, double *value);
/* The same with `mark` in place of the decimal point. */
const char *farout_number_scan_marked(const char *text, const char *end, char mark, double *value);

/* How a table writes its numbers. The last two are those of delimited text, which people write:
 * they also take amounts such as $5, 5% and (5), and dashes, a lone point or #DIV/0! for a gap. */
enum notation {
    NOTATION_PLAIN, /* 1234.5 or 1 234.5; a comma makes a word */
    NOTATION_POINT, /* also 1,234.5 */
    NOTATION_COMMA  /* 1234,5 or 1.234,5 or 1 234,5 */
};

enum cell_kind { CELL_NUMBER, CELL_MISSING, CELL_WORD };

/* The NaN that stands for a word, so that its cell can be told from a gap later on. */
#define WORD_BITS 0x7ffc000000000000U
#define WORD_VALUE double_from_bits(WORD_BITS)

static inline bool is_word_value(double value)
{
    return double_bits(value) == WORD_BITS;
}

/* Reads a whole cell, ignoring blanks around it. True and false are 1 and 0. An empty cell, a usual
 * mark such as NA, NaN, null or ?, and an infinity are missing. `*value` is then NaN, and for a
 * word it is WORD_VALUE. */
enum cell_kind farout_cell_parse(struct text cell, enum notation notation, double *value);

/* The infinity that a cell spells out, or else NaN. */
double farout_cell_infinity(struct text cell);

/* Reads a text that is nothing but an optional sign and up to 38 digits. */
bool farout_whole_parse(struct text text, __int128_t *value);

/* Whether a cell of a categorical column is a gap. NA and None are not: they name categories
 * too. */
bool farout_category_is_missing(struct text cell);

#endif
