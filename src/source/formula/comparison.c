/* The column on the left of a comparison decides whether the right side is compared as text, as
 * digits or as a number. */
#include "source/formula/comparison.h"

#include "base/text/number_scan.h"
#include "base/text/utf8.h"

#include <math.h>

/* ---- Tokens ---- */

/* Whether a comparison can end here. */
static bool is_boundary(const char *at, bool in_list)
{
    at += strspn(at, BLANK);
    return !*at || *at == ')' || *at == '&' || *at == '|' || (in_list && *at == ',') ||
           starts_with(at, "and") || starts_with(at, "or");
}

struct text farout_peek_bare(struct parser *parser, bool in_list)
{
    const char *start = skip_space(parser), *at = start;
    for (size_t open = 0; *at; at++) {
        bool apart =
            strchr(BLANK, *at) || *at == ')' || *at == ',' || (strchr("&|", *at) && at[1] == *at);
        if (open == 0 && apart && is_boundary(at, in_list))
            break;
        open += (size_t)(*at == '(') - (size_t)(*at == ')');
    }
    return (struct text){start, (size_t)(at - start)};
}

/* ---- Terms ---- */

struct term *farout_compare_numbers(struct parser *parser, const struct comparison *comparison,
                                    struct term *right)
{
    struct term *left = comparison->left;
    if (left->operation == OP_CONSTANT && right->operation == OP_CONSTANT)
        return farout_parse_fail(parser, "a comparison " USES_NO_COLUMN);
    left->takes_words = comparison->column && !is_ordering(comparison->outcomes);
    return add(parser, (struct term){OP_COMPARE, left, right, .outcomes = comparison->outcomes});
}

static struct term *compare_texts(struct parser *parser, const struct comparison *comparison,
                                  enum operation operation, struct term right)
{
    const struct source_column *column = comparison->column;
    if (!has_only_keys(column)) {
        comparison->left->operation = OP_COLUMN_TEXT;
        return add(parser, (struct term){operation, comparison->left, add(parser, right),
                                         .outcomes = comparison->outcomes});
    }
    if (is_ordering(comparison->outcomes) || right.operation != OP_TEXT)
        return farout_parse_fail(parser,
                                 "%s keeps column %s as categories, which only == and != can test",
                                 parser->source->first_file, column->name);
    double key = farout_key_of_text(right.text, KEYS_LEGACY, false);
    struct term constant = {.operation = OP_CONSTANT, .value = isnan(key) ? GAP_CATEGORY : key};
    return farout_compare_numbers(parser, comparison, add(parser, constant));
}

/* ---- The right side ---- */

static bool is_long_whole(struct text text)
{
    size_t sign = *text.bytes == '-';
    return text.length - sign > EXACT_DIGITS &&
           strspn(text.bytes + sign, DIGITS) == text.length - sign;
}

/* The text column that is all of `bare`, if the left side is text too. */
static bool names_other_text(const struct parser *parser, const struct comparison *comparison,
                             struct text bare, size_t *column)
{
    struct parser exact = *parser;
    exact.exact_names = true;
    if (bare.length > 2 && *bare.bytes == '`' && bare.bytes[bare.length - 1] == '`')
        bare = (struct text){bare.bytes + 1, bare.length - 2};
    struct match match = farout_match_name(&exact, bare);
    *column = match.column;
    return comparison->column->type == VALUE_TEXT && bare.length > 0 &&
           match.length == bare.length && parser->source->columns[*column].type == VALUE_TEXT;
}

/* As in x != NaN, on a column of numbers. */
static bool tests_for_gap(const struct parser *parser, const struct comparison *comparison,
                          struct text bare)
{
    double number;
    return !is_ordering(comparison->outcomes) &&
           !(comparison->column && holds_text(comparison->column)) && bare.length > 0 &&
           farout_cell_parse(bare, NOTATION_PLAIN, &number) == CELL_MISSING &&
           isnan(farout_cell_infinity(bare)) &&
           farout_match_name(parser, bare).length < bare.length;
}

static struct term *compare_with_gap(struct parser *parser, const struct comparison *comparison)
{
    comparison->left->takes_words = true;
    struct term *missing = join(parser, OP_MISSING, comparison->left, NULL);
    return comparison->outcomes == EQUAL ? missing : join(parser, OP_NOT, missing, NULL);
}

/* A mistyped condition or column would pass for text too, so the likely cases are reported. */
struct term *farout_compare_bare(struct parser *parser, const struct comparison *comparison,
                                 struct text bare)
{
    parser->at = bare.bytes + bare.length;
    if (strcspn(bare.bytes, "<>=") < bare.length)
        return farout_parse_fail(
            parser, "join conditions with 'and' or 'or'; if '%s' is one text, quote it",
            farout_excerpt(bare).text);
    if (!holds_text(comparison->column) && !parser->on_trial)
        farout_monitor_notice(parser->source->job->monitor,
                              "%s: '%s' is no column, so it is compared as text with column %s, "
                              "which looks numeric; quote it if that is meant",
                              parser->option, farout_excerpt(bare).text, comparison->column->name);
    return compare_texts(parser, comparison, OP_COMPARE_TEXTS,
                         (struct term){.operation = OP_TEXT, .text = bare});
}

struct term *farout_compare_special(struct parser *parser, const struct comparison *comparison,
                                    struct text bare)
{
    const struct source_column *column = comparison->column;
    struct term right = {.operation = OP_TEXT, .text = peek_quoted(parser, "'\"")};
    if (column && right.text.bytes &&
        is_boundary(right.text.bytes + right.text.length + 1, comparison->in_list)) {
        parser->at = right.text.bytes + right.text.length + 1;
        return compare_texts(parser, comparison, OP_COMPARE_TEXTS, right);
    }
    right.text = bare;
    const char *end = bare.bytes + bare.length;
    if (column && names_other_text(parser, comparison, bare, &right.column)) {
        parser->at = end;
        right.operation = OP_COLUMN_TEXT;
        return compare_texts(parser, comparison, OP_COMPARE_TEXTS, right);
    }
    if (column && is_long_whole(bare) &&
        (column->guessed || column->type < VALUE_FLOAT16 || holds_text(column))) {
        parser->at = end;
        return compare_texts(parser, comparison, OP_COMPARE_DIGITS, right);
    }
    if (!tests_for_gap(parser, comparison, bare))
        return NULL;
    parser->at = end;
    return compare_with_gap(parser, comparison);
}
