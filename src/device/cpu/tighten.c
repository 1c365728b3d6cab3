/* Tightens queries a batch at a time, in the rounds that device/route.h describes. */
#include "device/cpu/cpu.h"
#include "device/cpu/join/join.h"

struct round {
    struct cpu *cpu;
    struct queries batch;
    const struct goal *goal;
    bool first;
    size_t cells; /* about how many each query picks; 0 to only bring scores up to date */
};

/* The cell groups of some segments, as runs of consecutive ones. */
struct runs {
    size_t count;
    struct run {
        size_t first, count;
    } runs[SEGMENTS / 2];
};

static void find_runs(const struct cpu *cpu, uint64_t segments, struct runs *runs)
{
    size_t size = cpu_segment_size(cpu);
    for (runs->count = 0; segments; runs->count++) {
        uint64_t past = segments + (segments & -segments); /* carries to the end of the run */
        size_t first = size * (size_t)__builtin_ctzll(segments);
        size_t end = size * (past ? (size_t)__builtin_ctzll(past) : SEGMENTS);
        runs->runs[runs->count] = (struct run){first, min_size(end, cpu->group_map.count) - first};
        segments &= past;
    }
}

static size_t count_within(const struct cpu *cpu, const uint16_t *route, const struct runs *runs,
                           uint16_t limit)
{
    size_t total = 0;
    for (const struct run *run = runs->runs; run < runs->runs + runs->count; run++)
        total += cpu->kernels->count_within(route + run->first, run->count, limit);
    return total;
}

static uint16_t find_limit(const struct cpu *cpu, const uint16_t *route, const struct runs *runs,
                           uint16_t nearest, size_t wanted)
{
    if (wanted == 1)
        return nearest;
    struct limit_search search =
        limit_search_start(nearest, count_within(cpu, route, runs, NO_ROUTE - 1), wanted);
    while (search.low < search.high)
        limit_tried(&search, count_within(cpu, route, runs, (uint16_t)limit_to_try(&search)));
    return (uint16_t)search.high;
}

/* Returns whether the query picked any cell. */
static bool pick_cells(const struct round *round, size_t query, const struct runs *open)
{
    const struct cpu *cpu = round->cpu;
    const struct map *map = &cpu->group_map;
    uint16_t *route = cpu_route_of(cpu, query), nearest = NO_ROUTE;
    float reach = cpu_map_reach(cpu, cpu->bounds[query]);
    struct runs left;
    left.count = 0;
    for (const struct run *run = open->runs; run < open->runs + open->count; run++) {
        uint16_t least =
            cpu->kernels->prune(route + run->first, map->radii + run->first, run->count, reach);
        nearest = least < nearest ? least : nearest;
        if (least != NO_ROUTE)
            left.runs[left.count++] = *run;
    }
    if (nearest == NO_ROUTE)
        return false;
    uint16_t limit = find_limit(cpu, route, &left, nearest, round->cells);
    uint16_t *wanted = cpu->wanted + query / QUERY_GROUP * map->padded;
    for (const struct run *run = left.runs; run < left.runs + left.count; run++)
        cpu->kernels->take_within(route + run->first, run->count, limit,
                                  (uint16_t)(1U << query % QUERY_GROUP), wanted + run->first);
    return true;
}

/* Returns whether the query is still searching. */
static bool update_bound(const struct round *round, size_t query)
{
    if (!query_rescore(&round->batch, query, round->goal) || round->cells == 0)
        return false;
    double bound = query_bound(&round->batch, query_heap(&round->batch, query)[0], 0);
    atomic_store_explicit(&round->cpu->bounds[query], bound, memory_order_relaxed);
    return true;
}

static farout_status pick_for_group(void *context, size_t index, size_t worker, farout_error *error)
{
    (void)worker, (void)error;
    const struct round *round = context;
    const struct cpu *cpu = round->cpu;
    struct query_group *query_group = &cpu->query_groups[index];
    size_t first = index * QUERY_GROUP, end = min_size(first + QUERY_GROUP, round->batch.count);
    if (round->first)
        farout_cpu_start_query_group(cpu, &round->batch, index);
    bool any = false;
    for (size_t query = first; query < end; query++) {
        cpu->active[query] = (round->first || cpu->active[query]) && update_bound(round, query);
        any |= cpu->active[query];
    }
    query_group->open = 0;
    if (!any)
        return FAROUT_OK;
    farout_cpu_open_segments(cpu, &round->batch, index);
    struct runs open;
    find_runs(cpu, query_group->open, &open);
    for (size_t query = first; query < end; query++)
        if (cpu->active[query])
            cpu->active[query] =
                pick_cells(round, query, &open) || query_group->open != query_group->live;
    return FAROUT_OK;
}

