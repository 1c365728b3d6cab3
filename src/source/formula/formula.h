/* The language of --where and --derive: formulas over the cells of one row. */
#ifndef FAROUT_SOURCE_FORMULA_FORMULA_H
#define FAROUT_SOURCE_FORMULA_FORMULA_H

#include "source/state.h"

#include <float.h>
#include <math.h>

/* Every term has a float64 value, which is NaN for a gap. True is 1 and false is 0. */
enum operation {
    OP_CONSTANT,
    OP_COLUMN,
    OP_TEXT,        /* a constant text, to be compared */
    OP_COLUMN_TEXT, /* a column's text, likewise */
    OP_NEGATE,
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_POWER,
    OP_LOG,
    OP_LOG1P,
    OP_LOG10,
    OP_EXP,
    OP_SIN,
    OP_COS,
    OP_SQRT,
    OP_ABS,
    OP_FLOOR,
    OP_HYPOT,
    OP_MIN,
    OP_MAX,
    /* These take a column's text, or a number of seconds since 1970. */
    OP_SECONDS,
    OP_HOUR,
    OP_WEEKDAY,
    /* The rest are true or false. */
    OP_COMPARE,
    OP_COMPARE_TEXTS,
    OP_COMPARE_DIGITS, /* texts of whole numbers that float64 would round */
    OP_MISSING,
    OP_NOT,
    OP_AND,
    OP_OR
};

/* A comparison is the set of outcomes for which it is true. */
enum { LESS = 1, EQUAL = 2, GREATER = 4 };

/* Whether the comparison is other than == and !=. */
static inline bool is_ordering(unsigned outcomes)
{
    return outcomes != EQUAL && outcomes != (LESS | GREATER);
}

/* A float32 column holds 0.1 as it rounds in that type, and should still equal it. */
static inline double round_to_float32(double constant)
{
    return fabs(constant) <= FLT_MAX ? (float)constant : constant;
}

struct term {
    enum operation operation;
    struct term *left, *right;
    unsigned outcomes;
    size_t column;
    bool takes_words; /* a word in the column is no error, and equals no number */
    double value;     /* of a constant, or the exponent of a power */
    struct text text;
};

struct formula {
    char *text;       /* as it was given */
    struct text name; /* of the column that it defines, within `text` */
    const struct term *root;
    struct term *terms;
    size_t term_count;
    bool lacks_column; /* parsing failed on the name of a column */
};

/* ---- Parsing (parse.c). Free the formula whether or not it succeeds. ---- */

farout_status farout_condition_parse(const char *text, const struct source *source,
                                     struct formula *formula, farout_error *error);
/* "name = formula" */
farout_status farout_definition_parse(const char *text, const struct source *source,
                                      struct formula *formula, farout_error *error);
void farout_formula_free(struct formula *formula);

/* The name in "name = formula", which is empty if there is none. */
struct text farout_definition_name(const char *text);

/* ---- Evaluating (evaluate.c) ---- */

/* One row of a batch. */
struct formula_row {
    const struct source *source;
    const struct cells *cells; /* for each of the files' columns */
    size_t index;
    const char *derived; /* the row's derived values so far, as float64 that need not be aligned */
    size_t word_column;  /* had a word in place of a number; NO_COLUMN if none */
    bool wanted_time;    /* or in place of a time */
};

/* The result is the same on every machine. Whatever is not finite, at any step, is a gap. */
double farout_formula_value(const struct formula *formula, struct formula_row *row);

#endif
