/* Clears the rows that have k neighbours within the goal's radius in their own cell or a few cells
 * nearby. It only counts: there is no heap to keep and no float64 distance to take. */
#include "device/cpu/cpu.h"

#include <string.h>

enum { NEARBY_CELLS = 12 };

/* The suspects of one cell. */
struct screening {
    const struct cpu *cpu;
    struct cpu_scratch *scratch;
    double radius;
    size_t count;
    uint32_t places[MAX_CELL_ROWS];
    int64_t missing[MAX_CELL_ROWS]; /* rows still to find, where the row itself counts as one */
};

struct request {
    const struct cpu *cpu;
    const struct goal *goal;
};

/* Without a target flag for popcnt, __builtin_popcount is a slow library call. */
static uint32_t count_bits(uint32_t bits)
{
    bits -= bits >> 1 & 0x55555555;
    bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
    return ((bits + (bits >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
}

static void run_tile(struct screening *screening, const struct cell *cell, size_t count)
{
    const struct cpu *cpu = screening->cpu;
    size_t panel_rows = cpu->kernels->panel_rows, stop = cell->first + cell->count, start = stop;
    struct cell_query *cell_queries = screening->scratch->cell_queries;
    struct probe *probes[TILE_QUERIES];
    uint32_t suspects[TILE_QUERIES], hits[TILE_QUERIES];
    for (size_t q = 0; q < count; q++) {
        farout_cpu_set_cutoff(cpu, cell, &cell_queries[q], UPPER_END, screening->radius);
        probes[q] = &cell_queries[q].probe;
        suspects[q] = cell_queries[q].query;
        start = min_size(start, cell_queries[q].start);
    }
    size_t end = divide_up(stop, panel_rows);
    for (size_t panel = start / panel_rows; count > 0 && panel < end; panel++) {
        size_t from = panel;
        panel = farout_cpu_scan(cpu, panel, end, probes, count, UPPER_END, hits);
        screening->scratch->pairs +=
            (int64_t)(count * (min_size(panel + 1, end) - from) * panel_rows);
        if (panel == end)
            break;
        uint32_t lanes = farout_cpu_cell_lanes(cpu, cell, panel);
        size_t left = 0;
        for (size_t q = 0; q < count; q++) {
            screening->missing[suspects[q]] -= count_bits(hits[q] & lanes);
            probes[left] = probes[q];
            suspects[left] = suspects[q];
            left += screening->missing[suspects[left]] > 0;
        }
        count = left;
    }
}

/* In its own cell, a row's stored point is its probe. */
static void copy_stored_point(const struct cpu *cpu, const struct cell *cell, size_t place,
                              struct cell_query *cell_query)
{
    const struct panels *panels = &cpu->block.panels;
    const int32_t *steps = panels->steps + cpu_panel_offset(cpu, place, panels->pairs);
    for (size_t j = 0, pairs = panels->pairs, stride = cpu->kernels->panel_rows; j < pairs; j++)
        cell_query->probe.steps[j] = steps[j * stride];
    cell_query->probe.unit = panels->unit[place];
    cell_query->square = 2.0 * panels->half_square[place];
    cell_query->start = cell->first;
    cell_query->distant = false;
}

/* Returns whether the suspect needs the tile, in which case `cell_query` is ready for it. */
static bool prepare(struct screening *screening, size_t index, size_t suspect,
                    struct cell_query *cell_query)
{
    const struct cpu *cpu = screening->cpu;
    const struct cell *cell = &cpu->block.cells[index];
    size_t place = screening->places[suspect];
    cell_query->query = (uint32_t)suspect;
    if (cell->uniform && metric_distance(cpu->model.chords.metric, cell_centre(&cpu->block, index),
                                         grouped_row(&cpu->block, place), cpu->base.type,
                                         cpu->base.columns) < screening->radius)
        screening->missing[suspect] -= cell->count;
    if (cell->scale == 0)
        return false;
    if (cpu->quadratic && place - cell->first < cell->count) {
        copy_stored_point(cpu, cell, place, cell_query);
        return true;
    }
    float *point = screening->scratch->points;
    float square =
        cpu->kernels->point(grouped_row(&cpu->block, place), cpu->base.type,
                            cell_centre(&cpu->block, index), cell->scale, cpu->base.columns, point);
    return farout_cpu_prepare_probe(cpu, cell, point, square, screening->radius, cell_query) &&
           cell_query->square < INFINITY;
}

static void count_in_cell(struct screening *screening, size_t index)
{
    const struct cpu *cpu = screening->cpu;
    size_t waiting = 0, left = 0;
    for (size_t i = 0; i < screening->count; i++) {
        waiting += prepare(screening, index, i, &screening->scratch->cell_queries[waiting]);
        if (waiting == TILE_QUERIES || (waiting > 0 && i + 1 == screening->count)) {
            run_tile(screening, &cpu->block.cells[index], waiting);
            waiting = 0;
        }
    }
    for (size_t i = 0; i < screening->count; i++) {
        cpu->block.labels[screening->places[i]] = screening->missing[i] <= 0;
        screening->places[left] = screening->places[i];
        screening->missing[left] = screening->missing[i];
        left += screening->missing[left] > 0;
    }
    screening->count = left;
}

/* Cells that are near in space are mostly near in order too, so a window of them is enough. */
static void count_nearby(struct screening *screening, size_t own, size_t k)
{
    const struct cpu *cpu = screening->cpu;
    size_t window = min_size(cpu->window_cells, cpu->cell_map.padded);
    size_t first = min_size(own - min_size(own, window / 2), cpu->cell_map.padded - window);
    first -= first % cpu->kernels->panel_rows;
    uint16_t *route = screening->scratch->routes;
    farout_cpu_route_one(cpu, &cpu->cell_map, cell_centre(&cpu->block, own),
                         screening->scratch->points, first, window, route);
    window = min_size(window, cpu->block.cell_count - first);
    route[own - first] = NO_ROUTE;

    for (size_t visits = NEARBY_CELLS + k / 8; visits > 0 && screening->count > 0; visits--) {
        uint16_t nearest =
            cpu->kernels->prune(route, cpu->cell_map.radii + first, window, INFINITY);
        if (nearest == NO_ROUTE)
            break;
        size_t c = 0;
        while (route[c] != nearest)
            c++;
        route[c] = NO_ROUTE;
        count_in_cell(screening, first + c);
    }
}

static void screen_cell(const void *context, size_t index, struct cpu_scratch *scratch)
{
    const struct request *request = context;
    const struct cpu *cpu = request->cpu;
    const struct cell *cell = &cpu->block.cells[index];
    size_t k = goal_rows_needed(request->goal) - 1, end = cell->first + cell->count;
    if (cell->uniform && cell->count > k) {
        for (size_t place = cell->first; place < end; place++)
            cpu->block.labels[place] |=
                !goal_admits(request->goal, 0, grouped_row_number(&cpu->block, place));
        return;
    }
    struct screening screening;
    screening.cpu = cpu;
    screening.scratch = scratch;
    screening.radius = goal_radius(request->goal);
    screening.count = 0;
    if (screening.radius == 0 || !has_upper_cutoff(cpu->model.chords.metric) ||
        cell->count > MAX_CELL_ROWS)
        return;

    /* A row this near the centre is within the radius of the k + 1 innermost ones. */
    double inner = 0;
    if (cell->scale > 0 && cell->count > k)
        inner = inner_chord(&cpu->model.chords, screening.radius) * cell->scale *
                    (1 - cpu->model.filter.relative) -
                cpu->block.reach[cell->first + k];
    for (size_t place = cell->first; place < end; place++) {
        if (inner > 0 && cpu->block.reach[place] < inner)
            cpu->block.labels[place] = true;
        if (cpu->block.labels[place])
            continue;
        screening.places[screening.count] = (uint32_t)place;
        screening.missing[screening.count++] = (int64_t)k + 1;
    }
    count_in_cell(&screening, index);
    if (screening.count > 0)
        count_nearby(&screening, index, k);
}

farout_status farout_cpu_screen(struct device *device, const struct goal *goal, farout_error *error)
{
    struct cpu *cpu = (struct cpu *)device;
    struct request request = {cpu, goal};
    FAROUT_TRY(farout_cpu_for_each(cpu, cpu->block.cell_count, screen_cell, &request, error));
    device->suspects = 0;
    const uint8_t *end = cpu->block.labels + device->block_rows;
    for (const uint8_t *label = cpu->block.labels;
         (label = memchr(label, false, (size_t)(end - label))); label++)
        cpu->block.spare[device->suspects++] = (uint32_t)(label - cpu->block.labels);
    cpu_collect_pairs(cpu);
    return FAROUT_OK;
}
