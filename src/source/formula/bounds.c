/* Follows comparisons of columns and constants through `and`, `or` and `not`. A gap makes a
 * comparison neither true nor false, so gaps need no thought. */
#include "source/formula/bounds.h"

#include "source/formula/computed.h"

struct rows {
    const struct source *source;
    bounds_fn *bounds_of;
    const void *context;
};

/* NOLINTBEGIN(misc-no-recursion): bounded by the length of a formula */

static struct bounds bounds_of_term(const struct term *term, const struct rows *rows)
{
    struct bounds bounds = {NAN, NAN};
    if (term->operation == OP_CONSTANT) {
        double rounded = round_to_float32(term->value);
        bounds = (struct bounds){fmin(term->value, rounded), fmax(term->value, rounded)};
    } else if (term->operation == OP_COLUMN && !is_derived(rows->source, term->column)) {
        bounds = rows->bounds_of(rows->context, term->column);
    } else if (term->operation == OP_NEGATE) {
        bounds = bounds_of_term(term->left, rows);
        bounds = (struct bounds){-bounds.max, -bounds.min};
    }
    return bounds.min <= bounds.max ? bounds : (struct bounds){-INFINITY, INFINITY};
}

static unsigned possible_outcomes(struct bounds left, struct bounds right)
{
    return (left.min < right.max ? LESS : 0) | (left.max > right.min ? GREATER : 0) |
           (left.min <= right.max && left.max >= right.min ? EQUAL : 0);
}

static bool may_be(bool truth, const struct term *term, const struct rows *rows)
{
    switch (term->operation) {
    case OP_COMPARE:
        return possible_outcomes(bounds_of_term(term->left, rows),
                                 bounds_of_term(term->right, rows)) &
               (truth ? term->outcomes : ~term->outcomes);
    case OP_NOT:
        return may_be(!truth, term->left, rows);
    case OP_AND:
    case OP_OR:
        if (truth == (term->operation == OP_AND))
            return may_be(truth, term->left, rows) && may_be(truth, term->right, rows);
        return may_be(truth, term->left, rows) || may_be(truth, term->right, rows);
    default:
        return true;
    }
}

/* NOLINTEND(misc-no-recursion) */

bool farout_conditions_may_hold(const struct source *source, bounds_fn *bounds_of,
                                const void *context)
{
    struct rows rows = {source, bounds_of, context};
    for (size_t i = 0; has_conditions(source) && i < source->computed->condition_count; i++)
        if (!may_be(true, source->computed->conditions[i].root, &rows))
            return false;
    return true;
}
