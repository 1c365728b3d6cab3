/* The tile: a thread block takes TILE_QUERIES queries through one cell on the tensor cores.
 *
 * The product already is the closeness of metric/filter.h, since two extra columns carry X² / 2,
 * so all that remains is a maximum and one comparison for each query. No distance is written. The
 * rare pair that passes is queued, and the whole thread block decides the queue in float64. */
#include "device/cuda/tensor.cuh"

#include <cuda_fp16.h>

namespace
{

constexpr unsigned THREADS = 2 * TILE_QUERIES;
constexpr unsigned GROUP_QUERIES = 64;    /* those of four warps, which multiply together */
constexpr unsigned QUEUE = 4096;          /* pairs */
constexpr unsigned CROWDED = THREADS;     /* the queue is decided once it holds this many */
constexpr double LONGEST_QUERY = 0x1p15;  /* a longer one is scaled down to fit fp16 */
constexpr double FARTHEST_QUERY = 0x1p28; /* beyond this the scaled weights would be subnormal */

/* The thread block's queries and the pairs waiting for them. */
struct shared_state {
    uint32_t ids[TILE_QUERIES];   /* in the batch, or places */
    double squares[TILE_QUERIES]; /* Q²; infinite if the filter cannot be used */
    float cuts[TILE_QUERIES];
    uint32_t queued, item;
    uint32_t queue[QUEUE]; /* row of the cell * TILE_QUERIES + query */
};

/* One trip through part of a cell. */
struct trip {
    const ::block &block;
    const ::batch &batch;
    shared_state &shared;
    uint32_t cell_index;
    ::cell cell;
    uint32_t count;      /* of queries */
    uint32_t first, end; /* places */
};

/* The two queries whose sums this thread holds. */
__device__ unsigned own_query(unsigned half)
{
    return threadIdx.x / WARP * 16 + threadIdx.x % WARP / 4 + 8 * half;
}

__device__ double shrinkage(double square)
{
    return square <= LONGEST_QUERY * LONGEST_QUERY ? 1 : unit_scale(sqrt(square)) * LONGEST_QUERY;
}

/* A query that needs no more gets an infinite cut. One that the filter cannot serve has a
 * closeness of 0 with every row, and a cut that leaves them all undecided. */
__device__ float find_cut(const trip &trip, unsigned query)
{
    if (query >= trip.count)
        return INFINITY;
    const batch &batch = trip.batch;
    filter filter = half_filter(trip.block.columns);
    double square = trip.shared.squares[query], radius = goal_radius(&batch.goal);
    double scale = trip.cell.scale, cell_radius = trip.cell.radius * scale;
    if (batch.purpose != TIGHTEN)
        return isinf(square)
                   ? INFINITY
                   : (float)(filter_upper_cut(&filter, square, cell_radius, radius * scale) *
                             shrinkage(square));
    double bound = *(volatile double *)query_heap(&batch.queries, trip.shared.ids[query]);
    if (bound < radius || bound == 0)
        return INFINITY;
    if (isinf(square))
        return -FLT_MAX;
    double cut = filter_lower_cut(&filter, square, cell_radius, bound * scale) * shrinkage(square);
    return fmaxf((float)cut, -FLT_MAX);
}

/* Turns a query into this thread's share of its fp16 columns. */
struct query_encoder {
    const void *values;
    farout_type type;
    const double *centre;
    uint32_t columns;
    double scale = 0, weight = 0;

    __device__ query_encoder(const trip &trip, unsigned query)
        : centre(trip.block.centres + (size_t)trip.cell_index * trip.block.columns),
          columns(trip.block.columns)
    {
        bool exists = query < trip.count, own = trip.batch.purpose == COUNT_IN_OWN_CELL;
        uint32_t id = trip.shared.ids[exists ? query : 0];
        values = own ? row_at(trip.block, id) : query_values(&trip.batch.queries, id);
        type = own ? trip.block.type : FAROUT_FLOAT64;

        double square = 0;
        for (uint32_t j = threadIdx.x % 4; exists && j < columns; j += 4) {
            double offset = (value_at(values, type, j) - centre[j]) * trip.cell.scale;
            square += offset * offset;
        }
        square = lane_sum(square, 4);
        bool usable = exists && trip.cell.scale > 0 && square <= FARTHEST_QUERY * FARTHEST_QUERY;
        if (threadIdx.x % 4 == 0)
            trip.shared.squares[query] = usable ? square : INFINITY;
        if (usable) {
            double error = half_filter(columns).product;
            scale = trip.cell.scale * shrinkage(square);
            weight = (trip.batch.purpose == TIGHTEN ? 1 - error : 1 + error) * shrinkage(square);
        }
    }

