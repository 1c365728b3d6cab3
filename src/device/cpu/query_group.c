/* Lets a party of queries skip whole stretches of the map. Its first query is the scout, whose
 * route is always planned in full. By the triangle inequality, a district that lies beyond the
 * scout's distance from a query plus that query's reach cannot matter to it. Queries that lie close
 * together thus plan and scan a small part of their routes, and scattered ones lose a sixteenth
 * more. */
#include "device/cpu/cpu.h"

static uint16_t *scout_route(const struct cpu *cpu, size_t party)
{
    return cpu->scout_routes + party * cpu->district_map.padded;
}

static float *point_of(const struct cpu *cpu, size_t query)
{
    return cpu->points + query * cpu->width;
}

/* No less than the distance between the two points before they were rounded. */
static float separation(const struct cpu *cpu, size_t a, size_t b)
{
    double square = 0;
    for (size_t j = 0; j < cpu->base.columns; j++) {
        double difference = (double)point_of(cpu, a)[j] - point_of(cpu, b)[j];
        square += difference * difference;
    }
    return map_distance(sqrt(square) + cpu->slacks[a] + cpu->slacks[b], 1, cpu->base.columns);
}

void farout_cpu_scout(const struct cpu *cpu, const struct queries *batch, size_t first_party)
{
    size_t parties = divide_up(batch->count, ROUTE_GROUP);
    const float *points[POINT_GROUP];
    float slacks[POINT_GROUP];
    uint16_t *routes[POINT_GROUP];
    for (size_t p = 0; p < POINT_GROUP; p++) {
        size_t party = min_size(first_party + p, parties - 1), scout = party * ROUTE_GROUP;
        slacks[p] = farout_cpu_map_point(cpu, query_values(batch, scout), point_of(cpu, scout));
        points[p] = point_of(cpu, scout);
        routes[p] = scout_route(cpu, party);
    }
    farout_cpu_route(cpu, &cpu->district_map, points, slacks, 0, cpu->district_map.padded, routes);
}

void farout_cpu_muster(const struct cpu *cpu, const struct queries *batch, size_t party)
{
    size_t scout = party * ROUTE_GROUP;
    for (size_t query = scout; query < min_size(scout + ROUTE_GROUP, batch->count); query++) {
        cpu->slacks[query] =
            farout_cpu_map_point(cpu, query_values(batch, query), point_of(cpu, query));
        cpu->separations[query] = separation(cpu, scout, query);
    }
    size_t stretches = divide_up(cpu->district_map.count, cpu_stretch(cpu));
    cpu->parties[party] = (struct party){.live = UINT64_MAX >> (STRETCHES - stretches)};
}

/* Rules out the stretches that have no district within `distance` of the scout, and gives the
 * nearest code in each of the others. */
static void narrow(const struct cpu *cpu, size_t party, float distance, uint16_t *nearest)
{
    const struct map *map = &cpu->district_map;
    uint64_t *live = &cpu->parties[party].live;
    size_t size = cpu_stretch(cpu);
    for (uint64_t left = *live; left; left &= left - 1) {
        size_t stretch = (size_t)__builtin_ctzll(left), first = stretch * size;
        nearest[stretch] = cpu->kernels->prune(scout_route(cpu, party) + first, map->radii + first,
                                               min_size(size, map->count - first), distance);
        if (nearest[stretch] == NO_ROUTE)
            *live &= ~((uint64_t)1 << stretch);
    }
}

/* The stretches in which some query may have its nearest district. */
static uint64_t nearby(uint64_t live, const uint16_t *nearest, float spread)
{
    uint16_t least = NO_ROUTE;
    for (uint64_t left = live; left; left &= left - 1)
        least = (uint16_t)min_size(least, nearest[__builtin_ctzll(left)]);
    uint16_t limit = route_code(route_distance(least) + 2 * spread);
    uint64_t near = 0;
    for (uint64_t left = live; left; left &= left - 1)
        if (nearest[__builtin_ctzll(left)] <= limit)
            near |= left & -left;
    return near;
}

/* A stretch at a time, so that it stays in cache for the whole party. */
static void plan(const struct cpu *cpu, size_t first, size_t end, uint64_t stretches)
{
    const struct map *map = &cpu->district_map;
    size_t size = cpu_stretch(cpu);
    for (; stretches; stretches &= stretches - 1) {
        size_t start = (size_t)__builtin_ctzll(stretches) * size;
        for (size_t query = first; query < end; query += POINT_GROUP) {
            const float *points[POINT_GROUP];
            uint16_t *routes[POINT_GROUP];
            for (size_t p = 0; p < POINT_GROUP; p++) {
                points[p] = point_of(cpu, query + p);
                routes[p] = cpu_route_of(cpu, query + p) + start;
            }
            farout_cpu_route(cpu, map, points, cpu->slacks + query, start,
                             min_size(map->padded - start, size), routes);
        }
    }
}

void farout_cpu_open_stretches(const struct cpu *cpu, const struct queries *batch, size_t index)
{
    struct party *party = &cpu->parties[index];
    size_t first = index * ROUTE_GROUP, end = min_size(first + ROUTE_GROUP, batch->count);
    float spread = 0, reach = 0;
    for (size_t query = first; query < end; query++) {
        if (!cpu->active[query])
            continue;
        spread = fmaxf(spread, cpu->separations[query]);
        reach = fmaxf(reach, cpu->separations[query] + cpu_map_reach(cpu, cpu->bounds[query]));
    }
    uint16_t nearest[STRETCHES];
    narrow(cpu, index, map_distance(reach, 1, cpu->base.columns), nearest);
    /* Without a bound nothing can be ruled out yet, but the first round wants only one district. */
    party->open = party->planned == 0 && reach == INFINITY ? nearby(party->live, nearest, spread)
                                                           : party->live;
    plan(cpu, first, end, party->open & ~party->planned);
    party->planned |= party->open;
}
