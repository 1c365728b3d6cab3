/* Brings a tile's codes through shared memory and multiplies them, 128 columns at a time.
 *
 * Each of eight warps has 16 of the tile's queries, and all of its rows. Lane 4 g + t gets in
 * `sums[4 j + 2 h + i]` the dot product of query g + 8 h with row 8 j + 2 t + i. */
#ifndef FAROUT_DEVICE_CUDA_INT8_PIPELINE_CUH
#define FAROUT_DEVICE_CUDA_INT8_PIPELINE_CUH

#include "device/cuda/async_copy.cuh"
#include "device/cuda/common.cuh"
#include "device/cuda/int8/kernels.h"

constexpr unsigned MULTIPLYING_THREADS = 8 * WARP, GROUP_THREADS = 4 * WARP;
constexpr unsigned TILE_SUMS = TILE_PLACES / 2;
constexpr unsigned STAGE_SLABS = 3, STAGE_BYTES = STAGE_SLABS * SLAB_BYTES;

/* By the architecture that the code was compiled for. Hopper's has one more warp, which loads. */
__host__ __device__ constexpr unsigned pipeline_stages(int architecture)
{
    return architecture == 90 ? 4 : 1;
}

__host__ __device__ constexpr unsigned pipeline_threads(int architecture)
{
    return MULTIPLYING_THREADS + (architecture == 90 ? WARP : 0);
}

/* The first slabs of a tile's queries and rows. */
struct tile_codes {
    const int8_t *queries, *rows;
    uint32_t depth;

    __device__ const int8_t *slab(unsigned index, uint32_t column) const
    {
        return (index == 0 ? queries : rows + (index - 1) * SLAB_ROWS * depth) + column * SLAB_ROWS;
    }
};

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

constexpr int PIPELINE_ARCHITECTURE = 90;

#define SUMS_8(i)                                                                                  \
    "+r"(sums[i]), "+r"(sums[(i) + 1]), "+r"(sums[(i) + 2]), "+r"(sums[(i) + 3]),                  \
        "+r"(sums[(i) + 4]), "+r"(sums[(i) + 5]), "+r"(sums[(i) + 6]), "+r"(sums[(i) + 7])
#define SUMS_32(i) SUMS_8(i), SUMS_8((i) + 8), SUMS_8((i) + 16), SUMS_8((i) + 24)
#define SUMS_128 SUMS_32(0), SUMS_32(32), SUMS_32(64), SUMS_32(96)

/* The loading warp runs up to four stages ahead of the two groups of four warps that multiply. Each
 * stage has a barrier that says it is full, and one that says that both groups have finished with
 * it. So the groups need not keep in step, and one multiplies while the other tests its sums. */
class pipeline
{
    static constexpr unsigned STAGES = pipeline_stages(90);
    uint32_t memory, barriers, turn = 0;

    __device__ uint32_t full(uint32_t at) const
    {
        return barriers + at % STAGES * 16;
    }
    __device__ uint32_t empty(uint32_t at) const
    {
        return full(at) + 8;
    }
    __device__ uint32_t stage() const
    {
        return memory + turn % STAGES * STAGE_BYTES;
    }