    __device__ uint32_t column(uint32_t j) const
    {
        double value = j < columns + 2 ? -weight : 0;
        if (j < columns)
            value = scale > 0 ? (value_at(values, type, j) - centre[j]) * scale : 0;
        return __half_as_ushort(__double2half(value));
    }

    __device__ uint32_t pair(uint32_t step, uint32_t half) const
    {
        uint32_t j = step * STEP_COLUMNS + half * 8 + threadIdx.x % 4 * 2;
        return column(j) | column(j + 1) << 16;
    }
};

/* This thread's fragments, a step after another, THREADS apart. */
__device__ uint4 *own_fragments(const trip &trip)
{
    return (uint4 *)trip.batch.fragments + (size_t)blockIdx.x * trip.block.steps * THREADS +
           threadIdx.x;
}

__device__ __noinline__ void encode_queries(const trip &trip)
{
    query_encoder upper(trip, own_query(0)), lower(trip, own_query(1));
    uint4 *fragments = own_fragments(trip);
    for (uint32_t step = 0; step < trip.block.steps; step++)
        fragments[step * THREADS] = {upper.pair(step, 0), lower.pair(step, 0), upper.pair(step, 1),
                                     lower.pair(step, 1)};
}

template <unsigned STEPS>
__device__ void load_fragments(uint4 (&fragments)[STEPS], const uint4 *stored)
{
#pragma unroll
    for (unsigned step = 0; step < STEPS; step++)
        fragments[step] = stored[step * THREADS];
}

/* Other thread blocks may be tightening the same query, so its heap has a lock. */
__device__ void decide(const trip &trip, uint32_t pair)
{
    const block &block = trip.block;
    const queries *queries = &trip.batch.queries;
    uint32_t id = trip.shared.ids[pair % TILE_QUERIES],
             place = trip.cell.first + pair / TILE_QUERIES;
    double distance =
        euclidean(query_values(queries, id), row_at(block, place), block.type, block.columns);
    if (distance == 0 && block.rows[block.order[place]] == query_at(queries, id)->row)
        return;
    volatile double *heap = query_heap(queries, id);
    for (bool done = false; !done && distance < heap[0];) {
        if (atomicCAS(&trip.batch.state[id], 0, 1) != 0)
            continue;
        __threadfence();
        if (distance < heap[0])
            heap_replace_top(heap, queries->k, distance);
        __threadfence();
        atomicExch(&trip.batch.state[id], 0);
        done = true;
    }
}

/* Decides the queue and sets the cuts. Returns whether any query needs more. */
__device__ __noinline__ bool settle(const trip &trip)
{
    shared_state &shared = trip.shared;
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < min(shared.queued, QUEUE); i += THREADS)
        decide(trip, shared.queue[i]);
    __syncthreads();
    float cut = find_cut(trip, threadIdx.x);
    if (threadIdx.x < TILE_QUERIES)
        shared.cuts[threadIdx.x] = cut;
    if (threadIdx.x == 0)
        shared.queued = 0;
    return __syncthreads_or(cut < INFINITY);
}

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

/* Queues the hits, or decides them here if there is no room. Returns whether it is crowded. */
__device__ __noinline__ bool queue_hits(const trip &trip, uint32_t panel, unsigned half,
                                        uint32_t hits)
{
    uint32_t slot = atomicAdd(&trip.shared.queued, __popc(hits));
    for (; hits; hits &= hits - 1, slot++) {
        uint32_t bit = __ffs(hits) - 1;
        uint32_t place = panel * PANEL_ROWS + bit / 2 * 8 + threadIdx.x % 4 * 2 + bit % 2;
        uint32_t pair = (place - trip.cell.first) * TILE_QUERIES + own_query(half);
        if (slot < QUEUE)
            trip.shared.queue[slot] = pair;
        else
            decide(trip, pair);
    }
    return slot >= CROWDED;
}

