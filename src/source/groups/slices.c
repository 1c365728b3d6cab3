/* Cuts the decoding of slices into tasks: by slice, then by band, and then by rows. */
#include "source/groups/slices.h"

#define SMALLEST_TASK (256 * KIB)

/* Cutting by rows unpacks some pages twice, so it makes no more tasks than it must. */
enum { BAND_TASKS_PER_LANE = 16, ROW_TASKS_PER_LANE = 2 };

farout_status farout_slicer_start(struct slicer *slicer, struct source *source, size_t slices,
                                  farout_error *error)
{
    struct budget *budget = source->job->budget;
    *slicer = (struct slicer){.source = source};
    FAROUT_TRY(FAROUT_ALLOCATE(budget, slicer->bands, source->loaded_count, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, slicer->band_of, source->loaded_count, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, slicer->first_task, slices + 1, error));
    bool in_band = false;
    for (size_t c = 0; c < source->file_columns; c++) {
        const struct source_column *column = &source->columns[c];
        in_band &= source->groups->shares_field[c];
        if (!column->loaded)
            continue;
        if (!in_band)
            slicer->bands[slicer->band_count++] = (struct band){c, c, column->slot, 0};
        in_band = true;
        slicer->band_of[column->slot] = slicer->band_count - 1;
        slicer->bands[slicer->band_count - 1].end_column = c + 1;
        slicer->bands[slicer->band_count - 1].width++;
    }
    return farout_decoder_start(&slicer->decoder, source, 1,
                                farout_budget_limit(budget) / DECODER_SHARE, error);
}

void farout_slicer_end(struct slicer *slicer)
{
    farout_decoder_end(&slicer->decoder);
    farout_release(slicer->bands);
    farout_release(slicer->band_of);
    farout_release(slicer->first_task);
}

/* ---- Tasks ---- */

/* Some rows and bands of a slice. */
struct task {
    const struct slicer *slicer;
    const struct slice *slice;
    char *memory; /* the slice's */
    struct range positions;
    size_t first_band, end_band;
};

struct plan {
    struct slicer *slicer;
    const struct slice *slices;
    char *memory;
    bool counted;
    size_t band_task_bytes, row_task_bytes;
    size_t slice_count;
};

/* Whether the band's cells are plain numbers that already lie row by row. */
static bool is_matrix(const struct source *source, struct band band, const struct cells *cells)
{
    struct numbers first = cells[band.first_column].numbers;
    size_t size = farout_value_size(first.type);
    if (!first.first || first.stride != band.width * size ||
        band.end_column - band.first_column != band.width)
        return false;
    for (size_t j = 0, c = band.first_column; j < band.width; j++, c++)
        if (cells[c].missing || is_category(&source->columns[c]) ||
            cells[c].numbers.type != first.type || cells[c].numbers.stride != first.stride ||
            cells[c].numbers.first != (const char *)first.first + j * size)
            return false;
    return true;
}

static void put_band(const struct source *source, struct band band, const struct cell_rows *rows,
                     char *memory)
{
    struct target target = part_target(rows->part, memory, band.width);
    if (is_matrix(source, band, rows->cells)) {
        struct numbers all = rows->cells[band.first_column].numbers;
        all.stride /= band.width;
        put_numbers(all, rows->count * band.width, target, 0, 1);
        return;
    }
    for (size_t c = band.first_column; c < band.end_column; c++) {
        if (!source->columns[c].loaded)
            continue;
        target.values = memory + (source->columns[c].slot - band.slot) * type_bytes(target.type);
        farout_cells_put(source, rows->part, c, rows->cells[c], 0, rows->count, target);
    }
}

static farout_status put_bands(void *context, const struct cell_rows *rows, farout_error *error)
{
    (void)error;
    const struct task *task = context;
    for (size_t b = task->first_band; b < task->end_band; b++) {
        struct band band = task->slicer->bands[b];
        put_band(task->slicer->source, band, rows,
                 task->memory + band_offset(*task->slice, band, rows->first));
    }
    return FAROUT_OK;
}

