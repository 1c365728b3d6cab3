/* The CUDA back end: its memory, and the table of operations. */
#include "device/cuda/gpu.h"

#include "device/arena.h"

#include <stdlib.h>

#define MOST_BATCH ((size_t)1 << 19)
#define MOST_COLUMNS ((size_t)400000) /* beyond this the filter's weights are not fp16 numbers */

farout_status farout_cuda_copy(const struct gpu *gpu, void *to, const void *from, size_t bytes,
                               farout_error *error)
{
    cudaError_t result = cudaGetLastError();
    if (result == cudaSuccess)
        result = cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, gpu->block.stream);
    if (result == cudaSuccess)
        result = cudaStreamSynchronize(gpu->block.stream);
    FAROUT_TRY(farout_cuda_status(gpu, result, "searching", error));
    return farout_monitor_check(gpu->base.job->monitor, error);
}

farout_status farout_cuda_counters(struct gpu *gpu, struct counters *counters, farout_error *error)
{
    FAROUT_TRY(farout_cuda_copy(gpu, counters, gpu->batch.counters, sizeof *counters, error));
    gpu->base.pairs = (int64_t)counters->pairs;
    return FAROUT_OK;
}

static void lay_out_batch(struct gpu *gpu, struct arena *arena, size_t rows)
{
    /* A large batch fills the tiles even while each query wants only a few cells. */
    struct batch *batch = &gpu->batch;
    size_t record_bytes = query_bytes(&gpu->base.layout);
    size_t bytes = max_size(16 * rows, min_size(gpu->card.memory_limit / 16, 256 * MIB));
    gpu->batch_capacity =
        clamp_size(min_size(bytes / record_bytes, 64 * rows), WORD_BITS, MOST_BATCH);
    gpu->route_capacity = clamp_size(bytes / sizeof *batch->routes, WORD_BITS * gpu->cell_capacity,
                                     gpu->batch_capacity * gpu->cell_capacity);
    ARENA_TAKE(arena, batch->queries.records, gpu->batch_capacity * record_bytes);
    ARENA_TAKE(arena, batch->routes, gpu->route_capacity);
    ARENA_TAKE(arena, batch->wanted, gpu->route_capacity / WORD_BITS);
    ARENA_TAKE(arena, batch->state, gpu->batch_capacity);
    ARENA_TAKE(arena, batch->active, gpu->batch_capacity);

    size_t fragment_words = (size_t)TILE_QUERIES * gpu->block.steps * STEP_COLUMNS / 2;
    size_t waiting_rows = (size_t)TILE_QUERIES * MOST_WAITING;
    size_t each = fragment_words * sizeof *batch->fragments + waiting_rows * sizeof *batch->waiting;
    batch->thread_blocks = (uint32_t)clamp_size(2 * bytes / each, 1, gpu->card.processors);
    ARENA_TAKE(arena, batch->waiting, batch->thread_blocks * waiting_rows);
    ARENA_TAKE(arena, batch->fragments, batch->thread_blocks * fragment_words);
    ARENA_TAKE(arena, batch->counters, 1);
}

/* These two return the bytes used. */
static size_t lay_out_device(struct gpu *gpu, char *memory, size_t slots, size_t rows)
{
    struct arena arena = {memory, 0};
    struct block *block = &gpu->block;
    size_t columns = gpu->base.columns;
    gpu->cell_rows = clamp_size(rows / CELLS_PER_BLOCK, LEAST_CELL_ROWS, MOST_CELL_ROWS);
    gpu->cell_capacity = SPARE_CELLS * divide_up(rows, gpu->cell_rows) + 2;
    gpu->child_capacity = rows / NEIGHBOURHOOD_ROWS + 2;

    for (size_t i = 0; i < slots; i++) {
        ARENA_TAKE(&arena, gpu->slots[i].values, rows * gpu->row_bytes);
        ARENA_TAKE(&arena, gpu->slots[i].rows, rows);
    }
    ARENA_TAKE(&arena, block->order, rows);
    ARENA_TAKE(&arena, gpu->spare, rows);
    ARENA_TAKE(&arena, gpu->suspects[0], divide_up(rows, WORD_BITS));
    ARENA_TAKE(&arena, gpu->suspects[1], divide_up(rows, WORD_BITS));
    ARENA_TAKE(&arena, block->panels, round_up(rows, PANEL_ROWS) * block->steps * STEP_COLUMNS);

    ARENA_TAKE(&arena, block->cells, gpu->cell_capacity);
    ARENA_TAKE(&arena, block->centres, gpu->cell_capacity * columns);
    ARENA_TAKE(&arena, block->map, gpu->cell_capacity * columns);
    ARENA_TAKE(&arena, block->map_radii, gpu->cell_capacity);
    ARENA_TAKE(&arena, block->map_origin, columns);

    ARENA_TAKE(&arena, gpu->level.parts, gpu->cell_capacity);
    ARENA_TAKE(&arena, gpu->level.centres, gpu->child_capacity * columns);
    ARENA_TAKE(&arena, gpu->level.sums, gpu->child_capacity * columns);
    ARENA_TAKE(&arena, gpu->level.counts, gpu->child_capacity);
    ARENA_TAKE(&arena, gpu->level.labels, rows);
    lay_out_batch(gpu, &arena, rows);
    return arena.used;
}