__device__ void report_counts(const trip &trip, const uint32_t (&counts)[2])
{
    const batch &batch = trip.batch;
    for (unsigned half = 0; half < 2; half++) {
        uint32_t count = lane_sum(counts[half], 4);
        if (own_query(half) >= trip.count || threadIdx.x % 4 != 0)
            continue;
        uint32_t id = trip.shared.ids[own_query(half)];
        if (batch.purpose == COUNT && count > 0)
            atomicAdd(&batch.state[id], count);
        if (batch.purpose == COUNT_IN_OWN_CELL && count <= batch.goal.k)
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
        uint4 *stage = (uint4 *)(stages + loading++ % STAGES * STAGE_BYTES) + threadIdx.x;
#pragma unroll
        for (unsigned i = 0; i < BYTES / sizeof *source; i += THREADS)
            if (source + i < end)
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
        return stages + reading++ % STAGES * STAGE_BYTES;
    }
};

/* A row of at most CHUNK_STEPS has STEPS steps, and a stage holds several panels. A wider one is
 * CHUNKED: a panel takes several stages, and the queries are reloaded for each. */
template <unsigned STEPS, bool CHUNKED> __device__ void run_trip(const trip &trip, char *stages)
{
    constexpr unsigned STAGE_PANELS = CHUNK_STEPS / STEPS;
    const uint32_t steps = CHUNKED ? trip.block.steps : STEPS;
    const uint32_t first = trip.first, end = trip.end;
    const uint32_t first_panel = first / PANEL_ROWS, end_panel = (end - 1) / PANEL_ROWS + 1;
    const char *panels = (const char *)trip.block.panels;
    panel_stream<STAGE_PANELS * STEPS * STEP_BYTES> stream(
        panels + (size_t)first_panel * steps * STEP_BYTES,
        panels + (size_t)end_panel * steps * STEP_BYTES, stages);

    encode_queries(trip);
    bool wanted = settle(trip), crowded = false;
    const bool busy = own_query(0) / GROUP_QUERIES * GROUP_QUERIES < trip.count;
    const bool counting = trip.batch.purpose != TIGHTEN;
    const uint4 *stored = own_fragments(trip);
    uint4 fragments[STEPS];
    load_fragments(fragments, stored);
    float cuts[2] = {trip.shared.cuts[own_query(0)], trip.shared.cuts[own_query(1)]};
    uint32_t counts[2] = {0, 0};

    for (uint32_t panel = first_panel; wanted && panel < end_panel;) {
        const char *stage = stream.next(crowded);
        if (crowded) {
            wanted = settle(trip);
            crowded = false;
            cuts[0] = trip.shared.cuts[own_query(0)];
            cuts[1] = trip.shared.cuts[own_query(1)];
        }
        uint32_t stop = min(panel + STAGE_PANELS, end_panel);
        for (; (busy || CHUNKED) && panel < stop; panel++, stage += STEPS * STEP_BYTES) {
            float sums[SUMS];
            multiply<STEPS, false>(sums, fragments, stage);
            for (uint32_t step = STEPS; CHUNKED && step < steps; step += STEPS) {
                load_fragments(fragments, stored + step * THREADS);
                multiply<STEPS, true>(sums, fragments, stream.next(crowded));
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
                    crowded |= queue_hits(trip, panel, half, hits[half]);
            }
        }
        panel = stop;
    }
    wait_for_copies<0>();
    if (counting)
        report_counts(trip, counts);
    else
        settle(trip);
}

/* The bits [first, end) of a bitmap, shared out among the threads, and where each one's share
 * comes in the sequence of those that are set. */
struct bit_ranks {
    const uint32_t *words;
    uint32_t first, end, own_first, own_end, before, own = 0, total;

    __device__ bit_ranks(const uint32_t *words, uint32_t first, uint32_t end)
        : words(words), first(first), end(end)
    {
        uint32_t end_word = (end - 1) / WORD_BITS + 1;
        uint32_t each = (end_word - first / WORD_BITS - 1) / THREADS + 1;
        own_first = min(first / WORD_BITS + threadIdx.x * each, end_word);
        own_end = min(own_first + each, end_word);
        for (uint32_t w = own_first; w < own_end; w++)
            own += __popc(word(w));
        before = sum_before(own, total);
    }

