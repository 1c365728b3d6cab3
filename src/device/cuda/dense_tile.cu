/* A tile of distances, or its Gaussian sums. It has the shape of a matrix product, with a term of
 * metric/total.h in place of each multiplication. */
#include "device/cuda/common.cuh"

namespace
{

constexpr unsigned THREADS = 128;
constexpr unsigned LEFT = 8, RIGHT = 4; /* a thread's rows of each strip */
constexpr unsigned DEPTH = 16;          /* the columns in shared memory */
constexpr unsigned LOADS = SQUARE_ROWS * DEPTH / THREADS;

/* Sums start again from 0 after this many columns, which keeps float32 within 5e-6. */
constexpr unsigned RUN_COLUMNS = 64;

/* In two runs of two, so that a warp's loads from shared memory do not collide. */
__device__ inline unsigned right_row(unsigned r)
{
    return threadIdx.x % (SQUARE_ROWS / RIGHT) * 2 + r % 2 + r / 2 * (SQUARE_ROWS / 2);
}

__device__ inline unsigned left_row(unsigned l)
{
    return threadIdx.x / (SQUARE_ROWS / RIGHT) * LEFT + l;
}

__device__ __noinline__ double power_of(double base, double p)
{
    return p <= 64 && p == floor(p) ? portable_power(base, p) : exp2(p * log2(base));
}

template <total_kind KIND, class Real>
__device__ inline Real add_term(Real sum, Real a, Real b, double p)
{
    if constexpr (KIND == TOTAL_SQUARES)
        return fma(a - b, a - b, sum);
    else if constexpr (KIND == TOTAL_ABSOLUTES)
        return sum + fabs(a - b);
    else if constexpr (KIND == TOTAL_LARGEST)
        return fabs(a - b) > sum ? fabs(a - b) : sum;
    else if constexpr (KIND == TOTAL_UNEQUAL)
        return a != b ? sum + 1 : sum;
    else
        return sum + power_of(fabs(a - b), p);
}

/* One thread's share of DEPTH columns of a square's rows, on its way to shared memory. Columns past
 * the end are 0 in both strips, and so add nothing. */
template <class Value> struct column_loader {
    Value values[LOADS];

    __device__ static unsigned row(unsigned load)
    {
        return threadIdx.x / DEPTH + load * (THREADS / DEPTH);
    }

    __device__ void fetch(const Value *rows, uint32_t count, size_t columns, size_t first)
    {
        size_t column = first + threadIdx.x % DEPTH;
#pragma unroll
        for (unsigned i = 0; i < LOADS; i++)
            values[i] = column < columns && row(i) < count ? rows[row(i) * columns + column] : 0;
    }

    template <class Stage> __device__ void store(Stage &stage) const
    {
#pragma unroll
        for (unsigned i = 0; i < LOADS; i++)
            stage[threadIdx.x % DEPTH][row(i)] = values[i];
    }
};

template <class Real> union alignas(16) workspace {
    Real stages[2][DEPTH][SQUARE_ROWS + 16 / sizeof(Real)];
    double totals[SQUARE_ROWS][SQUARE_ROWS];
};

template <total_kind KIND, class Real>
__device__ inline void add_stage(const workspace<Real> &shared, Real (&sums)[LEFT][RIGHT], double p)
{
    constexpr unsigned UNROLLED = KIND == TOTAL_POWERS ? 1 : 8;
#pragma unroll UNROLLED
    for (unsigned j = 0; j < DEPTH; j++) {
#pragma unroll
        for (unsigned l = 0; l < LEFT; l++) {
#pragma unroll
            for (unsigned r = 0; r < RIGHT; r++)
                sums[l][r] = add_term<KIND>(sums[l][r], shared.stages[0][j][left_row(l)],
                                            shared.stages[1][j][right_row(r)], p);
        }
    }
}

/* Leaves the totals of the thread block's square in shared memory. */
template <total_kind KIND, class Value, class Real>
__device__ inline void total_square(const gpu_tile &tile, workspace<Real> &shared)
{
    uint32_t top = blockIdx.y * SQUARE_ROWS, first = blockIdx.x * SQUARE_ROWS;
    const Value *left = (const Value *)tile.left.values + top * tile.columns;
    const Value *right = (const Value *)tile.right.values + first * tile.columns;
    column_loader<Value> next_left, next_right;
    next_left.fetch(left, tile.height - top, tile.columns, 0);
    next_right.fetch(right, tile.width - first, tile.columns, 0);
    double totals[LEFT][RIGHT] = {};
    for (size_t j = 0; j < tile.columns;) {
        Real sums[LEFT][RIGHT] = {};
#pragma unroll 1
        for (size_t end = min_size(j + RUN_COLUMNS, tile.columns); j < end; j += DEPTH) {
            next_left.store(shared.stages[0]);
            next_right.store(shared.stages[1]);
            __syncthreads();
            next_left.fetch(left, tile.height - top, tile.columns, j + DEPTH);
            next_right.fetch(right, tile.width - first, tile.columns, j + DEPTH);
            add_stage<KIND>(shared, sums, tile.metric.p);
            __syncthreads();
        }
#pragma unroll
        for (unsigned i = 0; i < LEFT * RIGHT; i++) {
            double &total = totals[i / RIGHT][i % RIGHT], sum = sums[i / RIGHT][i % RIGHT];
            total = KIND == TOTAL_LARGEST ? fmax(total, sum) : total + sum;
        }
    }
#pragma unroll
    for (unsigned i = 0; i < LEFT * RIGHT; i++)
        shared.totals[left_row(i / RIGHT)][right_row(i % RIGHT)] = totals[i / RIGHT][i % RIGHT];
    __syncthreads();
}

/* metric_distance wants one row in float64. Rows in float32 are never angular. */
__device__ double exact_distance(const gpu_tile &tile, uint32_t i, uint32_t j)
{
    size_t columns = tile.columns;
    if (tile.type == FAROUT_FLOAT64)
        return metric_distance(tile.metric, (const double *)tile.left.values + i * columns,
                               (const double *)tile.right.values + j * columns, FAROUT_FLOAT64,
                               columns);
    const float *a = (const float *)tile.left.values + i * columns;
    const float *b = (const float *)tile.right.values + j * columns;
    double p = tile.metric.kind == METRIC_MINKOWSKI ? tile.metric.p : 2, largest = 0, sum = 0;
    for (size_t column = 0; column < columns; column++)
        largest = fmax(largest, fabs((double)a[column] - b[column]));
    for (size_t column = 0; largest > 0 && column < columns; column++)
        sum += power_of(fabs((double)a[column] - b[column]) / largest, p);
    return largest * pow(sum, 1 / p);
}

__device__ double distance_of(const gpu_tile &tile, uint32_t i, uint32_t j, double total,
                              double least)
{
    if (tile.left.rows[i] < 0 || tile.right.rows[j] < 0) /* NO_ROW */
        return NAN;
    if (tile.left.rows == tile.right.rows && i == j)
        return tile.bandwidth ? NAN : 0;
    double distance = distance_from_total(tile.metric, total, least, tile.columns);
    return distance < 0 ? exact_distance(tile, i, j) : distance;
}

/* A warp takes each row of the square. */
__device__ __noinline__ void write_results(const gpu_tile &tile,
                                           const double (*totals)[SQUARE_ROWS], double least)
{
    uint32_t top = blockIdx.y * SQUARE_ROWS, first = blockIdx.x * SQUARE_ROWS;
    uint32_t bottom = min(top + SQUARE_ROWS, tile.height),
             end = min(first + SQUARE_ROWS, tile.width);
    for (uint32_t i = top + threadIdx.x / WARP; i < bottom; i += THREADS / WARP) {
        double sum = tile.left.rows[i] < 0 ? NAN : 0;
#pragma unroll 1
        for (uint32_t j = first + threadIdx.x % WARP; j < end; j += WARP) {
            double distance = distance_of(tile, i, j, totals[i - top][j - first], least);
            if (tile.bandwidth) {
                double ratio = distance / tile.bandwidth;
                sum += isnan(ratio) ? 0 : exp(ratio * ratio / -2);
            } else if (tile.precision == FAROUT_FLOAT64) {
                ((double *)tile.values)[i * tile.pitch + j] = distance;
            } else {
                ((float *)tile.values)[i * tile.pitch + j] = (float)distance;
            }
        }
        if (tile.bandwidth) {
            sum = lane_sum(sum);
            if (threadIdx.x % WARP == 0)
                ((double *)tile.values)[blockIdx.x * tile.pitch + i] = sum;
        }
    }
}

template <total_kind KIND, class Value, class Real>
__global__ __launch_bounds__(THREADS, 2) void tile_kernel(const __grid_constant__ gpu_tile tile,
                                                          double least)
{
    __shared__ workspace<Real> shared;
    if (tile.left.rows == tile.right.rows && !tile.bandwidth && blockIdx.y > blockIdx.x)
        return;
    total_square<KIND, Value>(tile, shared);
    write_results(tile, shared.totals, least);
}

/* In a fixed order, so that two runs give the same bits. */
__global__ void add_lines(double *sums, size_t pitch, uint32_t lines, uint32_t height)
{
    size_t i = global_thread();
    if (i >= height)
        return;
    double sum = 0;
    for (uint32_t line = 0; line < lines; line++)
        sum += sums[line * pitch + i];
    sums[i] = sum;
}

using kernel_fn = void(gpu_tile, double);

/* The arithmetic is in float32 only if the rows are too, since narrowing them would lose the
 * differences of near duplicates. */
bool in_float32(const gpu_tile &tile)
{
    return tile.type == FAROUT_FLOAT32 && tile.precision == FAROUT_FLOAT32 &&
           tile.metric.kind != METRIC_MINKOWSKI;
}

template <total_kind KIND> kernel_fn *kernel_for(const gpu_tile &tile)
{
    if (tile.type == FAROUT_FLOAT64)
        return tile_kernel<KIND, double, double>;
    if constexpr (KIND != TOTAL_POWERS) {
        if (in_float32(tile))
            return tile_kernel<KIND, float, float>;
    }
    return tile_kernel<KIND, float, double>;
}

kernel_fn *choose_kernel(const gpu_tile &tile)
{
    switch (total_kind_of(tile.metric)) {
    case TOTAL_SQUARES:
        return kernel_for<TOTAL_SQUARES>(tile);
    case TOTAL_ABSOLUTES:
        return kernel_for<TOTAL_ABSOLUTES>(tile);
    case TOTAL_LARGEST:
        return kernel_for<TOTAL_LARGEST>(tile);
    case TOTAL_UNEQUAL:
        return kernel_for<TOTAL_UNEQUAL>(tile);
    default:
        return kernel_for<TOTAL_POWERS>(tile);
    }
}

} // namespace

void farout_cuda_dense_tile(const gpu_tile *tile, cudaStream_t stream)
{
    dim3 squares(blocks_for(tile->width, SQUARE_ROWS), blocks_for(tile->height, SQUARE_ROWS));
    double least = least_total(tile->metric, tile->type, tile->smallest,
                               in_float32(*tile) ? LEAST_FLOAT_TOTAL : LEAST_DOUBLE_TOTAL);
    choose_kernel(*tile)<<<squares, THREADS, 0, stream>>>(*tile, least);
    if (tile->bandwidth)
        add_lines<<<blocks_for(tile->height, THREADS), THREADS, 0, stream>>>(
            (double *)tile->values, tile->pitch, squares.x, tile->height);
}
