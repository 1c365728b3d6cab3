/* The tile: a work-group takes up to TILE queries through a cell, a panel at a time.
 *
 * DEPTH columns of the queries and of the panel are in local memory, and each work-item keeps the
 * closeness of 8 queries to 8 rows in registers, where it is compared with the cuts. No distance is
 * written. */

#define QUADS (TILE / 4)

struct stage {
    float4 queries[DEPTH * QUADS], rows[DEPTH * QUADS];
};

/* A work-item's queries are consecutive. Its rows are two runs of four, so that the loads of
 * neighbouring work-items do not collide. */
static inline uint first_query(void)
{
    return get_local_id(0) / SIDE * LANE_ROWS;
}

static inline uint own_quad(void)
{
    return get_local_id(0) % SIDE;
}

static inline uint own_row(uint lane)
{
    return lane / 4 * (TILE / 2) + own_quad() * 4 + lane % 4;
}

/* -1 in the lanes whose place belongs to the task: its first and last panels may hold others. */
static inline int8 lanes_inside(struct tile_task task, uint panel)
{
    uint8 places = panel * TILE + own_row(0) +
                   (uint8)(0, 1, 2, 3, TILE / 2, TILE / 2 + 1, TILE / 2 + 2, TILE / 2 + 3);
    return places >= task.from & places < task.to;
}

static inline float8 fold(float8 closeness, float query, float8 rows, float factor, float exponent)
{
    switch (METRIC) {
    case METRIC_EUCLIDEAN:
        return closeness + query * rows;
    case METRIC_MANHATTAN:
        return closeness - fabs(rows - query);
    case METRIC_CHEBYSHEV:
        return fmin(closeness, -fabs(rows - query));
    case METRIC_HAMMING: /* equal values give equal points */
        return closeness + convert_float8(rows != query);
    default:
        return closeness - exp2(exponent * log2(fabs(rows - query) * factor));
    }
}

/* A work-group's view of one task. */
struct view {
    struct tile_task task;
    uint columns;
    global const float4 *probes, *panels, *half_squares;
    float weight, exponent;
    float cuts[LANE_ROWS], factors[LANE_ROWS];
};

static inline void open_view(struct view *view, struct block_params block,
                             struct search_params search, global const struct tile_task *tasks,
                             global const float4 *probes, global const struct probe_cutoff *cutoffs,
                             global const float4 *panels, global const float4 *half_squares,
                             int end)
{
    size_t index = get_group_id(0);
    *view = (struct view){tasks[index],   block.columns, probes + index * block.columns * QUADS,
                          panels,         half_squares,  1 - end * search.product,
                          search.exponent};
#pragma unroll
    for (uint q = 0; q < LANE_ROWS; q++) {
        view->cuts[q] = cutoffs[index * TILE + first_query() + q].cut;
        view->factors[q] = cutoffs[index * TILE + first_query() + q].factor;
    }
}

/* Queries of at most DEPTH columns stay in the stage after the `first` panel. */
static inline __attribute__((always_inline)) void
compare(const struct view *view, local struct stage *stage, uint panel, bool first, float8 *sums)
{
    global const float4 *points = view->panels + (size_t)panel * view->columns * QUADS;
    global const float4 *halves = view->half_squares + panel * QUADS + own_quad();
    float8 start =
        METRIC == METRIC_EUCLIDEAN ? -view->weight * (float8)(halves[0], halves[SIDE]) : 0;
#pragma unroll
    for (uint q = 0; q < LANE_ROWS; q++)
        sums[q] = start;
    for (uint column = 0; column < view->columns; column += DEPTH) {
        uint depth = min(view->columns - column, (uint)DEPTH);
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint i = get_local_id(0); i < depth * QUADS; i += GROUP) {
            stage->rows[i] = points[column * QUADS + i];
            if (first || view->columns > DEPTH)
                stage->queries[i] = view->probes[column * QUADS + i];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        local const float4 *rows = stage->rows + own_quad();
        local const float4 *queries = stage->queries + first_query() / 4;
        uint busy_depth = first_query() < view->task.count ? depth : 0;
#pragma unroll 2
        for (uint j = 0; j < busy_depth; j++, rows += QUADS, queries += QUADS) {
            float8 x = (float8)(rows[0], rows[SIDE]);
            float4 low = queries[0], high = queries[1];
            float each[LANE_ROWS] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
#pragma unroll
            for (uint q = 0; q < LANE_ROWS; q++)
                sums[q] = fold(sums[q], each[q], x, view->factors[q], view->exponent);
        }
    }
}

