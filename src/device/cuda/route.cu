/* Kernels that work through a batch's queries: planning routes and picking cells from them. */
#include "device/cuda/common.cuh"

namespace
{

constexpr unsigned THREADS = 256;

/* A thread block takes one cell with MAX_FANOUT anchors. */
__global__ void __launch_bounds__(map_tile::THREADS) find_axes(block block)
{
    __shared__ const void *rows[LABEL_ROWS];
    __shared__ float sides[map_tile::THREADS / map_tile::LANES][MAX_FANOUT];
    cell cell = block.cells[blockIdx.x];
    uint32_t first_anchor = blockIdx.y * MAX_FANOUT;
    uint32_t anchors = min((uint32_t)MAX_FANOUT, block.cell_count - first_anchor);
    const float *own = block.map + (size_t)blockIdx.x * block.columns;
    const float *centres = block.map + (size_t)first_anchor * block.columns;
    float error = (float)map_error(block.columns), least[map_tile::CENTRES];
    for (float &side : least)
        side = INFINITY;
    for (uint32_t first = 0; first < cell.count; first += LABEL_ROWS) {
        if (threadIdx.x < LABEL_ROWS)
            rows[threadIdx.x] =
                row_at(block, cell.first + min(first + threadIdx.x, cell.count - 1));
        map_tile tile(block, rows, block.type, centres, anchors, own);
        for (unsigned p = 0; p < map_tile::POINTS; p++)
            for (unsigned c = 0; c < map_tile::CENTRES; c++)
                least[c] = fminf(least[c], axis_side(tile.squares[p][c], tile.lengths[p], error));
    }
    for (unsigned c = 0; c < map_tile::CENTRES; c++)
        sides[threadIdx.x / map_tile::LANES][map_tile::centre(c)] = least[c];
    __syncthreads();
    if (threadIdx.x >= anchors)
        return;
    float side = INFINITY, square = 0;
    for (const auto &part : sides)
        side = fminf(side, part[threadIdx.x]);
    for (uint32_t j = 0; j < block.columns; j++) {
        float difference = centres[(size_t)threadIdx.x * block.columns + j] - own[j];
        square = fmaf(difference, difference, square);
    }
    block.axes[(size_t)(first_anchor + threadIdx.x) * block.cell_count + blockIdx.x] = {
        axis_slope(square, error), side};
}

__global__ void __launch_bounds__(map_tile::THREADS) plan_routes(block block, batch batch)
{
    __shared__ const void *rows[LABEL_ROWS];
    uint32_t first_query = blockIdx.x * LABEL_ROWS, first_cell = blockIdx.y * MAX_FANOUT;
    uint32_t cells = min((uint32_t)MAX_FANOUT, block.cell_count - first_cell);
    if (threadIdx.x < LABEL_ROWS)
        rows[threadIdx.x] = first_query + threadIdx.x < batch.queries.count
                                ? query_values(&batch.queries, first_query + threadIdx.x)
                                : nullptr;
    map_tile tile(block, rows, FAROUT_FLOAT64, block.map + (size_t)first_cell * block.columns,
                  cells);

    float shrink = (float)(1 - map_error(block.columns));
    for (unsigned p = 0; p < map_tile::POINTS && rows[map_tile::point(p)]; p++) {
        uint16_t *route = batch.routes +
                          (size_t)(first_query + map_tile::point(p)) * block.cell_count +
                          first_cell;
        float slack = MAP_SLACK * sqrtf(tile.lengths[p]);
        if (first_cell + map_tile::centre(0) == 0)
            batch.anchors[first_query + map_tile::point(p)] = {NO_ANCHOR, 0, slack};
        for (unsigned c = 0; c < map_tile::CENTRES; c++) {
            float bound = fmaxf(sqrtf(tile.squares[p][c]) * shrink - slack, FLT_MIN);
            if (map_tile::centre(c) < cells)
                route[map_tile::centre(c)] = block.unindexed
                                                 ? code_in_order(first_cell + map_tile::centre(c))
                                                 : route_code(bound);
        }
    }
}

/* How far the query still has to look; negative if it needs no more. */
__device__ double update_query(const batch &batch, size_t query)
{
    if (!batch.active[query])
        return -1;
    if (batch.purpose == COUNT)
        return batch.state[query] >= goal_rows_needed(&batch.goal) ? -1 : goal_radius(&batch.goal);
    return query_rescore(&batch.queries, query, &batch.goal) ? query_heap(&batch.queries, query)[0]
                                                             : -1;
}

/* Rules out the cells that lie beyond `distance`, and starts the search for a limit. */
__device__ limit_search prune(const block &block, uint16_t *route, anchor anchor, double distance,
                              uint32_t wanted, uint32_t &remaining)
{
    float reach =
        map_distance(outer_chord(&block.model.chords, distance), block.map_scale, block.columns);
    uint32_t nearest = NO_ROUTE;
    for (uint32_t c = threadIdx.x % WARP; c < block.cell_count; c += WARP) {
        uint32_t code = route[c];
        if (code <= route_code(block.map_radii[c] + reach) &&
            (anchor.cell == NO_ANCHOR ||
             !is_beyond_axis(block.axes[(size_t)anchor.cell * block.cell_count + c], anchor, code,
                             reach))) {
            nearest = min(nearest, code);
            remaining++;
        } else if (code != NO_ROUTE) {
            route[c] = NO_ROUTE;
        }
    }
    for (unsigned lanes = WARP / 2; lanes > 0; lanes /= 2)
        nearest = min(nearest, __shfl_xor_sync(ALL_LANES, nearest, lanes));
    remaining = lane_sum(remaining);
    return limit_search_start(nearest, remaining, wanted);
}

/* A warp for each query. */
__global__ void pick_cells(block block, batch batch, uint32_t wanted)
{
    size_t query = global_thread() / WARP;
    uint32_t lane = threadIdx.x % WARP, remaining = 0;
    if (query >= batch.queries.count)
        return;
    double distance = __shfl_sync(ALL_LANES, lane == 0 ? update_query(batch, query) : 0, 0);
    uint16_t *route = batch.routes + query * block.cell_count;
    anchor anchor = batch.anchors[query];
    limit_search search{};
    if (distance >= 0 && wanted > 0)
        search = prune(block, route, anchor, distance, wanted, remaining);
    if (lane == 0)
        batch.active[query] = remaining > 0;
    if (remaining == 0)
        return;

    while (search.low < search.high) {
        uint32_t limit = limit_to_try(&search), count = 0;
#pragma unroll 8
        for (uint32_t c = lane; c < block.cell_count; c += WARP)
            count += route[c] <= limit;
        limit_tried(&search, lane_sum(count));
    }
    uint32_t picks = 0, anchor_cell = NO_ANCHOR;
    for (uint32_t c = lane; c < block.cell_count; c += WARP)
        if (route[c] <= search.high) {
            route[c] = NO_ROUTE;
            anchor_cell = c;
            atomicOr(&batch.wanted[(size_t)c * batch.words + query / WORD_BITS],
                     1U << query % WORD_BITS);
            picks++;
        }
    /* The first round picks the nearest cell, or those that tie for it. */
    if (batch.uses_axes && anchor.cell == NO_ANCHOR &&
        lane + 1 == (uint32_t)__ffs(__ballot_sync(ALL_LANES, picks > 0)))
        batch.anchors[query] =
            anchor_at(anchor_cell, search.high, anchor.slack, (float)map_error(block.columns));
    picks = lane_sum(picks);
    if (lane == 0)
        atomicAdd(&batch.counters->picks, (unsigned long long)picks);
}

__global__ void clear_counted(batch batch, const uint32_t *places, uint32_t *bits)
{
    size_t query = global_thread();
    if (query < batch.queries.count && batch.state[query] >= goal_rows_needed(&batch.goal))
        atomicAnd(&bits[places[query] / WORD_BITS], ~(1U << places[query] % WORD_BITS));
}

} // namespace

