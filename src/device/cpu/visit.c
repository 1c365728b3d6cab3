/* Each cell of a district meets the queries that want it: the tile finds the pairs that may be
 * near, and the float64 routine decides them. Several threads may be tightening the same query in
 * other cells. */
#include "device/cpu/cpu.h"

#include <sched.h>

enum { EXACT_GROUP = 4, MAX_CELL_PANELS = MAX_CELL_ROWS / 8 + 2 };

struct visit {
    const struct cpu *cpu;
    struct scratch *scratch;
    const struct cell *cell;
    const struct queries *batch;
    const struct goal *goal;
    double radius; /* a query with k neighbours within this needs no more */
};

struct pair {
    uint32_t query, place;
};

static double bound_of(const struct cpu *cpu, size_t query)
{
    return atomic_load_explicit(&cpu->bounds[query], memory_order_relaxed);
}

/* Offers the query the rows at places [first, end), all at this distance and in ascending order. */
static void offer(const struct visit *visit, size_t query, double distance, size_t first,
                  size_t end)
{
    const struct cpu *cpu = visit->cpu;
    const struct queries *batch = visit->batch;
    if (distance > bound_of(cpu, query))
        return;
    int64_t itself = distance > 0 || visit->goal->foreign ? NO_ROW : query_at(batch, query)->row;
    double *heap = query_heap(batch, query);
    int64_t *rows = query_neighbors(batch, query);
    while (atomic_flag_test_and_set_explicit(&cpu->locks[query], memory_order_acquire))
        sched_yield();
    for (size_t place = first; place < end; place++) {
        int64_t row = rows || distance == 0 ? cpu_row_number(cpu, place) : 0;
        if (row != itself && !heap_offer(heap, rows, batch->k, distance, row))
            break;
    }
    atomic_store_explicit(&cpu->bounds[query], query_bound(batch, heap[0], visit->radius),
                          memory_order_relaxed);
    atomic_flag_clear_explicit(&cpu->locks[query], memory_order_release);
}

static double distance_to(const struct visit *visit, size_t query, size_t place)
{
    const struct cpu *cpu = visit->cpu;
    return metric_distance(cpu->gauges.chords.metric, query_values(visit->batch, query),
                           cpu_row(cpu, place), cpu->base.type, cpu->base.columns);
}

/* Each sum is one long chain of additions, so several run side by side. */
static inline void square_sums(const double *const *queries, const void *const *rows,
                               farout_type type, size_t columns, double *sums)
{
    double running[EXACT_GROUP] = {0};
    for (size_t j = 0; j < columns; j++)
        for (size_t i = 0; i < EXACT_GROUP; i++) {
            double difference = queries[i][j] - value_at(rows[i], type, j);
            running[i] += difference * difference;
        }
    for (size_t i = 0; i < EXACT_GROUP; i++)
        sums[i] = running[i];
}

static void decide(const struct visit *visit, const struct pair *pairs, size_t count)
{
    const struct cpu *cpu = visit->cpu;
    size_t columns = cpu->base.columns;
    farout_type type = cpu->base.type;
    struct metric metric = cpu->gauges.chords.metric;
    for (const struct pair *pair = pairs; !cpu->quadratic && pair < pairs + count; pair++)
        offer(visit, pair->query, distance_to(visit, pair->query, pair->place), pair->place,
              pair->place + 1);
    for (size_t first = 0; cpu->quadratic && first < count; first += EXACT_GROUP) {
        const double *queries[EXACT_GROUP];
        const void *rows[EXACT_GROUP];
        for (size_t i = 0; i < EXACT_GROUP; i++) {
            struct pair pair = pairs[min_size(first + i, count - 1)];
            queries[i] = query_values(visit->batch, pair.query);
            rows[i] = cpu_row(cpu, pair.place);
        }
        double sums[EXACT_GROUP];
        if (type == FAROUT_FLOAT32)
            square_sums(queries, rows, FAROUT_FLOAT32, columns, sums);
        else
            square_sums(queries, rows, FAROUT_FLOAT64, columns, sums);
        for (size_t i = 0; i < EXACT_GROUP && first + i < count; i++) {
            struct pair pair = pairs[first + i];
            double distance = metric_from_sum(metric, sums[i], queries[i], rows[i], type, columns);
            offer(visit, pair.query, distance, pair.place, pair.place + 1);
        }
    }
}

