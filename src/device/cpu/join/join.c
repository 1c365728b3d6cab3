/* Takes cells of queries through the block's cells, in the rounds of device/route.h. */
#include "device/cpu/join/join.h"
#include "device/cpu/join/state.h"

#include <stdlib.h>

enum {
    FIRST_CELLS = 32, /* of the block, in the first round */
    MOST_FIRST_CELLS = 256,
    GROWTH = 8,
    TASKS_PER_THREAD = 8
};

struct join {
    const struct cpu *cpu;
    const struct queries *batch;
    const struct goal *goal;
    size_t tasks;
};

struct nearest_cells {
    size_t count;
    struct near_cell {
        float square; /* of the distance between the centres */
        uint32_t cell;
    } cells[MOST_FIRST_CELLS];
};

/* Brings the members' scores up to date, and gives up on those that the goal no longer admits. */
static void rescore(struct query_cell *own)
{
    const struct queries *batch = own->visit.batch;
    for (size_t member = own->begin; member < own->end; member++) {
        size_t query = own->queries[member];
        size_t later = own->queries[min_size(member + PREFETCH_AHEAD, own->end - 1)];
        __builtin_prefetch(query_at(batch, later));
        __builtin_prefetch(query_heap(batch, later));
        double bound = query_rescore(batch, query, own->visit.goal)
                           ? query_bound(batch, query_heap(batch, query)[0], 0)
                           : -1;
        atomic_store_explicit(&own->visit.cpu->bounds[query], bound, memory_order_relaxed);
        update_range(own, member);
    }
}

static void start_cell(struct query_cell *own, struct visit visit, size_t index)
{
    const struct cpu *cpu = visit.cpu;
    const struct grouping *joined = &cpu->joined;
    size_t panel_rows = cpu->kernels->panel_rows, pairs = joined->panels.pairs;
    own->visit = visit;
    own->cell = &joined->cells[index];
    own->centre = cell_centre(joined, index);
    own->begin = own->cell->first % panel_rows;
    own->end = own->begin + own->cell->count;
    own->padded = round_up(own->end, panel_rows);
    size_t first = own->cell->first - own->begin;
    own->panels = panels_from(&joined->panels, first);
    own->queries = joined->order + first;
    own->lengths = joined->reach + first;
    for (size_t member = 0; member < own->padded; member++) {
        own->ranges[member] = -INFINITY;
        own->homes[member] = NO_CELL;
    }
    for (size_t member = own->begin; member < own->end; member++) {
        const int32_t *steps = own->panels.steps + cpu_panel_offset(cpu, member, pairs);
        for (size_t j = 0; j < pairs; j++)
            own->steps[member * pairs + j] = steps[j * panel_rows];
    }
    rescore(own);
    farout_cpu_route_one(cpu, &cpu->group_map, own->centre, visit.scratch->points, 0,
                         cpu->group_map.padded, own->route);
}

/* Brings the extents up to date. Returns how far from the centre, on the map, any member must still
 * look; negative if none must. */
static float update_extents(struct query_cell *own)
{
    const struct cpu *cpu = own->visit.cpu;
    if (own->cell->scale == 0) {
        double farthest = -1;
        for (size_t member = own->begin; member < own->end; member++)
            farthest = max_real(farthest, cpu_bound(cpu, own->queries[member]));
        return farthest < 0 ? -1 : own->cell->uniform ? cpu_map_reach(cpu, farthest) : INFINITY;
    }
    float most = -INFINITY;
    for (size_t member = own->begin; member < own->end; member++) {
        float extent = own->lengths[member] + own->ranges[member];
        most = own->extents[cpu_panel_of(cpu, member)] = extent > most ? extent : most;
    }
    return most < 0 ? -1 : map_distance(most / own->cell->scale, cpu->map_scale, cpu->base.columns);
}

/* Returns the code within which about `wanted` cell groups are to be met next; NO_ROUTE if no more
 * can matter. */
static uint16_t plan_round(struct query_cell *own, size_t wanted)
{
    const struct kernels *kernels = own->visit.cpu->kernels;
    const struct map *map = &own->visit.cpu->group_map;
    float reach = update_extents(own);
    uint16_t nearest =
        reach < 0 ? NO_ROUTE : kernels->prune(own->route, map->radii, map->count, reach);
    if (nearest == NO_ROUTE)
        return NO_ROUTE;
    struct limit_search search = limit_search_start(
        nearest, kernels->count_within(own->route, map->count, NO_ROUTE - 1), wanted);
    while (search.low < search.high)
        limit_tried(&search,
                    kernels->count_within(own->route, map->count, (uint16_t)limit_to_try(&search)));
    return (uint16_t)search.high;
}

/* Rules the cell group out, if the round's limit takes it in. */
static bool take_group(struct query_cell *own, size_t group, uint16_t limit)
{
    if (limit == NO_ROUTE || own->route[group] > limit)
        return false;
    own->route[group] = NO_ROUTE;
    return true;
}

static int nearer_first(const void *left, const void *right)
{
    float a = ((const struct near_cell *)left)->square,
          b = ((const struct near_cell *)right)->square;
    return (a > b) - (a < b);
}

static void take_nearest(struct query_cell *own, size_t wanted, struct nearest_cells *nearest)
{
    const struct cpu *cpu = own->visit.cpu;
    const uint32_t *first_cells = cpu->block.cell_groups;
    uint16_t limit = plan_round(own, wanted);
    nearest->count = 0;
    for (size_t group = 0; group < cpu->group_map.count; group++) {
        if (nearest->count > MOST_FIRST_CELLS - MAX_GROUP_CELLS || !take_group(own, group, limit))
            continue;
        for (uint32_t cell = first_cells[group]; cell < first_cells[group + 1]; cell++) {
            float square =
                cpu->kernels->point(own->centre, FAROUT_FLOAT64, cell_centre(&cpu->block, cell),
                                    cpu->map_scale, cpu->base.columns, own->visit.scratch->points);
            nearest->cells[nearest->count++] = (struct near_cell){square, cell};
        }
    }
    qsort(nearest->cells, nearest->count, sizeof *nearest->cells, nearer_first);
}

