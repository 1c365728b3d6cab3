/* Chooses the columns to quote, and finds them again. */
#include "table/quotes.h"

/* A table that follows another excludes whatever that one does not use, but the user did not. */
static bool suits_caption(const struct source *source, const struct source_column *column)
{
    const farout_options *options = source->job->options;
    bool unwanted = column->roles & ROLE_EXCLUDED && (options->columns || options->exclude);
    return !unwanted && !(column->roles & (ROLE_CATEGORICAL | ROLE_ID)) &&
           (column->type == VALUE_TEXT ||
            (column->roles & ROLE_ROW_LABELS && column->type != VALUE_OTHER));
}

void farout_quotes_choose(struct source *source)
{
    const farout_options *options = source->job->options;
    if (source->store || !(options->explain || options->top_column || options->report))
        return;
    bool captioned = source->id_count > 0 || !(options->top_column || options->report);
    for (size_t c = 0; c < source->column_count; c++) {
        struct source_column *column = &source->columns[c];
        bool caption = !captioned && suits_caption(source, column);
        if (!caption && !(column->loaded && column->roles & ROLE_CATEGORICAL))
            continue;
        captioned |= caption;
        column->roles |= ROLE_QUOTED;
        source->ids[source->id_count++] = c;
    }
}

size_t farout_quote_of(const struct table *table, size_t column)
{
    for (size_t id = 0; id < table->source.id_count; id++)
        if (table->source.ids[id] == column)
            return id;
    return NOT_QUOTED;
}

size_t farout_caption(const struct table *table)
{
    const struct source *source = &table->source;
    for (size_t id = 0; id < source->id_count; id++)
        if ((source->columns[source->ids[id]].roles & (ROLE_QUOTED | ROLE_CATEGORICAL)) ==
            ROLE_QUOTED)
            return id;
    return NOT_QUOTED;
}
