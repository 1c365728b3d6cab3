/* A cell of queries meets a cell of rows. Both are projected on the axis between their centres, as
 * metric/axis.h describes, which leaves the few on each side that face the other. Those are sorted
 * along the axis, so that each query needs only a prefix of the rows.
 *
 * A row's height is x·c. A query's lead is C times its range, less p·c, in its own cell's units;
 * its depth, which follows from that, is the least height of a row that can matter to it. */
#include "device/cpu/join/state.h"

enum {
    LEVELS = 64, /* of height; sorting goes no finer */
    DECIDE_AFTER = 32,
    MOST_WAITING = DECIDE_AFTER + TILE_QUERIES * MAX_PANEL_ROWS
};

struct meeting {
    const struct cpu *cpu;
    struct join_scratch *scratch;
    struct query_cell *own;
    const struct cell *cell; /* of the rows */
    uint32_t index;          /* of that cell */

    struct probe axis;
    float square, length; /* of the axis */
    float ratio;          /* from the units of the queries' cell to those of the rows' */
    float error, start;   /* see axis_error and axis_start */

    size_t first_member;             /* `leads` begins here */
    size_t first_place, place_count; /* of `heights` */
    size_t query_count;              /* in `members` */
    float lowest, per_level;
    uint16_t reaching[LEVELS + 1]; /* how many sorted rows are at each level or above */

    /* The pairs that have passed the filter */
    size_t waiting;
    struct pair pairs[MOST_WAITING];
    uint16_t pair_members[MOST_WAITING];
};

/* ---- Projecting ---- */

/* Returns false if the cells' scales or distance are beyond the error bounds. */
static bool find_axis(struct meeting *meeting)
{
    const struct cpu *cpu = meeting->cpu;
    const struct query_cell *own = meeting->own;
    struct cpu_scratch *scratch = own->visit.scratch;
    double scale = meeting->cell->scale;
    if (!(scale * AXIS_LIMIT > own->cell->scale && scale < own->cell->scale * AXIS_LIMIT))
        return false;
    meeting->ratio = (float)(scale / own->cell->scale);
    meeting->square =
        cpu->kernels->point(own->centre, FAROUT_FLOAT64, cell_centre(&cpu->block, meeting->index),
                            scale, cpu->base.columns, scratch->points);
    meeting->length = sqrtf(meeting->square) + SHORTEST_AXIS;
    meeting->axis.steps = scratch->steps;
    meeting->axis.unit =
        cpu->kernels->quantize(scratch->points, cpu->width, meeting->square, scratch->steps);
    meeting->error = axis_error(&cpu->model.filter);
    meeting->start = axis_start(meeting->error, meeting->square, meeting->length,
                                cpu_cell_radius(cpu, meeting->cell));
    return meeting->length < AXIS_LIMIT;
}

static float depth_of(const struct meeting *meeting, float lead)
{
    return meeting->start - meeting->ratio * lead;
}

/* Finds the leads of the members that look as far as the rows' ball. Returns the least depth. */
static float project_queries(struct meeting *meeting)
{
    const struct query_cell *own = meeting->own;
    const struct kernels *kernels = meeting->cpu->kernels;
    float gap = meeting->start / meeting->length - cpu_cell_radius(meeting->cpu, meeting->cell) -
                SHORTEST_AXIS;
    size_t end = cpu_panel_of(meeting->cpu, own->padded), panel = end;
    while (panel > 0 && own->extents[panel - 1] * meeting->ratio >= gap)
        panel--;
    meeting->first_member = panel * kernels->panel_rows;

    /* With the ranges in place of the half squares, closeness is the lead. */
    struct panels panels = own->panels;
    panels.half_square = own->ranges;
    struct probe reversed = {.steps = meeting->axis.steps, .unit = -meeting->axis.unit};
    float *leads = meeting->scratch->leads;
    kernels->closeness(&panels, panel, end, &reversed, -meeting->length, leads);
    return depth_of(meeting, kernels->largest(leads, own->padded - meeting->first_member));
}

/* Finds the heights of the rows that are far enough out to reach `depth`. Returns the greatest. */
static float project_rows(struct meeting *meeting, float depth)
{
    const struct cpu *cpu = meeting->cpu;
    size_t first = meeting->cell->first, stop = first + meeting->cell->count;
    size_t place =
        cpu_first_beyond(cpu, meeting->cell, depth / meeting->length * (1 - 4 * meeting->error));
    if (place == stop)
        return -INFINITY;
    size_t end_panel = cpu_panel_of(cpu, stop - 1) + 1, end = end_panel * cpu->kernels->panel_rows;
    float *heights = meeting->scratch->heights;
    cpu->kernels->closeness(&cpu->block.panels, cpu_panel_of(cpu, place), end_panel, &meeting->axis,
                            0, heights);
    for (size_t other = place; other < first; other++)
        heights[other - place] = -INFINITY;
    for (size_t other = stop; other < end; other++)
        heights[other - place] = -INFINITY;
    meeting->first_place = place;
    meeting->place_count = end - place;
    return cpu->kernels->largest(heights, meeting->place_count);
}

