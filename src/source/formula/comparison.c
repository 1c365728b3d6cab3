/* Parses the comparisons in a formula. Text needs no quotes there, so the column on the left
 * decides whether the right side is text, a whole number of many digits, or arithmetic. */
#include "base/numbers.h"
#include "base/text/number.h"
#include "base/text/utf8.h"
#include "source/formula/parser.h"
#include "table/categories.h"

#include <math.h>

enum { EXACT_DIGITS = 15 }; /* float64 holds every whole number of this many */

/* ---- Tokens ---- */

/* Whether a comparison can end here. */
static bool is_boundary(const char *at, bool in_list)
{
    at += strspn(at, BLANK);
    return !*at || *at == ')' || *at == '&' || *at == '|' || (in_list && *at == ',') ||
           starts_with(at, "and") || starts_with(at, "or");
}

/* The rest of a comparison, as it would be if it were text without quotes. */
static struct text peek_bare(struct parser *parser, bool in_list)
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

/* 0 if no comparison follows. */
static unsigned take_comparison(struct parser *parser)
{
    static const struct {
        const char *sign;
        unsigned outcomes;
    } signs[] = {{"==", EQUAL},        {"!=", LESS | GREATER},  {"<>", LESS | GREATER},
                 {"<=", LESS | EQUAL}, {">=", GREATER | EQUAL}, {"=", EQUAL},
                 {"<", LESS},          {">", GREATER}};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (take(parser, signs[i].sign))
            return signs[i].outcomes;
    return 0;
}

/* ---- Terms ---- */

/* The column, if the term is just one of the files' own. */
static const struct source_column *column_of(const struct parser *parser, const struct term *term)
{
    if (term->operation != OP_COLUMN || is_derived(parser->source, term->column))
        return NULL;
    return &parser->source->columns[term->column];
}

/* What is known of a comparison before its right side is parsed. */
struct comparison {
    struct term *left;
    const struct source_column *column; /* NULL unless the left side is just that */
    unsigned outcomes;
    bool in_list;
};

static bool orders(const struct comparison *comparison)
{
    return comparison->outcomes != EQUAL && comparison->outcomes != (LESS | GREATER);
}

static bool holds_text(const struct source_column *column)
{
    return column->type == VALUE_TEXT || (column->roles & ROLE_STORED_CATEGORY);
}

/* A float32 column holds 0.1 as it rounds in that type, and should still equal it. */
static void round_like(const struct parser *parser, struct term *constant, const struct term *other)
{
    const struct source_column *column = column_of(parser, other);
    if (constant->operation == OP_CONSTANT && column && column->type == VALUE_FLOAT32 &&
        fabs(constant->value) <= FLT_MAX)
        constant->value = (float)constant->value;
}

static struct term *compare_numbers(struct parser *parser, const struct comparison *comparison,
                                    struct term *right)
{
    struct term *left = comparison->left;
    if (left->operation == OP_CONSTANT && right->operation == OP_CONSTANT)
        return farout_parse_fail(parser, "a comparison " USES_NO_COLUMN);
    round_like(parser, right, left);
    round_like(parser, left, right);
    left->takes_words = comparison->column && !orders(comparison);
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
    if (orders(comparison) || right.operation != OP_TEXT)
        return farout_parse_fail(parser,
                                 "%s keeps column %s as categories, which only == and != can test",
                                 parser->source->first_file, column->name);
    double key = farout_key_of_text(right.text, KEYS_FIRST, false);
    struct term constant = {.operation = OP_CONSTANT, .value = isnan(key) ? GAP_CATEGORY : key};
    return compare_numbers(parser, comparison, add(parser, constant));
}

/* ---- The right side ---- */

/* Such as 2024-06, which nobody means as a difference. */
static bool is_date(struct text text)
{
    return text.length >= 7 && strspn(text.bytes, DIGITS) == 4 && text.bytes[4] == '-' &&
           strspn(text.bytes + 5, DIGITS) == 2;
}

static bool is_long_whole(struct text text)
{
    size_t sign = *text.bytes == '-';
    return text.length - sign > EXACT_DIGITS &&
           strspn(text.bytes + sign, DIGITS) == text.length - sign;
}

static bool reads_as_arithmetic(const struct parser *parser, bool exact_names)
{
    if (parser->on_trial) /* a trial within a trial would take exponential time */
        return true;
    struct formula before = *parser->formula;
    struct parser trial = *parser;
    trial.on_trial = true;
    trial.exact_names = exact_names;
    trial.error = NULL;
    farout_parse_sum(&trial);
    *parser->formula = before;
    return !trial.failed;
}

