/* The formulas are those of the options, less what a store was already prepared with, and the
 * definitions that a reference store passes on. */
#include "base/text/utf8.h"
#include "job/settings/columns.h"
#include "source/formula/computed.h"
#include "source/store.h"

/* Blanks do not count, unless they are within quotes. */
static bool same_formula(const char *a, const char *b)
{
    for (char quote = 0;; a++, b++) {
        a += quote ? 0 : strspn(a, " \t");
        b += quote ? 0 : strspn(b, " \t");
        if (*a != *b || !*a)
            return *a == *b;
        if (quote ? *a == quote : strchr("'\"`", *a) != NULL)
            quote = (char)(quote ? 0 : *a);
    }
}

static bool is_among(const struct texts *formulas, const char *text)
{
    for (size_t i = 0; i < formulas->count; i++)
        if (same_formula(formulas->items[i], text))
            return true;
    return false;
}

/* The column of exactly that name, or NULL. */
static const struct source_column *find_column(const struct source *source, struct text name)
{
    for (size_t c = 0; c < source->column_count; c++)
        if (text_is(name, source->columns[c].name))
            return &source->columns[c];
    return NULL;
}

/* If only the second of two tables lacks a column, the fault is in the data and not in
 * the usage. */
static farout_status failure_kind(const struct source *source, const struct formula *formula,
                                  farout_status status)
{
    return formula->lacks_column && source->reference.source ? FAROUT_ERROR_DATA : status;
}

/* ---- Definitions ---- */

/* Takes over the formula. */
static farout_status add_column(struct source *source, struct formula formula, farout_error *error)
{
    source->computed->definitions[source->computed->definition_count++] = formula;
    struct source_column *column = &source->columns[source->column_count++];
    *column = (struct source_column){
        .name = farout_text_copy(formula.name), .type = VALUE_FLOAT64, .named = true};
    return column->name ? FAROUT_OK : FAROUT_FAIL_MEMORY(error);
}

/* A definition that is `optional` is skipped where a column is lacking. */
static farout_status define(struct source *source, const char *text, bool optional,
                            farout_error *error)
{
    struct formula formula;
    farout_status status = farout_definition_parse(text, source, &formula, error);
    if (status == FAROUT_OK)
        return add_column(source, formula, error);
    status = optional && formula.lacks_column ? FAROUT_OK : failure_kind(source, &formula, status);
    farout_formula_free(&formula);
    return status;
}

/* The input gets the derived columns of a reference store, unless it has them. */
static farout_status inherit_definitions(struct source *source, farout_error *error)
{
    const struct source *reference = source->reference.source;
    const struct texts *definitions = &reference->store->definitions;
    for (size_t i = 0; i < definitions->count; i++) {
        struct text name = farout_definition_name(definitions->items[i]);
        const struct source_column *theirs = find_column(reference, name);
        if (!find_column(source, name))
            FAROUT_TRY(define(source, definitions->items[i], !theirs || !theirs->loaded, error));
    }
    return FAROUT_OK;
}

static bool is_defined(const struct source *source, const char *text)
{
    for (size_t i = 0; i < source->computed->definition_count; i++)
        if (same_formula(source->computed->definitions[i].text, text))
            return true;
    return source->store && is_among(&source->store->definitions, text);
}

static farout_status add_definition(struct source *source, const char *text, farout_error *error)
{
    struct text name = farout_definition_name(text);
    bool taken = find_column(source, name);
    if (taken && !is_defined(source, text))
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "--derive '%s': %s already has a column '%s'; choose another name",
                           farout_excerpt(text_of(text)).text, source->first_file,
                           farout_excerpt(name).text);
    return taken ? FAROUT_OK : define(source, text, is_defined(source, text), error);
}

/* ---- Conditions ---- */

/* Whether the other table's form of the condition tests its --label column. */
static bool tests_label(const struct source *reference, const char *text)
{
    for (size_t i = 0; reference->computed && i < reference->computed->condition_count; i++) {
        const struct formula *condition = &reference->computed->conditions[i];
        for (size_t t = 0; strcmp(condition->text, text) == 0 && t < condition->term_count; t++)
            if (condition->terms[t].operation == OP_COLUMN &&
                (reference->columns[condition->terms[t].column].roles & ROLE_LABEL))
                return true;
    }
    return false;
}