/* ---- Choosing and sorting ---- */

/* Takes the members in `singles` through the cell one by one, each rounded anew around the cell's
 * own centre. */
static void visit_singles(struct meeting *meeting, size_t count)
{
    struct query_cell *own = meeting->own;
    uint32_t *members = meeting->scratch->singles, *queries = meeting->scratch->places;
    for (size_t i = 0; i < count; i++)
        queries[i] = own->queries[members[i]];
    farout_cpu_visit_cell(&own->visit, queries, count);
    for (size_t i = 0; i < count; i++)
        update_range(own, members[i]);
}

/* Leaves in `listed` the members to which the highest row may matter, with their p·c in `products`,
 * and returns their least depth. One goes singly instead if its range is unbounded, or if the
 * filter's error exceeds that range or blurs much of the rows' cell. */
static float choose_queries(struct meeting *meeting, float highest)
{
    const struct query_cell *own = meeting->own;
    const struct join_scratch *scratch = meeting->scratch;
    size_t count = meeting->cpu->kernels->list_at_least(
        scratch->leads, own->padded - meeting->first_member,
        (meeting->start - highest) / meeting->ratio, scratch->listed);
    size_t singles = 0, chosen = 0;
    float axis_square = meeting->square / (meeting->ratio * meeting->ratio), most = -INFINITY;
    float blur = cpu_cell_radius(meeting->cpu, meeting->cell) / meeting->ratio / 4;
    for (size_t i = 0; i < count; i++) {
        size_t member = meeting->first_member + scratch->listed[i];
        float lead = scratch->leads[scratch->listed[i]], range = own->ranges[member];
        if (own->homes[member] == meeting->index)
            continue;
        float margin = 2 * meeting->error * (2 * own->panels.half_square[member] + axis_square);
        if (range >= AXIS_LONGEST_RANGE || range * min_real(range, blur) < margin) {
            scratch->singles[singles++] = (uint32_t)member;
            continue;
        }
        scratch->listed[chosen++] = (uint16_t)member;
        scratch->products[member] = axis_product(meeting->length, range, lead);
        most = lead > most ? lead : most;
    }
    visit_singles(meeting, singles);
    meeting->query_count = chosen;
    return depth_of(meeting, most);
}

/* It never falls as the height rises, so a row that reaches a depth has at least its level. */
static uint8_t level_of(const struct meeting *meeting, float height)
{
    float level = (height - meeting->lowest) * meeting->per_level;
    level = level > 0 ? level : 0;
    return (uint8_t)(level < LEVELS - 1 ? level : LEVELS - 1);
}

static uint8_t member_level(const struct meeting *meeting, size_t member)
{
    return level_of(meeting,
                    depth_of(meeting, meeting->scratch->leads[member - meeting->first_member]));
}

/* Moves the chosen queries to `members`, the deepest first. */
static void sort_queries(const struct meeting *meeting)
{
    const uint16_t *listed = meeting->scratch->listed;
    uint8_t *restrict levels = meeting->scratch->levels;
    uint16_t next[LEVELS + 1] = {0};
    for (size_t i = 0; i < meeting->query_count; i++) {
        levels[i] = member_level(meeting, listed[i]);
        next[levels[i] + 1]++;
    }
    for (size_t level = 1; level < LEVELS; level++)
        next[level] += next[level - 1];
    for (size_t i = 0; i < meeting->query_count; i++)
        meeting->scratch->members[next[levels[i]]++] = listed[i];
}

/* Copies the rows that reach `depth` to the `sorted` panels, the highest first, and notes their
 * `places`. In place of its half square, each has its own part of half the squared distance. */
static void sort_rows(struct meeting *meeting, float depth)
{
    const struct cpu *cpu = meeting->cpu;
    const struct join_scratch *scratch = meeting->scratch;
    const float *heights = scratch->heights, error = meeting->error;
    uint8_t *restrict levels = scratch->levels;
    uint16_t next[LEVELS] = {0};
    size_t count =
        cpu->kernels->list_at_least(heights, meeting->place_count, depth, scratch->listed);
    for (size_t i = 0; i < count; i++) {
        levels[i] = level_of(meeting, heights[scratch->listed[i]]);
        next[levels[i]]++;
    }
    meeting->reaching[LEVELS] = 0;
    for (size_t level = LEVELS; level-- > 0;) {
        meeting->reaching[level] = meeting->reaching[level + 1] + next[level];
        next[level] = meeting->reaching[level + 1];
    }

    struct panels rows = panels_from(&cpu->block.panels, meeting->first_place),
                  sorted = scratch->sorted;
    for (size_t i = 0; i < count; i++) {
        size_t from = scratch->listed[i], to = next[levels[i]]++;
        scratch->places[to] = (uint32_t)(meeting->first_place + from);
        scratch->offsets[to] = (uint32_t)cpu_panel_offset(cpu, from, rows.pairs);
        sorted.unit[to] = rows.unit[from];
        sorted.half_square[to] = axis_share(error, rows.half_square[from]) - heights[from];
    }
    for (size_t to = count; to & (cpu->kernels->panel_rows - 1); to++) {
        scratch->offsets[to] = 0;
        sorted.unit[to] = 0;
        sorted.half_square[to] = INFINITY;
    }
    cpu->kernels->gather(&rows, scratch->offsets, count, sorted.steps);
}

