/* Columns whose text is kept unasked, as further ids after all the others. Explanations quote the
 * categorical ones, and without --id a column of text, as a caption. Outliers are shown with those
 * that turn out to have a meaning. A series is checked against those that may hold its times. A
 * store keeps the text of categories and of times. */
#ifndef FAROUT_SOURCE_QUOTES_H
#define FAROUT_SOURCE_QUOTES_H

#include "source/suggestions.h"
#include "table/cleaned.h"

#define NOT_QUOTED SIZE_MAX

static inline bool is_text_time(const struct source_column *column)
{
    return column->type == VALUE_TEXT && may_be_named_as_time(column);
}

/* Chooses them, once all other roles are settled. */
void farout_quotes_choose(struct source *source);

/* An `id` for farout_table_id, or NOT_QUOTED. */
size_t farout_caption(const struct table *table);

#endif