/* Of two tables, a reference store has lost most columns, and an input to classify has no label. */
static bool may_lack_column(const struct source *source, const char *text)
{
    if (source->reference.source)
        return tests_label(source->reference.source, text);
    return source->store && source->job->reference;
}

static farout_status add_condition(struct source *source, const char *text, farout_error *error)
{
    if (source->store && is_among(&source->store->conditions, text))
        return FAROUT_OK;
    struct formula formula;
    farout_status status = farout_condition_parse(text, source, &formula, error);
    if (status == FAROUT_OK) {
        source->computed->conditions[source->computed->condition_count++] = formula;
        return FAROUT_OK;
    }
    farout_formula_free(&formula);
    if (!formula.lacks_column || !may_lack_column(source, text))
        return failure_kind(source, &formula, status);
    farout_monitor_notice(source->job->monitor,
                          "--where '%s' does not apply to %s, which lacks a column that it tests",
                          farout_excerpt(text_of(text)).text, source->first_file);
    return FAROUT_OK;
}

/* ---- Setting up ---- */

/* Marks what the term needs of the files' columns. Returns how many derived columns must be
 * computed before it. */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by the length of a formula */
static size_t mark_needs(struct source *source, const struct term *term)
{
    if (!term)
        return 0;
    if (term->operation != OP_COLUMN && term->operation != OP_COLUMN_TEXT)
        return max_size(mark_needs(source, term->left), mark_needs(source, term->right));
    if (is_derived(source, term->column))
        return term->column - source->file_columns + 1;
    source->columns[term->column].needs |= term->operation == OP_COLUMN ? WANT_NUMBERS : WANT_TEXTS;
    return 0;
}

static void lay_out(struct source *source)
{
    struct computed *computed = source->computed;
    for (size_t i = 0; i < computed->definition_count; i++)
        mark_needs(source, computed->definitions[i].root);
    for (size_t i = 0; i < computed->condition_count; i++)
        computed->early_definitions =
            max_size(computed->early_definitions, mark_needs(source, computed->conditions[i].root));
    computed->record_bytes = computed->definition_count * sizeof(double) + 1;
    if (computed->definition_count + computed->condition_count == 0) {
        farout_computed_free(computed);
        source->computed = NULL;
    }
}

static farout_status make_room(struct source *source, size_t definitions, size_t conditions,
                               farout_error *error)
{
    struct budget *budget = source->job->budget;
    FAROUT_TRY(FAROUT_ALLOCATE(budget, source->computed, 1, error));
    struct computed *computed = source->computed;
    FAROUT_TRY(FAROUT_ALLOCATE(budget, computed->definitions, definitions + conditions, error));
    computed->conditions = computed->definitions + definitions;

    struct source_column *columns;
    FAROUT_TRY(FAROUT_ALLOCATE(budget, columns, source->column_count + definitions, error));
    memcpy(columns, source->columns, source->column_count * sizeof *columns);
    farout_release(source->columns);
    source->columns = columns;
    return FAROUT_OK;
}

farout_status farout_computed_start(struct source *source, farout_error *error)
{
    const struct column_settings *settings = source->job->columns;
    const struct source *reference = source->reference.source;
    size_t inherited = reference && reference->store ? reference->store->definitions.count : 0;
    if (inherited + settings->derive.count + settings->where.count == 0)
        return FAROUT_OK;
    FAROUT_TRY(make_room(source, inherited + settings->derive.count, settings->where.count, error));
    if (inherited > 0)
        FAROUT_TRY(inherit_definitions(source, error));
    for (size_t i = 0; i < settings->derive.count; i++)
        FAROUT_TRY(add_definition(source, settings->derive.items[i], error));
    for (size_t i = 0; i < settings->where.count; i++)
        FAROUT_TRY(add_condition(source, settings->where.items[i], error));
    lay_out(source);
    return FAROUT_OK;
}

void farout_computed_free(struct computed *computed)
{
    if (!computed)
        return;
    for (size_t i = 0; i < computed->definition_count; i++)
        farout_formula_free(&computed->definitions[i]);
    for (size_t i = 0; i < computed->condition_count; i++)
        farout_formula_free(&computed->conditions[i]);
    farout_release(computed->definitions);
    farout_release(computed);
}
