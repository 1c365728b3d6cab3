/* What the user is told about a table's columns. */
#ifndef FAROUT_TABLE_NOTICES_H
#define FAROUT_TABLE_NOTICES_H

#include "base/text/utf8.h"
#include "table/summary.h"

/* A notice that is put together piece by piece. What does not fit is cut off. */
struct sentence {
    char text[900];
    size_t length;
};

FAROUT_PRINTF(2, 3) void farout_say(struct sentence *sentence, const char *format, ...);

/* A column's name, fit for a message. */
static inline struct excerpt column_name(const struct table *table, size_t column)
{
    return farout_excerpt(text_of(table->source.columns[column].name));
}

/* ---- Columns left out (notices.c) ---- */

/* Says which columns were left out unasked. */
void farout_notice_left_out(const struct table *table);
/* The error for a table with no column left. */
farout_status farout_refuse_no_columns(const struct table *table, farout_error *error);

/* ---- Columns that may spoil the distances (hints.c) ---- */

/* Identifiers that still count, and unscaled columns that dominate, from a sample of the rows. */
farout_status farout_notice_hints(struct table *table, farout_error *error);
/* Values such as -999 in the used columns. `census` has each loaded column's summary, by its slot.
 */
void farout_notice_sentinels(const struct table *table, const struct summary *census);

enum { TOP_ROWS = 20 };

/* A column that decides most of the top scores although it is scaled. `rows` are those of the top
 * outliers, at most TOP_ROWS. */
farout_status farout_notice_deciding_column(struct table *table, const int64_t *rows, size_t count,
                                            farout_error *error);

#endif
