/* Lists the positions of the rows that pass --where or have no gaps, so that a search need not meet
 * the others. */
#include "source/formula/computed.h"
#include "table/kept_rows.h"
#include "table/state.h"

enum {
    BLOCK_ROWS = 2048,
    LIST_SHARE = 128 /* of the budget; the rest of the list goes to a temporary file */
};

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

struct kept_listing {
    struct spill_buffer *list;
    int64_t first; /* the position of the next block */
};

static farout_status list_kept_in_block(void *context, const int64_t *rows, const char *values,
                                        size_t count, farout_error *error)
{
    (void)values;
    struct kept_listing *listing = context;
    for (size_t done = 0; done < count; done += BLOCK_ROWS) {
        int64_t positions[BLOCK_ROWS];
        size_t found = 0;
        for (size_t i = done; i < min_size(done + BLOCK_ROWS, count); i++)
            if (rows[i] != NO_ROW)
                positions[found++] = listing->first + (int64_t)i;
        FAROUT_TRY(farout_spill_append(listing->list, positions, found * sizeof *positions, error));
    }
    listing->first += (int64_t)count;
    return FAROUT_OK;
}

/* The rows with gaps are recorded nowhere, so it takes a pass to find them. */
static farout_status list_kept(struct table *table, farout_error *error)
{
    return farout_table_visit_blocks(table->job, table, "listing rows", list_kept_in_block,
                                     &(struct kept_listing){&table->passing, 0}, error);
}

farout_status farout_table_pack(struct table *table, farout_error *error)
{
    const struct source *source = &table->source;
    struct job *job = table->job;
    bool most_have_gaps = table->gaps == GAPS_DROP && table->shape.rows <= source->rows / 2;
    bool most_fail = has_conditions(source) && source->rows <= source->positions / 2;
    /* Shards are described by the positions of the source, so those must stay. */
    if (is_packed(table) || !(most_have_gaps || most_fail) || job->comm)
        return FAROUT_OK;
    farout_spill_start(&table->passing, job, farout_budget_limit(job->budget) / LIST_SHARE);
    FAROUT_TRY((most_have_gaps ? list_kept : list_passing)(table, error));
    table->shape.positions = table->passing.size / (int64_t)sizeof(int64_t);
    return FAROUT_OK;
}

void farout_table_unpack(struct table *table)
{
    farout_spill_end(&table->passing);
    table->passing = (struct spill_buffer){0};
    table->shape.positions = table->source.positions;
}
