/* Lists the positions of the rows that pass --where or have no gaps, so that a search need not meet
 * the others. The list takes 8 bytes a row, and is made when at most half of the rows remain. For
 * gaps that takes one more pass. */
#include "source/formula/computed.h"
#include "table/scan.h"

enum {
    BLOCK_ROWS = 2048,
    ROUND_CHUNKS = 64,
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

/* The threads mark the kept rows of one round of a scan, and those are then listed in order. */
struct kept_marks {
    struct spill_buffer *list;
    int64_t first; /* the position at which the round starts */
    uint64_t bits[ROUND_CHUNKS * CHUNK_ROWS / 64];
};

static farout_status mark_kept(void *context, const struct block *block, farout_error *error)
{
    (void)error;
    struct kept_marks *marks = context;
    size_t start = (size_t)(block->first - marks->first);
    for (size_t i = 0; i < block->count; i++)
        if (block->rows[i] != NO_ROW)
            marks->bits[(start + i) / 64] |= UINT64_C(1) << (start + i) % 64;
    return FAROUT_OK;
}

/* Also clears the marks for the next round. */
static farout_status list_marked(void *context, size_t chunks, farout_error *error)
{
    struct kept_marks *marks = context;
    for (size_t first = 0; first < chunks * CHUNK_ROWS; first += BLOCK_ROWS) {
        int64_t positions[BLOCK_ROWS];
        size_t found = 0;
        for (size_t start = first; start < first + BLOCK_ROWS; start += 64)
            for (uint64_t *word = &marks->bits[start / 64]; *word; *word &= *word - 1)
                positions[found++] = marks->first + (int64_t)start + __builtin_ctzll(*word);
        FAROUT_TRY(farout_spill_append(marks->list, positions, found * sizeof *positions, error));
    }
    marks->first += (int64_t)(chunks * CHUNK_ROWS);
    return FAROUT_OK;
}

/* The rows with gaps are recorded nowhere, so it takes a pass to find the others. */
static farout_status list_kept(struct table *table, farout_error *error)
{
    struct kept_marks marks = {.list = &table->passing};
    return farout_scan(table,
                       &(struct visitor){.phase = "listing rows",
                                         .context = &marks,
                                         .visit = mark_kept,
                                         .end_round = list_marked,
                                         .round_chunks = ROUND_CHUNKS},
                       error);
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
