/* Keeps the raw blocks in the two halves of a ring. A table of one block needs only the first. */
#include "explain/raw_block.h"

#include "device/device.h"
#include "metric/euclidean.h"

enum { SLOTS_PER_ROW = 2 };
#define VACANT UINT32_MAX

static size_t in_ring(const struct raw_block *raw, size_t position)
{
    return position % (2 * raw->block_rows);
}

static farout_status keep_rows(void *context, int64_t first, size_t count, struct target gathered,
                               const int64_t *rows, farout_error *error)
{
    (void)error;
    const struct raw_block *raw = context;
    size_t start = in_ring(raw, (size_t)first);
    memcpy(raw->rows + start, rows, count * sizeof *rows);
    for (size_t i = 0; i < count; i++)
        memcpy(raw->values + (start + i) * raw->row_bytes, target_after(gathered, i).values,
               raw->row_bytes);
    return FAROUT_OK;
}

farout_status farout_raw_block_start(struct raw_block *raw, struct table *table, size_t bytes,
                                     farout_error *error)
{
    struct budget *budget = table->job->budget;
    size_t row_bytes = table->used_count * type_bytes(table->shape.type);
    size_t positions = (size_t)table->shape.positions, ring_bytes = row_bytes + sizeof *raw->rows;
    size_t index_bytes = sizeof *raw->saved_offsets + SLOTS_PER_ROW * sizeof *raw->hash_table;
    size_t rows = positions * (ring_bytes + index_bytes) <= bytes
                      ? positions
                      : bytes / (2 * ring_bytes + index_bytes);
    rows = clamp_size(rows, 1, MAX_BLOCK_ROWS);
    size_t ring = min_size(2 * rows, positions);

    *raw = (struct raw_block){.table = table, .block_rows = rows, .row_bytes = row_bytes};
    FAROUT_TRY(FAROUT_ALLOCATE(budget, raw->values, ring * row_bytes, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, raw->rows, ring, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, raw->saved_offsets, rows, error));
    if (farout_table_is_store(table) || is_group(table))
        FAROUT_TRY(FAROUT_ALLOCATE(budget, raw->hash_table, SLOTS_PER_ROW * rows, error));
    table->tap = (struct tap){keep_rows, raw};
    return FAROUT_OK;
}

void farout_raw_block_end(struct raw_block *raw)
{
    if (raw->table)
        raw->table->tap = (struct tap){0};
    farout_release(raw->values);
    farout_release(raw->rows);
    farout_release(raw->saved_offsets);
    farout_release(raw->hash_table);
}

void farout_raw_block_select(struct raw_block *raw, size_t first, size_t count)
{
    raw->first = first;
    raw->count = count;
    raw->hashed = false;
    for (size_t i = 0; i < count; i++)
        raw->saved_offsets[i] = NOT_SAVED;
}

int64_t farout_raw_block_row(const struct raw_block *raw, size_t index)
{
    return raw->rows[in_ring(raw, raw->first) + index];
}

void farout_raw_block_values(const struct raw_block *raw, size_t index, double *values)
{
    const char *row = raw->values + (in_ring(raw, raw->first) + index) * raw->row_bytes;
    values_to_doubles(row, raw->table->shape.type, raw->table->used_count, values);
}

/* The hash table's slot for the row, or else the vacant one where it belongs. */
static uint32_t *slot_for(const struct raw_block *raw, int64_t row)
{
    size_t size = SLOTS_PER_ROW * raw->count, at = random_bits((uint64_t)row) % size;
    while (raw->hash_table[at] != VACANT && farout_raw_block_row(raw, raw->hash_table[at]) != row)
        at = (at + 1) % size;
    return &raw->hash_table[at];
}

size_t farout_raw_block_find(struct raw_block *raw, int64_t row)
{
    if (!raw->hash_table)
        return (size_t)row - raw->first;
    if (!raw->hashed) {
        memset(raw->hash_table, 0xff, SLOTS_PER_ROW * raw->count * sizeof *raw->hash_table);
        for (uint32_t i = 0; i < raw->count; i++)
            *slot_for(raw, farout_raw_block_row(raw, i)) = i;
        raw->hashed = true;
    }
    return *slot_for(raw, row);
}
