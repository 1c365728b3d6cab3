/* What differs between GPU generations: the matrix instructions and the copies that feed them.
 *
 * A warp multiplies 16 queries, held in registers, by a panel in shared memory. Lane 4 g + t holds
 * columns 2 t and 2 t + 1 of every 8 of queries g and g + 8, and gets their products with rows 2 t
 * and 2 t + 1 of every 8: `sums[4 j + 2 h + i]` is query g + 8 h with row 8 j + 2 t + i. */
#ifndef FAROUT_DEVICE_CUDA_TENSOR_CUH
#define FAROUT_DEVICE_CUDA_TENSOR_CUH

#include "device/cuda/async_copy.cuh"
#include "device/cuda/common.cuh"

constexpr unsigned SUMS = PANEL_ROWS / 2;
constexpr unsigned STEP_BYTES = PANEL_ROWS * STEP_COLUMNS * sizeof(uint16_t);

/* Panels pass through shared memory in stages, as large and as many as suit the architecture that
 * the code was compiled for, such as 90. The tensor cores idle at the barrier between two. */
__host__ __device__ constexpr unsigned stage_count(int architecture)
{
    return architecture == 90 ? 3 : architecture >= 80 ? 2 : 1;
}

/* A panel of more than CHUNK_STEPS steps takes several stages of that many. */
__host__ __device__ constexpr unsigned stage_steps(int architecture, unsigned steps)
{
    if (steps > CHUNK_STEPS)
        return CHUNK_STEPS;
    unsigned panels = (architecture == 90 ? 2 : 1) * CHUNK_STEPS / steps;
    return steps * (panels < MOST_STAGE_PANELS ? panels : (unsigned)MOST_STAGE_PANELS);
}

#ifdef __CUDA_ARCH__
constexpr int ARCHITECTURE = __CUDA_ARCH__ / 10;
#else
constexpr int ARCHITECTURE = 0;
#endif
constexpr unsigned STAGES = stage_count(ARCHITECTURE);

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

#define EIGHT_SUMS(mode, i)                                                                        \
    mode(sums[i]), mode(sums[(i) + 1]), mode(sums[(i) + 2]), mode(sums[(i) + 3]),                  \
        mode(sums[(i) + 4]), mode(sums[(i) + 5]), mode(sums[(i) + 6]), mode(sums[(i) + 7])
#define ALL_SUMS(mode)                                                                             \
    EIGHT_SUMS(mode, 0), EIGHT_SUMS(mode, 8), EIGHT_SUMS(mode, 16), EIGHT_SUMS(mode, 24),          \
        EIGHT_SUMS(mode, 32), EIGHT_SUMS(mode, 40), EIGHT_SUMS(mode, 48), EIGHT_SUMS(mode, 56)
#define WGMMA(mode, accumulate)                                                                    \
    asm volatile("wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 {"                           \
                 "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,"                          \
                 "%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31,"                \
                 "%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47,"                \
                 "%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63"                 \
                 "}, {%64,%65,%66,%67}, %68, " accumulate ", 1, 1, 0;"                             \
                 : ALL_SUMS(mode)                                                                  \
                 : "r"(query.x), "r"(query.y), "r"(query.z), "r"(query.w), "l"(matrix))

/* Sets `sums` to the products or, with ADD, adds them. A group's four warps do this together. */
template <unsigned STEPS, bool ADD>
__device__ inline void multiply(float (&sums)[SUMS], const uint4 (&queries)[STEPS],
                                const char *panel)
{
    /* In units of 16 bytes: the address, and the strides to the next 8 columns and 8 rows. */
    uint64_t matrix = shared_address(panel) / 16 | (uint64_t)PANEL_ROWS << 16 | (uint64_t)8 << 32;
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
    for (unsigned step = 0; step < STEPS; step++, matrix += STEP_BYTES / 16) {
        uint4 query = queries[step];
        if (ADD || step > 0)
            WGMMA("+f", "1");
        else
            WGMMA("=f", "0");
    }
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
    asm volatile("wgmma.wait_group.sync.aligned 0;" : ALL_SUMS("+f")::"memory");
}

#else

__device__ inline void multiply_eight_rows(float *sums, uint4 query, uint32_t left, uint32_t right)
{
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
        "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
#else
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%8}, "
        "{%0,%1,%2,%3};\n"
        "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%6,%7}, {%9}, "
        "{%0,%1,%2,%3};"
#endif
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(query.x), "r"(query.y), "r"(query.z), "r"(query.w), "r"(left), "r"(right));
}

template <unsigned STEPS, bool ADD>
__device__ inline void multiply(float (&sums)[SUMS], const uint4 (&queries)[STEPS],
                                const char *panel)
{
    const uint32_t *pairs = (const uint32_t *)panel + threadIdx.x % WARP;
#pragma unroll
    for (unsigned i = 0; i < SUMS && !ADD; i++)
        sums[i] = 0;
#pragma unroll
    for (unsigned step = 0; step < STEPS; step++, pairs += STEP_BYTES / 4)
#pragma unroll
        for (unsigned j = 0; j < PANEL_ROWS / 8; j++)
            multiply_eight_rows(sums + 4 * j, queries[step], pairs[j * WARP],
                                pairs[j * WARP + STEP_BYTES / 8]);
}

#endif
#endif
