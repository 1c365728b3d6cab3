/* The tile: a thread block takes TILE_QUERIES queries through one cell on the tensor cores.
 *
 * The product already is the closeness of metric/filter.h, since two extra columns carry X² / 2,
 * so all that remains is a maximum and one comparison for each query. No distance is written. The
 * rare pair that passes waits until some query has a warp's worth of them to decide. */
#include "device/cuda/bit_ranks.cuh"
#include "device/cuda/ceilings.cuh"
#include "device/cuda/decide.cuh"
#include "device/cuda/direct.cuh"

namespace
{

constexpr unsigned GROUP_QUERIES = 64; /* those of four warps, which multiply together */

/* A bit for each sum of one of this thread's queries that reaches the cut. */
__device__ uint32_t find_hits(const float (&sums)[SUMS], unsigned half, float cut)
{
    uint32_t hits = 0;
#pragma unroll
    for (unsigned bit = 0; bit < SUMS / 2; bit++)
        hits |= sums[bit / 2 * 4 + 2 * half + bit % 2] >= cut ? 1U << bit : 0;
    return hits;
}

/* The bits whose row of the panel comes before `row`. */
__device__ uint32_t bits_before(int64_t row)
{
    uint32_t rows = (uint32_t)min(max(row, (int64_t)0), (int64_t)PANEL_ROWS);
    int within = (int)(rows % 8) - (int)(threadIdx.x % 4 * 2);
    return (uint32_t)((1ULL << (rows / 8 * 2 + min(max(within, 0), 2))) - 1);
}

/* Adds the hits to the rows waiting for a query. Returns whether it is time to decide them. */
__device__ __noinline__ bool add_waiting(const tile_task &task, uint32_t panel, unsigned query,
                                         uint32_t hits)
{
    uint32_t slot = atomicAdd(&task.shared.waiting[query], __popc(hits));
    for (; hits; hits &= hits - 1) {
        uint32_t bit = __ffs(hits) - 1;
        uint32_t place = panel * PANEL_ROWS + bit / 2 * 8 + threadIdx.x % 4 * 2 + bit % 2;
        waiting_rows(task, query)[slot++] = (uint16_t)(place - task.cell.first);
    }
    return slot > DECIDE_ABOVE;
}

__device__ void report_counts(const tile_task &task, const uint32_t (&counts)[2])
{
    const batch &batch = task.batch;
    for (unsigned half = 0; half < 2; half++) {
        uint32_t count = lane_sum(counts[half], 4);
        if (own_query(half) >= task.count || threadIdx.x % 4 != 0)
            continue;
        uint32_t id = task.shared.ids[own_query(half)];
        if (batch.purpose == COUNT && count > 0)
            atomicAdd(&batch.state[id], count);
        if (batch.purpose == COUNT_IN_OWN_CELL && count < goal_rows_needed(&batch.goal))
            atomicOr(&batch.survivors[id / WORD_BITS], 1U << id % WORD_BITS);
    }
}

/* Streams a run of panels through the stages in shared memory, `BYTES` at a time. */
template <unsigned BYTES> struct panel_stream {
    const uint4 *source, *end;
    char *stages;
    unsigned loading = 0, reading = 0;

    __device__ panel_stream(const char *first, const char *last, char *stages)
        : source((const uint4 *)first + threadIdx.x), end((const uint4 *)last), stages(stages)
    {
        for (unsigned stage = 1; stage < STAGES; stage++)
            load();
    }

    __device__ void load()
    {
        uint4 *stage = (uint4 *)(stages + loading++ % STAGES * BYTES) + threadIdx.x;
#pragma unroll
        for (unsigned i = 0; i < BYTES / sizeof *source; i += THREADS)
            if (source + i < end && i + threadIdx.x < BYTES / sizeof *source)
                start_copy(stage + i, source + i);
        end_copy_group();
        source += BYTES / sizeof *source;
    }

    /* The barrier also tells every thread whether any had `flag` set. */
    __device__ const char *next(bool &flag)
    {
        if constexpr (STAGES > 1)
            wait_for_copies<STAGES - 2>();
        flag = __syncthreads_or(flag);
        load();
        if constexpr (STAGES == 1)
            __syncthreads();
        return stages + reading++ % STAGES * BYTES;
    }
};

/* A row of at most CHUNK_STEPS has STEPS steps, and a stage holds several panels. A wider one is
 * CHUNKED: a panel takes several stages, and the queries are reloaded for each. The direct tile
 * always works that way, a step at a time. */
template <unsigned STEPS, bool CHUNKED> constexpr bool DIRECT = CHUNKED &&STEPS == 1;

template <unsigned STEPS, bool CHUNKED, bool ADD>
__device__ void compare(const tile_task &task, float (&sums)[SUMS], const uint4 (&fragments)[STEPS],
                        const char *stage)
{
    if constexpr (DIRECT<STEPS, CHUNKED>) {
#pragma unroll
        for (unsigned i = 0; i < SUMS && !ADD; i++)
            sums[i] = 0;
        if (threadIdx.x / WARP * 16 < task.count)
            fold_step(sums, fragments[0], stage, task.block.model.chords.metric,
                      {task.shared.factors[own_query(0)], task.shared.factors[own_query(1)]});
    } else {
        multiply<STEPS, ADD>(sums, fragments, stage);
    }
}

/* A first pass over the panels that hold no other cell's rows. It must be inlined, since ptxas
 * serialises the matrix instructions of a kernel that has some behind a call. */
template <unsigned STEPS>
__device__ __forceinline__ void find_ceilings(const tile_task &task, char *stages)
{
    constexpr unsigned STAGE_PANELS = stage_steps(ARCHITECTURE, STEPS) / STEPS;
    const uint32_t first_panel = (uint32_t)divide_up(task.first, PANEL_ROWS),
                   end_panel = task.end / PANEL_ROWS;
    const char *panels = (const char *)task.block.panels;
    panel_stream<STAGE_PANELS * STEPS * STEP_BYTES> stream(
        panels + (size_t)first_panel * STEPS * STEP_BYTES,
        panels + (size_t)end_panel * STEPS * STEP_BYTES, stages);
    encode_queries(task, true);
    uint4 fragments[STEPS];
    load_fragments(fragments, own_fragments(task));
    closest_rows closest;
    for (uint32_t panel = first_panel; panel < end_panel;) {
        bool unused = false;
        const char *stage = stream.next(unused);
        for (uint32_t stop = min(panel + STAGE_PANELS, end_panel); panel < stop;
             panel++, stage += STEPS * STEP_BYTES) {
            float sums[SUMS];
            multiply<STEPS, false>(sums, fragments, stage);
            closest.add(sums);
        }
    }
    wait_for_copies<0>();
    closest.set_ceilings(task);
    __syncthreads();
}

template <unsigned STEPS, bool CHUNKED>
__device__ void run_task(const tile_task &task, char *stages)
{
    if constexpr (!CHUNKED)
        if (wants_ceilings(task))
            find_ceilings<STEPS>(task, stages);

    constexpr unsigned STAGE_PANELS = CHUNKED ? 1 : stage_steps(ARCHITECTURE, STEPS) / STEPS;
    const uint32_t steps = CHUNKED ? task.block.steps : STEPS;
    const uint32_t first = task.first, end = task.end;
    const uint32_t first_panel = first / PANEL_ROWS, end_panel = (end - 1) / PANEL_ROWS + 1;
    const char *panels = (const char *)task.block.panels;
    panel_stream<STAGE_PANELS * STEPS * STEP_BYTES> stream(
        panels + (size_t)first_panel * steps * STEP_BYTES,
        panels + (size_t)end_panel * steps * STEP_BYTES, stages);

    const bool counting = task.batch.purpose != TIGHTEN;
    encode_queries(task, counting);
    bool wanted = decide(task), must_decide = false;
    const bool busy = own_query(0) / GROUP_QUERIES * GROUP_QUERIES < task.count;
    const uint4 *stored = own_fragments(task);
    uint4 fragments[STEPS];
    load_fragments(fragments, stored);
    float cuts[2] = {task.shared.cuts[own_query(0)], task.shared.cuts[own_query(1)]};
    uint32_t counts[2] = {0, 0};

    const char *stage = nullptr;
    for (uint32_t panel = first_panel, stage_end = panel; wanted && panel < end_panel;) {
        if (panel == stage_end) {
            stage = stream.next(must_decide);
            stage_end = min(panel + STAGE_PANELS, end_panel);
        } else {
            must_decide = __syncthreads_or(must_decide);
        }
        if (must_decide) {
            wanted = decide(task);
            must_decide = false;
            cuts[0] = task.shared.cuts[own_query(0)];
            cuts[1] = task.shared.cuts[own_query(1)];
        }
        /* A query with no bound yet passes every row, so the first stage goes panel by panel. */
        uint32_t stop = !counting && panel < first_panel + STAGE_PANELS ? panel + 1 : stage_end;
        for (; (busy || CHUNKED) && panel < stop; panel++, stage += STEPS * STEP_BYTES) {
            float sums[SUMS];
            compare<STEPS, CHUNKED, false>(task, sums, fragments, stage);
            for (uint32_t step = STEPS; CHUNKED && step < steps; step += STEPS) {
                load_fragments(fragments, stored + step * THREADS);
                compare<STEPS, CHUNKED, true>(task, sums, fragments, stream.next(must_decide));
            }
            if (CHUNKED)
                load_fragments(fragments, stored);

            float best[4] = {sums[0], sums[1], sums[2], sums[3]};
#pragma unroll
            for (unsigned i = 4; i < SUMS; i++)
                best[i % 4] = fmaxf(best[i % 4], sums[i]);
            if (fmaxf(best[0], best[1]) < cuts[0] && fmaxf(best[2], best[3]) < cuts[1])
                continue;
            /* The first and last panels may hold rows of other cells. */
            int64_t start = (int64_t)panel * PANEL_ROWS;
            uint32_t inside = bits_before(end - start) & ~bits_before(first - start);
            uint32_t hits[2] = {find_hits(sums, 0, cuts[0]) & inside,
                                find_hits(sums, 1, cuts[1]) & inside};
#pragma unroll
            for (unsigned half = 0; half < 2; half++) {
                counts[half] += __popc(hits[half]);
                if (!counting && hits[half])
                    must_decide |= add_waiting(task, panel, own_query(half), hits[half]);
            }
        }
        panel = stop;
    }
    wait_for_copies<0>();
    if (counting)
        report_counts(task, counts);
    else
        decide(task);
}

/* Sets the places that the task's queries are compared with. */
__device__ void choose_rows(tile_task &task)
{
    const batch &batch = task.batch;
    task.first = task.cell.first;
    task.end = task.cell.first + task.cell.count;
    if (batch.purpose == COUNT_IN_OWN_CELL) {
        uint32_t low = task.shared.ids[0], high = task.shared.ids[task.count - 1] + 1;
        task.first = low - min(batch.margin, low - task.first);
        task.end = high + min(batch.margin, task.end - high);
    }
    if (task.cell.radius == 0)
        task.end = task.first + (uint32_t)min_size(task.end - task.first,
                                                   equal_rows_needed(&batch.queries, &batch.goal));
}

__device__ bit_ranks queries_of(const block &block, const batch &batch, uint32_t index)
{
    cell cell = block.cells[index];
    return batch.purpose == COUNT_IN_OWN_CELL
               ? bit_ranks(batch.wanted, cell.first, cell.first + cell.count)
               : bit_ranks(batch.wanted + (size_t)index * batch.words, 0, batch.words * WORD_BITS);
}

/* An item is some of one cell's tasks. Those in a row's own cell are short, so it takes several. */
__device__ uint32_t item_queries(const batch &batch)
{
    return TILE_QUERIES * (batch.purpose == COUNT_IN_OWN_CELL ? 16 : 1);
}

/* A thread block for each cell. */
__global__ void count_items(block block, batch batch)
{
    uint32_t queries = queries_of(block, batch, blockIdx.x).total;
    if (threadIdx.x == 0)
        batch.first_items[blockIdx.x] = (uint32_t)divide_up(queries, item_queries(batch));
}

/* One thread block turns those counts into each cell's first item. */
__global__ void number_items(block block, batch batch)
{
    for (uint32_t index = threadIdx.x, start = 0; index - threadIdx.x <= block.cell_count;
         index += blockDim.x) {
        uint32_t total,
            before = sum_before(index < block.cell_count ? batch.first_items[index] : 0, total);
        if (index <= block.cell_count)
            batch.first_items[index] = start + before;
        start += total;
    }
}

/* The cell, among [low, end), that has this item. */
__device__ uint32_t cell_of_item(const batch &batch, uint32_t low, uint32_t end, uint32_t item)
{
    while (end - low > 1) {
        uint32_t middle = (low + end) / 2;
        if (batch.first_items[middle] <= item)
            low = middle;
        else
            end = middle;
    }
    return low;
}

/* Thread blocks take items from a counter. Consecutive items share a cell, so that its panels come
 * from the second-level cache. */
template <unsigned STEPS, bool CHUNKED>
__global__ void __launch_bounds__(THREADS, 1)
    run_tiles(const __grid_constant__ block block, const __grid_constant__ batch batch,
              uint32_t first_cell, uint32_t end_cell)
{
    extern __shared__ __align__(128) char stages[];
    __shared__ shared_state shared;
    if (threadIdx.x < TILE_QUERIES)
        shared.waiting[threadIdx.x] = 0;
    for (;;) {
        if (threadIdx.x == 0)
            shared.item = batch.first_items[first_cell] + atomicAdd(&batch.counters->next_item, 1);
        __syncthreads();
        uint32_t item = shared.item;
        if (item >= batch.first_items[end_cell])
            return;
        uint32_t index = cell_of_item(batch, first_cell, end_cell, item);
        tile_task task = {block, batch, shared, index, block.cells[index], 0, 0, 0};
        bit_ranks ranks = queries_of(block, batch, index);
        uint32_t start = (item - batch.first_items[index]) * item_queries(batch);
        for (uint32_t stop = min(start + item_queries(batch), ranks.total); start < stop;
             start += TILE_QUERIES) {
            ranks.select(start, shared.ids);
            if (threadIdx.x < TILE_QUERIES)
                shared.ceilings[threadIdx.x] = INFINITY;
            __syncthreads();
            task.count = min((uint32_t)TILE_QUERIES, ranks.total - start);
            choose_rows(task);
            if (threadIdx.x == 0)
                atomicAdd(&batch.counters->pairs,
                          (unsigned long long)task.count * (task.end - task.first));
            run_task<STEPS, CHUNKED>(task, stages);
            __syncthreads();
        }
    }
}

using tile_kernel = decltype(&run_tiles<1, false>);

tile_kernel kernel_for(uint32_t steps)
{
    switch (steps) {
    case 1:
        return run_tiles<1, false>;
    case 2:
        return run_tiles<2, false>;
    case 3:
        return run_tiles<3, false>;
    case 4:
        return run_tiles<4, false>;
    case 6:
        return run_tiles<6, false>;
    case CHUNK_STEPS:
        return run_tiles<CHUNK_STEPS, false>;
    default:
        return run_tiles<CHUNK_STEPS, true>;
    }
}

} // namespace

