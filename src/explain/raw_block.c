/* Blocks take turns in the two halves of a ring. A table that is one block needs only the first. */
#include "explain/raw_block.h"

#include "device/device.h"
#include "metric/euclidean.h"

enum { DIRECTORY_SLACK = 2 };
#define VACANT UINT32_MAX

static size_t in_ring(const struct stage *stage, size_t position)
{
    return position % (2 * stage->block_rows);
}

static farout_status keep_rows(void *context, int64_t first, size_t count, struct target gathered,
                               const int64_t *rows, farout_error *error)
{
    (void)error;
    const struct stage *stage = context;
    size_t start = in_ring(stage, (size_t)first);
    memcpy(stage->rows + start, rows, count * sizeof *rows);
    for (size_t i = 0; i < count; i++)
        memcpy(stage->values + (start + i) * stage->row_bytes, target_after(gathered, i).values,
               stage->row_bytes);
    return FAROUT_OK;
}

farout_status farout_stage_start(struct stage *stage, struct table *table, size_t bytes,
                                 farout_error *error)
{
    struct budget *budget = table->job->budget;
    size_t row_bytes = table->used_count * type_bytes(table->shape.type);
    size_t positions = (size_t)table->shape.positions, held = row_bytes + sizeof *stage->rows;
    size_t shown = sizeof *stage->exhibits + DIRECTORY_SLACK * sizeof *stage->directory;
    size_t rows = positions * (held + shown) <= bytes ? positions : bytes / (2 * held + shown);
    rows = clamp_size(rows, 1, MAX_BLOCK_ROWS);
    size_t ring = min_size(2 * rows, positions);

    *stage = (struct stage){.table = table, .block_rows = rows, .row_bytes = row_bytes};
    FAROUT_TRY(FAROUT_ALLOCATE(budget, stage->values, ring * row_bytes, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, stage->rows, ring, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, stage->exhibits, rows, error));
    if (farout_table_is_store(table))
        FAROUT_TRY(FAROUT_ALLOCATE(budget, stage->directory, DIRECTORY_SLACK * rows, error));
    table->tap = (struct tap){keep_rows, stage};
    return FAROUT_OK;
}

void farout_stage_end(struct stage *stage)
{
    if (stage->table)
        stage->table->tap = (struct tap){0};
    farout_release(stage->values);
    farout_release(stage->rows);
    farout_release(stage->exhibits);
    farout_release(stage->directory);
}

void farout_stage_show(struct stage *stage, size_t first, size_t count)
{
    stage->first = first;
    stage->count = count;
    stage->listed = false;
    for (size_t i = 0; i < count; i++)
        stage->exhibits[i] = NO_EXHIBIT;
}

int64_t farout_stage_row(const struct stage *stage, size_t index)
{
    return stage->rows[in_ring(stage, stage->first) + index];
}

void farout_stage_values(const struct stage *stage, size_t index, double *values)
{
    const char *row = stage->values + (in_ring(stage, stage->first) + index) * stage->row_bytes;
    for (size_t j = 0; j < stage->table->used_count; j++)
        values[j] = value_at(row, stage->table->shape.type, j);
}

/* The directory's entry for the row, or else the vacant one where it belongs. */
static uint32_t *entry_for(const struct stage *stage, int64_t row)
{
    size_t size = DIRECTORY_SLACK * stage->count, at = random_bits((uint64_t)row) % size;
    while (stage->directory[at] != VACANT && farout_stage_row(stage, stage->directory[at]) != row)
        at = (at + 1) % size;
    return &stage->directory[at];
}

size_t farout_stage_find(struct stage *stage, int64_t row)
{
    if (!stage->directory)
        return (size_t)row - stage->first;
    if (!stage->listed) {
        memset(stage->directory, 0xff, DIRECTORY_SLACK * stage->count * sizeof *stage->directory);
        for (uint32_t i = 0; i < stage->count; i++)
            *entry_for(stage, farout_stage_row(stage, i)) = i;
        stage->listed = true;
    }
    return *entry_for(stage, row);
}
