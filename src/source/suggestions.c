/* Suggests what a column holds, so that its text is kept if it may be needed. */
#include "source/suggestions.h"

#include "base/text/decimal.h"
#include "job/settings/series.h"

#include <strings.h>

enum { UNNAMED_CANDIDATES = 4 }; /* the first columns of text may hold times under any name */

static bool is_lens(const char *lenses, const char *name)
{
    static const char prefix[] = "column:";
    size_t length = strlen(name);
    for (const char *at = lenses; at && (at = strstr(at, prefix));) {
        at += strlen(prefix);
        if (strncasecmp(at, name, length) == 0 && (!at[length] || at[length] == ','))
            return true;
    }
    return false;
}

bool farout_is_undecided(const struct source *source, size_t column)
{
    const char *lenses = source->job->lenses;
    char number[DECIMAL_SIZE];
    farout_decimal_integer((int64_t)column, number);
    return has_own_columns(source) && !is_derived(source, column) &&
           !(source->columns[column].roles & (ROLES_UNUSED | ROLE_CHOSEN | ROLE_CATEGORICAL)) &&
           !is_lens(lenses, source->columns[column].name) && !is_lens(lenses, number);
}

enum semantic_type farout_suggested_type(const struct source *source, size_t index)
{
    const struct source_column *column = &source->columns[index];
    if (!farout_is_undecided(source, index))
        return SEMANTIC_NONE;
    if (column->roles & ROLE_INDEX && column->type != VALUE_OTHER)
        return SEMANTIC_IDENTIFIER;
    if (!column->loaded)
        return SEMANTIC_NONE;
    enum semantic_type semantic_type = farout_name_suggests(column->name);
    return !semantic_type && source->job->series->window && may_be_named_as_time(column)
               ? SEMANTIC_TIME
               : semantic_type;
}

bool farout_may_hold_times(const struct source *source, size_t index)
{
    const struct source_column *column = &source->columns[index];
    if (is_derived(source, index) || column->type == VALUE_OTHER ||
        column->roles & (ROLE_UNWANTED | ROLE_CHOSEN | ROLES_KEYED | ROLE_PARTITION))
        return false;
    size_t earlier_texts = 0;
    for (size_t c = 0; c < index && earlier_texts < UNNAMED_CANDIDATES; c++)
        earlier_texts += source->columns[c].type == VALUE_TEXT;
    return may_be_named_as_time(column) ||
           (column->type == VALUE_TEXT && earlier_texts < UNNAMED_CANDIDATES);
}