static size_t lay_out_host(struct gpu *gpu, char *memory)
{
    struct arena arena = {memory, 0};
    ARENA_TAKE(&arena, gpu->runs, gpu->cell_capacity);
    ARENA_TAKE(&arena, gpu->next_runs, gpu->cell_capacity);
    ARENA_TAKE(&arena, gpu->host_cells, gpu->cell_capacity);
    ARENA_TAKE(&arena, gpu->host_parts, gpu->cell_capacity);
    ARENA_TAKE(&arena, gpu->host_counts, gpu->child_capacity);
    ARENA_TAKE(&arena, gpu->host_sample,
               MAP_SAMPLE * query_bytes(&(struct queries){.columns = gpu->base.columns}));
    ARENA_TAKE(&arena, gpu->host_origin, gpu->base.columns);
    return arena.used;
}

static bool block_fits(const void *context, size_t rows)
{
    const struct allowance *allowance = context;
    struct gpu trial = *(const struct gpu *)allowance->device;
    return lay_out_device(&trial, NULL, allowance->slots, rows) <= trial.card.memory_limit &&
           lay_out_host(&trial, NULL) <= allowance->host_bytes / 2; /* the rest is for the lanes */
}

static size_t capacity(const struct device *device, size_t slots, size_t host_bytes)
{
    struct allowance allowance = {device, slots, host_bytes};
    return largest_fitting(MAX_BLOCK_ROWS, block_fits, &allowance);
}

static farout_status reserve(struct device *device, size_t slots, size_t block_rows,
                             farout_error *error)
{
    struct gpu *gpu = (struct gpu *)device;
    FAROUT_TRY(farout_card_allocate(&gpu->card, lay_out_device(gpu, NULL, slots, block_rows),
                                    &gpu->memory, error));
    device->peak_memory = lay_out_device(gpu, gpu->memory, slots, block_rows);

    /* The tile reads whole panels, so the last one must not hold leftovers. */
    size_t panel_values = (size_t)PANEL_ROWS * gpu->block.steps * STEP_COLUMNS;
    cudaMemsetAsync(gpu->block.panels, 0,
                    divide_up(block_rows, PANEL_ROWS) * panel_values * sizeof *gpu->block.panels,
                    gpu->block.stream);
    cudaMemsetAsync(gpu->batch.counters, 0, sizeof *gpu->batch.counters, gpu->block.stream);

    FAROUT_TRY(
        FAROUT_ALLOCATE(device->job->budget, gpu->host_memory, lay_out_host(gpu, NULL), error));
    lay_out_host(gpu, gpu->host_memory);
    FAROUT_TRY(
        farout_upload_open(&gpu->upload, divide_up(block_rows, device->job->threads), error));
    device->piece_rows = gpu->upload.piece_rows;
    return FAROUT_OK;
}

static farout_status open_piece(struct device *device, struct piece *piece, farout_error *error)
{
    return farout_upload_take(&((struct gpu *)device)->upload, piece, error);
}

static farout_status close_piece(struct device *device, const struct piece *piece,
                                 farout_error *error)
{
    const struct gpu *gpu = (struct gpu *)device;
    return farout_upload_send(&gpu->upload, piece, gpu->slots[piece->slot].values,
                              gpu->slots[piece->slot].rows, error);
}

static void close_gpu(struct device *device)
{
    struct gpu *gpu = (struct gpu *)device;
    farout_upload_close(&gpu->upload);
    if (gpu->block.stream) {
        cudaStreamSynchronize(gpu->block.stream);
        cudaStreamDestroy(gpu->block.stream);
    }
    if (gpu->memory)
        cudaFree(gpu->memory);
    farout_release(gpu->host_memory);
    free(gpu);
}

static const struct device_ops OPS = {
    .capacity = capacity,
    .reserve = reserve,
    .open_piece = open_piece,
    .close_piece = close_piece,
    .group = farout_cuda_group,
    .screen = farout_cuda_screen,
    .fetch = farout_cuda_fetch,
    .tighten = farout_cuda_tighten,
    .close = close_gpu,
};

static farout_status start(struct gpu *gpu, int index, farout_error *error)
{
    struct device *base = &gpu->base;
    FAROUT_TRY(farout_card_start(&gpu->card, index, base->job->options, base->name,
                                 sizeof base->name, error));
    if (base->columns > MOST_COLUMNS)
        return FAROUT_FAIL(error, FAROUT_ERROR_DEVICE,
                           "cannot use cuda:%d: the table has too many columns for it", index);
    gpu->upload =
        (struct upload){.job = base->job, .card = &gpu->card, .row_bytes = gpu->row_bytes};
    return farout_cuda_status(gpu,
                              cudaStreamCreateWithFlags(&gpu->block.stream, cudaStreamNonBlocking),
                              "starting", error);
}

farout_status farout_cuda_open(const struct device *base, int index, struct device **device,
                               farout_error *error)
{
    *device = NULL;
    struct gpu *gpu = malloc(sizeof *gpu);
    if (!gpu)
        return FAROUT_FAIL_MEMORY(error);
    *gpu = (struct gpu){.base = *base,
                        .row_bytes = base->columns * type_bytes(base->type),
                        .block = {.type = base->type,
                                  .columns = (uint32_t)base->columns,
                                  .steps = farout_cuda_steps(base->columns),
                                  .gauges = {chords_of(base->job->options->metric, base->columns),
                                             half_filter(base->columns), (double)base->columns}},
                        .batch.queries = base->layout};
    gpu->base.ops = &OPS;
    farout_status status = start(gpu, index, error);
    if (status != FAROUT_OK) {
        close_gpu(&gpu->base);
        return status;
    }
    *device = &gpu->base;
    return FAROUT_OK;
}
