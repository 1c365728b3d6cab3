/* Turns a grouping's parts into cells: finds each centre, orders the rows by distance from it and
 * stores them as 16-bit points. */
#include "device/cpu/cpu.h"

#include <stdlib.h>
#include <string.h>

enum { RINGS = 64, CENTRE_SAMPLE = 96 };

/* Where the next part starts. Most places start none, so it looks at eight at a time. */
static size_t next_start(const struct grouping *grouping, size_t place)
{
    static const uint8_t NONE[8] = {NO_START};
    size_t rows = grouping->count;
    while (place + sizeof NONE <= rows && memcmp(grouping->starts + place, NONE, sizeof NONE) == 0)
        place += sizeof NONE;
    while (place < rows && grouping->starts[place] == NO_START)
        place++;
    return place;
}

static void find_cells(struct grouping *grouping)
{
    size_t count = 0, cell_groups = 0;
    bool after_equal_rows = false, new_group = true;
    for (size_t first = 0, end; first < grouping->count; first = end) {
        end = next_start(grouping, first + 1);
        bool equal_rows = end - first > split_limit(grouping->cell_rows);
        new_group |= grouping->starts[first] == GROUP_START;
        if (equal_rows || after_equal_rows || count <= first / LEAST_MEAN_ROWS) {
            if (new_group || count - grouping->cell_groups[cell_groups - 1] == MAX_GROUP_CELLS)
                grouping->cell_groups[cell_groups++] = (uint32_t)count;
            new_group = false;
            grouping->cells[count++] =
                (struct cell){.first = (uint32_t)first, .uniform = equal_rows};
        }
        grouping->cells[count - 1].count += (uint32_t)(end - first);
        after_equal_rows = equal_rows;
    }
    grouping->cell_groups[cell_groups] = (uint32_t)count;
    grouping->cell_count = count;
    grouping->group_count = cell_groups;
}

/* Adds to `sums` a row's offsets from `origin`, and returns the larger of `extent` and theirs. */
static inline double add_offsets(const void *restrict row, farout_type type,
                                 const double *restrict origin, size_t columns,
                                 double *restrict sums, double extent)
{
    /* The bits of a positive double order as it does, and integers vectorise. */
    int32_t largest = 0;
    for (size_t j = 0; j < columns; j++) {
        double offset = value_at(row, type, j) - origin[j];
        sums[j] += offset;
        int64_t bits;
        memcpy(&bits, &offset, sizeof bits);
        int32_t high = (int32_t)(bits >> 32) & INT32_MAX;
        largest = high > largest ? high : largest;
    }
    int64_t bits = (int64_t)largest << 32;
    double magnitude;
    memcpy(&magnitude, &bits, sizeof magnitude);
    return magnitude > extent ? magnitude : extent;
}

static bool all_equal(const struct grouping *grouping, const struct cell *cell)
{
    for (size_t i = 1; i < cell->count; i++)
        if (memcmp(grouped_row(grouping, cell->first), grouped_row(grouping, cell->first + i),
                   grouping->row_bytes) != 0)
            return false;
    return true;
}

/* Sets the centre to the mean of about `sample` rows, and the scale to suit them. */
static void find_centre(const struct grouping *grouping, struct cpu_scratch *scratch,
                        struct cell *cell, size_t sample, double *centre)
{
    size_t columns = grouping->cpu->base.columns;
    farout_type type = grouping->type;
    values_to_doubles(grouped_row(grouping, cell->first), type, columns, centre);
    cell->uniform = cell->uniform || all_equal(grouping, cell);
    if (cell->uniform)
        return;

    double *sums = memset(scratch->origin, 0, columns * sizeof *sums), extent = 0;
    size_t count = 0;
    for (; count < cell->count && (count < sample || extent == 0); count++) {
        prefetch_row(grouping, cell->first + min_size(count + PREFETCH_AHEAD, cell->count - 1));
        const void *row = grouped_row(grouping, cell->first + count);
        extent = type == FAROUT_FLOAT32
                     ? add_offsets(row, FAROUT_FLOAT32, centre, columns, sums, extent)
                     : add_offsets(row, FAROUT_FLOAT64, centre, columns, sums, extent);
    }
    cell->scale = unit_scale(min_real(extent, LARGEST_MAGNITUDE));
    for (size_t j = 0; cell->scale > 0 && j < columns; j++) {
        double mean = centre[j] + sums[j] / (double)count;
        centre[j] = isfinite(mean) ? mean : centre[j];
    }
}

/* Orders the rows outward by a counting sort into thin rings, which is exact enough for skipping
 * inner rows. Fails if some row is too far out for the scale. */
