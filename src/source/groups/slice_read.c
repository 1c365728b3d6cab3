/* Turns the bands of a slice into rows. */
#include "source/groups/slice_read.h"

#include "base/vectors.h"
#include "io/file.h"
#include "io/spill/file.h"

#define TILE_BYTES (256 * KIB)

INLINED void transpose(const float *columns, size_t stride, size_t count, struct target target,
                       size_t start, bool narrow)
{
    typedef float four_floats __attribute__((vector_size(16), aligned(4), may_alias));
    for (size_t i = 0; i < count; i++) {
        const float *at = columns + i;
        four_floats row = {at[0], at[stride], at[2 * stride], at[3 * stride]};
        if (narrow)
            *(four_floats *)((float *)target.values + i * target.width + start) = row;
        else
            *(double_vector *)((double *)target.values + i * target.width + start) =
                __builtin_convertvector(row, double_vector);
    }
}

/* Reads four single columns of float32 that follow each other in memory, if the target has such at
 * `start`. That is several times as quick as reading each. */
static ALSO_FOR_AVX2 bool read_four(const struct slice_view *view, int64_t first, size_t count,
                                    struct target target, size_t start)
{
    const struct source *source = view->slicer->source;
    const struct slicer *slicer = view->slicer;
    size_t slot = source->columns[target.columns[start]].slot;
    if (!view->memory || view->slice.group->part->layout.type != VALUE_FLOAT32 ||
        start + 4 > target.column_count)
        return false;
    for (size_t j = 0; j < 4; j++) {
        size_t column = target.columns[start + j];
        if (is_derived(source, column) || source->columns[column].slot != slot + j ||
            slicer->bands[slicer->band_of[slot + j]].width > 1)
            return false;
    }
    size_t offset = band_offset(view->slice, slicer->bands[slicer->band_of[slot]], first);
    const float *columns = (const float *)(view->memory + offset);
    size_t stride = (size_t)range_length(view->slice.positions);
    if (target.type == FAROUT_FLOAT32)
        transpose(columns, stride, count, target, start, true);
    else
        transpose(columns, stride, count, target, start, false);
    return true;
}

/* Reads the target's columns from `start` on, as far as they are neighbours in one band. */
static farout_status read_run(const struct slice_view *view, int64_t first, size_t count,
                              struct target target, size_t start, size_t *run, farout_error *error)
{
    const struct source *source = view->slicer->source;
    const struct slicer *slicer = view->slicer;
    const struct part *part = view->slice.group->part;
    size_t slot = source->columns[target.columns[start]].slot;
    struct band band = slicer->bands[slicer->band_of[slot]];
    *run = 1;
    while (start + *run < target.column_count && slot + *run < band.slot + band.width &&
           source->columns[target.columns[start + *run]].slot == slot + *run)
        ++*run;

    size_t size = farout_value_size(part->layout.type), row_bytes = band.width * size;
    size_t offset = band_offset(view->slice, band, first);
    if (!view->memory)
        FAROUT_TRY(farout_file_read(view->file, TEMPORARY_FILE,
                                    view->slice.offset + (int64_t)offset, view->buffer,
                                    count * row_bytes, error));
    const char *rows = view->memory ? view->memory + offset : view->buffer;
    put_columns(part_numbers(part, rows + (slot - band.slot) * size, row_bytes), count, *run,
                target, start);
    return FAROUT_OK;
}

/* Every column touches all of a tile's rows, so they had better stay in cache. */
farout_status farout_slice_read(const struct slice_view *view, struct range positions,
                                struct target target, farout_error *error)
{
    const struct source *source = view->slicer->source;
    size_t most = view->memory
                      ? max_size(TILE_BYTES / (target.width * type_bytes(target.type)), 64)
                      : source->lane_bytes / farout_part_row_bytes(view->slice.group->part);
    for (size_t count; range_length(positions) > 0; positions.first += (int64_t)count) {
        count = min_size((size_t)range_length(positions), most);
        for (size_t j = 0, run; j < target.column_count; j += run) {
            run = 1;
            if (read_four(view, positions.first, count, target, j))
                run = 4;
            else if (!is_derived(source, target.columns[j]))
                FAROUT_TRY(read_run(view, positions.first, count, target, j, &run, error));
        }
        target = target_after(target, count);
    }
    return FAROUT_OK;
}
