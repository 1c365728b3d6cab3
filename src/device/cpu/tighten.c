/* Tightens queries a batch at a time, in the rounds that device/route.h describes. */
#include "device/cpu/cpu.h"

struct round {
    struct cpu *cpu;
    struct queries batch;
    const struct goal *goal;
    bool first;
    size_t cells; /* about how many each query picks; 0 to only bring scores up to date */
};

/* The districts of some stretches, as runs of consecutive ones. */
struct runs {
    size_t count;
    struct run {
        size_t first, count;
    } runs[STRETCHES / 2];
};

static void find_runs(const struct cpu *cpu, uint64_t stretches, struct runs *runs)
{
    size_t size = cpu_stretch(cpu);
    for (runs->count = 0; stretches; runs->count++) {
        uint64_t past = stretches + (stretches & -stretches); /* carries to the end of the run */
        size_t first = size * (size_t)__builtin_ctzll(stretches);
        size_t end = size * (past ? (size_t)__builtin_ctzll(past) : STRETCHES);
        runs->runs[runs->count] =
            (struct run){first, min_size(end, cpu->district_map.count) - first};
        stretches &= past;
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
    const struct map *map = &cpu->district_map;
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
    uint16_t *wanted = cpu->wanted + query / ROUTE_GROUP * map->padded;
    for (const struct run *run = left.runs; run < left.runs + left.count; run++)
        cpu->kernels->take_within(route + run->first, run->count, limit,
                                  (uint16_t)(1U << query % ROUTE_GROUP), wanted + run->first);
    return true;
}

/* Returns whether the query goes on. */
static bool update_bound(const struct round *round, size_t query)
{
    if (!query_rescore(&round->batch, query, round->goal) || round->cells == 0)
        return false;
    double bound = query_bound(&round->batch, query_heap(&round->batch, query)[0], 0);
    atomic_store_explicit(&round->cpu->bounds[query], bound, memory_order_relaxed);
    return true;
}

static farout_status pick_for_party(void *context, size_t index, size_t worker, farout_error *error)
{
    (void)worker, (void)error;
    const struct round *round = context;
    const struct cpu *cpu = round->cpu;
    struct party *party = &cpu->parties[index];
    size_t first = index * ROUTE_GROUP, end = min_size(first + ROUTE_GROUP, round->batch.count);
    if (round->first)
        farout_cpu_muster(cpu, &round->batch, index);
    bool any = false;
    for (size_t query = first; query < end; query++) {
        cpu->active[query] = (round->first || cpu->active[query]) && update_bound(round, query);
        any |= cpu->active[query];
    }
    party->open = 0;
    if (!any)
        return FAROUT_OK;
    farout_cpu_open_stretches(cpu, &round->batch, index);
    struct runs open;
    find_runs(cpu, party->open, &open);
    for (size_t query = first; query < end; query++)
        if (cpu->active[query])
            cpu->active[query] = pick_cells(round, query, &open) || party->open != party->live;
    return FAROUT_OK;
}

/* Queries that lie close together want few districts, and consecutive ones. A list of only those
 * can be shared out evenly. */
static size_t list_due(const struct cpu *cpu, size_t parties)
{
    size_t size = cpu_stretch(cpu), count = 0;
    for (size_t first = 0; first < cpu->district_map.count; first += MAX_PANEL_ROWS) {
        size_t width = min_size(MAX_PANEL_ROWS, cpu->district_map.count - first);
        uint16_t wanted[MAX_PANEL_ROWS] = {0};
        for (size_t party = 0, stretch = first / size; party < parties; party++)
            if (cpu->parties[party].open >> stretch & 1)
                for (size_t i = 0; i < width; i++)
                    wanted[i] |= cpu->wanted[party * cpu->district_map.padded + first + i];
        for (size_t i = 0; i < width; i++)
            if (wanted[i])
                cpu->due[count++] = (uint32_t)(first + i);
    }
    return count;
}

static void visit_district(const void *context, size_t index, struct spill_buffer *scratch)
{
    const struct round *round = context;
    farout_cpu_visit(round->cpu, scratch, round->cpu->due[index], &round->batch, round->goal);
}

static void send_scouts(const void *context, size_t index, struct spill_buffer *scratch)
{
    (void)scratch;
    const struct round *round = context;
    farout_cpu_scout(round->cpu, &round->batch, index * POINT_GROUP);
}

static farout_status tighten_batch(struct cpu *cpu, struct queries batch, const struct goal *goal,
                                   size_t reach, farout_error *error)
{
    struct workers *workers = cpu->base.job->workers;
    struct round round = {.cpu = cpu, .batch = batch, .goal = goal, .first = true};
    size_t allowed =
        reach == ALL_ROWS
            ? SIZE_MAX
            : divide_up(reach, divide_up(cpu->base.block_rows, cpu->district_map.count));
    size_t parties = divide_up(batch.count, ROUTE_GROUP);
    FAROUT_TRY(
        farout_cpu_for_each(cpu, divide_up(parties, POINT_GROUP), send_scouts, &round, error));
    for (size_t seen = 0;; seen += round.cells) {
        round.cells = round_cells(seen, allowed);
        FAROUT_TRY(farout_workers_run(workers, parties, pick_for_party, &round, error));
        size_t due = list_due(cpu, parties);
        if (due == 0 && !round.first)
            break;
        FAROUT_TRY(farout_cpu_for_each(cpu, due, visit_district, &round, error));
        round.first = false;
    }
    return FAROUT_OK;
}

farout_status farout_cpu_tighten(struct device *device, const struct queries *queries,
                                 const struct goal *goal, size_t reach, farout_error *error)
{
    struct cpu *cpu = (struct cpu *)device;
    if (cpu->district_map.count == 0)
        return FAROUT_OK;
    size_t fitting = device->unindexed ? SIZE_MAX
                                       : cpu->route_capacity / cpu->district_map.padded /
                                             ROUTE_GROUP * ROUTE_GROUP;
    size_t batches = divide_up(queries->count, min_size(fitting, cpu->batch_capacity));
    for (size_t i = 0; i < batches; i++) {
        size_t first = part_start(queries->count, batches, i);
        size_t end = part_start(queries->count, batches, i + 1);
        struct queries batch = queries_slice(queries, first, end - first);
        FAROUT_TRY(device->unindexed ? farout_cpu_tighten_in_order(cpu, &batch, goal, reach, error)
                                     : tighten_batch(cpu, batch, goal, reach, error));
    }
    cpu_collect_pairs(cpu);
    return FAROUT_OK;
}