/* Bit 8 q + r is set if the work-item's query q reaches its cut with its row r. */
static inline ulong hits_of(const struct view *view, uint panel, const float8 *sums)
{
    bool any_hit = false;
#pragma unroll
    for (uint q = 0; q < LANE_ROWS; q++) {
        float4 best = fmax(sums[q].lo, sums[q].hi);
        any_hit |= fmax(fmax(best.x, best.y), fmax(best.z, best.w)) >= view->cuts[q];
    }
    if (!any_hit)
        return 0;
    int8 bits = lanes_inside(view->task, panel) & (int8)(1, 2, 4, 8, 16, 32, 64, 128);
    ulong hits = 0;
#pragma unroll
    for (uint q = 0; q < LANE_ROWS; q++) {
        int8 lanes = (sums[q] >= view->cuts[q]) & bits;
        int4 pairs = lanes.lo | lanes.hi;
        hits |= (ulong)(pairs.x | pairs.y | pairs.z | pairs.w) << LANE_ROWS * q;
    }
    return hits;
}

/* Counts the rows that are surely within the radius. */
WHOLE_GROUP kernel void count_near(struct block_params block, struct search_params search,
                                   global struct tile_task *tasks, global const float4 *probes,
                                   global const struct probe_cutoff *cutoffs,
                                   global const float4 *panels, global const float4 *half_squares,
                                   global const uint *pickers, global const uint *suspects,
                                   global uint *found, global uchar *marks)
{
    local struct stage stage;
    local uint totals[TILE];
    struct view view;
    open_view(&view, block, search, tasks, probes, cutoffs, panels, half_squares, UPPER_END);
    struct tile_task *task = &view.task;
    if (search.purpose == COUNT_IN_OWN_CELL) {
        uint low = suspects[task->first], high = suspects[task->first + task->count - 1] + 1;
        task->from = low - min(search.margin, low - task->from);
        task->to = high + min(search.margin, task->to - high);
    }
    for (uint slot = get_local_id(0); slot < TILE; slot += GROUP)
        totals[slot] = 0;

    uint counts[LANE_ROWS] = {0};
    for (uint panel = task->from / TILE; panel * TILE < task->to; panel++) {
        float8 sums[LANE_ROWS];
        compare(&view, &stage, panel, panel == task->from / TILE, sums);
        ulong hits = hits_of(&view, panel, sums);
#pragma unroll
        for (uint q = 0; q < LANE_ROWS; q++)
            counts[q] += popcount((uint)(hits >> LANE_ROWS * q) & 0xff);
    }
#pragma unroll
    for (uint q = 0; q < LANE_ROWS; q++)
        atomic_add(&totals[first_query() + q], counts[q]);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

    for (uint slot = get_local_id(0); slot < task->count; slot += GROUP) {
        uint id = query_index(search, *task, pickers, slot);
        if (search.purpose == COUNT)
            atomic_add(&found[id], totals[slot]);
        else if (totals[slot] >= search.rows_needed)
            marks[suspects[id]] = 0;
    }
    if (get_local_id(0) == 0)
        tasks[get_group_id(0)].met = task->to - task->from;
}

/* Lists the pairs that may be within their query's bound, for the host to decide. A task stops
 * before a panel whose hits do not fit. It also stops once it has listed so many that it is better
 * to go on with the tighter bounds that they give. */
