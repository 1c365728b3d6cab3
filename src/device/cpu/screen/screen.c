/* Clears the rows that have k neighbours within the goal's radius in their own cell or in cells
 * nearby. It only counts: there is no heap to keep and, unless many pairs lie at the radius itself,
 * no float64 distance to take.
 *
 * Where a sample of a cell's suspects has such pairs, as tables of small integers do, float64
 * decides which pairs count. Hamming distance is always screened in that way. */
#include "device/cpu/screen/state.h"

#include <string.h>

enum { NEARBY_CELLS = 12, TIE_SAMPLE = 2 * TILE_QUERIES };

struct request {
    struct screen_rule rule;
    const struct goal *goal;
};

/* Clears the suspects that miss nothing. */
static void clear_counted(struct screening *screening)
{
    size_t left = 0;
    for (size_t i = 0; i < screening->count; i++) {
        uint16_t suspect = screening->suspects[left] = screening->suspects[i];
        bool cleared = screening->missing[suspect] <= 0;
        screening->rule.cpu->block.labels[screening->first + suspect] = cleared;
        left += !cleared;
    }
    screening->count = left;
}

/* Counts from the start, in their own cell. */
static void count_in_own_cell(struct screening *screening, const uint16_t *suspects, size_t count)
{
    for (size_t i = 0; i < count; i++)
        screening->missing[suspects[i]] = (int64_t)screening->rule.rows_needed;
    farout_cpu_count_in_cell(screening, screening->own, suspects, count);
}

/* If float64 finds a few suspects many more neighbours than the filter did, it takes over. */
static void look_for_ties(struct screening *screening)
{
    uint16_t sample[TIE_SAMPLE];
    int64_t gain = 0;
    for (size_t i = 0; i < TIE_SAMPLE; i++) {
        sample[i] = screening->suspects[part_start(screening->count, TIE_SAMPLE, i)];
        gain += screening->missing[sample[i]];
    }
    screening->exact = true;
    count_in_own_cell(screening, sample, TIE_SAMPLE);
    for (size_t i = 0; i < TIE_SAMPLE; i++)
        gain -= screening->missing[sample[i]];
    screening->exact = gain >= TIE_SAMPLE / 4;
    if (screening->exact)
        count_in_own_cell(screening, screening->suspects, screening->count);
    clear_counted(screening);
}

/* Cells that are near in space are mostly near in order too, so a window of them is enough. */
static void count_nearby(struct screening *screening)
{
    const struct cpu *cpu = screening->rule.cpu;
    size_t own = screening->own, k = screening->rule.rows_needed - 1;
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
        farout_cpu_count_in_cell(screening, first + c, screening->suspects, screening->count);
        clear_counted(screening);
    }
}

static void list_cell_suspects(struct screening *screening, const struct cell *cell)
{
    const struct cpu *cpu = screening->rule.cpu;
    /* A row this near the centre is within the radius of the innermost ones that it needs. */
    double inner = 0;
    if (cell->scale > 0 && cell->count >= screening->rule.rows_needed)
        inner = inner_chord(&cpu->model.chords, screening->rule.radius) * cell->scale *
                    (1 - cpu->model.filter.relative) -
                cpu->block.reach[cell->first + screening->rule.rows_needed - 1];
    screening->count = 0;
    for (size_t place = cell->first; place < cell->first + cell->count; place++) {
        if (inner > 0 && cpu->block.reach[place] < inner)
            cpu->block.labels[place] = true;
        if (!cpu->block.labels[place])
            screening->suspects[screening->count++] = (uint16_t)(place - cell->first);
    }
}

static bool can_count(const struct screen_rule *rule)
{
    return rule->radius > 0 || rule->last_tied_row < INT64_MAX;
}

static void screen_cell(const void *context, size_t index, struct cpu_scratch *scratch)
{
    const struct request *request = context;
    const struct cpu *cpu = request->rule.cpu;
    const struct goal *goal = request->goal;
    const struct cell *cell = &cpu->block.cells[index];
    if (cell->uniform && cell->count >= goal_rows_needed(goal)) {
        for (size_t place = cell->first; place < cell->first + cell->count; place++)
            cpu->block.labels[place] |=
                !goal_admits(goal, 0, grouped_row_number(&cpu->block, place));
        return;
    }
    if (!can_count(&request->rule) || cell->count > MAX_CELL_ROWS)
        return;
    struct screening screening; /* too large to zero for each cell */
    screening.rule = request->rule;
    screening.scratch = scratch;
    screening.own = index;
    screening.first = cell->first;
    screening.exact = request->rule.radius == 0 || !has_upper_cutoff(cpu->model.chords.metric);
    list_cell_suspects(&screening, cell);
    count_in_own_cell(&screening, screening.suspects, screening.count);
    clear_counted(&screening);
    if (!screening.exact && screening.count >= TIE_SAMPLE)
        look_for_ties(&screening);
    if (screening.count > 0)
        count_nearby(&screening);
}

farout_status farout_cpu_screen(struct device *device, const struct goal *goal, farout_error *error)
{
    struct cpu *cpu = (struct cpu *)device;
    struct request request = {
        {cpu, goal_radius(goal), goal_last_tied_row(goal), goal_rows_needed(goal)}, goal};
    if (can_count(&request.rule))
        FAROUT_TRY(farout_cpu_screen_by_buckets(&request.rule, error));
    FAROUT_TRY(farout_cpu_for_each(cpu, cpu->block.cell_count, screen_cell, &request, error));
    device->suspects = 0;
    const uint8_t *end = cpu->block.labels + device->block_rows;
    for (const uint8_t *label = cpu->block.labels;
         (label = memchr(label, false, (size_t)(end - label))); label++)
        cpu->block.spare[device->suspects++] = (uint32_t)(label - cpu->block.labels);
    cpu_collect_pairs(cpu);
    return FAROUT_OK;
}
