/* Parses formulas by recursive descent. The table's own names guide it: where an operand may start,
 * the longest name that fits is taken, so that few need quotes however they are spelled. */
#include "base/numbers.h"
#include "table/categories.h"
#include "table/columns.h"
#include "table/encoding.h"
#include "table/formula.h"
#include "table/number.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

/* NOLINTBEGIN(misc-no-recursion): bounded by DEEPEST */

#define BLANK " \t\r\n"
#define DIGITS "0123456789"
#define USES_NO_COLUMN "uses no column; put a name or number in backticks, as in `2`, to mean one"

enum {
    LONGEST_FORMULA = 16384,
    DEEPEST = 64,
    TERMS_PER_BYTE = 3,
    HIGHEST_POWER = 64,
    EXACT_DIGITS = 15 /* float64 holds every whole number of this many */
};

/* A failure sticks, and parsing then runs out without consuming anything that matters. */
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

/* Gives a term that stands in for the one that could not be made. */
static FAROUT_PRINTF(2, 3) struct term *fail(struct parser *parser, const char *format, ...)
{
    char cause[800];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    if (!parser->failed)
        farout_describe(parser->error, 0, "%s '%s': %s", parser->option,
                        farout_excerpt(text_of(parser->formula->text)).text, cause);
    parser->failed = true;
    parser->at = "";
    return parser->formula->terms;
}

static struct term *expected(struct parser *parser, const char *what)
{
    if (!*parser->at)
        return fail(parser, "%s should follow", what);
    return fail(parser, "%s should stand before '%s'", what,
                farout_excerpt(text_of(parser->at)).text);
}

static struct term *add(struct parser *parser, struct term term)
{
    struct formula *formula = parser->formula;
    if (parser->failed)
        return formula->terms;
    formula->terms[formula->term_count] = term;
    return &formula->terms[formula->term_count++];
}

static struct term *join(struct parser *parser, enum operation operation, struct term *left,
                         struct term *right)
{
    return add(parser, (struct term){.operation = operation, .left = left, .right = right});
}

/* ---- Tokens ---- */

static bool is_word_byte(char byte)
{
    return byte == '_' || (byte >= '0' && byte <= '9') ||
           ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') || (byte & 0x80);
}

static size_t word_length(const char *at)
{
    size_t length = 0;
    while (is_word_byte(at[length]))
        length++;
    return length;
}

static const char *skip_space(struct parser *parser)
{
    return parser->at += strspn(parser->at, BLANK);
}

/* A token that is a word must be all of one, in any letter case. */
static bool starts_with(const char *at, const char *token)
{
    if (is_word_byte(*token))
        return farout_text_is((struct text){at, word_length(at)}, token);
    return strncmp(at, token, strlen(token)) == 0;
}

static bool take(struct parser *parser, const char *token)
{
    bool found = starts_with(skip_space(parser), token);
    parser->at += found ? strlen(token) : 0;
    return found;
}

/* Whether a comparison can end here. */
static bool is_boundary(const char *at, bool in_list)
{
    at += strspn(at, BLANK);
    return !*at || *at == ')' || *at == '&' || *at == '|' || (in_list && *at == ',') ||
           starts_with(at, "and") || starts_with(at, "or");
}

