/* Makes the probes of each tile task: its queries as points in its cell, and their cutoffs.
 *
 * The cuts are those that metric/filter.h and metric/cutoff.h derive, in float32. A bound comes
 * from the host already as a chord, or for Hamming distance as a count, and METRIC is Euclidean for
 * all the quadratic metrics. */

#define FARTHEST_SQUARE 0x1p80F /* beyond this a component may have been clamped */
#define POWER_ERROR 0x1p-12F

#define LOWER_END 1
#define UPPER_END (-1)

static inline float filter_margin(struct search_params search, float square, float radius,
                                  float distance)
{
    float length = sqrt(square);
    return search.product * length * fmin(length, 2 * radius) +
           search.relative * (square + distance * distance) + search.absolute;
}

static inline struct probe_cutoff cutoff_of(struct search_params search, float square, float radius,
                                            float distance, int end)
{
    distance = fmin(distance, 0x1p60F);
    if (METRIC == METRIC_EUCLIDEAN) {
        float margin = filter_margin(search, square, radius, distance);
        return (struct probe_cutoff){(square - distance * distance - end * margin) / 2, 0, square};
    }
    if (METRIC == METRIC_HAMMING)
        return (struct probe_cutoff){-distance, 0, square};
    bool powers = METRIC == METRIC_MINKOWSKI;
    float rounding = search.product * (sqrt(square) + radius) + sqrt(search.absolute);
    float limit = (distance + end * search.most * rounding) *
                  (1 + end * (search.relative + (powers ? 4 * POWER_ERROR : 0)));
    if (limit < 0x1p-60F)
        return (struct probe_cutoff){INFINITY, 0, square};
    return (struct probe_cutoff){powers ? -1 : -limit, 1 / limit, square};
}

/* The index, in the batch or among the suspects, of one of a task's queries. */
static inline uint query_index(struct search_params search, struct tile_task task,
                               global const uint *pickers, uint slot)
{
    if (search.purpose == COUNT_IN_OWN_CELL)
        return task.first + slot;
    return pickers[(size_t)task.cell * search.queries + task.first + slot];
}

/* A work-item for each slot of each task. Probes are laid out as panels are. A slot that needs
 * nothing gets an infinite cut, and a query that the filter cannot serve leaves all undecided. */
WHOLE_GROUP kernel void make_probes(struct block_params block, struct search_params search,
                                    global const uint *values, global const uint *order,
                                    global const uint *suspects, global const ulong *queries,
                                    global const ulong *bounds, global const ulong *centres,
                                    global const struct cell_info *cells,
                                    global const struct tile_task *tasks, uint task_count,
                                    global const uint *pickers, global float *probes,
                                    global struct probe_cutoff *cutoffs)
{
    uint index = get_global_id(0) / TILE, slot = get_global_id(0) % TILE;
    if (index >= task_count)
        return;
    struct tile_task task = tasks[index];
    struct cell_info cell = cells[task.cell];
    uint id = query_index(search, task, pickers, min(slot, task.count - 1));
    struct row query = {query_at(block, search, values, order, suspects, queries, id),
                        queries_are_float64(block, search)};
    global const ulong *centre = centres + (size_t)task.cell * block.columns;
    global float *probe = probes + (size_t)index * TILE * block.columns + slot;
    float square = 0;
    for (uint j = 0; j < block.columns; j++) {
        float x = slot < task.count ? offset_of(query, centre, j, cell.exponent) : 0;
        probe[(size_t)j * TILE] = x;
        square += x * x;
    }

    bool tightening = search.purpose == TIGHTEN;
    struct number bound =
        float64_number(tightening ? bounds[2 * id + task.central] : search.radius);
    struct probe_cutoff cutoff = {INFINITY, 0, INFINITY};
    if (slot < task.count && bound.mantissa >= 0) {
        if (cell.radius > 0 && cell.radius < INFINITY && square < FARTHEST_SQUARE)
            cutoff = cutoff_of(search, square, cell.radius,
                               scaled(bound, METRIC == METRIC_HAMMING ? 0 : cell.exponent),
                               tightening ? LOWER_END : UPPER_END);
        else if (tightening)
            cutoff.cut = -INFINITY;
    }
    cutoffs[get_global_id(0)] = cutoff;
}