/* One distance serves for all the rows. */
static void visit_uniform(const struct visit *visit, size_t query)
{
    size_t first = visit->cell->first;
    offer(visit, query, distance_to(visit, query, first), first, first + visit->cell->count);
    visit->scratch->pairs++;
}

static void visit_unfiltered(const struct visit *visit, size_t query)
{
    struct pair pairs[MAX_CELL_ROWS];
    for (uint32_t i = 0; i < visit->cell->count; i++)
        pairs[i] = (struct pair){(uint32_t)query, visit->cell->first + i};
    decide(visit, pairs, visit->cell->count);
    visit->scratch->pairs += visit->cell->count;
}

static void update_cut(const struct visit *visit, struct visitor *visitor)
{
    double bound = bound_of(visit->cpu, visitor->query);
    if (bound < 0)
        visitor->probe.cut = INFINITY;
    else
        farout_cpu_gauge(visit->cpu, visit->cell, visitor, LOWER_END, bound);
}

/* The first of the visitors starts earliest. */
static void run_tile(const struct visit *visit, struct visitor *const *visitors, size_t count)
{
    const struct cpu *cpu = visit->cpu;
    size_t panel_rows = cpu->kernels->panel_rows, stop = visit->cell->first + visit->cell->count;
    size_t panel = visitors[0]->start / panel_rows, end = divide_up(stop, panel_rows);
    struct probe *probes[TILE_QUERIES];
    for (size_t q = 0; q < count; q++) {
        update_cut(visit, visitors[q]);
        probes[q] = &visitors[q]->probe;
    }
    visit->scratch->pairs +=
        (int64_t)(count * (stop - max_size(visitors[0]->start, visit->cell->first)));

    uint32_t hits[TILE_QUERIES];
    for (; (panel = farout_cpu_scan(cpu, panel, end, probes, count, LOWER_END, hits)) < end;
         panel++) {
        struct pair pairs[TILE_QUERIES * MAX_PANEL_ROWS];
        size_t found = 0;
        uint32_t lanes = farout_cpu_cell_lanes(cpu, visit->cell, panel);
        for (size_t q = 0; q < count; q++)
            for (uint32_t bits = hits[q] & lanes; bits; bits &= bits - 1) {
                size_t place = panel * panel_rows + (size_t)__builtin_ctz(bits);
                cpu_prefetch_row(cpu, place);
                pairs[found++] = (struct pair){visitors[q]->query, (uint32_t)place};
            }
        decide(visit, pairs, found);
        for (size_t q = 0; q < count; q++)
            if (hits[q] & lanes)
                update_cut(visit, visitors[q]);
    }
}

/* Visitors that skip about as many rings share a tile. */
static void run_tiles(const struct visit *visit, size_t count)
{
    struct visitor *visitors = visit->scratch->visitors, *sorted[MAX_VISITORS];
    int shift = __builtin_ctzl(visit->cpu->kernels->panel_rows);
    uint32_t base = visit->cell->first >> shift, next[MAX_CELL_PANELS + 1] = {0};
    for (size_t i = 0; i < count; i++)
        next[(visitors[i].start >> shift) - base + 1]++;
    for (size_t i = 1; i < (visit->cell->count >> shift) + 2; i++)
        next[i] += next[i - 1];
    for (size_t i = 0; i < count; i++)
        sorted[next[(visitors[i].start >> shift) - base]++] = &visitors[i];
    for (size_t first = 0; first < count; first += TILE_QUERIES)
        run_tile(visit, sorted + first, min_size(count - first, TILE_QUERIES));
}

