/* The int8 tile: multiplies 128 queries by 256 rows, and tests each pair's gap while its product is
 * still in a register. */
#include "device/cuda/int8/pipeline.cuh"
#include "device/cuda/int8/rows.cuh"

enum tile_mode { COUNTING, LISTING, JOINING };

/* The thread blocks work through the same CHUNK_PLACES with different slabs of queries, a "team" of
 * them, so that both stay in the second-level cache. */
constexpr unsigned CHUNK_PLACES = 16 * TILE_PLACES;
constexpr size_t TEAM_BYTES = 13 * MIB;

struct tile_work {
    query_set set;
    encoded rows;
    uint32_t depth;
    tile_range range;
    uint32_t team_slabs, chunks, items;
    float limit;      /* for COUNTING */
    uint32_t *counts; /* likewise */
    pair_list list;   /* for the others */
};

/* One slab of queries, and the places that it meets in one chunk, in whole tiles. */
struct item {
    uint32_t query, first, end;
};

template <tile_mode MODE> __device__ static item item_at(const tile_work &work, uint32_t index)
{
    uint32_t team_query = work.range.first_query +
                          index / work.team_slabs / work.chunks * work.team_slabs * SLAB_ROWS;
    uint32_t query = team_query + index % work.team_slabs * SLAB_ROWS;
    uint32_t chunk =
        (work.range.first + (MODE == JOINING ? team_query : 0)) / TILE_PLACES * TILE_PLACES +
        index / work.team_slabs % work.chunks * CHUNK_PLACES;
    uint32_t first = (work.range.first + (MODE == JOINING ? query : 0)) / TILE_PLACES * TILE_PLACES;
    uint32_t end =
        min(work.range.end + (MODE == JOINING ? query + SLAB_ROWS - 1 : 0), work.rows.count);
    return {query, max(first, chunk),
            query < work.range.end_query ? min(end, chunk + CHUNK_PLACES) : 0};
}

__device__ static tile_codes codes_of(const tile_work &work, uint32_t query, uint32_t place)
{
    return {work.set.encoded.codes + (size_t)query * work.depth,
            work.rows.codes + (size_t)place * work.depth, work.depth};
}

/* A query as its tests need it. */
struct query_test {
    float step, term, limit;
};

template <tile_mode MODE>
__device__ static bool passes(query_test query, row_terms row, int32_t sum)
{
    float product = row.step * (float)sum;
    if (MODE == JOINING)
        return fmaf(-query.step, product, query.term + row.maybe) <= fmaxf(query.limit, row.limit);
    return fmaf(-query.step, product, MODE == COUNTING ? row.surely : row.maybe) <=
           query.limit - query.term;
}

/* `hits` has a bit for each of 32 sums, of which the first is that of `query` with `place`. */
template <tile_mode MODE>
__device__ static void list_hits(const tile_work &work, uint32_t hits, uint32_t query,
                                 uint32_t place, uint32_t *listed)
{
    for (; hits; hits &= hits - 1) {
        unsigned bit = __ffs(hits) - 1;
        uint2 pair = {query + bit / 2 % 2 * 8, place + bit / 4 * 8 + bit % 2};
        uint32_t offset = pair.y - (MODE == JOINING ? pair.x : 0);
        if (offset - work.range.first >= work.range.end - work.range.first)
            continue;
        uint32_t index = atomicAdd(listed, 1);
        if (index < work.list.region_pairs)
            work.list.pairs[(size_t)blockIdx.x * work.list.region_pairs + index] = pair;
    }
}