WHOLE_GROUP kernel void list_near(struct block_params block, struct search_params search,
                                  global struct tile_task *tasks, global const float4 *probes,
                                  global const struct probe_cutoff *cutoffs,
                                  global const float4 *panels, global const float4 *half_squares,
                                  global const uint *pickers, global uint *counters,
                                  global uint *hit_queries, global uint *hit_places)
{
    local struct stage stage;
    local uint total, start; /* the task's hits so far, and where this panel's go */
    struct view view;
    open_view(&view, block, search, tasks, probes, cutoffs, panels, half_squares, LOWER_END);
    struct tile_task task = view.task;
    if (get_local_id(0) == 0)
        total = 0;

    uint listed = 0, reached = task.from;
    uint enough = task.count * (2 * min(search.rows_needed, 1U << 16) + 64);
    for (bool going = true; going;) {
        uint panel = reached / TILE;
        float8 sums[LANE_ROWS];
        compare(&view, &stage, panel, reached == task.from, sums);
        ulong hits = hits_of(&view, panel, sums);
        uint rank = hits ? atomic_add(&total, (uint)popcount(hits)) - listed : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        uint fresh = total - listed;
        if (get_local_id(0) == 0) {
            start = fresh ? atomic_add(&counters[RESERVED_HITS], fresh) : 0;
            if (start + fresh > search.hit_capacity)
                atomic_min(&counters[FIRST_REFUSED_HIT], start);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        bool room = start + fresh <= search.hit_capacity;
        for (uint next = start + rank; room && hits; next++) {
            uint bit = 63 - (uint)clz(hits);
            hits ^= 1UL << bit;
            hit_queries[next] = query_index(search, task, pickers, first_query() + bit / LANE_ROWS);
            hit_places[next] = panel * TILE + own_row(bit % LANE_ROWS);
        }
        listed += fresh;
        reached = room ? min((panel + 1) * TILE, task.to) : reached;
        going = room && reached < task.to && listed <= enough;
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        tasks[get_group_id(0)].met = reached - task.from;
}

/* Lowers `least` to each query's `rank`-th highest among its TILE `best`, LANE_ROWS of which each
 * work-item holds. */
static inline __attribute__((always_inline)) void
select_rank(local float *shared, const float8 *best, uint rank, local float *least)
{
    local float *line = shared + get_local_id(0) / SIDE * TILE;
    for (uint q = 0; q < LANE_ROWS; q++) {
        barrier(CLK_LOCAL_MEM_FENCE);
        vstore8(best[q], own_quad(), line);
        barrier(CLK_LOCAL_MEM_FENCE);
        int8 own = (int)own_quad() * LANE_ROWS + (int8)(0, 1, 2, 3, 4, 5, 6, 7), ranks = 1;
        for (int other = 0; other < TILE; other++)
            ranks -= line[other] > best[q] | (line[other] == best[q] & other < own);
        int lanes[LANE_ROWS];
        vstore8(ranks, 0, lanes);
        for (uint lane = 0; lane < LANE_ROWS; lane++)
            if (lanes[lane] == rank)
                least[first_query() + q] =
                    fmin(least[first_query() + q], line[own_quad() * LANE_ROWS + lane]);
    }
}

/* k-selection, which spares the host most pairs of a query whose bound is still loose.
 *
 * Each of a panel's TILE positions keeps the nearest row that it has held. Those rows are distinct,
 * so with n = `rows_needed`, the cell has n rows within the distance of the n-th nearest of them.
 * That is almost the true n-th distance while n is under TILE / 2. For a larger n the cell is cut
 * into segments, and each supplies an equal part of the n. */
WHOLE_GROUP kernel void raise_cuts(struct block_params block, struct search_params search,
                                   global const struct tile_task *tasks,
                                   global const float4 *probes, global struct probe_cutoff *cutoffs,
                                   global const float4 *panels, global const float4 *half_squares,
                                   global const struct cell_info *cells)
{
    local struct stage stage;
    local float least[TILE];
    float radius = cells[tasks[get_group_id(0)].cell].radius;
    if (radius == 0 || radius == INFINITY) /* make_probes has left such a cell to float64 */
        return;
    struct view view;
    open_view(&view, block, search, tasks, probes, cutoffs, panels, half_squares, UPPER_END);
    uint first = view.task.from / TILE, count = (view.task.to - 1) / TILE + 1 - first;
    uint segments = min((search.rows_needed - 1) / (TILE / 2) + 1, count);
    uint rank = (search.rows_needed - 1) / segments + 1;
    for (uint slot = get_local_id(0); slot < TILE; slot += GROUP)
        least[slot] = rank <= TILE ? INFINITY : -INFINITY;

    for (uint segment = 0, panel = first; segment < segments; segment++) {
        float8 best[LANE_ROWS], sums[LANE_ROWS];
#pragma unroll
        for (uint q = 0; q < LANE_ROWS; q++)
            best[q] = -INFINITY;
        for (; panel < first + count * (segment + 1) / segments; panel++) {
            compare(&view, &stage, panel, panel == first, sums);
#pragma unroll
            for (uint q = 0; q < LANE_ROWS; q++)
                best[q] = select(best[q], fmax(best[q], sums[q]), lanes_inside(view.task, panel));
        }
        select_rank((local float *)stage.rows, best, rank, least);
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

    for (uint slot = get_local_id(0); slot < view.task.count; slot += GROUP) {
        global struct probe_cutoff *cutoff = &cutoffs[get_group_id(0) * TILE + slot];
        /* In a cell so small that cosine distances underflow, the chord no longer orders them. */
        if (cutoff->square == INFINITY || cells[view.task.cell].exponent > 400)
            continue;
        float bound =
            cutoff->square + filter_margin(search, cutoff->square, radius, 0) - 2 * least[slot];
        float distance = sqrt(fmax(bound, 0) * (1 + 4 * search.relative) + search.absolute);
        cutoff->cut =
            fmax(cutoff->cut, cutoff_of(search, cutoff->square, radius, distance, LOWER_END).cut);
    }
}