    __device__ static void wait(uint32_t barrier, uint32_t phase)
    {
        for (uint32_t passed = 0; !passed;)
            asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; "
                         "selp.u32 %0, 1, 0, p; }"
                         : "=r"(passed)
                         : "r"(barrier), "r"(phase % 2)
                         : "memory");
    }

    __device__ void release(uint32_t at) const
    {
        if (threadIdx.x % WARP == 0)
            asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(empty(at)) : "memory");
    }

    /* Rows of 128 swizzled bytes, with 1,024 bytes from one 8 to the next. */
    __device__ static uint64_t matrix_at(uint32_t address)
    {
        return address / 16 | (uint64_t)1 << 16 | (uint64_t)64 << 32 | (uint64_t)1 << 62;
    }

    __device__ static void multiply_step(int32_t (&sums)[TILE_SUMS], uint64_t queries,
                                         uint64_t rows, uint32_t adds)
    {
        asm volatile(
            "{ .reg .pred p; setp.ne.u32 p, %130, 0;\n"
            "wgmma.mma_async.sync.aligned.m64n256k32.s32.s8.s8 {"
            "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,"
            "%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31,"
            "%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47,"
            "%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63,"
            "%64,%65,%66,%67,%68,%69,%70,%71,%72,%73,%74,%75,%76,%77,%78,%79,"
            "%80,%81,%82,%83,%84,%85,%86,%87,%88,%89,%90,%91,%92,%93,%94,%95,"
            "%96,%97,%98,%99,%100,%101,%102,%103,%104,%105,%106,%107,%108,%109,%110,%111,"
            "%112,%113,%114,%115,%116,%117,%118,%119,%120,%121,%122,%123,%124,%125,%126,%127"
            "}, %128, %129, p; }"
            : SUMS_128
            : "l"(queries), "l"(rows), "r"(adds));
    }

  public:
    /* `stages` is aligned to 1,024 bytes. A barrier of the thread block must follow. */
    __device__ pipeline(char *stages) : memory(shared_address(stages))
    {
        __shared__ uint64_t words[2 * STAGES];
        barriers = shared_address(words);
        if (threadIdx.x < STAGES) {
            asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(full(threadIdx.x))
                         : "memory");
            asm volatile("mbarrier.init.shared::cta.b64 [%0], 8;" ::"r"(empty(threadIdx.x))
                         : "memory");
            asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
        }
    }

    /* By one thread of the loading warp. */
    __device__ void load(tile_codes codes)
    {
        for (uint32_t column = 0; column < codes.depth; column += SLAB_COLUMNS, turn++) {
            wait(empty(turn), turn / STAGES + 1);
            asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(full(turn)),
                         "n"(STAGE_BYTES)
                         : "memory");
#pragma unroll
            for (unsigned slab = 0; slab < STAGE_SLABS; slab++)
                asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes "
                             "[%0], [%1], %2, [%3];" ::"r"(stage() + slab * SLAB_BYTES),
                             "l"(codes.slab(slab, column)), "n"((int)SLAB_BYTES), "r"(full(turn))
                             : "memory");
        }
    }

    __device__ void multiply(tile_codes codes, int32_t (&sums)[TILE_SUMS])
    {
        for (uint32_t column = 0; column < codes.depth; column += SLAB_COLUMNS, turn++) {
            wait(full(turn), turn / STAGES);
            uint64_t queries = matrix_at(stage() + threadIdx.x / GROUP_THREADS * (SLAB_BYTES / 2));
            uint64_t rows = matrix_at(stage() + SLAB_BYTES);
            asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
            for (unsigned step = 0; step < SLAB_COLUMNS / 32; step++)
                multiply_step(sums, queries + 2 * step, rows + 2 * step, column + step);
            asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
            asm volatile("wgmma.wait_group.sync.aligned 1;" ::: "memory");
            if (column > 0)
                release(turn - 1);
        }
        asm volatile("wgmma.wait_group.sync.aligned 0;" : SUMS_128::"memory");
        release(turn - 1);
    }
};

#else

constexpr int PIPELINE_ARCHITECTURE = 0;

/* All the warps load a stage, and then multiply it. */
class pipeline
{
    uint4 *stage;

    /* Of 32 columns. The first two arguments after `sums` are of query g, the next two of g + 8. */
    __device__ static void multiply_step(int32_t *sums, uint2 low, uint2 high, uint2 row)
    {
#if __CUDA_ARCH__ >= 800
        asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, "
            "{%8,%9}, {%0,%1,%2,%3};"
#else
        asm("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0,%1}, {%4}, {%8}, {%0,%1};\n"
            "mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%2,%3}, {%5}, {%8}, {%2,%3};\n"
            "mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0,%1}, {%6}, {%9}, {%0,%1};\n"
            "mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%2,%3}, {%7}, {%9}, {%2,%3};"
#endif
            : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
            : "r"(low.x), "r"(high.x), "r"(low.y), "r"(high.y), "r"(row.x), "r"(row.y));
    }

  public:
    __device__ pipeline(char *stages) : stage((uint4 *)stages)
    {
    }

    __device__ void load(tile_codes)
    {
    }

    /* The order of the columns does not matter to a sum, so a lane reads 16 consecutive ones. */
    __device__ void multiply(tile_codes codes, int32_t (&sums)[TILE_SUMS])
    {
        constexpr unsigned ROW_WORDS = SLAB_COLUMNS / 16, SLAB_WORDS = SLAB_BYTES / 16;
        unsigned g = threadIdx.x % WARP / 4, t = threadIdx.x % 4;
#pragma unroll
        for (unsigned i = 0; i < TILE_SUMS; i++)
            sums[i] = 0;
        for (uint32_t column = 0; column < codes.depth; column += SLAB_COLUMNS) {
            __syncthreads();
#pragma unroll
            for (unsigned i = 0; i < STAGE_SLABS * SLAB_WORDS; i += MULTIPLYING_THREADS)
                start_copy(stage + i + threadIdx.x,
                           (const uint4 *)codes.slab(i / SLAB_WORDS, column) + i % SLAB_WORDS +
                               threadIdx.x);
            end_copy_group();
            wait_for_copies<0>();
            __syncthreads();
#pragma unroll 1
            for (unsigned half = 0; half < 2; half++) {
                const uint4 *words = stage + g * ROW_WORDS + ((2 * t + half) ^ g);
                uint4 low = words[threadIdx.x / WARP * 16 * ROW_WORDS];
                uint4 high = words[(threadIdx.x / WARP * 16 + 8) * ROW_WORDS];
#pragma unroll
                for (unsigned j = 0; j < TILE_PLACES / 8; j++) {
                    uint4 row = words[SLAB_WORDS + j * 8 * ROW_WORDS];
                    multiply_step(sums + 4 * j, {low.x, low.y}, {high.x, high.y}, {row.x, row.y});
                    multiply_step(sums + 4 * j, {low.z, low.w}, {high.z, high.w}, {row.z, row.w});
                }
            }
        }
    }
};

#endif
#endif