/* Returns whether the query needs the tile, in which case `visitor` is ready for it. */
static bool admit(const struct visit *visit, size_t query, struct visitor *visitor)
{
    const struct cpu *cpu = visit->cpu;
    double bound = bound_of(cpu, query);
    if (bound < 0)
        return false;
    if (visit->cell->uniform) {
        visit_uniform(visit, query);
        return false;
    }
    if (visit->cell->scale > 0) {
        if (!farout_cpu_approach(cpu, visit->scratch, (size_t)(visit->cell - cpu->cells),
                                 query_values(visit->batch, query), FAROUT_FLOAT64,
                                 outer_chord(&cpu->gauges.chords, bound), visitor))
            return false;
        visitor->query = (uint32_t)query;
        if (visitor->square < INFINITY) {
            if (bound == INFINITY)
                farout_cpu_find_ceiling(cpu, visit->cell, visitor);
            return true;
        }
    }
    visit_unfiltered(visit, query);
    return false;
}

/* The queries that want a district, and their routes over the window of cells that covers it. */
struct guests {
    size_t count, first_cell;
    uint32_t queries[MAX_GUESTS];
};

static void route_guests(const struct visit *visit, const struct guests *guests, size_t end_cell)
{
    const struct cpu *cpu = visit->cpu;
    size_t cells = end_cell - guests->first_cell;
    for (size_t first = 0; first < guests->count; first += POINT_GROUP) {
        const float *points[POINT_GROUP];
        float slacks[POINT_GROUP];
        uint16_t *routes[POINT_GROUP];
        for (size_t p = 0; p < POINT_GROUP; p++) {
            size_t query = guests->queries[min_size(first + p, guests->count - 1)];
            points[p] = cpu->points + query * cpu->width;
            slacks[p] = cpu->slacks[query];
            routes[p] = visit->scratch->routes + (first + p) * DISTRICT_WINDOW;
        }
        farout_cpu_route(cpu, &cpu->cell_map, points, slacks, guests->first_cell,
                         round_up(cells, cpu->kernels->panel_rows), routes);
    }
}

static bool in_range(const struct visit *visit, const struct guests *guests, size_t guest,
                     size_t cell)
{
    const struct cpu *cpu = visit->cpu;
    float distance = cpu_map_reach(cpu, bound_of(cpu, guests->queries[guest]));
    return visit->scratch->routes[guest * DISTRICT_WINDOW + cell - guests->first_cell] <=
           route_code(cpu->cell_map.radii[cell] + distance);
}

static void receive(struct visit *visit, size_t district, struct guests *guests)
{
    const struct cpu *cpu = visit->cpu;
    size_t first = cpu->districts[district], end = cpu->districts[district + 1];
    bool routed = end - first > 1;
    guests->first_cell = first - first % cpu->kernels->panel_rows;
    if (routed)
        route_guests(visit, guests, end);
    for (size_t cell = first; cell < end; cell++) {
        visit->cell = &cpu->cells[cell];
        size_t count = 0;
        for (size_t i = 0; i < guests->count; i++) {
            if (!routed || in_range(visit, guests, i, cell))
                count += admit(visit, guests->queries[i], &visit->scratch->visitors[count]);
            if (count == cpu->visitor_capacity || (count > 0 && i + 1 == guests->count)) {
                run_tiles(visit, count);
                count = 0;
            }
        }
    }
    guests->count = 0;
}

void farout_cpu_visit(const struct cpu *cpu, struct scratch *scratch, size_t district,
                      const struct queries *batch, const struct goal *goal)
{
    struct visit visit = {cpu, scratch, NULL, batch, goal, goal_radius(goal)};
    struct guests guests;
    guests.count = 0;
    uint16_t *word = cpu->wanted + district;
    for (size_t first = 0; first < batch->count;
         first += ROUTE_GROUP, word += cpu->district_map.padded) {
        if (*word == 0)
            continue;
        for (unsigned bits = *word; bits; bits &= bits - 1) {
            guests.queries[guests.count++] = (uint32_t)first + (uint32_t)__builtin_ctz(bits);
            if (guests.count == cpu->guest_capacity)
                receive(&visit, district, &guests);
        }
        *word = 0;
    }
    if (guests.count > 0)
        receive(&visit, district, &guests);
}