/* Whether what follows a column without quotes is text. */
static bool is_bare_text(const struct parser *parser, const struct comparison *comparison,
                         struct text bare)
{
    const struct source_column *column = comparison->column;
    bool text = holds_text(column);
    double number;
    if (bare.length == 0 || strchr("`\"'<>=", *bare.bytes))
        return false;
    if (farout_cell_parse(bare, NOTATION_PLAIN, &number) == CELL_NUMBER)
        return text && *bare.bytes == '0' && strspn(bare.bytes, DIGITS) > 1; /* a code */
    if (text && (is_date(bare) || !orders(comparison)))
        return true;
    /* A column that looked numeric in the first lines may have its words further down. */
    return (text || (column->guessed && !orders(comparison))) &&
           (is_date(bare) || !reads_as_arithmetic(parser, text));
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
    return !orders(comparison) && !(comparison->column && holds_text(comparison->column)) &&
           bare.length > 0 && farout_cell_parse(bare, NOTATION_PLAIN, &number) == CELL_MISSING &&
           isnan(farout_cell_infinity(bare)) &&
           farout_match_name(parser, bare).length < bare.length;
}

static struct term *compare_with_gap(struct parser *parser, const struct comparison *comparison)
{
    comparison->left->takes_words = true;
    struct term *missing = join(parser, OP_MISSING, comparison->left, NULL);
    return comparison->outcomes == EQUAL ? missing : join(parser, OP_NOT, missing, NULL);
}

/* Whatever is mistyped would pass for text too, and then every row would differ from it. */
static struct term *compare_with_bare(struct parser *parser, const struct comparison *comparison,
                                      struct text bare)
{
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

static struct term *parse_right_side(struct parser *parser, const struct comparison *comparison)
{
    const struct source_column *column = comparison->column;
    struct term right = {.operation = OP_TEXT, .text = peek_quoted(parser, "'\"")};
    if (column && right.text.bytes &&
        is_boundary(right.text.bytes + right.text.length + 1, comparison->in_list)) {
        parser->at = right.text.bytes + right.text.length + 1;
        return compare_texts(parser, comparison, OP_COMPARE_TEXTS, right);
    }
    struct text bare = right.text = peek_bare(parser, comparison->in_list);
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
    if (tests_for_gap(parser, comparison, bare)) {
        parser->at = end;
        return compare_with_gap(parser, comparison);
    }
    if (column && is_bare_text(parser, comparison, bare)) {
        parser->at = end;
        return compare_with_bare(parser, comparison, bare);
    }
    if (is_date(bare))
        return farout_parse_fail(parser, "a date is text, and only a column of text can be "
                                         "compared with it; to subtract, put blanks around -");
    return compare_numbers(parser, comparison, farout_parse_sum(parser));
}

/* ---- Lists and chains ---- */

/* Each comparison gets its own copy of the left side, which it may change. */
static struct term *compare_with_next(struct parser *parser, struct term left, unsigned outcomes,
                                      bool in_list)
{
    struct comparison comparison = {add(parser, left), column_of(parser, &left), outcomes, in_list};
    return parse_right_side(parser, &comparison);
}

static struct term *parse_list(struct parser *parser, struct term left)
{
    if (!take(parser, "in") || !take(parser, "("))
        return farout_parse_expected(parser, "'in' and a list such as (1, 2)");
    struct term *any = compare_with_next(parser, left, EQUAL, true);
    while (take(parser, ","))
        any = join(parser, OP_OR, any, compare_with_next(parser, left, EQUAL, true));
    return close_bracket(parser, any);
}

struct term *farout_parse_comparison(struct parser *parser)
{
    struct term *left = farout_parse_sum(parser);
    if (take(parser, "not"))
        return join(parser, OP_NOT, parse_list(parser, *left), NULL);
    if (starts_with(parser->at, "in"))
        return parse_list(parser, *left);
    unsigned outcomes = take_comparison(parser);
    if (!outcomes)
        return left;
    struct term *first = compare_with_next(parser, *left, outcomes, false);
    if (first->operation != OP_COMPARE || !(outcomes = take_comparison(parser)))
        return first;
    return join(parser, OP_AND, first, compare_with_next(parser, *first->right, outcomes, false));
}