template <tile_mode MODE>
__global__ static void __launch_bounds__(pipeline_threads(PIPELINE_ARCHITECTURE), 1)
    run_tiles(const __grid_constant__ tile_work work)
{
    extern __shared__ char dynamic[];
    /* Each group of four warps has the terms of the current tile's rows, and of the one before. */
    __shared__ row_terms all_terms[PIPELINE_ARCHITECTURE == 90 ? 4 : 2][TILE_PLACES];
    __shared__ uint32_t listed;
    pipeline pipe(dynamic + -shared_address(dynamic) % 1024);
    listed = 0;
    __syncthreads();
    if (threadIdx.x >= MULTIPLYING_THREADS) {
        for (uint32_t index = blockIdx.x; index < work.items && threadIdx.x == MULTIPLYING_THREADS;
             index += gridDim.x)
            for (item own = item_at<MODE>(work, index); own.first < own.end;
                 own.first += TILE_PLACES)
                pipe.load(codes_of(work, own.query, own.first));
        return;
    }

    unsigned group = threadIdx.x / GROUP_THREADS, buffer = group, t = threadIdx.x % 4;
    int32_t sums[TILE_SUMS] = {};
    for (uint32_t index = blockIdx.x; index < work.items; index += gridDim.x) {
        item own = item_at<MODE>(work, index);
        if (own.first >= own.end)
            continue;
        uint32_t query = own.query + threadIdx.x / WARP * 16 + threadIdx.x % WARP / 4,
                 found[2] = {};
        query_test tests[2];
#pragma unroll
        for (unsigned h = 0; h < 2; h++) {
            row_terms terms = work.set.encoded.terms[query + 8 * h];
            tests[h] = {terms.step, MODE == COUNTING ? terms.surely : terms.maybe,
                        MODE == COUNTING ? work.limit : terms.limit};
        }

        for (uint32_t place = own.first; place < own.end; place += TILE_PLACES) {
            buffer = (buffer + 2) % COUNT_OF(all_terms);
            row_terms *terms = all_terms[buffer];
            if (COUNT_OF(all_terms) == 2)
                __syncthreads();
#pragma unroll
            for (unsigned i = threadIdx.x % GROUP_THREADS; i < TILE_PLACES; i += GROUP_THREADS)
                start_copy((uint4 *)&terms[i], (const uint4 *)&work.rows.terms[place + i]);
            end_copy_group();
            pipe.multiply(codes_of(work, own.query, place), sums);
            wait_for_own_copies();
            asm volatile("bar.sync %0, %1;" ::"r"(1 + group), "n"(GROUP_THREADS) : "memory");

            uint32_t hits[TILE_SUMS / 32] = {};
#pragma unroll
            for (unsigned i = 0; i < TILE_SUMS; i++) {
                if (!passes<MODE>(tests[i / 2 % 2], terms[i / 4 * 8 + 2 * t + i % 2], sums[i]))
                    continue;
                if (MODE == COUNTING)
                    found[i / 2 % 2]++;
                else
                    hits[i / 32] |= 1U << i % 32;
            }
#pragma unroll
            for (unsigned i = 0; i < COUNT_OF(hits) && MODE != COUNTING; i++)
                list_hits<MODE>(work, hits[i], query, place + 64 * i + 2 * t, &listed);
        }
#pragma unroll
        for (unsigned h = 0; h < 2 && MODE == COUNTING; h++) {
            uint32_t total = lane_sum(found[h], 4);
            if (t == 0 && total > 0)
                atomicAdd(&work.counts[work.set.members[query + 8 * h]], total);
        }
    }
    asm volatile("bar.sync 3, %0;" ::"n"(MULTIPLYING_THREADS) : "memory");
    if (MODE != COUNTING && threadIdx.x == 0) {
        work.list.counts[blockIdx.x] = listed;
        atomicMax(&work.list.counts[gridDim.x], listed);
    }
}

template <tile_mode MODE>
static void launch(const int8_block *block, tile_work work, uint32_t thread_blocks)
{
    work.rows = block->rows;
    work.depth = block->depth;
    size_t slabs = divide_up(work.range.end_query - work.range.first_query, SLAB_ROWS);
    size_t most =
        thread_blocks / divide_up((size_t)thread_blocks * SLAB_ROWS * work.depth, TEAM_BYTES);
    size_t teams = divide_up(slabs, max_size(most, 1));
    work.team_slabs = (uint32_t)(slabs > 8 * most ? max_size(most, 1) : divide_up(slabs, teams));
    size_t places = work.range.end - work.range.first / TILE_PLACES * TILE_PLACES;
    if (MODE == JOINING)
        places += work.team_slabs * SLAB_ROWS + TILE_PLACES;
    work.chunks = (uint32_t)divide_up(places, CHUNK_PLACES);
    work.items = (uint32_t)(teams * work.chunks * work.team_slabs);

    cudaFuncAttributes attributes{};
    cudaFuncGetAttributes(&attributes, run_tiles<MODE>);
    int bytes = (int)(pipeline_stages(attributes.ptxVersion) * STAGE_BYTES + 1024);
    cudaFuncSetAttribute(run_tiles<MODE>, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
    run_tiles<MODE>
        <<<thread_blocks, pipeline_threads(attributes.ptxVersion), bytes, block->stream>>>(work);
}

void farout_int8_count(const int8_block *block, const query_set *set, tile_range range, float limit,
                       uint32_t *counts, uint32_t thread_blocks)
{
    tile_work work{};
    work.set = *set;
    work.range = range;
    work.limit = limit;
    work.counts = counts;
    launch<COUNTING>(block, work, thread_blocks);
}

void farout_int8_list(const int8_block *block, const query_set *set, tile_range range,
                      const pair_list *list)
{
    tile_work work{};
    work.set = *set;
    work.range = range;
    work.list = *list;
    cudaMemsetAsync(&list->counts[list->regions], 0, sizeof *list->counts, block->stream);
    (set->members ? launch<LISTING> : launch<JOINING>)(block, work, list->regions);
}