/* Takes as many of the bands at once as a lane has room for. */
static farout_status decode_task(struct slicer *slicer, size_t lane, struct task task,
                                 farout_error *error)
{
    struct row_group shape = task.slice->group->shape;
    size_t end = task.end_band, at_once = end;
    if (shape.by_fields)
        at_once = max_size(slicer->decoder.decoder_bytes / max_size(shape.decoder_bytes, 1), 1);
    for (; task.first_band < end; task.first_band = task.end_band) {
        task.end_band = min_size(task.first_band + at_once, end);
        struct decoding decoding = {.group = task.slice->group,
                                    .positions = task.positions,
                                    .first_column = slicer->bands[task.first_band].first_column,
                                    .end_column = slicer->bands[task.end_band - 1].end_column,
                                    .purposes = FOR_VALUES};
        FAROUT_TRY(farout_decode(&slicer->decoder, lane, decoding, put_bands, &task, error));
    }
    return FAROUT_OK;
}

static size_t task_width(const struct task *task)
{
    const struct band *bands = task->slicer->bands;
    return bands[task->end_band - 1].slot + bands[task->end_band - 1].width -
           bands[task->first_band].slot;
}

/* Counts a slice's tasks up to the one with `index`, and fills that in if it is there. */
static size_t find_task(const struct plan *plan, const struct slice *slice, size_t index,
                        struct task *task)
{
    const struct slicer *slicer = plan->slicer;
    int64_t rows = range_length(slice->positions);
    size_t column_bytes = slice_bytes(*slice) / slice->group->part->width, count = 0;
    size_t most = slice->group->shape.by_fields ? plan->band_task_bytes / column_bytes : SIZE_MAX;
    *task = (struct task){
        slicer,           slice, plan->memory + (slice->offset - plan->slices->offset),
        slice->positions, 0,     0};
    for (; task->first_band < slicer->band_count; task->first_band = task->end_band) {
        task->end_band++;
        while (task->end_band < slicer->band_count &&
               task_width(task) + slicer->bands[task->end_band].width <= most)
            task->end_band++;
        size_t pieces = group_pieces(
            slice->group, rows, divide_up(task_width(task) * column_bytes, plan->row_task_bytes));
        if (index < count + pieces) {
            task->positions = range_piece(slice->positions, pieces, index - count);
            break;
        }
        count += pieces;
    }
    return count;
}

static farout_status run_task(void *context, size_t item, size_t lane, farout_error *error)
{
    const struct plan *plan = context;
    size_t low = 0, high = plan->slice_count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(plan->slicer->first_task[middle] <= item ? &low : &high) = middle;
    }
    struct task task;
    find_task(plan, &plan->slices[low], item - plan->slicer->first_task[low], &task);
    FAROUT_TRY(decode_task(plan->slicer, lane, task, error));
    if (plan->counted)
        farout_monitor_advance(plan->slicer->source->job->monitor,
                               range_length(task.positions) * (int64_t)task_width(&task));
    return FAROUT_OK;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the tasks write to it */
static farout_status run_tasks(struct slicer *slicer, const struct slice *slices, size_t count,
                               char *memory, bool counted, farout_error *error)
{
    size_t lanes = slicer->decoder.lane_count;
    size_t bytes =
        (size_t)(slices[count - 1].offset - slices->offset) + slice_bytes(slices[count - 1]);
    size_t share = lanes == 1 ? SIZE_MAX : divide_up(bytes, lanes * ROW_TASKS_PER_LANE);
    struct plan plan = {.slicer = slicer,
                        .slices = slices,
                        .memory = memory,
                        .counted = counted,
                        .band_task_bytes = bytes / (lanes * BAND_TASKS_PER_LANE),
                        .row_task_bytes = clamp_size(share, SMALLEST_TASK, SIZE_MAX / 2),
                        .slice_count = count};
    for (size_t i = 0; i < count; i++)
        slicer->first_task[i + 1] =
            slicer->first_task[i] + find_task(&plan, &slices[i], SIZE_MAX, &(struct task){0});
    return farout_workers_run(slicer->decoder.workers, slicer->first_task[count], run_task, &plan,
                              error);
}

farout_status farout_slices_decode(struct slicer *slicer, const struct slice *slices, size_t count,
                                   char *memory, bool counted, farout_error *error)
{
    for (;;) {
        farout_status status = run_tasks(slicer, slices, count, memory, counted, error);
        if (status != FAROUT_ERROR_MEMORY || slicer->decoder.lane_count < 2)
            return status;
        FAROUT_TRY(farout_decoder_halve(&slicer->decoder, error));
    }
}
