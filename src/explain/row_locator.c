/* A store in the input's order is bisected. A shuffled one has its row numbers copied to a ledger
 * as the search reads them. Whatever these two miss, a pass over the store finds. */
#include "explain/row_locator.h"

#include "base/numbers.h"
#include "result/spill_share.h"
#include "table/cleaned.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

enum { PROBES = 64, SCAN_BYTES = 16 * KIB, NOT_FOUND = -1 };

/* Row numbers at a fixed distance from each other, one for each position. */
struct roll {
    struct spill_buffer bytes;
    size_t stride;
};

struct places {
    struct table *table;
    struct roll store, ledger;
    bool shuffled;
};

static farout_status row_at(const struct roll *roll, int64_t position, int64_t *row,
                            farout_error *error)
{
    return farout_spill_read(&roll->bytes, position * (int64_t)roll->stride, row, sizeof *row,
                             error);
}

static farout_status open_store(struct places *places, farout_error *error)
{
    const struct part *part = &places->table->source.parts[0];
    struct spill_buffer *view = &places->store.bytes;
    places->store.stride = farout_part_row_bytes(part);
    view->name = part->name;
    view->file_start = part->layout.offset;
    view->file = open(part->name, O_RDONLY | O_CLOEXEC);
    if (view->file < 0)
        return FAROUT_FAIL_IO(error, errno, "cannot open %s", part->name);

    size_t positions = (size_t)places->table->shape.positions, probes = min_size(positions, PROBES);
    int64_t row = -1;
    for (size_t i = 0; i < probes && !places->shuffled; i++) {
        int64_t before = row;
        FAROUT_TRY(row_at(&places->store, (int64_t)part_start(positions, probes, i), &row, error));
        places->shuffled = row < before;
    }
    return FAROUT_OK;
}

static farout_status enter_rows(void *context, int64_t first, size_t count, struct target gathered,
                                const int64_t *rows, farout_error *error)
{
    (void)gathered;
    return farout_spill_write(context, first * (int64_t)sizeof *rows, rows, count * sizeof *rows,
                              error);
}

/* Writing the last entry makes all of them readable. One that is never written reads as row 0. */
static farout_status start_ledger(struct places *places, farout_error *error)
{
    struct spill_buffer *ledger = &places->ledger.bytes;
    int64_t positions = places->table->shape.positions, offset, none = NO_ROW;
    places->ledger.stride = sizeof none;
    FAROUT_TRY(farout_spill_reserve(ledger, (size_t)positions * sizeof none, &offset, error));
    places->table->tap = (struct tap){enter_rows, ledger};
    return enter_rows(ledger, positions - 1, 1, (struct target){0}, &none, error);
}

farout_status farout_places_new(struct table *table, struct places **out, farout_error *error)
{
    struct places *places = *out = calloc(1, sizeof *places);
    if (!places)
        return FAROUT_FAIL_MEMORY(error);
    struct job *job = table->job;
    places->table = table;
    farout_spill_start(&places->store.bytes, job, 0);
    farout_spill_start(&places->ledger.bytes, job, farout_budget_limit(job->budget) / 32);
    if (farout_table_is_store(table))
        FAROUT_TRY(open_store(places, error));
    return places->shuffled ? start_ledger(places, error) : FAROUT_OK;
}

void farout_places_free(struct places *places)
{
    if (!places)
        return;
    places->table->tap = (struct tap){0};
    farout_spill_end(&places->store.bytes);
    farout_spill_end(&places->ledger.bytes);
    free(places);
}

static int by_row(const void *a, const void *b)
{
    const struct place_of *left = a, *right = b;
    return (left->row > right->row) - (left->row < right->row);
}

/* Leaves the position alone if the row is not where the order would put it. */
static farout_status bisect(const struct places *places, struct place_of *wanted,
                            farout_error *error)
{
    FAROUT_TRY(farout_monitor_check(places->table->job->monitor, error));
    int64_t dropped = farout_table_input_rows(places->table) - places->table->shape.positions;
    int64_t low = wanted->row > dropped ? wanted->row - dropped : 0, high = wanted->row + 1;
    if (high > places->table->shape.positions)
        high = places->table->shape.positions;
    while (low < high && wanted->position == NOT_FOUND) {
        int64_t middle = low + (high - low) / 2, row;
        FAROUT_TRY(row_at(&places->store, middle, &row, error));
        if (row == wanted->row)
            wanted->position = middle;
        else if (row < wanted->row)
            low = middle + 1;
        else
            high = middle;
    }
    return FAROUT_OK;
}

/* The store has the last word on each match. */
static farout_status scan(const struct places *places, const struct roll *roll,
                          struct place_of *wanted, size_t count, farout_error *error)
{
    char bytes[SCAN_BYTES];
    size_t positions = (size_t)places->table->shape.positions;
    for (size_t first = 0, piece; first < positions; first += piece) {
        piece = clamp_size(sizeof bytes / roll->stride, 1, positions - first);
        FAROUT_TRY(farout_monitor_check(places->table->job->monitor, error));
        FAROUT_TRY(farout_spill_read(&roll->bytes, (int64_t)(first * roll->stride), bytes,
                                     (piece - 1) * roll->stride + sizeof(int64_t), error));
        for (size_t i = 0; i < piece; i++) {
            struct place_of here = {.position = (int64_t)(first + i)};
            memcpy(&here.row, bytes + i * roll->stride, sizeof here.row);
            struct place_of *match = bsearch(&here, wanted, count, sizeof here, by_row);
            if (match)
                FAROUT_TRY(row_at(&places->store, here.position, &here.row, error));
            if (match && match->row == here.row)
                match->position = here.position;
        }
    }
    return FAROUT_OK;
}

static bool all_found(const struct place_of *wanted, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (wanted[i].position == NOT_FOUND)
            return false;
    return true;
}

farout_status farout_places_find(struct places *places, struct place_of *wanted, size_t count,
                                 struct search_stats *stats, farout_error *error)
{
    bool store = farout_table_is_store(places->table);
    qsort(wanted, count, sizeof *wanted, by_row);
    for (size_t i = 0; i < count; i++) {
        wanted[i].position = store ? NOT_FOUND : wanted[i].row;
        if (store && !places->shuffled)
            FAROUT_TRY(bisect(places, &wanted[i], error));
    }
    if (places->shuffled)
        FAROUT_TRY(scan(places, &places->ledger, wanted, count, error));
    if (all_found(wanted, count))
        return FAROUT_OK;
    stats->passes++;
    FAROUT_TRY(scan(places, &places->store, wanted, count, error));
    if (!all_found(wanted, count))
        return refuse_change(farout_table_name(places->table), error);
    return FAROUT_OK;
}

int64_t farout_places_spilled_bytes(const struct places *places)
{
    return shelf_spilled_bytes(&places->ledger.bytes);
}
