/* Parses formulas by recursive descent. The table's own names guide it: where an operand may start,
 * the longest name that fits is taken, so that few need quotes however they are spelled. */
#include "base/text/utf8.h"
#include "formats/times.h"
#include "source/formula/comparison.h"

#include <math.h>
#include <stdlib.h>

/* NOLINTBEGIN(misc-no-recursion): bounded by DEEPEST */

enum { LONGEST_FORMULA = 16384, DEEPEST = 64, TERMS_PER_BYTE = 3, HIGHEST_POWER = 64 };

/* ---- Arithmetic ---- */

static struct term *parse_any(struct parser *parser);
static struct term *parse_signed(struct parser *parser);

/* A column that may hold dates is read as text. */
static struct term *as_time(struct parser *parser, struct term *term)
{
    const struct source_column *column = column_of(parser, term);
    if (column && has_only_keys(column))
        return farout_parse_fail(parser, "%s keeps column %s as categories, which are not times",
                                 parser->source->first_file, column->name);
    if (column && (holds_text(column) || column->guessed))
        return add(parser, (struct term){OP_COLUMN_TEXT, .column = term->column});
    return term;
}

struct function {
    const char *name;
    enum operation operation;
    enum { ONE_VALUE, SEVERAL_VALUES, ONE_TIME } takes;
};

static struct term *parse_call(struct parser *parser, const struct function *function)
{
    enum operation operation = function->operation;
    struct term *term = parse_any(parser);
    if (operation == OP_MISSING && term->operation == OP_COLUMN)
        term->takes_words = true;
    if (function->takes == ONE_TIME)
        term = as_time(parser, term);
    if (function->takes != SEVERAL_VALUES)
        return close_bracket(parser, join(parser, operation, term, NULL));
    if (!starts_with(skip_space(parser), ","))
        return farout_parse_fail(parser, "%s takes two values or more", function->name);
    while (take(parser, ","))
        term = join(parser, operation, term, parse_any(parser));
    return close_bracket(parser, term);
}

static struct term *parse_function(struct parser *parser, struct text word)
{
    static const struct function functions[] = {
        {"log", OP_LOG, ONE_VALUE},        {"log1p", OP_LOG1P, ONE_VALUE},
        {"log10", OP_LOG10, ONE_VALUE},    {"exp", OP_EXP, ONE_VALUE},
        {"sqrt", OP_SQRT, ONE_VALUE},      {"sin", OP_SIN, ONE_VALUE},
        {"cos", OP_COS, ONE_VALUE},        {"abs", OP_ABS, ONE_VALUE},
        {"floor", OP_FLOOR, ONE_VALUE},    {"min", OP_MIN, SEVERAL_VALUES},
        {"max", OP_MAX, SEVERAL_VALUES},   {"hypot", OP_HYPOT, SEVERAL_VALUES},
        {"hour", OP_HOUR, ONE_TIME},       {"weekday", OP_WEEKDAY, ONE_TIME},
        {"seconds", OP_SECONDS, ONE_TIME}, {"missing", OP_MISSING, ONE_VALUE}};
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (take(parser, functions[i].name) && take(parser, "("))
            return parse_call(parser, &functions[i]);
    return farout_parse_fail(parser,
                             "'%s' is not one of the functions log, log1p, log10, exp, sqrt, sin, "
                             "cos, abs, floor, min, max, hypot, hour, weekday, seconds and missing",
                             farout_excerpt(word).text);
}

/* Such as 2024-06, which is not meant as a subtraction. */
static bool is_date(struct text text)
{
    return text.length >= 7 && strspn(text.bytes, DIGITS) == 4 && text.bytes[4] == '-' &&
           strspn(text.bytes + 5, DIGITS) == 2;
}

/* In arithmetic, a quoted date stands for its seconds since 1970. */
static struct term *parse_date(struct parser *parser, struct text quoted)
{
    struct instant time;
    if (!farout_time_parse_iso(quoted, &time))
        return farout_parse_fail(parser, "'%s' is not a time such as '2024-03-01 12:30'",
                                 farout_excerpt(quoted).text);
    parser->at = quoted.bytes + quoted.length + 1;
    return add(parser, (struct term){OP_CONSTANT, .value = (double)time.whole + time.fraction});
}