/* ---- Comparing ---- */

static float cut_of(const struct meeting *meeting, size_t member)
{
    const struct query_cell *own = meeting->own;
    float range = own->ranges[member], ratio = meeting->ratio;
    if (range < 0)
        return INFINITY;
    float own_part =
        axis_share(meeting->error, own->panels.half_square[member]) - range * range / 2;
    return (own_part * ratio + meeting->scratch->products[member]) * ratio +
           axis_share(meeting->error, meeting->square / 2) - AXIS_ABSOLUTE;
}

static void add_waiting(struct meeting *meeting, uint16_t member, const uint32_t *places,
                        uint32_t hits)
{
    uint32_t query = meeting->own->queries[member];
    prefetch_query(meeting->own->visit.batch, query);
    for (; hits; hits &= hits - 1) {
        uint32_t place = places[__builtin_ctz(hits)];
        prefetch_row(&meeting->cpu->block, place);
        meeting->pair_members[meeting->waiting] = member;
        meeting->pairs[meeting->waiting++] = (struct pair){query, place};
    }
}

static void decide_waiting(struct meeting *meeting)
{
    farout_cpu_decide(&meeting->own->visit, meeting->pairs, meeting->waiting);
    for (size_t i = 0; i < meeting->waiting; i++)
        update_range(meeting->own, meeting->pair_members[i]);
    meeting->waiting = 0;
}

/* The first of the members needs the most rows. */
static void run_tile(struct meeting *meeting, const uint16_t *members, size_t count)
{
    const struct kernels *kernels = meeting->cpu->kernels;
    const struct query_cell *own = meeting->own;
    const struct join_scratch *scratch = meeting->scratch;
    struct probe probes[TILE_QUERIES], *pointers[TILE_QUERIES];
    for (size_t q = 0; q < count; q++) {
        probes[q] = (struct probe){.steps = own->steps + members[q] * own->panels.pairs,
                                   .unit = own->panels.unit[members[q]] * meeting->ratio,
                                   .cut = cut_of(meeting, members[q])};
        pointers[q] = &probes[q];
    }
    size_t rows = meeting->reaching[member_level(meeting, members[0])];
    size_t end = cpu_panel_of(meeting->cpu, rows + kernels->panel_rows - 1);
    own->visit.scratch->pairs += (int64_t)(count * rows);

    uint32_t hits[TILE_QUERIES];
    for (size_t panel = 0;
         (panel = kernels->scan(&scratch->sorted, panel, end, pointers, count, 1, hits)) < end;
         panel++) {
        for (size_t q = 0; q < count; q++)
            if (hits[q])
                add_waiting(meeting, members[q], scratch->places + panel * kernels->panel_rows,
                            hits[q]);
        if (meeting->waiting < DECIDE_AFTER)
            continue;
        decide_waiting(meeting);
        for (size_t q = 0; q < count; q++)
            probes[q].cut = cut_of(meeting, members[q]);
    }
}

static void meet_along_axis(struct meeting *meeting)
{
    float depth = project_queries(meeting), highest = project_rows(meeting, depth);
    if (highest < depth)
        return;
    depth = choose_queries(meeting, highest);
    if (meeting->query_count == 0)
        return;
    meeting->lowest =
        (float)max_real(depth, -meeting->length * cpu_cell_radius(meeting->cpu, meeting->cell));
    meeting->per_level = (float)(LEVELS / max_real(highest - meeting->lowest, AXIS_ABSOLUTE));
    sort_queries(meeting);
    sort_rows(meeting, depth);
    meeting->waiting = 0;
    for (size_t first = 0; first < meeting->query_count; first += TILE_QUERIES)
        run_tile(meeting, meeting->scratch->members + first,
                 min_size(meeting->query_count - first, TILE_QUERIES));
    decide_waiting(meeting);
}

void farout_cpu_meet(struct query_cell *own, uint32_t cell)
{
    struct meeting meeting; /* too large to zero for each of millions of meetings */
    meeting.cpu = own->visit.cpu;
    meeting.scratch = own->visit.scratch->join;
    meeting.own = own;
    meeting.cell = own->visit.cell = &meeting.cpu->block.cells[cell];
    meeting.index = cell;
    if (find_axis(&meeting)) {
        meet_along_axis(&meeting);
        return;
    }
    size_t count = 0;
    for (size_t member = own->begin; member < own->end; member++)
        if (own->homes[member] != cell)
            meeting.scratch->singles[count++] = (uint32_t)member;
    visit_singles(&meeting, count);
}
