/* One level of k-means on many parts at once. Only speed depends on how good the centres are. */
#include "device/cuda/common.cuh"

namespace
{

constexpr unsigned SAMPLE_TILES = MAX_FANOUT * SAMPLE_PER_CENTRE / LABEL_ROWS;

__device__ part part_of_tile(const level &level, uint32_t tile)
{
    uint32_t low = 0, high = level.part_count - 1;
    while (low < high) {
        uint32_t middle = high - (high - low) / 2;
        if (level.parts[middle].first_tile <= tile)
            low = middle;
        else
            high = middle - 1;
    }
    return level.parts[low];
}

/* Sets `labels`, in shared memory, to the part's child for each of `rows`. */
__device__ void label_rows(const block &block, const level &level, const part &part,
                           const void *const *rows, uint8_t *labels)
{
    map_tile tile(block, rows, block.type, level.centres + (size_t)part.first_child * block.columns,
                  part.centres);
    for (unsigned p = 0; p < map_tile::POINTS; p++) {
        /* The label replaces the square's low bits, so the minimum carries its own label. */
        uint32_t best = UINT32_MAX;
        for (unsigned c = 0; c < map_tile::CENTRES; c++)
            if (map_tile::centre(c) < part.centres)
                best = min(best, __float_as_uint(tile.squares[p][c]) / MAX_FANOUT * MAX_FANOUT +
                                     map_tile::centre(c));
        for (unsigned distance = map_tile::LANES / 2; distance > 0; distance /= 2)
            best = min(best, __shfl_xor_sync(ALL_LANES, best, distance));
        if (threadIdx.x % map_tile::LANES == 0)
            labels[map_tile::point(p)] = child_of(part, best % MAX_FANOUT, tile.lengths[p]);
    }
    __syncthreads();
}

__global__ void seed_centres(block block, level level)
{
    part part = level.parts[blockIdx.x];
    for (uint32_t c = threadIdx.x / WARP; c < part.fanout; c += blockDim.x / WARP) {
        const void *row = row_at(block, part.first + sample_member(part.count, part.fanout, c, 1));
        float *centre = level.centres + (size_t)(part.first_child + c) * block.columns;
        for (uint32_t j = threadIdx.x % WARP; j < block.columns; j += WARP)
            centre[j] = map_point(block, value_at(row, block.type, j), j);
    }
}

__global__ void __launch_bounds__(map_tile::THREADS) sum_sample(block block, level level)
{
    __shared__ const void *rows[LABEL_ROWS];
    __shared__ uint8_t labels[LABEL_ROWS];
    part part = level.parts[blockIdx.x];
    uint32_t sample = min(part.fanout * SAMPLE_PER_CENTRE, part.count);
    uint32_t first = blockIdx.y * LABEL_ROWS, member = first + threadIdx.x;
    if (first >= sample)
        return;
    if (threadIdx.x < LABEL_ROWS)
        rows[threadIdx.x] =
            member < sample
                ? row_at(block, part.first + sample_member(part.count, sample, member, 2))
                : nullptr;
    label_rows(block, level, part, rows, labels);

    for (unsigned p = threadIdx.x / WARP; p < LABEL_ROWS && rows[p]; p += blockDim.x / WARP) {
        size_t child = part.first_child + labels[p];
        if (threadIdx.x % WARP == 0)
            atomicAdd(&level.counts[child], 1);
        for (uint32_t j = threadIdx.x % WARP; j < block.columns; j += WARP)
            atomicAdd(&level.sums[child * block.columns + j],
                      map_point(block, value_at(rows[p], block.type, j), j));
    }
}

__global__ void take_means(block block, level level)
{
    size_t index = global_thread(), child = index / block.columns;
    if (child < level.children && level.counts[child] > 0)
        level.centres[index] = level.sums[index] / (float)level.counts[child];
}

__global__ void __launch_bounds__(map_tile::THREADS) label_all(block block, level level)
{
    __shared__ const void *rows[LABEL_ROWS];
    __shared__ uint8_t labels[LABEL_ROWS];
    __shared__ uint32_t counts[MAX_FANOUT];
    part part = part_of_tile(level, blockIdx.x);
    uint32_t index = (blockIdx.x - part.first_tile) * LABEL_ROWS + threadIdx.x;
    bool has_row = threadIdx.x < LABEL_ROWS && index < part.count;
    if (threadIdx.x < LABEL_ROWS)
        rows[threadIdx.x] = has_row ? row_at(block, part.first + index) : nullptr;
    if (threadIdx.x < MAX_FANOUT)
        counts[threadIdx.x] = 0;
    label_rows(block, level, part, rows, labels);

    if (has_row) {
        level.labels[part.first + index] = labels[threadIdx.x];
        atomicAdd(&counts[labels[threadIdx.x]], 1);
    }
    __syncthreads();
    if (threadIdx.x < part.fanout && counts[threadIdx.x] > 0)
        atomicAdd(&level.counts[part.first_child + threadIdx.x], counts[threadIdx.x]);
}

__global__ void move_all(block block, level level, const uint32_t *copy)
{
    __shared__ uint32_t next[MAX_FANOUT];
    part part = part_of_tile(level, blockIdx.x);
    uint32_t index = (blockIdx.x - part.first_tile) * LABEL_ROWS + threadIdx.x;
    if (threadIdx.x < MAX_FANOUT)
        next[threadIdx.x] = 0;
    __syncthreads();
    uint32_t label = 0, rank = 0;
    if (index < part.count) {
        label = level.labels[part.first + index];
        rank = atomicAdd(&next[label], 1);
    }
    __syncthreads();
    if (threadIdx.x < part.fanout && next[threadIdx.x] > 0)
        next[threadIdx.x] =
            atomicAdd(&level.counts[part.first_child + threadIdx.x], next[threadIdx.x]);
    __syncthreads();
    if (index < part.count)
        block.order[next[label] + rank] = copy[part.first + index];
}

void zero_counts(const block *block, const level *level)
{
    cudaMemsetAsync(level->counts, 0, level->children * sizeof *level->counts, block->stream);
}

} // namespace

void farout_cuda_train(const block *block, const level *level)
{
    size_t values = (size_t)level->children * block->columns;
    seed_centres<<<level->part_count, 256, 0, block->stream>>>(*block, *level);
    for (unsigned round = 0; round < TRAINING_ROUNDS; round++) {
        zero_counts(block, level);
        cudaMemsetAsync(level->sums, 0, values * sizeof *level->sums, block->stream);
        sum_sample<<<dim3(level->part_count, SAMPLE_TILES), map_tile::THREADS, 0, block->stream>>>(
            *block, *level);
        take_means<<<blocks_for(values, 256), 256, 0, block->stream>>>(*block, *level);
    }
}

void farout_cuda_label(const block *block, const level *level)
{
    zero_counts(block, level);
    label_all<<<level->tiles, map_tile::THREADS, 0, block->stream>>>(*block, *level);
}

void farout_cuda_move(const block *block, const level *level, const uint32_t *copy)
{
    move_all<<<level->tiles, LABEL_ROWS, 0, block->stream>>>(*block, *level, copy);
}
