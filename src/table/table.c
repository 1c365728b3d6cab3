/* Answers questions about an open table: its shape, its ids and what it cost to open. */
#include "table/table.h"

#include "table/state.h"

bool farout_table_is_store(const struct table *table)
{
    return table->source.store;
}

struct table_shape farout_table_shape(const struct table *table)
{
    return table->shape;
}

struct shard farout_table_shard(const struct table *table)
{
    const struct source *source = &table->source;
    return (struct shard){source->comm, source->origin, source->all_positions};
}

/* Any rank can look up a store's ids, whose row numbers may lie beyond its positions. */
bool farout_table_has_ids(const struct table *table, int64_t row)
{
    const struct source *source = &table->source;
    int64_t position = row < source->all_positions ? row : source->all_positions - 1;
    return range_length(held_range(source, position - source->origin, 1)) > 0;
}

enum notation farout_table_id_notation(const struct table *table, int64_t row, size_t id)
{
    return farout_source_notation(&table->source, row, table->source.ids[id]);
}

size_t farout_table_id_count(const struct table *table)
{
    return table->source.shown_ids;
}

const char *farout_table_id_name(const struct table *table, size_t id)
{
    return table->source.columns[table->source.ids[id]].name;
}

farout_status farout_table_expect_ids(struct table *table, const int64_t *rows, size_t count,
                                      farout_error *error)
{
    return farout_source_expect_ids(&table->source, rows, count, error);
}

farout_status farout_table_id(struct table *table, int64_t row, size_t id, const char **text,
                              size_t *length, farout_error *error)
{
    struct text found = {"", 0};
    farout_status status =
        farout_source_text(&table->source, row, table->source.ids[id], &found, error);
    *text = found.bytes;
    *length = found.length;
    return status;
}

size_t farout_table_label(const struct table *table)
{
    return table->source.label == NO_COLUMN ? NO_LABEL : table->source.label;
}

size_t farout_table_caption(const struct table *table)
{
    const struct source *source = &table->source;
    for (size_t id = 0; id < source->id_count; id++)
        if (source->columns[source->ids[id]].roles & ROLE_CAPTION)
            return id;
    return NO_CAPTION;
}

int64_t farout_table_input_rows(const struct table *table)
{
    return table->source.input_rows;
}

const char *farout_table_file(const struct table *table, int64_t row)
{
    return farout_source_part(&table->source, row - table->source.origin)->name;
}

const char *farout_table_name(const struct table *table)
{
    return table->source.first_file;
}

int64_t farout_table_prepared_bytes(const struct table *table)
{
    return table->source.bytes_read + table->scanned_bytes +
           farout_source_decoded_bytes(&table->source);
}

int64_t farout_table_spilled_bytes(const struct table *table)
{
    return farout_source_spilled_bytes(&table->source);
}
