/* A few rounds of k-means on a sample of a part. Only speed depends on how good the centres are. */
#include "device/cpu/cpu.h"

#include <string.h>

enum {
    SAMPLE_PER_CENTRE = 24,
    ROUNDS = 3,
    SCALE_SAMPLE = 16,
    /* A row is remote if its offsets from the origin are about this many times the usual extent. */
    REMOTE_EXTENTS = 16,
    /* Better centres spare a join a third of its pairs. */
    THOROUGH_SAMPLES = 5,
    THOROUGH_ROUNDS = 8
};

/* The least extent above 0 that no more than a quarter of the others exceed; or 0. */
static double usual_extent(const double *extents)
{
    double usual = 0;
    for (size_t i = 0; i < SCALE_SAMPLE; i++) {
        size_t larger = 0;
        for (size_t other = 0; other < SCALE_SAMPLE; other++)
            larger += extents[other] > extents[i];
        if (larger <= SCALE_SAMPLE / 4 && extents[i] > 0 && (usual == 0 || extents[i] < usual))
            usual = extents[i];
    }
    return usual;
}

/* The origin is the median of three rows, and the scale suits three quarters of a sample. So a few
 * extreme rows move neither. */
static void choose_frame(const struct grouping *grouping, size_t first, size_t count,
                         double *origin, struct centres *centres)
{
    farout_type type = grouping->type;
    const void *rows[SCALE_SAMPLE];
    for (size_t i = 0; i < SCALE_SAMPLE; i++)
        rows[i] = grouped_row(grouping, first + sample_member(count, SCALE_SAMPLE, i, first));
    double extents[SCALE_SAMPLE] = {0};
    for (size_t j = 0; j < grouping->cpu->base.columns; j++) {
        double a = value_at(rows[2], type, j), b = value_at(rows[7], type, j);
        double c = value_at(rows[13], type, j);
        double median = origin[j] = max_real(min_real(a, b), min_real(max_real(a, b), c));
        for (size_t i = 0; i < SCALE_SAMPLE; i++) {
            double offset = fabs(value_at(rows[i], type, j) - median);
            extents[i] = offset > extents[i] ? offset : extents[i];
        }
    }
    centres->origin = origin;
    centres->scale = unit_scale(min_real(usual_extent(extents), LARGEST_MAGNITUDE));
}

static bool is_remote(const struct grouping *grouping, float square)
{
    return square > (float)(REMOTE_EXTENTS * REMOTE_EXTENTS * grouping->cpu->base.columns);
}

static float make_point(const struct grouping *grouping, const struct centres *centres,
                        size_t place, float *point)
{
    return grouping->cpu->kernels->point(grouped_row(grouping, place), grouping->type,
                                         centres->origin, centres->scale,
                                         grouping->cpu->base.columns, point);
}

static void set_centre(const struct grouping *grouping, struct centres *centres, size_t index,
                       const float *sum, float members)
{
    float *centre =
        centres->panels + cpu_panel_offset(grouping->cpu, index, grouping->cpu->base.columns);
    float square = 0, share = 1 / members;
    for (size_t j = 0; j < grouping->cpu->base.columns; j++) {
        float mean = centre[j * grouping->cpu->kernels->panel_rows] = sum[j] * share;
        square += mean * mean;
    }
    centres->half_square[index] = square / 2;
}

static void clear_centres(const struct cpu *cpu, struct centres *centres)
{
    size_t padded = round_up(centres->count, cpu->kernels->panel_rows);
    memset(centres->panels, 0, padded * cpu->base.columns * sizeof *centres->panels);
    for (size_t c = centres->count; c < padded; c++)
        centres->half_square[c] = FLT_MAX / 2;
}

static void label_points(const struct grouping *grouping, const struct centres *centres,
                         const float *points, uint8_t *labels)
{
    grouping->cpu->kernels->nearest(points, grouping->cpu->width, grouping->cpu->base.columns,
                                    centres->panels, centres->half_square,
                                    divide_up(centres->count, grouping->cpu->kernels->panel_rows),
                                    labels);
}

