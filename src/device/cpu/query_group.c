/* Lets a group of queries skip whole segments of the map. The group's first query is its pivot,
 * whose route is always planned in full. By the triangle inequality, a cell group cannot matter to
 * a query if it is farther from the pivot than the query is, plus the query's reach. Queries that
 * lie close together thus plan and scan only a small part of their routes, and scattered ones cost
 * a sixteenth more. */
#include "device/cpu/cpu.h"

static uint16_t *pivot_route(const struct cpu *cpu, size_t group)
{
    return cpu->pivot_routes + group * cpu->group_map.padded;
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

void farout_cpu_route_pivots(const struct cpu *cpu, const struct queries *batch, size_t first_group)
{
    size_t query_groups = divide_up(batch->count, QUERY_GROUP);
    const float *points[POINT_GROUP];
    float slacks[POINT_GROUP];
    uint16_t *routes[POINT_GROUP];
    for (size_t p = 0; p < POINT_GROUP; p++) {
        size_t group = min_size(first_group + p, query_groups - 1), pivot = group * QUERY_GROUP;
        slacks[p] = farout_cpu_map_point(cpu, query_values(batch, pivot), point_of(cpu, pivot));
        points[p] = point_of(cpu, pivot);
        routes[p] = pivot_route(cpu, group);
    }
    farout_cpu_route(cpu, &cpu->group_map, points, slacks, 0, cpu->group_map.padded, routes);
}

void farout_cpu_start_query_group(const struct cpu *cpu, const struct queries *batch, size_t group)
{
    size_t pivot = group * QUERY_GROUP;
    for (size_t query = pivot; query < min_size(pivot + QUERY_GROUP, batch->count); query++) {
        cpu->slacks[query] =
            farout_cpu_map_point(cpu, query_values(batch, query), point_of(cpu, query));
        cpu->separations[query] = separation(cpu, pivot, query);
    }
    size_t segments = divide_up(cpu->group_map.count, cpu_segment_size(cpu));
    cpu->query_groups[group] = (struct query_group){.live = UINT64_MAX >> (SEGMENTS - segments)};
}

/* Rules out the segments that have no cell group within `distance` of the pivot, and gives the
 * nearest code in each of the others. */
static void prune_segments(const struct cpu *cpu, size_t group, float distance, uint16_t *nearest)
{
    const struct map *map = &cpu->group_map;
    uint64_t *live = &cpu->query_groups[group].live;
    size_t size = cpu_segment_size(cpu);
    for (uint64_t left = *live; left; left &= left - 1) {
        size_t segment = (size_t)__builtin_ctzll(left), first = segment * size;
        nearest[segment] = cpu->kernels->prune(pivot_route(cpu, group) + first, map->radii + first,
                                               min_size(size, map->count - first), distance);
        if (nearest[segment] == NO_ROUTE)
            *live &= ~((uint64_t)1 << segment);
    }
}

/* The segments in which some query may have its nearest cell group. */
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

/* Plans the routes a segment at a time, so that the segment stays in cache for the whole group. */
static void plan(const struct cpu *cpu, size_t first, size_t end, uint64_t segments)
{
    const struct map *map = &cpu->group_map;
    size_t size = cpu_segment_size(cpu);
    for (; segments; segments &= segments - 1) {
        size_t start = (size_t)__builtin_ctzll(segments) * size;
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

void farout_cpu_open_segments(const struct cpu *cpu, const struct queries *batch, size_t index)
{
    struct query_group *group = &cpu->query_groups[index];
    size_t first = index * QUERY_GROUP, end = min_size(first + QUERY_GROUP, batch->count);
    float spread = 0, reach = 0;
    for (size_t query = first; query < end; query++) {
        if (!cpu->active[query])
            continue;
        spread = fmaxf(spread, cpu->separations[query]);
        reach = fmaxf(reach, cpu->separations[query] + cpu_map_reach(cpu, cpu->bounds[query]));
    }
    uint16_t nearest[SEGMENTS];
    prune_segments(cpu, index, map_distance(reach, 1, cpu->base.columns), nearest);
    /* Without a bound nothing can be ruled out, but the first round picks only one cell group. */
    group->open = group->planned == 0 && reach == INFINITY ? nearby(group->live, nearest, spread)
                                                           : group->live;
    plan(cpu, first, end, group->open & ~group->planned);
    group->planned |= group->open;
}
