/* Lists the positions of the rows that pass --where, so that a search need not meet the others. */
#include "source/formula/computed.h"
#include "table/state.h"

enum {
    BLOCK_ROWS = 2048,
    LIST_SHARE = 128 /* of the budget; the rest of the list goes to a temporary file */
};

/* Checkpoints and shards are described by the positions of the source, so those must stay. */
static bool should_pack(const struct table *table)
{
    const struct source *source = &table->source;
    const struct job *job = table->job;
    return has_conditions(source) && source->rows <= source->positions / 2 && !job->comm &&
           !job->checkpoint_dir;
}

static farout_status list_passing(struct table *table, farout_error *error)
{
    const struct source *source = &table->source;
    for (int64_t first = 0; first < source->positions; first += BLOCK_ROWS) {
        uint8_t passes[BLOCK_ROWS];
        int64_t positions[BLOCK_ROWS];
        size_t count = min_size((size_t)(source->positions - first), BLOCK_ROWS), found = 0;
        FAROUT_TRY(farout_monitor_check(table->job->monitor, error));
        FAROUT_TRY(farout_computed_passes(source, first, count, passes, error));
        for (const uint8_t *at = passes, *end = passes + count;
             (at = memchr(at, 1, (size_t)(end - at))); at++)
            positions[found++] = first + (at - passes);
        FAROUT_TRY(
            farout_spill_append(&table->passing, positions, found * sizeof *positions, error));
    }
    return FAROUT_OK;
}

farout_status farout_table_pack(struct table *table, farout_error *error)
{
    if (is_packed(table) || !should_pack(table))
        return FAROUT_OK;
    farout_spill_start(&table->passing, table->job,
                       farout_budget_limit(table->job->budget) / LIST_SHARE);
    FAROUT_TRY(list_passing(table, error));
    table->shape.positions = table->source.rows;
    return FAROUT_OK;
}

void farout_table_unpack(struct table *table)
{
    farout_spill_end(&table->passing);
    table->passing = (struct spill_buffer){0};
    table->shape.positions = table->source.positions;
}
