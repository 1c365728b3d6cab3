/* A subset is a shallow copy of its table, with its own list of the source's positions. */
#include "table/subset.h"

#include "table/kept_rows.h"
#include "table/state.h"

#include <stdlib.h>

enum {
    SET_SHARE = 32,   /* of what is left of the budget */
    LIST_SHARE = 128, /* of the budget; the rest of the list goes to a temporary file */
    BLOCK_ROWS = 1024,
    EVICTED_ROWS = 1 << 20
};

farout_status farout_row_set_open(struct row_set *set, const struct table *table,
                                  farout_error *error)
{
    const struct job *job = table->job;
    *set = (struct row_set){0};
    return farout_mapped_array_open(&set->bits, job,
                                    divide_up((size_t)farout_table_input_rows(table), 8), 1,
                                    farout_budget_available(job->budget) / SET_SHARE, error);
}

void farout_row_set_close(struct row_set *set)
{
    farout_mapped_array_close(&set->bits);
    *set = (struct row_set){0};
}

void farout_row_set_add(struct row_set *set, int64_t row)
{
    ((uint8_t *)set->bits.items)[row / 8] |= (uint8_t)(1 << row % 8);
    if (++set->count % BLOCK_ROWS == 0)
        farout_mapped_array_evict(&set->bits);
}

/* The positions on their way to a subset's list. */
struct listing {
    struct table *subset;
    const struct row_set *set;
    int64_t seen; /* of the whole table's positions */
    size_t count;
    int64_t positions[BLOCK_ROWS];
};

static farout_status start_listing(struct table *whole, struct listing *listing,
                                   struct table **subset, farout_error *error)
{
    listing->subset = *subset = malloc(sizeof **subset);
    if (!*subset)
        return FAROUT_FAIL_MEMORY(error);
    memcpy(*subset, whole, sizeof *whole);
    (*subset)->whole = whole;
    (*subset)->shape.positions = (*subset)->shape.rows = 0;
    farout_spill_start(&(*subset)->passing, whole->job,
                       farout_budget_limit(whole->job->budget) / LIST_SHARE);
    return FAROUT_OK;
}

static farout_status flush(struct listing *listing, farout_error *error)
{
    struct table *subset = listing->subset;
    size_t count = listing->count;
    subset->shape.rows = subset->shape.positions += (int64_t)count;
    listing->count = 0;
    FAROUT_TRY(farout_monitor_check(subset->job->monitor, error));
    return farout_spill_append(&subset->passing, listing->positions,
                               count * sizeof *listing->positions, error);
}

static farout_status list_source_position(struct listing *listing, int64_t position,
                                          farout_error *error)
{
    listing->positions[listing->count++] = position;
    return listing->count == BLOCK_ROWS ? flush(listing, error) : FAROUT_OK;
}

static farout_status list_position(struct listing *listing, int64_t position, farout_error *error)
{
    const struct table *whole = listing->subset->whole;
    if (is_packed(whole))
        FAROUT_TRY(farout_table_unpacked_positions(whole, position, 1, &position, error));
    return list_source_position(listing, position, error);
}

static farout_status list_members(void *context, const int64_t *rows, const char *values,
                                  size_t count, farout_error *error)
{
    (void)values;
    struct listing *listing = context;
    for (size_t i = 0; i < count; i++, listing->seen++)
        if (rows[i] != NO_ROW && row_is_kept(&listing->set->bits, rows[i]))
            FAROUT_TRY(list_position(listing, listing->seen, error));
    farout_mapped_array_evict(&listing->set->bits);
    return FAROUT_OK;
}

/* Outside a store or a group, a row's number is its position in the source. */
static farout_status list_by_number(struct listing *listing, int64_t end, farout_error *error)
{
    for (int64_t row = 0; row < end; row++) {
        if (row_is_kept(&listing->set->bits, row))
            FAROUT_TRY(list_source_position(listing, row, error));
        if (row % EVICTED_ROWS == 0)
            farout_mapped_array_evict(&listing->set->bits);
    }
    return FAROUT_OK;
}

farout_status farout_subset_of_rows(struct table *whole, const struct row_set *set,
                                    struct table **subset, farout_error *error)
{
    struct listing listing = {.set = set};
    FAROUT_TRY(start_listing(whole, &listing, subset, error));
    FAROUT_TRY(farout_table_is_store(whole) || is_group(whole)
                   ? farout_table_visit_blocks(whole->job, whole, "listing rows", list_members,
                                               &listing, error)
                   : list_by_number(&listing, farout_table_input_rows(whole), error));
    return flush(&listing, error);
}

farout_status farout_subset_of_range(struct table *whole, struct range positions,
                                     struct table **subset, farout_error *error)
{
    struct listing listing = {0};
    FAROUT_TRY(start_listing(whole, &listing, subset, error));
    for (int64_t position = positions.first; position < positions.end; position++)
        FAROUT_TRY(list_position(&listing, position, error));
    return flush(&listing, error);
}

void farout_subset_free(struct table *subset)
{
    if (subset)
        farout_spill_end(&subset->passing);
    free(subset);
}
