/* Counts the rows of one cell that are near enough to some suspects. */
#include "device/cpu/screen/state.h"

enum { DECIDE_AFTER = 32, MOST_WAITING = DECIDE_AFTER + TILE_QUERIES * MAX_PANEL_ROWS };

struct counting {
    struct screening *screening;
    const struct cell *cell;
    const double *centre;
    size_t ready;                    /* of the scratch's cell queries, for the next tile */
    size_t waiting;                  /* pairs that have passed the filter of an exact screening */
    struct pair pairs[MOST_WAITING]; /* each `query` is a suspect */
};

static void decide_waiting(struct counting *counting)
{
    struct screening *screening = counting->screening;
    for (const struct pair *pair = counting->pairs; pair < counting->pairs + counting->waiting;
         pair++)
        if (screening->missing[pair->query] > 0)
            screening->missing[pair->query] -= is_near(&screening->rule, screening->scratch,
                                                       screening->first + pair->query, pair->place);
    counting->waiting = 0;
}

static void add_waiting(struct counting *counting, uint32_t suspect, size_t first_place,
                        uint32_t hits)
{
    for (; hits; hits &= hits - 1) {
        size_t place = first_place + (size_t)__builtin_ctz(hits);
        prefetch_row(&counting->screening->rule.cpu->block, place);
        counting->pairs[counting->waiting++] = (struct pair){suspect, (uint32_t)place};
    }
}

static void run_tile(struct counting *counting)
{
    struct screening *screening = counting->screening;
    const struct cpu *cpu = screening->rule.cpu;
    const struct cell *cell = counting->cell;
    size_t panel_rows = cpu->kernels->panel_rows, stop = cell->first + cell->count, start = stop;
    size_t count = counting->ready;
    enum end side = screening->exact ? LOWER_END : UPPER_END;
    struct cell_query *cell_queries = screening->scratch->cell_queries;
    struct probe *probes[TILE_QUERIES];
    uint32_t suspects[TILE_QUERIES], hits[TILE_QUERIES];
    for (size_t q = 0; q < count; q++) {
        farout_cpu_set_cutoff(cpu, cell, &cell_queries[q], side, screening->rule.radius);
        probes[q] = &cell_queries[q].probe;
        suspects[q] = cell_queries[q].query;
        start = min_size(start, cell_queries[q].start);
    }
    size_t end = cpu_panel_of(cpu, stop - 1) + 1;
    for (size_t panel = cpu_panel_of(cpu, start); count > 0 && panel < end; panel++) {
        size_t from = panel;
        panel = farout_cpu_scan(cpu, panel, end, probes, count, side, hits);
        screening->scratch->pairs +=
            (int64_t)(count * (min_size(panel + 1, end) - from) * panel_rows);
        if (panel == end)
            break;
        uint32_t lanes = farout_cpu_cell_lanes(cpu, cell, panel);
        size_t left = 0;
        for (size_t q = 0; q < count; q++) {
            if (screening->exact)
                add_waiting(counting, suspects[q], panel * panel_rows, hits[q] & lanes);
            else
                screening->missing[suspects[q]] -= count_ones(hits[q] & lanes);
            probes[left] = probes[q];
            suspects[left] = suspects[q];
            left += screening->missing[suspects[left]] > 0;
        }
        count = left;
        if (counting->waiting >= DECIDE_AFTER)
            decide_waiting(counting);
    }
    counting->ready = 0;
}

static struct cell_query *next_cell_query(const struct counting *counting)
{
    return &counting->screening->scratch->cell_queries[counting->ready];
}

/* The next cell query must be prepared for the suspect. */
static void add_to_tile(struct counting *counting, uint32_t suspect)
{
    next_cell_query(counting)->query = suspect;
    if (++counting->ready == TILE_QUERIES)
        run_tile(counting);
}

/* In its own cell, a row's stored point is its probe. */
static void count_stored(struct counting *counting, const uint16_t *suspects, size_t count)
{
    const struct cpu *cpu = counting->screening->rule.cpu;
    const struct panels *panels = &cpu->block.panels;
    for (size_t i = 0; i < count; i++) {
        struct cell_query *cell_query = next_cell_query(counting);
        size_t place = counting->cell->first + suspects[i];
        const int32_t *steps = panels->steps + cpu_panel_offset(cpu, place, panels->pairs);
        for (size_t j = 0, pairs = panels->pairs, stride = cpu->kernels->panel_rows; j < pairs; j++)
            cell_query->probe.steps[j] = steps[j * stride];
        cell_query->probe.unit = panels->unit[place];
        cell_query->square = 2.0 * panels->half_square[place];
        cell_query->ceiling = INFINITY;
        cell_query->start = counting->cell->first;
        cell_query->distant = false;
        add_to_tile(counting, suspects[i]);
    }
}

static void count_rounded_anew(struct counting *counting, const uint16_t *suspects, size_t count)
{
    const struct screening *screening = counting->screening;
    const struct cpu *cpu = screening->rule.cpu;
    float *points = screening->scratch->points;
    for (size_t first = 0; first < count; first += POINT_GROUP) {
        const void *rows[POINT_GROUP];
        float squares[POINT_GROUP];
        for (size_t p = 0; p < POINT_GROUP; p++)
            rows[p] = grouped_row(&cpu->block,
                                  screening->first + suspects[min_size(first + p, count - 1)]);
        cpu->kernels->points(rows, cpu->base.type, counting->centre, counting->cell->scale,
                             cpu->base.columns, points, squares);
        for (size_t p = 0; p < POINT_GROUP && first + p < count; p++)
            if (farout_cpu_prepare_probe(cpu, counting->cell, points + p * cpu->width, squares[p],
                                         screening->rule.radius, next_cell_query(counting)) &&
                next_cell_query(counting)->square < INFINITY)
                add_to_tile(counting, suspects[first + p]);
    }
}

void farout_cpu_count_in_cell(struct screening *screening, size_t cell, const uint16_t *suspects,
                              size_t count)
{
    const struct cpu *cpu = screening->rule.cpu;
    struct counting counting; /* too large to zero for each of millions of calls */
    counting.screening = screening;
    counting.cell = &cpu->block.cells[cell];
    counting.centre = cell_centre(&cpu->block, cell);
    counting.ready = counting.waiting = 0;
    for (size_t i = 0; counting.cell->uniform && i < count; i++)
        if (is_near(&screening->rule, screening->scratch, screening->first + suspects[i],
                    counting.cell->first))
            screening->missing[suspects[i]] -= counting.cell->count;
    if (counting.cell->scale == 0)
        return;
    if (cpu->quadratic && cell == screening->own)
        count_stored(&counting, suspects, count);
    else
        count_rounded_anew(&counting, suspects, count);
    if (counting.ready > 0)
        run_tile(&counting);
    decide_waiting(&counting);
}
