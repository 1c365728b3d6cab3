/* --emit: writes the input's own rows, chosen by the result of a search. */
#ifndef FAROUT_RESULT_EMIT_EMIT_H
#define FAROUT_RESULT_EMIT_EMIT_H

#include "result/emit/scored.h"
#include "search/tables.h"
#include "source/source.h"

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

/* Writes the rows that the option "emit" names. `outliers` is the result of the search. Whatever
 * this spills is added to `stats`. */
farout_status farout_emit_rows(const struct emit_target *target, struct source *source,
                               const farout_result *outliers, const struct scored_rows *scored,
                               struct search_stats *stats, farout_error *error);

#endif
