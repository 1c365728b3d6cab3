/* Keeps each probe's bounds, pending rows and exact heap in step. */
#include "device/cpu/int8/probes.h"

struct int8_search farout_int8_search_of(struct int8_cpu *cpu, struct probes probes,
                                         const struct goal *goal, bool screening)
{
    double radius = goal_radius(goal);
    return (struct int8_search){cpu,       probes, goal,
                                screening, radius, int8_inner(&cpu->units, radius)};
}

static double *uppers_of(const struct int8_search *search, size_t index)
{
    return search->probes.uppers + index * search->goal->k;
}

static struct pending *pending_of(const struct int8_search *search, size_t index)
{
    return search->probes.pending + index * search->cpu->most_pending;
}

static void set_limit(const struct int8_search *search, size_t index, float limit)
{
    atomic_store_explicit(&search->probes.limits[index], limit, memory_order_relaxed);
}

/* Takes the bounds from the exact heap, which has every row that has been offered. */
static void follow_heap(const struct int8_search *search, size_t index)
{
    const struct queries *records = &search->probes.records;
    const double *heap = query_heap(records, index);
    double *uppers = uppers_of(search, index);
    bool goes_on =
        search->screening ? heap[0] >= search->radius : query_rescore(records, index, search->goal);
    for (size_t i = 0; i < records->k; i++)
        uppers[i] = int8_outer(&search->cpu->units, heap[i]);
    search->probes.each[index].pending = 0;
    set_limit(search, index, goes_on ? int8_limit(uppers[0], INT8_MAYBE) : -INFINITY);
}

void farout_probe_start(const struct int8_search *search, size_t index,
                        struct int8_scratch *scratch)
{
    const struct int8_cpu *cpu = search->cpu;
    int8_t *codes = cpu->probe_codes + index * cpu->depth;
    cpu->kernels->point(query_values(&search->probes.records, index), FAROUT_FLOAT64, cpu->frame,
                        cpu->base.columns, scratch->point);
    struct int8_row row = cpu->kernels->encode(scratch->point, cpu->depth, codes);
    search->probes.each[index] = (struct probe){codes, row, NO_POSITION, 0, ATOMIC_FLAG_INIT};
    follow_heap(search, index);
}

void farout_probe_start_own(const struct int8_search *search, size_t index, size_t position)
{
    const struct int8_cpu *cpu = search->cpu;
    if (position == NO_POSITION) {
        set_limit(search, index, -INFINITY);
        return;
    }
    search->probes.each[index] =
        (struct probe){cpu->codes + position * cpu->depth, cpu->rows[position], (uint32_t)position,
                       0, ATOMIC_FLAG_INIT};
    query_start(&search->probes.records, index, cpu->block.rows[position]);
    if (search->screening)
        query_restart(&search->probes.records, index, search->radius);
    else if (search->goal->bounded)
        query_restart(&search->probes.records, index, search->goal->bound);
    follow_heap(search, index);
}

void farout_probe_limit(const struct int8_search *search, size_t index, double upper)
{
    for (size_t i = 0; i < search->goal->k; i++)
        uppers_of(search, index)[i] = upper;
    set_limit(search, index, int8_limit(upper, INT8_MAYBE));
}

/* Drops the pending rows that k others are surely nearer than, and returns how many are left. */
static size_t prune_pending(const struct int8_search *search, size_t index)
{
    struct probe *probe = &search->probes.each[index];
    struct pending *pending = pending_of(search, index);
    double bound = uppers_of(search, index)[0];
    uint32_t kept = 0;
    for (size_t i = 0; i < probe->pending; i++) {
        pending[kept] = pending[i];
        kept += pending[i].lower <= bound;
    }
    return probe->pending = kept;
}

void farout_probe_offer(const struct int8_search *search, size_t index, size_t place,
                        struct int8_interval interval, struct int8_scratch *scratch)
{
    const struct int8_cpu *cpu = search->cpu;
    struct probe *probe = &search->probes.each[index];
    double *uppers = uppers_of(search, index);
    if (probe_is_done(search, index) || interval.lower > uppers[0] ||
        cpu->positions[place] == probe->position)
        return;
    /* The row's number is a cache miss, and matters only in these cases. */
    if ((interval.lower <= 0 || goal_excludes_others(search->goal)) &&
        !goal_pairs(search->goal, query_at(&search->probes.records, index)->row,
                    cpu->block.rows[cpu->positions[place]]))
        return;

    pending_of(search, index)[probe->pending++] =
        (struct pending){(uint32_t)place, (float)interval.lower};
    if (heap_offer(uppers, NULL, search->goal->k, interval.upper, 0))
        set_limit(search, index, int8_limit(uppers[0], INT8_MAYBE));
    bool misses_goal = uppers[0] < search->inner_radius;
    if (misses_goal && search->screening)
        set_limit(search, index, -INFINITY);
    else if (misses_goal || (probe->pending == cpu->most_pending &&
                             4 * prune_pending(search, index) > 3 * cpu->most_pending))
        farout_probe_resolve(search, index, scratch);
}