uint32_t farout_cuda_steps(size_t columns)
{
    size_t steps = divide_up(columns + 2, STEP_COLUMNS);
    return (uint32_t)round_up(steps, steps <= 4 ? 1 : steps <= CHUNK_STEPS ? 2 : CHUNK_STEPS);
}

cudaError_t farout_cuda_check_code(void)
{
    cudaFuncAttributes attributes;
    return cudaFuncGetAttributes(&attributes, kernel_for(1));
}

void farout_cuda_plan_tiles(const block *block, const batch *batch)
{
    count_items<<<block->cell_count, THREADS, 0, block->stream>>>(*block, *batch);
    number_items<<<1, THREADS, 0, block->stream>>>(*block, *batch);
}

void farout_cuda_tile(const block *block, const batch *batch, uint32_t first, uint32_t end)
{
    bool direct = !metric_is_quadratic(block->model.chords.metric);
    tile_kernel kernel = direct ? run_tiles<1, true> : kernel_for(block->steps);
    cudaFuncAttributes attributes{};
    cudaFuncGetAttributes(&attributes, kernel);
    int architecture = attributes.ptxVersion;
    int bytes = (int)(stage_count(architecture) *
                      (direct ? 1 : stage_steps(architecture, block->steps)) * STEP_BYTES);
    cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
    cudaMemsetAsync(&batch->counters->next_item, 0, sizeof batch->counters->next_item,
                    block->stream);
    kernel<<<batch->thread_blocks, THREADS, bytes, block->stream>>>(*block, *batch, first, end);
}