/* A query with no bound yet gets a good one by starting with its own nearest cell. */
static void visit_homes(struct query_cell *own, const struct nearest_cells *nearest)
{
    const struct cpu *cpu = own->visit.cpu;
    struct cpu_scratch *scratch = own->visit.scratch;
    uint32_t cells[MAX_FANOUT] = {0}, *chosen = scratch->join->singles;
    struct centres centres = {.origin = own->centre,
                              .scale = own->cell->scale,
                              .count = min_size(nearest->count, cpu->fanout)};
    for (size_t c = 0; c < centres.count; c++)
        cells[c] = nearest->cells[c].cell;
    farout_cpu_centres_of_cells(cpu, scratch, cells, &centres);
    farout_cpu_label(&cpu->joined, scratch, own->cell->first, own->cell->count, &centres);
    const uint8_t *labels = cpu->joined.labels + (own->cell->first - own->begin);
    for (size_t c = 0; c < centres.count; c++) {
        size_t count = 0;
        for (size_t member = own->begin; member < own->end; member++)
            if (labels[member] == c && own->ranges[member] == INFINITY) {
                own->homes[member] = cells[c];
                chosen[count++] = own->queries[member];
            }
        own->visit.cell = &cpu->block.cells[cells[c]];
        farout_cpu_visit_cell(&own->visit, chosen, count);
    }
    for (size_t member = own->begin; member < own->end; member++)
        update_range(own, member);
    update_extents(own);
}

/* The first cells bring the bounds down, so they are met strictly in order of distance. */
static void meet_nearest(struct query_cell *own, size_t wanted)
{
    struct nearest_cells nearest;
    take_nearest(own, wanted, &nearest);
    if (nearest.count > 0 && own->visit.cpu->kernels->largest(own->ranges, own->padded) == INFINITY)
        visit_homes(own, &nearest);
    for (size_t i = 0; i < nearest.count; i++)
        farout_cpu_meet(own, nearest.cells[i].cell);
}

/* In a later round, the task's cells meet each of the block's in turn, while it is in cache. */
static farout_status meet_round(struct query_cell *cells, const uint16_t *limits, size_t count,
                                farout_error *error)
{
    const struct cpu *cpu = cells->visit.cpu;
    const uint32_t *first_cells = cpu->block.cell_groups;
    for (size_t group = 0; group < cpu->group_map.count; group++) {
        unsigned takers = 0;
        for (size_t i = 0; i < count; i++)
            takers |= (unsigned)take_group(&cells[i], group, limits[i]) << i;
        for (uint32_t cell = first_cells[group]; takers && cell < first_cells[group + 1]; cell++) {
            FAROUT_TRY(farout_monitor_check(cpu->base.job->monitor, error));
            for (unsigned left = takers; left; left &= left - 1)
                farout_cpu_meet(&cells[__builtin_ctz(left)], cell);
        }
    }
    return FAROUT_OK;
}

static farout_status run_task(void *context, size_t task, size_t worker, farout_error *error)
{
    const struct join *join = context;
    const struct cpu *cpu = join->cpu;
    struct visit visit = {cpu,        &cpu->scratch[worker],  NULL, join->batch,
                          join->goal, goal_radius(join->goal)};
    struct query_cell *cells = visit.scratch->join->query_cells;
    size_t first = part_start(cpu->joined.cell_count, join->tasks, task);
    size_t count = part_start(cpu->joined.cell_count, join->tasks, task + 1) - first;
    size_t wanted = divide_up(FIRST_CELLS * cpu->group_map.count, cpu->block.cell_count);
    for (size_t i = 0; i < count; i++) {
        start_cell(&cells[i], visit, first + i);
        meet_nearest(&cells[i], wanted);
    }
    /* A k-th distance ends a query's search by itself, once it is within the goal's radius. */
    bool drops_early = join->goal->score != SCORE_KTH && visit.radius > 0;
    for (bool any = true; any;) {
        uint16_t limits[MOST_TASK_CELLS];
        wanted *= GROWTH;
        any = false;
        for (size_t i = 0; i < count; i++) {
            if (drops_early)
                rescore(&cells[i]);
            limits[i] = plan_round(&cells[i], wanted);
            any |= limits[i] != NO_ROUTE;
        }
        if (any)
            FAROUT_TRY(meet_round(cells, limits, count, error));
    }
    for (size_t i = 0; i < count; i++)
        rescore(&cells[i]);
    return FAROUT_OK;
}

farout_status farout_cpu_join(struct cpu *cpu, const struct queries *batch, const struct goal *goal,
                              farout_error *error)
{
    struct grouping *joined = &cpu->joined;
    size_t threads = cpu->base.job->threads;
    joined->values = (const char *)query_values(batch, 0);
    joined->stride = query_bytes(batch);
    joined->cell_rows =
        clamp_size(batch->count / (4 * threads), SMALL_CELL_ROWS, cpu->block.cell_rows);
    FAROUT_TRY(farout_cpu_split(joined, batch->count, error));
    FAROUT_TRY(farout_cpu_pack(joined, error));
    size_t task_cells =
        clamp_size(joined->cell_count / (TASKS_PER_THREAD * threads), 1, cpu->task_cells);
    struct join join = {cpu, batch, goal, divide_up(joined->cell_count, task_cells)};
    return farout_workers_run(cpu->base.job->workers, join.tasks, run_task, &join, error);
}
