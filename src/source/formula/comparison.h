/* Makes the term of one comparison in a formula. "Bare" text is text without quotes. */
#ifndef FAROUT_SOURCE_FORMULA_COMPARISON_H
#define FAROUT_SOURCE_FORMULA_COMPARISON_H

#include "source/formula/parser.h"

/* What is known of a comparison before its right side is parsed. */
struct comparison {
    struct term *left;
    const struct source_column *column; /* NULL unless the left side is just that */
    unsigned outcomes;
    bool in_list;
};

/* The column, if the term is just one of the files' own. */
static inline const struct source_column *column_of(const struct parser *parser,
                                                    const struct term *term)
{
    if (term->operation != OP_COLUMN || is_derived(parser->source, term->column))
        return NULL;
    return &parser->source->columns[term->column];
}

static inline bool holds_text(const struct source_column *column)
{
    return column->type == VALUE_TEXT || (column->roles & ROLE_STORED_CATEGORY);
}

/* The rest of a comparison, as it would be if it were bare text. */
struct text farout_peek_bare(struct parser *parser, bool in_list);

/* Takes a right side that is quoted text, another column of text, a whole number that float64 would
 * round, or a mark of a missing value. Returns NULL, and takes nothing, if it is none of those. */
struct term *farout_compare_special(struct parser *parser, const struct comparison *comparison,
                                    struct text bare);

/* Takes the right side as bare text. The left side must be a column. */
struct term *farout_compare_bare(struct parser *parser, const struct comparison *comparison,
                                 struct text bare);

struct term *farout_compare_numbers(struct parser *parser, const struct comparison *comparison,
                                    struct term *right);

#endif
