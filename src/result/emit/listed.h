/* The rows that a result lists, in order of row, each with the values that `--emit all` adds. */
#ifndef FAROUT_RESULT_EMIT_LISTED_H
#define FAROUT_RESULT_EMIT_LISTED_H

#include "io/spill/sorter.h"
#include "result/emit/emit.h"
#include "result/frame.h"

/* The member that the type of the result's field names. */
union added_value {
    int64_t integer;
    double real;
};

struct listed_row {
    int64_t row;
    union added_value values[MOST_ADDED_VALUES];
};

struct listed_rows {
    const farout_result *result;
    const struct emit_rules *rules;
    size_t value_count;            /* of the rules' values, those that the result has */
    size_t span;                   /* the rows that an entry stands for: those of a window, or 1 */
    struct sorter *sorter;         /* NULL if the entries are in order as they are */
    int64_t count, done;           /* the rows in all, and those before `next` */
    const struct listed_row *next; /* its row is NO_ROW past the last */
    struct listed_row buffer[MOST_ENTRIES];
};

/* Sets `next` to the first row. Free the sorter whether or not this succeeds. */
farout_status farout_listed_start(struct listed_rows *listed, const struct table *table,
                                  const farout_result *result, const struct emit_rules *rules,
                                  farout_error *error);

farout_status farout_listed_advance(struct listed_rows *listed, farout_error *error);

#endif