    __device__ uint32_t word(uint32_t w) const
    {
        uint32_t bits = words[w];
        if (w == first / WORD_BITS)
            bits &= ~0U << first % WORD_BITS;
        return w == end / WORD_BITS ? bits & ~(~0U << end % WORD_BITS) : bits;
    }

    /* Writes the indices of TILE_QUERIES set bits, from rank `start` on. */
    __device__ void select(uint32_t start, uint32_t *indices) const
    {
        uint32_t rank = before, stop = min(start + TILE_QUERIES, before + own);
        for (uint32_t w = own_first; max(rank, start) < stop; w++) {
            uint32_t bits = word(w);
            if (rank + __popc(bits) <= start) {
                rank += __popc(bits);
                continue;
            }
            for (; bits && rank < stop; bits &= bits - 1, rank++)
                if (rank >= start)
                    indices[rank - start] = w * WORD_BITS + __ffs(bits) - 1;
        }
    }
};

/* Sets the places that the trip's queries are compared with. */
__device__ void choose_rows(trip &trip)
{
    const batch &batch = trip.batch;
    trip.first = trip.cell.first;
    trip.end = trip.cell.first + trip.cell.count;
    if (batch.purpose == COUNT_IN_OWN_CELL) {
        uint32_t low = trip.shared.ids[0], high = trip.shared.ids[trip.count - 1] + 1;
        trip.first = low - min(batch.margin, low - trip.first);
        trip.end = high + min(batch.margin, trip.end - high);
    }
    if (trip.cell.radius == 0) /* k of its equal rows, and the query itself, say it all */
        trip.end = trip.first + (uint32_t)min_size(trip.end - trip.first, batch.goal.k + 1);
}

/* Thread blocks take items from a counter. Consecutive items share a cell, so that its panels come
 * from the second-level cache. */
template <unsigned STEPS, bool CHUNKED>
__global__ void __launch_bounds__(THREADS, 1)
    run_tiles(const __grid_constant__ block block, const __grid_constant__ batch batch,
              uint32_t first_cell, uint32_t items, uint32_t shares)
{
    extern __shared__ __align__(128) char stages[];
    __shared__ shared_state shared;
    if (threadIdx.x == 0)
        shared.queued = 0;
    for (;;) {
        if (threadIdx.x == 0)
            shared.item = atomicAdd(&batch.counters->next_item, 1);
        __syncthreads();
        uint32_t item = shared.item, index = first_cell + item / shares;
        if (item >= items)
            return;
        trip trip = {block, batch, shared, index, block.cells[index], 0, 0, 0};
        bit_ranks ranks =
            batch.purpose == COUNT_IN_OWN_CELL
                ? bit_ranks(batch.wanted, trip.cell.first, trip.cell.first + trip.cell.count)
                : bit_ranks(batch.wanted + (size_t)index * batch.words, 0, batch.words * WORD_BITS);
        for (uint32_t start = item % shares * TILE_QUERIES; start < ranks.total;
             start += shares * TILE_QUERIES) {
            ranks.select(start, shared.ids);
            __syncthreads();
            trip.count = min((uint32_t)TILE_QUERIES, ranks.total - start);
            choose_rows(trip);
            if (threadIdx.x == 0)
                atomicAdd(&batch.counters->pairs,
                          (unsigned long long)trip.count * (trip.end - trip.first));
            run_trip<STEPS, CHUNKED>(trip, stages);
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

void farout_cuda_tile(const block *block, const batch *batch, uint32_t first, uint32_t end,
                      uint32_t shares)
{
    tile_kernel kernel = kernel_for(block->steps);
    cudaFuncAttributes attributes{};
    cudaFuncGetAttributes(&attributes, kernel);
    int bytes = (int)(stages_for(attributes.ptxVersion) * STAGE_BYTES);
    cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
    cudaMemsetAsync(&batch->counters->next_item, 0, sizeof batch->counters->next_item,
                    block->stream);
    uint32_t items = (end - first) * shares;
    kernel<<<min(items, batch->thread_blocks), THREADS, bytes, block->stream>>>(
        *block, *batch, first, items, shares);
}
