/* Columns whose text is kept unasked, as further ids after all the others. Explanations quote the
 * categorical ones, and without --id a column of text, as a caption. Outliers are shown with those
 * that turn out to have a meaning. A series is checked against those that may hold its times. */
#ifndef FAROUT_TABLE_QUOTES_H
#define FAROUT_TABLE_QUOTES_H

#include "table/cleaned.h"

#define NOT_QUOTED SIZE_MAX

/* Chooses them, once all other roles are settled. */
void farout_quotes_choose(struct source *source);

/* These give an `id` for farout_table_id, or NOT_QUOTED. A store has no text but its ids. */
size_t farout_quote_of(const struct table *table, size_t column);
size_t farout_caption(const struct table *table);

#endif