_Static_assert(3 * SAMPLE_PER_CENTRE * THOROUGH_SAMPLES <= 2 * SMALL_CELL_ROWS,
               "a sample must be smaller than its part");

static void improve(const struct grouping *grouping, struct cpu_scratch *scratch, size_t first,
                    size_t count, struct centres *centres)
{
    size_t width = grouping->cpu->width, sample = centres->count * SAMPLE_PER_CENTRE *
                                                  (grouping->thorough ? THOROUGH_SAMPLES : 1);
    float members[MAX_FANOUT] = {0};
    memset(scratch->sums, 0, centres->count * width * sizeof *scratch->sums);
    for (size_t done = 0; done < sample; done += SAMPLE_PER_CENTRE) {
        size_t places[SAMPLE_PER_CENTRE];
        for (size_t i = 0; i < SAMPLE_PER_CENTRE; i++) {
            places[i] = first + sample_member(count, sample, done + i, first);
            prefetch_row(grouping, places[i]);
        }
        for (size_t i = 0; i < SAMPLE_PER_CENTRE; i += POINT_GROUP) {
            uint8_t labels[POINT_GROUP];
            float squares[POINT_GROUP];
            for (size_t p = 0; p < POINT_GROUP; p++)
                squares[p] =
                    make_point(grouping, centres, places[i + p], scratch->points + p * width);
            label_points(grouping, centres, scratch->points, labels);
            for (size_t p = 0; p < POINT_GROUP; p++) {
                if (is_remote(grouping, squares[p]))
                    continue;
                members[labels[p]]++;
                for (size_t j = 0; j < width; j++)
                    scratch->sums[labels[p] * width + j] += scratch->points[p * width + j];
            }
        }
    }
    for (size_t c = 0; c < centres->count; c++)
        if (members[c] > 0)
            set_centre(grouping, centres, c, scratch->sums + c * width, members[c]);
}

bool farout_cpu_train(const struct grouping *grouping, struct cpu_scratch *scratch, size_t first,
                      size_t count, size_t target, struct centres *centres)
{
    *centres = (struct centres){.panels = scratch->centres,
                                .count = even_fanout(count, target, grouping->cpu->fanout)};
    choose_frame(grouping, first, count, scratch->origin, centres);
    if (centres->scale == 0)
        return false;

    clear_centres(grouping->cpu, centres);
    for (size_t c = 0; c < centres->count; c++) {
        make_point(grouping, centres, first + sample_member(count, centres->count, c, count),
                   scratch->points);
        set_centre(grouping, centres, c, scratch->points, 1);
    }
    for (size_t round = 0; round < (grouping->thorough ? THOROUGH_ROUNDS : ROUNDS); round++)
        improve(grouping, scratch, first, count, centres);
    return true;
}

void farout_cpu_centres_of_cells(const struct cpu *cpu, struct cpu_scratch *scratch,
                                 const uint32_t *cells, struct centres *centres)
{
    centres->panels = scratch->centres;
    clear_centres(cpu, centres);
    for (size_t c = 0; c < centres->count; c++) {
        cpu->kernels->point(cell_centre(&cpu->block, cells[c]), FAROUT_FLOAT64, centres->origin,
                            centres->scale, cpu->base.columns, scratch->points);
        set_centre(&cpu->block, centres, c, scratch->points, 1);
    }
}

void farout_cpu_label(const struct grouping *grouping, struct cpu_scratch *scratch, size_t first,
                      size_t count, const struct centres *centres)
{
    for (size_t place = first, end = first + count; place < end; place += POINT_GROUP) {
        float squares[POINT_GROUP];
        prefetch_rows_ahead(grouping, place, end);
        make_points(grouping, scratch, place, end, centres->origin, centres->scale, squares);
        uint8_t labels[POINT_GROUP];
        label_points(grouping, centres, scratch->points, labels);
        for (size_t p = 0; p < POINT_GROUP && place + p < end; p++)
            grouping->labels[place + p] =
                is_remote(grouping, squares[p]) ? REMOTE_LABEL : labels[p];
    }
}