/* Lists the cell groups that some query picked. Queries that lie close together pick a few
 * consecutive ones, so only such a list divides evenly among the threads. */
static size_t list_picked(const struct cpu *cpu, size_t query_groups)
{
    size_t size = cpu_segment_size(cpu), count = 0;
    for (size_t first = 0; first < cpu->group_map.count; first += MAX_PANEL_ROWS) {
        size_t width = min_size(MAX_PANEL_ROWS, cpu->group_map.count - first);
        uint16_t wanted[MAX_PANEL_ROWS] = {0};
        for (size_t query_group = 0, segment = first / size; query_group < query_groups;
             query_group++)
            if (cpu->query_groups[query_group].open >> segment & 1)
                for (size_t i = 0; i < width; i++)
                    wanted[i] |= cpu->wanted[query_group * cpu->group_map.padded + first + i];
        for (size_t i = 0; i < width; i++)
            if (wanted[i])
                cpu->picked[count++] = (uint32_t)(first + i);
    }
    return count;
}

static void visit_group(const void *context, size_t index, struct cpu_scratch *scratch)
{
    const struct round *round = context;
    farout_cpu_visit_group(round->cpu, scratch, round->cpu->picked[index], &round->batch,
                           round->goal);
}

static void route_pivots(const void *context, size_t index, struct cpu_scratch *scratch)
{
    (void)scratch;
    const struct round *round = context;
    farout_cpu_route_pivots(round->cpu, &round->batch, index * POINT_GROUP);
}

static farout_status tighten_batch(struct cpu *cpu, struct queries batch, const struct goal *goal,
                                   size_t reach, farout_error *error)
{
    struct workers *workers = cpu->base.job->workers;
    struct round round = {.cpu = cpu, .batch = batch, .goal = goal, .first = true};
    size_t allowed = reach == ALL_ROWS
                         ? SIZE_MAX
                         : divide_up(reach, divide_up(cpu->base.block_rows, cpu->group_map.count));
    size_t query_groups = divide_up(batch.count, QUERY_GROUP);
    FAROUT_TRY(farout_cpu_for_each(cpu, divide_up(query_groups, POINT_GROUP), route_pivots, &round,
                                   error));
    for (size_t seen = 0;; seen += round.cells) {
        round.cells = round_cells(seen, allowed);
        FAROUT_TRY(farout_workers_run(workers, query_groups, pick_for_group, &round, error));
        size_t picked = list_picked(cpu, query_groups);
        if (picked == 0 && !round.first)
            break;
        FAROUT_TRY(farout_cpu_for_each(cpu, picked, visit_group, &round, error));
        round.first = false;
    }
    return FAROUT_OK;
}

static size_t batch_limit(const struct cpu *cpu)
{
    if (cpu->base.unindexed)
        return cpu->batch_capacity;
    size_t routable = cpu->route_capacity / cpu->group_map.padded / QUERY_GROUP * QUERY_GROUP;
    return min_size(routable, cpu->batch_capacity);
}

farout_status farout_cpu_tighten(struct device *device, const struct queries *queries,
                                 const struct goal *goal, size_t reach, farout_error *error)
{
    struct cpu *cpu = (struct cpu *)device;
    if (device->block_rows == 0)
        return FAROUT_OK;
    bool joins = reach == ALL_ROWS && farout_cpu_worth_joining(cpu, queries->count);
    size_t batches = divide_up(queries->count, joins ? cpu->join_capacity : batch_limit(cpu));
    for (size_t i = 0; i < batches; i++) {
        size_t first = part_start(queries->count, batches, i);
        size_t end = part_start(queries->count, batches, i + 1);
        struct queries batch = queries_slice(queries, first, end - first);
        if (joins)
            FAROUT_TRY(farout_cpu_join(cpu, &batch, goal, error));
        else if (device->unindexed)
            FAROUT_TRY(farout_cpu_tighten_in_order(cpu, &batch, goal, reach, error));
        else
            FAROUT_TRY(tighten_batch(cpu, batch, goal, reach, error));
    }
    cpu_collect_pairs(cpu);
    return FAROUT_OK;
}