static struct term *parse_operand(struct parser *parser)
{
    struct text quoted = peek_quoted(parser, "`\"");
    if (quoted.bytes) {
        parser->at = quoted.bytes + quoted.length + 1;
        return farout_column_term(parser, quoted);
    }
    if (is_date(peek_quoted(parser, "'")) && farout_name_length(parser) == 0)
        return parse_date(parser, peek_quoted(parser, "'"));
    const char *at = parser->at;
    struct text name = {at, farout_name_length(parser)}, word = {at, word_length(at)};
    struct term constant = {.operation = OP_CONSTANT};
    const char *end = farout_number_scan(at, at + strlen(at), &constant.value);
    if (end && !is_word_byte(*end) && end >= at + name.length) {
        parser->at = end;
        return isfinite(constant.value)
                   ? add(parser, constant)
                   : farout_parse_fail(parser, "a number is too large for float64");
    }
    bool called = word.length > 0 && at[word.length + strspn(at + word.length, BLANK)] == '(';
    if (called && name.length <= word.length)
        return parse_function(parser, word);
    if (name.length > 0) {
        parser->at += name.length;
        return farout_column_term(parser, name);
    }
    if (take(parser, "("))
        return close_bracket(parser, parse_any(parser));
    constant.value = take(parser, "true");
    if (constant.value == 1 || take(parser, "false"))
        return add(parser, constant);
    return word.length > 0 ? farout_refuse_name(parser, word)
                           : farout_parse_expected(parser, "a column or a number");
}

static struct term *parse_power(struct parser *parser)
{
    struct term *base = parse_operand(parser);
    if (!take(parser, "^") && !take(parser, "**"))
        return base;
    const struct term *exponent = parse_signed(parser);
    double value = exponent->value;
    if (exponent->operation != OP_CONSTANT || value != floor(value) || fabs(value) > HIGHEST_POWER)
        return farout_parse_fail(parser, "an exponent must be a whole number from -%d to %d",
                                 HIGHEST_POWER, HIGHEST_POWER);
    return add(parser, (struct term){.operation = OP_POWER, .left = base, .value = value});
}

static struct term *deeper(struct parser *parser, struct term *(*parse)(struct parser *))
{
    if (parser->depth == DEEPEST)
        return farout_parse_fail(parser, "it nests more than %d deep", DEEPEST);
    parser->depth++;
    struct term *term = parse(parser);
    parser->depth--;
    return term;
}

static struct term *parse_signed(struct parser *parser)
{
    double number;
    const char *at = skip_space(parser);
    size_t name = farout_name_length(parser);
    const char *end = farout_number_scan(at, at + strlen(at), &number);
    bool negative = *at == '-';
    if ((!negative && *at != '+') || (name > 0 && (!end || end < at + name)))
        return deeper(parser, parse_power);
    parser->at++;
    struct term *term = deeper(parser, parse_signed);
    if (!negative || term->operation != OP_CONSTANT)
        return negative ? join(parser, OP_NEGATE, term, NULL) : term;
    term->value = -term->value;
    return term;
}

static struct term *parse_product(struct parser *parser)
{
    struct term *term = parse_signed(parser);
    for (bool times; (times = take(parser, "*")) || take(parser, "/");)
        term = join(parser, times ? OP_MULTIPLY : OP_DIVIDE, term, parse_signed(parser));
    return term;
}

static struct term *parse_sum(struct parser *parser)
{
    struct term *term = parse_product(parser);
    for (bool plus; (plus = take(parser, "+")) || take(parser, "-");)
        term = join(parser, plus ? OP_ADD : OP_SUBTRACT, term, parse_product(parser));
    return term;
}

/* ---- Comparisons ---- */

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

static bool reads_as_arithmetic(const struct parser *parser, bool exact_names)
{
    if (parser->on_trial) /* a trial within a trial would take exponential time */
        return true;
    struct formula before = *parser->formula;
    struct parser trial = *parser;
    trial.on_trial = true;
    trial.exact_names = exact_names;
    trial.error = NULL;
    parse_sum(&trial);
    *parser->formula = before;
    return !trial.failed;
}

/* Whether what follows a column without quotes is text. */
static bool is_bare_text(const struct parser *parser, const struct comparison *comparison,
                         struct text bare)
{
    bool text = holds_text(comparison->column), orders = is_ordering(comparison->outcomes);
    double number;
    if (bare.length == 0 || strchr("`\"'<>=", *bare.bytes))
        return false;
    if (farout_cell_parse(bare, NOTATION_PLAIN, &number) == CELL_NUMBER)
        return text && *bare.bytes == '0' && strspn(bare.bytes, DIGITS) > 1; /* a code, as 007 is */
    if (text && (is_date(bare) || !orders))
        return true;
    /* A column that looked numeric in the first lines may have its words further down. */
    return (text || (comparison->column->guessed && !orders)) &&
           (is_date(bare) || !reads_as_arithmetic(parser, text));
}

