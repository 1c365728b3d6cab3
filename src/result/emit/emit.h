/* --emit: writes the input's own rows, chosen by the result of a search. */
#ifndef FAROUT_RESULT_EMIT_EMIT_H
#define FAROUT_RESULT_EMIT_EMIT_H

#include "job/settings/output.h"
#include "result/emit/scored.h"
#include "search/tables.h"
#include "source/source.h"

enum { MOST_ADDED_VALUES = 2 };

/* What --emit does with one command's result, which has a field "row" and no row twice. */
struct emit_rules {
    const char *choices; /* the values of --emit that the command takes, for messages */
    const char *noun;    /* what a listed row is, such as "outlier"; NULL if every scored row is */
    /* The choices that write the listed rows and the others; EMIT_NONE if there is none. */
    enum emit listed, others;
    /* The result's own fields that `all` adds, of which it may lack the last. With a noun, a flag
     * of that name follows them. */
    const char *values[MOST_ADDED_VALUES];
    bool in_row_order; /* the entries need no sorting */
};

struct emit_format;

/* The format of that name; if `name` is NULL, that of the path's extension; without that either,
 * CSV. */
farout_status farout_emit_format(const char *name, const char *path,
                                 const struct emit_format **format, farout_error *error);

struct emit_target {
    const struct emit_format *format;
    FILE *stream;
    const char *name;       /* for messages */
    bool (*may_stop)(void); /* may be NULL; true if a write failed only because the reader left */
};

/* Fails if this build cannot write the format. */
farout_status farout_emit_check_format(const struct emit_target *target, farout_error *error);

/* Fails if a column could not be written, as far as that is known before the search. */
farout_status farout_emit_check_columns(const struct source *source,
                                        const struct emit_format *format, farout_error *error);

/* Writes the rows that the option "emit" names. `scored` is used only if the rules have a noun.
 * Whatever this spills is added to `stats`. */
farout_status farout_emit_rows(const struct emit_target *target, struct table *table,
                               const farout_result *result, const struct emit_rules *rules,
                               const struct scored_rows *scored, struct search_stats *stats,
                               farout_error *error);

#endif