void farout_cuda_find_axes(const block *block)
{
    dim3 grid(block->cell_count, blocks_for(block->cell_count, MAX_FANOUT));
    find_axes<<<grid, map_tile::THREADS, 0, block->stream>>>(*block);
}

void farout_cuda_route(const block *block, const batch *batch)
{
    size_t count = batch->queries.count;
    cudaMemsetAsync(batch->state, 0, count * sizeof *batch->state, block->stream);
    cudaMemsetAsync(batch->active, true, count, block->stream);
    dim3 grid(blocks_for(count, LABEL_ROWS), blocks_for(block->cell_count, MAX_FANOUT));
    plan_routes<<<grid, map_tile::THREADS, 0, block->stream>>>(*block, *batch);
}

void farout_cuda_pick(const block *block, const batch *batch, uint32_t cells)
{
    cudaMemsetAsync(batch->wanted, 0, sizeof *batch->wanted * batch->words * block->cell_count,
                    block->stream);
    cudaMemsetAsync(&batch->counters->picks, 0, sizeof batch->counters->picks, block->stream);
    pick_cells<<<blocks_for(batch->queries.count * WARP, THREADS), THREADS, 0, block->stream>>>(
        *block, *batch, cells);
}

void farout_cuda_clear_counted(const block *block, const batch *batch, const uint32_t *places,
                               uint32_t *bits)
{
    clear_counted<<<blocks_for(batch->queries.count, THREADS), THREADS, 0, block->stream>>>(
        *batch, places, bits);
}