/* Parses a right side. Each comparison gets its own copy of the left side, which it may change. */
static struct term *compare_with_next(struct parser *parser, struct term left, unsigned outcomes,
                                      bool in_list)
{
    struct comparison comparison = {add(parser, left), column_of(parser, &left), outcomes, in_list};
    struct text bare = farout_peek_bare(parser, in_list);
    struct term *special = farout_compare_special(parser, &comparison, bare);
    if (special)
        return special;
    if (comparison.column && is_bare_text(parser, &comparison, bare))
        return farout_compare_bare(parser, &comparison, bare);
    if (is_date(bare))
        return farout_parse_fail(parser, "a date is text, and only a column of text can be "
                                         "compared with it; quote it to mean its seconds since "
                                         "1970, or to subtract, put blanks around -");
    return farout_compare_numbers(parser, &comparison, parse_sum(parser));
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

static struct term *parse_comparison(struct parser *parser)
{
    struct term *left = parse_sum(parser);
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

/* ---- Logic ---- */

/* A column by itself is true where it is not 0. */
static struct term *as_truth(struct parser *parser, struct term *term)
{
    if (term->operation >= OP_COMPARE)
        return term;
    if (term->operation != OP_COLUMN)
        return farout_parse_fail(parser, "a condition needs a comparison, such as > 0");
    struct term *zero = add(parser, (struct term){.operation = OP_CONSTANT});
    return add(parser, (struct term){OP_COMPARE, term, zero, .outcomes = LESS | GREATER});
}

static struct term *parse_negation(struct parser *parser)
{
    if (farout_name_length(parser) > 0 || (!take(parser, "not") && !take(parser, "!")))
        return parse_comparison(parser);
    return join(parser, OP_NOT, as_truth(parser, deeper(parser, parse_negation)), NULL);
}

static struct term *parse_all(struct parser *parser)
{
    struct term *term = parse_negation(parser);
    while (take(parser, "and") || take(parser, "&&") || take(parser, "&"))
        term =
            join(parser, OP_AND, as_truth(parser, term), as_truth(parser, parse_negation(parser)));
    return term;
}

static struct term *parse_any(struct parser *parser)
{
    struct term *term = parse_all(parser);
    while (take(parser, "or") || take(parser, "||") || take(parser, "|"))
        term = join(parser, OP_OR, as_truth(parser, term), as_truth(parser, parse_all(parser)));
    return term;
}

/* NOLINTEND(misc-no-recursion) */

/* ---- Whole formulas ---- */

static farout_status start(struct parser *parser, const char *text)
{
    struct formula *formula = parser->formula;
    size_t length = strlen(text);
    *formula = (struct formula){.term_count = 1}; /* the first stands in after a failure */
    if (length > LONGEST_FORMULA)
        return FAROUT_FAIL(parser->error, FAROUT_ERROR_USAGE, "%s takes at most %d characters",
                           parser->option, LONGEST_FORMULA);
    parser->at = formula->text = strdup(text);
    formula->terms = calloc(TERMS_PER_BYTE * (length + 1), sizeof *formula->terms);
    return formula->text && formula->terms ? FAROUT_OK : FAROUT_FAIL_MEMORY(parser->error);
}

static farout_status finish(struct parser *parser, const struct term *root)
{
    struct formula *formula = parser->formula;
    bool any_column = false;
    for (size_t i = 0; i < formula->term_count; i++)
        any_column |= formula->terms[i].operation == OP_COLUMN;
    if (!any_column)
        farout_parse_fail(parser, "it " USES_NO_COLUMN);
    formula->root = root;
    return parser->failed ? FAROUT_ERROR_USAGE : FAROUT_OK;
}

static struct term *parse_to_end(struct parser *parser)
{
    struct term *root = parse_any(parser);
    return *skip_space(parser) ? farout_parse_expected(parser, "an operator") : root;
}

farout_status farout_condition_parse(const char *text, const struct source *source,
                                     struct formula *formula, farout_error *error)
{
    struct parser parser = {source, formula, "--where", .error = error};
    FAROUT_TRY(start(&parser, text));
    return finish(&parser, as_truth(&parser, parse_to_end(&parser)));
}

/* The sign that follows the name, or NULL. */
static const char *equals_sign(const char *text)
{
    text += strspn(text, BLANK);
    const char *close = *text == '`' || *text == '"' ? strchr(text + 1, *text) : NULL;
    const char *sign = strchr(close ? close : text, '=');
    return sign && sign[1] != '=' ? sign : NULL;
}

struct text farout_definition_name(const char *text)
{
    const char *sign = equals_sign(text);
    struct text name = farout_text_trim((struct text){text, sign ? (size_t)(sign - text) : 0});
    if (name.length > 1 && strchr("`\"", *name.bytes) && name.bytes[name.length - 1] == *name.bytes)
        return (struct text){name.bytes + 1, name.length - 2};
    return name;
}

farout_status farout_definition_parse(const char *text, const struct source *source,
                                      struct formula *formula, farout_error *error)
{
    struct parser parser = {source, formula, "--derive", .error = error};
    FAROUT_TRY(start(&parser, text));
    formula->name = farout_definition_name(formula->text);
    if (formula->name.length == 0)
        farout_parse_fail(&parser, "write NAME = FORMULA");
    else
        parser.at = equals_sign(formula->text) + 1;
    return finish(&parser, parse_to_end(&parser));
}

void farout_formula_free(struct formula *formula)
{
    free(formula->text);
    free(formula->terms);
}