bool farout_probe_may_end(const struct int8_search *search, size_t index)
{
    /* Any other score can miss the goal while the k-th distance is still beyond the radius. */
    if (search->goal->score != SCORE_KTH && !search->screening)
        return search->radius > 0;
    const struct pending *pending = pending_of(search, index);
    const double *heap = query_heap(&search->probes.records, index);
    size_t within = 0;
    for (size_t i = 0; i < search->probes.each[index].pending; i++)
        within += pending[i].lower <= search->inner_radius;
    for (size_t i = 0; i < search->goal->k; i++)
        within += heap[i] < search->radius;
    return within >= search->goal->k;
}

static void sort_pending(struct pending *pending, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        struct pending moved = pending[i];
        size_t hole = i;
        for (; hole > 0 && pending[hole - 1].lower > moved.lower; hole--)
            pending[hole] = pending[hole - 1];
        pending[hole] = moved;
    }
}

static const double *values_of(const struct int8_search *search, size_t index,
                               struct int8_scratch *scratch)
{
    const struct int8_cpu *cpu = search->cpu;
    size_t position = search->probes.each[index].position;
    if (position == NO_POSITION)
        return query_values(&search->probes.records, index);
    widen_row(cpu, position, scratch->values);
    return scratch->values;
}

/* Enters from 1 to EXACT_GROUP rows in the exact heap. */
static void enter_rows(const struct int8_search *search, size_t index, const double *values,
                       const struct pending *pending, size_t count, struct int8_scratch *scratch)
{
    const struct int8_cpu *cpu = search->cpu;
    const struct device *device = &cpu->base;
    const struct queries *records = &search->probes.records;
    const void *rows[EXACT_GROUP];
    double sums[EXACT_GROUP];
    for (size_t r = 0; r < EXACT_GROUP; r++) {
        size_t position = cpu->positions[pending[min_size(r, count - 1)].place];
        rows[r] = row_values(cpu, position);
        prefetch_bytes(rows[r], 256);
        __builtin_prefetch(&cpu->block.rows[position]);
    }
    for (size_t r = 0; device->divides && r < EXACT_GROUP; r++) {
        double *unit_row = scratch->values + (1 + min_size(r, count - 1)) * device->columns;
        if (r < count)
            widen_row(cpu, cpu->positions[pending[r].place], unit_row);
        rows[r] = unit_row;
    }
    farout_type type = device->divides ? FAROUT_FLOAT64 : device->type;
    cpu->kernels->square_sums(values, rows, type, device->columns, sums);
    for (size_t r = 0; r < count; r++)
        heap_offer(
            query_heap(records, index), query_neighbors(records, index), records->k,
            metric_from_sum(device->job->metric, sums[r], values, rows[r], type, device->columns),
            cpu->block.rows[cpu->positions[pending[r].place]]);
}

/* The filter cannot tell near copies apart. So this drops those that a quicker sum than the exact
 * one puts beyond `kth`, and returns how many rows are left. Multiplying by the inverse of a length
 * moves a row by less than 2^-51. */
static size_t drop_far_copies(const struct int8_search *search, const double *values, double kth,
                              struct pending *pending, size_t count)
{
    const struct int8_cpu *cpu = search->cpu;
    const struct device *device = &cpu->base;
    double chord = outer_chord(&cpu->units.chords, kth) * (1 + CHORD_MARGIN) +
                   (device->divides ? 0x1p-50 : 0) + SHORTEST_CHORD;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        size_t position = cpu->positions[pending[i].place];
        double sum = pending[i].lower > 0
                         ? 0
                         : cpu->kernels->quick_square_sum(
                               values, row_values(cpu, position), device->type,
                               device->divides ? 1 / cpu->lengths[position] : 1, device->columns);
        pending[kept] = pending[i];
        kept += sum <= chord * chord || sum == INFINITY;
    }
    return kept;
}

/* The nearest go first, since their distances rule out most of the others. */
void farout_probe_resolve(const struct int8_search *search, size_t index,
                          struct int8_scratch *scratch)
{
    if (probe_is_done(search, index) || search->probes.each[index].pending == 0)
        return;
    struct pending *pending = pending_of(search, index);
    size_t count = prune_pending(search, index);
    const double *values = values_of(search, index, scratch);
    const double *heap = query_heap(&search->probes.records, index);
    count = drop_far_copies(search, values, heap[0], pending, count);
    sort_pending(pending, count);
    for (size_t first = 0; first < count; first += EXACT_GROUP) {
        double bound = int8_outer(&search->cpu->units, heap[0]);
        while (count > first && pending[count - 1].lower > bound)
            count--;
        if (count > first)
            enter_rows(search, index, values, pending + first, min_size(count - first, EXACT_GROUP),
                       scratch);
    }
    follow_heap(search, index);
}
