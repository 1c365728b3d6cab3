/* A store in the input's order is searched by bisection. A shuffled one has its row numbers
 * recorded as the search reads them. A pass over the store finds whatever these two miss. */
#include "explain/row_locator.h"

#include "base/numbers.h"
#include "io/file.h"
#include "table/state.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

enum { PROBES = 64, SCAN_BYTES = 16 * KIB, NOT_FOUND = -1 };

static farout_status row_at(const struct row_list *list, int64_t position, int64_t *row,
                            farout_error *error)
{
    return farout_spill_read(&list->bytes, position * (int64_t)list->stride, row, sizeof *row,
                             error);
}

static farout_status open_store(struct row_locator *locator, farout_error *error)
{
    const struct part *part = &locator->table->source.parts[0];
    struct spill_buffer *view = &locator->store.bytes;
    locator->store.stride = farout_part_row_bytes(part);
    view->name = part->name;
    view->file_start = part->layout.offset;
    view->file = open(part->name, O_RDONLY | O_CLOEXEC);
    if (view->file < 0)
        return FAROUT_FAIL_IO(error, errno, "cannot open %s", part->name);

    size_t positions = (size_t)locator->table->source.positions,
           probes = min_size(positions, PROBES);
    int64_t row = -1;
    for (size_t i = 0; i < probes && !locator->shuffled; i++) {
        int64_t before = row;
        FAROUT_TRY(row_at(&locator->store, (int64_t)part_start(positions, probes, i), &row, error));
        locator->shuffled = row < before;
    }
    return FAROUT_OK;
}

static farout_status record_rows(void *context, int64_t first, size_t count, struct target gathered,
                                 const int64_t *rows, farout_error *error)
{
    (void)gathered;
    return farout_spill_write(context, first * (int64_t)sizeof *rows, rows, count * sizeof *rows,
                              error);
}

/* Writing the last entry makes all of them readable. One that is never written reads as row 0. */
static farout_status start_recording(struct row_locator *locator, farout_error *error)
{
    struct spill_buffer *recorded = &locator->recorded.bytes;
    int64_t positions = locator->table->source.positions, offset, none = NO_ROW;
    locator->recorded.stride = sizeof none;
    FAROUT_TRY(farout_spill_reserve(recorded, (size_t)positions * sizeof none, &offset, error));
    locator->table->tap = (struct tap){record_rows, recorded};
    return record_rows(recorded, positions - 1, 1, (struct target){0}, &none, error);
}

farout_status farout_row_locator_start(struct row_locator *locator, struct table *table,
                                       farout_error *error)
{
    struct job *job = table->job;
    *locator = (struct row_locator){.table = table};
    farout_spill_start(&locator->store.bytes, job, 0);
    farout_spill_start(&locator->recorded.bytes, job, farout_budget_limit(job->budget) / 32);
    if (farout_table_is_store(table) && !table->grouping)
        FAROUT_TRY(open_store(locator, error));
    return locator->shuffled ? start_recording(locator, error) : FAROUT_OK;
}

void farout_row_locator_end(struct row_locator *locator)
{
    locator->table->tap = (struct tap){0};
    farout_spill_end(&locator->store.bytes);
    farout_spill_end(&locator->recorded.bytes);
}

static int by_row(const void *a, const void *b)
{
    const struct row_position *left = a, *right = b;
    return (left->row > right->row) - (left->row < right->row);
}

/* Leaves the position alone if the row is not where the order would put it. */
static farout_status bisect(const struct row_locator *locator, struct row_position *wanted,
                            farout_error *error)
{
    FAROUT_TRY(farout_monitor_check(locator->table->job->monitor, error));
    int64_t dropped = farout_table_input_rows(locator->table) - locator->table->source.positions;
    int64_t low = wanted->row > dropped ? wanted->row - dropped : 0, high = wanted->row + 1;
    if (high > locator->table->source.positions)
        high = locator->table->source.positions;
    while (low < high && wanted->position == NOT_FOUND) {
        int64_t middle = low + (high - low) / 2, row;
        FAROUT_TRY(row_at(&locator->store, middle, &row, error));
        if (row == wanted->row)
            wanted->position = middle;
        else if (row < wanted->row)
            low = middle + 1;
        else
            high = middle;
    }
    return FAROUT_OK;
}

/* Looks through a whole list for the wanted rows. Each match is confirmed in the store itself. */
static farout_status scan(const struct row_locator *locator, const struct row_list *list,
                          struct row_position *wanted, size_t count, farout_error *error)
{
    char bytes[SCAN_BYTES];
    size_t positions = (size_t)locator->table->source.positions;
    for (size_t first = 0, piece; first < positions; first += piece) {
        piece = clamp_size(sizeof bytes / list->stride, 1, positions - first);
        FAROUT_TRY(farout_monitor_check(locator->table->job->monitor, error));
        FAROUT_TRY(farout_spill_read(&list->bytes, (int64_t)(first * list->stride), bytes,
                                     (piece - 1) * list->stride + sizeof(int64_t), error));
        for (size_t i = 0; i < piece; i++) {
            struct row_position here = {.position = (int64_t)(first + i)};
            memcpy(&here.row, bytes + i * list->stride, sizeof here.row);
            struct row_position *match = bsearch(&here, wanted, count, sizeof here, by_row);
            if (match)
                FAROUT_TRY(row_at(&locator->store, here.position, &here.row, error));
            if (match && match->row == here.row)
                match->position = here.position;
        }
    }
    return FAROUT_OK;
}

static bool all_found(const struct row_position *wanted, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (wanted[i].position == NOT_FOUND)
            return false;
    return true;
}

/* A group's rows are in order. */
static farout_status find_in_group(const struct table *table, struct row_position *wanted,
                                   size_t count, farout_error *error)
{
    int64_t low = 0;
    for (size_t i = 0; i < count; i++) {
        for (int64_t high = table->shape.positions - 1; low < high;) {
            int64_t middle = low + (high - low) / 2, row;
            FAROUT_TRY(group_row_at(table->group.sorted, table->group.first + middle, &row, error));
            if (row < wanted[i].row)
                low = middle + 1;
            else
                high = middle;
        }
        wanted[i].position = low;
    }
    return FAROUT_OK;
}

farout_status farout_row_locator_find(struct row_locator *locator, struct row_position *wanted,
                                      size_t count, struct search_stats *stats, farout_error *error)
{
    bool store = farout_table_is_store(locator->table);
    qsort(wanted, count, sizeof *wanted, by_row);
    if (is_group(locator->table))
        return find_in_group(locator->table, wanted, count, error);
    for (size_t i = 0; i < count; i++) {
        wanted[i].position = store ? NOT_FOUND : wanted[i].row;
        if (store && !locator->shuffled)
            FAROUT_TRY(bisect(locator, &wanted[i], error));
    }
    if (locator->shuffled)
        FAROUT_TRY(scan(locator, &locator->recorded, wanted, count, error));
    if (all_found(wanted, count))
        return FAROUT_OK;
    stats->passes++;
    FAROUT_TRY(scan(locator, &locator->store, wanted, count, error));
    if (!all_found(wanted, count))
        return refuse_change(farout_table_name(locator->table), error);
    return FAROUT_OK;
}