/* The text between the quote at the parser and its twin; `bytes` is NULL if there is none. */
static struct text peek_quoted(struct parser *parser, const char *quotes)
{
    const char *at = skip_space(parser);
    const char *close = *at && strchr(quotes, *at) ? strchr(at + 1, *at) : NULL;
    return close ? (struct text){at + 1, (size_t)(close - at - 1)} : (struct text){0};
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

/* ---- Columns ---- */

struct match {
    size_t column, length;
    bool twice;
};

/* The longest name that `text` starts with, and that does not end within a word. */
static struct match match_name(const struct parser *parser, struct text text)
{
    struct match best = {0};
    for (int any_case = 0; any_case <= !parser->exact_names; any_case++) {
        size_t to_beat = best.length;
        for (size_t c = 0; c < parser->source->column_count; c++) {
            const char *name = parser->source->columns[c].name;
            size_t length = strlen(name);
            if (length <= to_beat || length < best.length || length > text.length ||
                !farout_name_starts_with(name, (struct text){text.bytes, length}, any_case) ||
                (is_word_byte(name[length - 1]) && is_word_byte(text.bytes[length])))
                continue;
            best = (struct match){c, length, length == best.length};
        }
    }
    return best;
}

/* How much of what follows is a column's name. One made of signs alone needs quotes. */
static size_t name_length(struct parser *parser)
{
    const char *at = skip_space(parser);
    size_t length = match_name(parser, text_of(at)).length;
    return length > strspn(at, "+-*/^()!<>=~") ? length : 0;
}

static struct term *refuse_name(struct parser *parser, struct text name)
{
    parser->formula->lacks_column |= !parser->failed;
    return fail(parser, "%s", farout_columns_lack(parser->source, name).message);
}

static struct term *column_named(struct parser *parser, struct text name)
{
    const struct source *source = parser->source;
    struct match match = match_name(parser, name);
    if (match.length < name.length || name.length == 0) {
        char *end;
        match = (struct match){strtoul(name.bytes, &end, 10), 0, false};
        if (strspn(name.bytes, DIGITS) != name.length || name.length == 0 ||
            match.column >= source->column_count)
            return refuse_name(parser, name);
    }
    if (match.twice)
        return fail(parser,
                    "several columns of %s are named '%s'; give the number of the one you mean, "
                    "as in `%zu`",
                    source->first_file, farout_excerpt(name).text, match.column);
    if (source->columns[match.column].type == VALUE_OTHER)
        return fail(parser, "column %s holds neither numbers nor text", farout_excerpt(name).text);
    return add(parser, (struct term){.operation = OP_COLUMN, .column = match.column});
}

/* The column, if the term is just one of the files' own. */
static const struct source_column *column_of(const struct parser *parser, const struct term *term)
{
    if (term->operation != OP_COLUMN || is_derived(parser->source, term->column))
        return NULL;
    return &parser->source->columns[term->column];
}

/* ---- Arithmetic ---- */

static struct term *parse_any(struct parser *parser);
static struct term *parse_signed(struct parser *parser);

static struct term *close_bracket(struct parser *parser, struct term *inside)
{
    return take(parser, ")") ? inside : expected(parser, "')'");
}

static struct term *parse_call(struct parser *parser, enum operation operation)
{
    struct term *term = parse_any(parser);
    if (operation == OP_MISSING && term->operation == OP_COLUMN)
        term->takes_words = true;
    if (operation != OP_HYPOT)
        return close_bracket(parser, join(parser, operation, term, NULL));
    if (!starts_with(skip_space(parser), ","))
        return fail(parser, "hypot takes two values or more");
    while (take(parser, ","))
        term = join(parser, OP_HYPOT, term, parse_any(parser));
    return close_bracket(parser, term);
}

static struct term *parse_function(struct parser *parser, struct text word)
{
    static const struct {
        const char *name;
        enum operation operation;
    } functions[] = {{"log10", OP_LOG10},
                     {"sqrt", OP_SQRT},
                     {"abs", OP_ABS},
                     {"hypot", OP_HYPOT},
                     {"missing", OP_MISSING}};
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (take(parser, functions[i].name) && take(parser, "("))
            return parse_call(parser, functions[i].operation);
    return fail(parser, "'%s' is not one of the functions log10, sqrt, abs, hypot and missing",
                farout_excerpt(word).text);
}

static struct term *parse_operand(struct parser *parser)
{
    struct text quoted = peek_quoted(parser, "`\"");
    if (quoted.bytes) {
        parser->at = quoted.bytes + quoted.length + 1;
        return column_named(parser, quoted);
    }
    const char *at = parser->at;
    struct text name = {at, name_length(parser)}, word = {at, word_length(at)};
    struct term constant = {.operation = OP_CONSTANT};
    const char *end = farout_number_scan(at, at + strlen(at), &constant.value);
    if (end && !is_word_byte(*end) && end >= at + name.length) {
        parser->at = end;
        return isfinite(constant.value) ? add(parser, constant)
                                        : fail(parser, "a number is too large for float64");
    }
    bool called = word.length > 0 && at[word.length + strspn(at + word.length, BLANK)] == '(';
    if (called && name.length <= word.length)
        return parse_function(parser, word);
    if (name.length > 0) {
        parser->at += name.length;
        return column_named(parser, name);
    }
    if (take(parser, "("))
        return close_bracket(parser, parse_any(parser));
    constant.value = take(parser, "true");
    if (constant.value == 1 || take(parser, "false"))
        return add(parser, constant);
    return word.length > 0 ? refuse_name(parser, word) : expected(parser, "a column or a number");
}

static struct term *parse_power(struct parser *parser)
{
    struct term *base = parse_operand(parser);
    if (!take(parser, "^") && !take(parser, "**"))
        return base;
    const struct term *exponent = parse_signed(parser);
    double value = exponent->value;
    if (exponent->operation != OP_CONSTANT || value != floor(value) || fabs(value) > HIGHEST_POWER)
        return fail(parser, "an exponent must be a whole number from -%d to %d", HIGHEST_POWER,
                    HIGHEST_POWER);
    return add(parser, (struct term){.operation = OP_POWER, .left = base, .value = value});
}

static struct term *deeper(struct parser *parser, struct term *(*parse)(struct parser *))
{
    if (parser->depth == DEEPEST)
        return fail(parser, "it nests more than %d deep", DEEPEST);
    parser->depth++;
    struct term *term = parse(parser);
    parser->depth--;
    return term;
}

static struct term *parse_signed(struct parser *parser)
{
    double number;
    const char *at = skip_space(parser);
    size_t name = name_length(parser);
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
        return fail(parser, "a comparison " USES_NO_COLUMN);
    round_like(parser, right, left);
    round_like(parser, left, right);
    left->takes_words = comparison->column && !orders(comparison);
    return add(parser, (struct term){OP_COMPARE, left, right, .outcomes = comparison->outcomes});
}

static struct term *compare_texts(struct parser *parser, const struct comparison *comparison,
                                  enum operation operation, struct term right)
{
    const struct source_column *column = comparison->column;
    if (!(column->roles & ROLE_STORED_CATEGORY)) {
        comparison->left->operation = OP_COLUMN_TEXT;
        return add(parser, (struct term){operation, comparison->left, add(parser, right),
                                         .outcomes = comparison->outcomes});
    }
    if (orders(comparison) || right.operation != OP_TEXT)
        return fail(parser, "%s keeps column %s as categories, which only == and != can test",
                    parser->source->first_file, column->name);
    double key = farout_category_key(right.text);
    struct term constant = {.operation = OP_CONSTANT, .value = isnan(key) ? GAP_CATEGORY : key};
    return compare_numbers(parser, comparison, add(parser, constant));
}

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
    parse_sum(&trial);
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
    struct match match = match_name(&exact, bare);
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
           isnan(farout_cell_infinity(bare)) && match_name(parser, bare).length < bare.length;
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
        return fail(parser, "join conditions with 'and' or 'or'; if '%s' is one text, quote it",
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
    bool digits = column && is_long_whole(bare) &&
                  (column->guessed || column->type < VALUE_FLOAT16 || column->type == VALUE_TEXT ||
                   (column->roles & ROLE_STORED_CATEGORY));
    bool gap = tests_for_gap(parser, comparison, bare);
    if (column && names_other_text(parser, comparison, bare, &right.column))
        right.operation = OP_COLUMN_TEXT;
    else if (!digits && !gap && !(column && is_bare_text(parser, comparison, bare)))
        return is_date(bare) ? fail(parser, "a date is text, and only a column of text can be "
                                            "compared with it; to subtract, put blanks around -")
                             : compare_numbers(parser, comparison, parse_sum(parser));
    parser->at = bare.bytes + bare.length;
    if (gap)
        return compare_with_gap(parser, comparison);
    if (!digits && right.operation == OP_TEXT)
        return compare_with_bare(parser, comparison, bare);
    return compare_texts(parser, comparison, digits ? OP_COMPARE_DIGITS : OP_COMPARE_TEXTS, right);
}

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
        return expected(parser, "'in' and a list such as (1, 2)");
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
        return fail(parser, "a condition needs a comparison, such as > 0");
    struct term *zero = add(parser, (struct term){.operation = OP_CONSTANT});
    return add(parser, (struct term){OP_COMPARE, term, zero, .outcomes = LESS | GREATER});
}

static struct term *parse_negation(struct parser *parser)
{
    if (name_length(parser) > 0 || (!take(parser, "not") && !take(parser, "!")))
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
        fail(parser, "it " USES_NO_COLUMN);
    formula->root = root;
    return parser->failed ? FAROUT_ERROR_USAGE : FAROUT_OK;
}

static struct term *parse_to_end(struct parser *parser)
{
    struct term *root = parse_any(parser);
    return *skip_space(parser) ? expected(parser, "an operator") : root;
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
        fail(&parser, "write NAME = FORMULA");
    else
        parser.at = equals_sign(formula->text) + 1;
    return finish(&parser, parse_to_end(&parser));
}

void farout_formula_free(struct formula *formula)
{
    free(formula->text);
    free(formula->terms);
}
