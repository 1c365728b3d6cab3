/* A few rounds of k-means on a sample of a part. Only speed depends on how good the centres are. */
#include "device/cpu/cpu.h"

#include <string.h>

enum { SAMPLE_PER_CENTRE = 24, ROUNDS = 3, SCALE_SAMPLE = 16 };

/* The origin is the median of three rows, which one extreme row cannot move far. */
static void choose_frame(const struct cpu *cpu, size_t first, size_t count, struct centres *centres)
{
    farout_type type = cpu->base.type;
    const void *rows[SCALE_SAMPLE];
    for (size_t i = 0; i < SCALE_SAMPLE; i++)
        rows[i] = cpu_row(cpu, first + sample_member(count, SCALE_SAMPLE, i, first));
    double extent = 0;
    for (size_t j = 0; j < cpu->base.columns; j++) {
        double a = value_at(rows[2], type, j), b = value_at(rows[7], type, j);
        double c = value_at(rows[13], type, j);
        double median = centres->origin[j] = max_real(min_real(a, b), min_real(max_real(a, b), c));
        for (size_t i = 0; i < SCALE_SAMPLE; i++) {
            double offset = fabs(value_at(rows[i], type, j) - median);
            extent = offset > extent ? offset : extent;
        }
    }
    centres->scale = unit_scale(extent);
}

static void make_point(const struct cpu *cpu, const struct centres *centres, size_t place,
                       float *point)
{
    cpu->kernels->point(cpu_row(cpu, place), cpu->base.type, centres->origin, centres->scale,
                        cpu->base.columns, point);
}

static void set_centre(const struct cpu *cpu, struct centres *centres, size_t index,
                       const float *sum, float members)
{
    float *centre = centres->panels + cpu_panel_offset(cpu, index, cpu->base.columns);
    float square = 0, share = 1 / members;
    for (size_t j = 0; j < cpu->base.columns; j++) {
        float mean = centre[j * cpu->kernels->panel_rows] = sum[j] * share;
        square += mean * mean;
    }
    centres->half_square[index] = square / 2;
}

static void label_points(const struct cpu *cpu, const struct centres *centres, const float *points,
                         uint8_t *labels)
{
    cpu->kernels->nearest(points, cpu->width, cpu->base.columns, centres->panels,
                          centres->half_square, divide_up(centres->count, cpu->kernels->panel_rows),
                          labels);
}

static void improve(const struct cpu *cpu, struct cpu_scratch *scratch, size_t first, size_t count,
                    struct centres *centres)
{
    size_t width = cpu->width, sample = centres->count * SAMPLE_PER_CENTRE;
    float members[MAX_FANOUT] = {0};
    memset(scratch->sums, 0, centres->count * width * sizeof *scratch->sums);
    for (size_t done = 0; done < sample; done += SAMPLE_PER_CENTRE) {
        size_t places[SAMPLE_PER_CENTRE];
        for (size_t i = 0; i < SAMPLE_PER_CENTRE; i++) {
            places[i] = first + sample_member(count, sample, done + i, first);
            cpu_prefetch_row(cpu, places[i]);
        }
        for (size_t i = 0; i < SAMPLE_PER_CENTRE; i += POINT_GROUP) {
            uint8_t labels[POINT_GROUP];
            for (size_t p = 0; p < POINT_GROUP; p++)
                make_point(cpu, centres, places[i + p], scratch->points + p * width);
            label_points(cpu, centres, scratch->points, labels);
            for (size_t p = 0; p < POINT_GROUP; p++) {
                members[labels[p]]++;
                for (size_t j = 0; j < width; j++)
                    scratch->sums[labels[p] * width + j] += scratch->points[p * width + j];
            }
        }
    }
    for (size_t c = 0; c < centres->count; c++)
        if (members[c] > 0)
            set_centre(cpu, centres, c, scratch->sums + c * width, members[c]);
}

bool farout_cpu_train(const struct cpu *cpu, struct cpu_scratch *scratch, size_t first,
                      size_t count, size_t target, struct centres *centres)
{
    *centres = (struct centres){.origin = scratch->origin,
                                .panels = scratch->centres,
                                .count = even_fanout(count, target, cpu->fanout)};
    choose_frame(cpu, first, count, centres);
    if (centres->scale == 0)
        return false;

    size_t padded = round_up(centres->count, cpu->kernels->panel_rows);
    memset(centres->panels, 0, padded * cpu->base.columns * sizeof *centres->panels);
    for (size_t c = centres->count; c < padded; c++)
        centres->half_square[c] = FLT_MAX / 2;
    for (size_t c = 0; c < centres->count; c++) {
        make_point(cpu, centres, first + sample_member(count, centres->count, c, count),
                   scratch->points);
        set_centre(cpu, centres, c, scratch->points, 1);
    }
    for (size_t round = 0; round < ROUNDS; round++)
        improve(cpu, scratch, first, count, centres);
    return true;
}

void farout_cpu_label(const struct cpu *cpu, struct cpu_scratch *scratch, size_t first,
                      size_t count, const struct centres *centres)
{
    for (size_t place = first, end = first + count; place < end; place += POINT_GROUP) {
        float squares[POINT_GROUP];
        cpu_prefetch_ahead(cpu, place, end);
        cpu_make_points(cpu, scratch, place, end, centres->origin, centres->scale, squares);
        uint8_t labels[POINT_GROUP];
        label_points(cpu, centres, scratch->points, labels);
        for (size_t p = 0; p < POINT_GROUP && place + p < end; p++)
            cpu->labels[place + p] = labels[p];
    }
}
