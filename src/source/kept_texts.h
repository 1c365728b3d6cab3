/* Columns whose text is kept although --id does not name them, as further ids after the others.
 * Explanations show the categorical ones, and without --id a column of text, as a caption. Outliers
 * are shown with those that turn out to be no measurements. A series is checked against those that
 * may hold its times. Duplicates are compared with their originals in those that are left out. A
 * store keeps the text of categories and of times. */
#ifndef FAROUT_SOURCE_KEPT_TEXTS_H
#define FAROUT_SOURCE_KEPT_TEXTS_H

#include "source/suggestions.h"

static inline bool is_text_time(const struct source_column *column)
{
    return column->type == VALUE_TEXT && may_be_named_as_time(column);
}

/* Adds those columns to the ids. All other roles must be settled. */
void farout_kept_texts_choose(struct source *source);

#endif
