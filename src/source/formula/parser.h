/* The state of the formula parser, and the tokens and terms that its grammar is built from. */
#ifndef FAROUT_SOURCE_FORMULA_PARSER_H
#define FAROUT_SOURCE_FORMULA_PARSER_H

#include "source/formula/formula.h"

#include <string.h>

#define BLANK " \t\r\n"
#define DIGITS "0123456789"
#define USES_NO_COLUMN "uses no column; put a name or number in backticks, as in `2`, to mean one"

/* After a failure the rest of the text is dropped, so callers need not check each step. */
struct parser {
    const struct source *source;
    struct formula *formula;
    const char *option, *at;
    int depth;
    bool exact_names; /* in their own letter case only */
    bool on_trial;    /* it only finds out whether something parses */
    bool failed;
    farout_error *error;
};

/* Both record a failure, and return a placeholder for the term that could not be made. */
FAROUT_PRINTF(2, 3) struct term *farout_parse_fail(struct parser *parser, const char *format, ...);
struct term *farout_parse_expected(struct parser *parser, const char *what);

struct match {
    size_t column, length;
    bool twice;
};

/* The longest name that `text` starts with, and that does not end within a word. */
struct match farout_match_name(const struct parser *parser, struct text text);

/* How much of what follows is a column's name. One made of signs alone needs quotes. */
size_t farout_name_length(struct parser *parser);

/* The term for the column of that name or number. */
struct term *farout_column_term(struct parser *parser, struct text name);
/* Fails because there is no such column. */
struct term *farout_refuse_name(struct parser *parser, struct text name);

/* ---- Terms ---- */

static inline struct term *add(struct parser *parser, struct term term)
{
    struct formula *formula = parser->formula;
    if (parser->failed)
        return formula->terms;
    formula->terms[formula->term_count] = term;
    return &formula->terms[formula->term_count++];
}

static inline struct term *join(struct parser *parser, enum operation operation, struct term *left,
                                struct term *right)
{
    return add(parser, (struct term){.operation = operation, .left = left, .right = right});
}

/* ---- Tokens ---- */

static inline bool is_word_byte(char byte)
{
    return byte == '_' || (byte >= '0' && byte <= '9') ||
           ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') || (byte & 0x80);
}

static inline size_t word_length(const char *at)
{
    size_t length = 0;
    while (is_word_byte(at[length]))
        length++;
    return length;
}

static inline const char *skip_space(struct parser *parser)
{
    return parser->at += strspn(parser->at, BLANK);
}

/* A token that is a word must be all of one, in any letter case. */
static inline bool starts_with(const char *at, const char *token)
{
    if (is_word_byte(*token))
        return farout_text_is_any_case((struct text){at, word_length(at)}, token);
    return strncmp(at, token, strlen(token)) == 0;
}

static inline bool take(struct parser *parser, const char *token)
{
    bool found = starts_with(skip_space(parser), token);
    parser->at += found ? strlen(token) : 0;
    return found;
}

/* The text between the quote at the parser and the closing one; `bytes` is NULL if there
 * is none. */
static inline struct text peek_quoted(struct parser *parser, const char *quotes)
{
    const char *at = skip_space(parser);
    const char *close = *at && strchr(quotes, *at) ? strchr(at + 1, *at) : NULL;
    return close ? (struct text){at + 1, (size_t)(close - at - 1)} : (struct text){0};
}

static inline struct term *close_bracket(struct parser *parser, struct term *inside)
{
    return take(parser, ")") ? inside : farout_parse_expected(parser, "')'");
}

#endif
