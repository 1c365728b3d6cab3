/* Notices about the columns that a table leaves out, and the means to compose others. */
#ifndef FAROUT_TABLE_NOTICES_H
#define FAROUT_TABLE_NOTICES_H

#include "base/text/utf8.h"
#include "table/state.h"

/* A notice that is put together piece by piece. What does not fit is cut off. */
struct sentence {
    char text[900];
    size_t length;
};

FAROUT_PRINTF(2, 3) void farout_sentence_add(struct sentence *sentence, const char *format, ...);

/* A column's name, fit for a message. */
static inline struct excerpt column_name(const struct table *table, size_t column)
{
    return farout_excerpt(text_of(table->source.columns[column].name));
}

/* Says which columns were left out unasked. */
void farout_notice_left_out(const struct table *table);
/* The error for a table with no column left. */
farout_status farout_refuse_no_columns(const struct table *table, farout_error *error);

#endif