static bool order_outward(const struct grouping *grouping, struct cpu_scratch *scratch,
                          const struct cell *cell, const double *centre)
{
    float lengths[MAX_CELL_ROWS + POINT_GROUP] = {0}, radius = FLT_MIN * RINGS;
    for (size_t place = cell->first, end = place + cell->count; place < end; place += POINT_GROUP) {
        prefetch_rows_ahead(grouping, place, end);
        make_points(grouping, scratch, place, end, centre, cell->scale,
                    lengths + (place - cell->first));
    }
    for (size_t i = 0; i < cell->count; i++) {
        lengths[i] = sqrtf(lengths[i]);
        radius = lengths[i] > radius ? lengths[i] : radius;
    }
    if (radius >= POINT_LIMIT)
        return false;
    uint32_t next[RINGS + 1] = {0}, *order = grouping->order + cell->first, unsorted[MAX_CELL_ROWS];
    uint8_t rings[MAX_CELL_ROWS];
    for (size_t i = 0; i < cell->count; i++) {
        rings[i] = (uint8_t)(lengths[i] * ((RINGS - 1) / radius));
        next[rings[i] + 1]++;
        unsorted[i] = order[i];
    }
    for (size_t ring = 1; ring < RINGS; ring++)
        next[ring] += next[ring - 1];
    for (size_t i = 0; i < cell->count; i++)
        order[next[rings[i]]++] = unsorted[i];
    return true;
}

static void store_points(const struct grouping *grouping, struct cpu_scratch *scratch,
                         const struct cell *cell, const double *centre)
{
    const struct panels *panels = &grouping->panels;
    size_t panel_rows = grouping->cpu->kernels->panel_rows, pairs = panels->pairs;
    float farthest = 0, inflate = (float)(1 + grouping->cpu->model.filter.relative);
    float squares[POINT_GROUP];
    for (size_t place = cell->first, end = place + cell->count; place < end; place++) {
        size_t p = (place - cell->first) % POINT_GROUP;
        if (p == 0)
            make_points(grouping, scratch, place, end, centre, cell->scale, squares);
        float square = squares[p];
        panels->unit[place] =
            grouping->cpu->kernels->quantize(scratch->points + p * grouping->cpu->width,
                                             grouping->cpu->width, square, scratch->steps);
        panels->half_square[place] = square / 2;
        int32_t *steps = panels->steps + cpu_panel_offset(grouping->cpu, place, pairs);
        for (size_t j = 0; j < pairs; j++)
            steps[j * panel_rows] = scratch->steps[j];
        farthest = square > farthest ? square : farthest;
        grouping->reach[place] = sqrtf(farthest) * inflate + 0x1p-40F;
    }
}

static int lower_row_first(const void *left, const void *right, void *rows)
{
    int64_t a = ((const int64_t *)rows)[*(const uint32_t *)left];
    int64_t b = ((const int64_t *)rows)[*(const uint32_t *)right];
    return (a > b) - (a < b);
}

/* Equal rows must enter a heap lowest first. They are in that order unless the input was
 * shuffled. */
static void order_by_row(const struct grouping *grouping, const struct cell *cell)
{
    for (size_t place = cell->first + 1; place < cell->first + cell->count; place++)
        if (grouped_row_number(grouping, place) < grouped_row_number(grouping, place - 1)) {
            qsort_r(grouping->order + cell->first, cell->count, sizeof *grouping->order,
                    lower_row_first, (void *)grouping->rows);
            return;
        }
}

/* Chooses the centre and the scale from a sample. Returns whether they suit all the rows. */
static bool fit_points(const struct grouping *grouping, struct cpu_scratch *scratch,
                       struct cell *cell, size_t sample, double *centre)
{
    find_centre(grouping, scratch, cell, sample, centre);
    return cell->uniform || (cell->scale > 0 && order_outward(grouping, scratch, cell, centre));
}

static void pack_cell(const void *context, size_t index, struct cpu_scratch *scratch)
{
    const struct grouping *grouping = context;
    struct cell *cell = &grouping->cells[index];
    double *centre = cell_centre(grouping, index);
    memset(grouping->labels + cell->first, false, cell->count);
    /* A sample may miss a row that is too far out for the scale of the rest. */
    if ((grouping->thorough || !fit_points(grouping, scratch, cell, CENTRE_SAMPLE, centre)) &&
        !fit_points(grouping, scratch, cell, cell->count, centre))
        cell->scale = 0;
    if (cell->uniform && grouping->rows && grouping->cpu->base.layout.with_rows)
        order_by_row(grouping, cell);
    if (cell->scale > 0)
        store_points(grouping, scratch, cell, centre);
}

farout_status farout_cpu_pack(struct grouping *grouping, farout_error *error)
{
    find_cells(grouping);
    return farout_cpu_for_each(grouping->cpu, grouping->cell_count, pack_cell, grouping, error);
}
