/* The CUDA search device: its memory, and its table of operations. */
#include "device/cuda/cuda.h"

#include <stdlib.h>

_Static_assert((int)BATCH_STEP == (int)WORD_BITS, "a batch is whole words of `wanted`");

static void lay_out_batch(struct cuda *cuda, struct arena *arena, size_t bytes)
{
    struct batch *batch = &cuda->batch;
    size_t record_bytes = query_bytes(&cuda->gpu.base.layout);
    ARENA_TAKE(arena, batch->queries.records, cuda->gpu.batch_capacity * record_bytes);
    ARENA_TAKE(arena, batch->routes, cuda->gpu.route_capacity);
    ARENA_TAKE(arena, batch->wanted, cuda->gpu.route_capacity / WORD_BITS);
    ARENA_TAKE(arena, batch->state, cuda->gpu.batch_capacity);
    ARENA_TAKE(arena, batch->anchors, cuda->gpu.batch_capacity);
    ARENA_TAKE(arena, batch->active, cuda->gpu.batch_capacity);

    size_t fragment_words = (size_t)TILE_QUERIES * cuda->block.steps * STEP_COLUMNS / 2;
    size_t waiting_rows = (size_t)TILE_QUERIES * MOST_WAITING;
    size_t each = fragment_words * sizeof *batch->fragments + waiting_rows * sizeof *batch->waiting;
    batch->thread_blocks = (uint32_t)clamp_size(2 * bytes / each, 1, cuda->handle.processors);
    ARENA_TAKE(arena, batch->waiting, batch->thread_blocks * waiting_rows);
    ARENA_TAKE(arena, batch->fragments, batch->thread_blocks * fragment_words);
    ARENA_TAKE(arena, batch->first_items, cuda->gpu.cell_capacity + 1);
    ARENA_TAKE(arena, batch->counters, 1);
}

/* These two return the bytes used. */
static size_t lay_out_device(struct cuda *cuda, char *memory, size_t slots, size_t rows)
{
    struct arena arena = {memory, 0};
    struct block *block = &cuda->block;
    size_t columns = cuda->gpu.base.columns;
    size_t batch_bytes =
        farout_gpu_size(&cuda->gpu, rows, cuda->handle.memory_limit,
                        query_bytes(&cuda->gpu.base.layout), sizeof *cuda->batch.routes);

    for (size_t i = 0; i < slots; i++) {
        ARENA_TAKE(&arena, cuda->slots[i].values, rows * cuda->gpu.row_bytes);
        ARENA_TAKE(&arena, cuda->slots[i].rows, rows);
    }
    ARENA_TAKE(&arena, block->order, rows);
    ARENA_TAKE(&arena, cuda->spare, rows);
    ARENA_TAKE(&arena, cuda->suspects[0], divide_up(rows, WORD_BITS));
    ARENA_TAKE(&arena, cuda->suspects[1], divide_up(rows, WORD_BITS));
    ARENA_TAKE(&arena, block->panels, round_up(rows, PANEL_ROWS) * block->steps * STEP_COLUMNS);

    ARENA_TAKE(&arena, block->cells, cuda->gpu.cell_capacity);
    ARENA_TAKE(&arena, block->centres, cuda->gpu.cell_capacity * columns);
    ARENA_TAKE(&arena, block->map, cuda->gpu.cell_capacity * columns);
    ARENA_TAKE(&arena, block->map_radii, cuda->gpu.cell_capacity);
    ARENA_TAKE(&arena, block->map_origin, columns);
    ARENA_TAKE(&arena, block->axes, cuda->gpu.axis_capacity);

    ARENA_TAKE(&arena, cuda->level.parts, cuda->gpu.cell_capacity);
    ARENA_TAKE(&arena, cuda->level.centres, cuda->gpu.child_capacity * columns);
    ARENA_TAKE(&arena, cuda->level.sums, cuda->gpu.child_capacity * columns);
    ARENA_TAKE(&arena, cuda->level.counts, cuda->gpu.child_capacity);
    ARENA_TAKE(&arena, cuda->level.labels, rows);
    lay_out_batch(cuda, &arena, batch_bytes);
    return arena.used;
}

static size_t lay_out_host(struct cuda *cuda, char *memory)
{
    struct arena arena = {memory, 0};
    farout_gpu_lay_out_host(&cuda->gpu, &arena);
    ARENA_TAKE(&arena, cuda->host_cells, cuda->gpu.cell_capacity);
    ARENA_TAKE(&arena, cuda->host_sample,
               MAP_SAMPLE * query_bytes(&(struct queries){.columns = cuda->gpu.base.columns}));
    ARENA_TAKE(&arena, cuda->host_origin, cuda->gpu.base.columns);
    return arena.used;
}

static bool block_fits(const void *context, size_t rows)
{
    const struct capacity_request *request = context;
    struct cuda trial = *(const struct cuda *)request->device;
    return lay_out_device(&trial, NULL, request->slots, rows) <= trial.handle.memory_limit &&
           lay_out_host(&trial, NULL) <= request->host_bytes / 2; /* the rest is for the lanes */
}

static size_t capacity(const struct device *device, size_t slots, size_t host_bytes)
{
    struct capacity_request request = {device, slots, host_bytes};
    return largest_fitting(MAX_BLOCK_ROWS, block_fits, &request);
}

static farout_status reserve(struct device *device, size_t slots, size_t block_rows,
                             farout_error *error)
{
    struct cuda *cuda = (struct cuda *)device;
    FAROUT_TRY(farout_cuda_allocate(&cuda->handle, lay_out_device(cuda, NULL, slots, block_rows),
                                    &cuda->memory, error));
    device->peak_memory = lay_out_device(cuda, cuda->memory, slots, block_rows);

    /* The tile reads whole panels, so the last one must not hold leftovers. */
    size_t panel_values = (size_t)PANEL_ROWS * cuda->block.steps * STEP_COLUMNS;
    cudaMemsetAsync(cuda->block.panels, 0,
                    divide_up(block_rows, PANEL_ROWS) * panel_values * sizeof *cuda->block.panels,
                    cuda->block.stream);
    cudaMemsetAsync(cuda->batch.counters, 0, sizeof *cuda->batch.counters, cuda->block.stream);

    FAROUT_TRY(
        FAROUT_ALLOCATE(device->job->budget, cuda->host_memory, lay_out_host(cuda, NULL), error));
    lay_out_host(cuda, cuda->host_memory);
    FAROUT_TRY(
        farout_upload_open(&cuda->upload, divide_up(block_rows, device->job->threads), error));
    device->piece_rows = cuda->upload.piece_rows;
    return FAROUT_OK;
}

static farout_status open_piece(struct device *device, struct piece *piece, farout_error *error)
{
    return farout_upload_take(&((struct cuda *)device)->upload, piece, error);
}

static farout_status close_piece(struct device *device, const struct piece *piece,
                                 farout_error *error)
{
    const struct cuda *cuda = (struct cuda *)device;
    return farout_upload_send(&cuda->upload, piece, cuda->slots[piece->slot], error);
}

/* If that fails, the copies are only slower. */
static void pin(struct device *device, const struct queries *queries)
{
    size_t bytes = queries->count * query_bytes(queries);
    if (cudaHostRegister(queries->records, bytes, cudaHostRegisterDefault) == cudaSuccess)
        ((struct cuda *)device)->pinned_records = queries->records;
    else
        cudaGetLastError();
}

static void close_cuda(struct device *device)
{
    struct cuda *cuda = (struct cuda *)device;
    farout_upload_close(&cuda->upload);
    if (cuda->block.stream) {
        cudaStreamSynchronize(cuda->block.stream);
        cudaStreamDestroy(cuda->block.stream);
    }
    if (cuda->pinned_records)
        cudaHostUnregister(cuda->pinned_records);
    if (cuda->memory)
        cudaFree(cuda->memory);
    farout_release(cuda->host_memory);
    free(cuda);
}

static const struct device_ops OPS = {
    .capacity = capacity,
    .reserve = reserve,
    .open_piece = open_piece,
    .close_piece = close_piece,
    .group = farout_gpu_group,
    .screen = farout_gpu_screen,
    .fetch = farout_cuda_fetch,
    .tighten = farout_gpu_tighten,
    .pin = pin,
    .close = close_cuda,
};

farout_status farout_cuda_open_search(const struct device *base, int index, struct device **device,
                                      farout_error *error)
{
    struct cuda_handle handle;
    struct gpu gpu = {.grouping = &farout_cuda_grouping,
                      .searching = &farout_cuda_searching,
                      .most_cell_rows = MOST_CELL_ROWS,
                      .label_rows = LABEL_ROWS};
    FAROUT_TRY(farout_cuda_start(&handle, index, base->job, error));
    FAROUT_TRY(farout_gpu_init(&gpu, base, half_filter(base->columns), "cuda", index, error));
    gpu.base.ops = &OPS;
    memcpy(gpu.base.name, handle.name, sizeof handle.name);
    struct cuda *cuda = malloc(sizeof *cuda);
    if (!cuda)
        return FAROUT_FAIL_MEMORY(error);
    *cuda = (struct cuda){
        .gpu = gpu,
        .handle = handle,
        .upload = {.job = base->job, .handle = &cuda->handle, .row_bytes = gpu.row_bytes},
        .block = {.type = base->type,
                  .columns = (uint32_t)base->columns,
                  .steps = farout_cuda_steps(base->columns),
                  .model = gpu.model},
        .batch.queries = base->layout};
    cudaError_t result = cudaStreamCreateWithFlags(&cuda->block.stream, cudaStreamNonBlocking);
    farout_status status = farout_cuda_status(&handle, result, "starting", error);
    if (status != FAROUT_OK) {
        close_cuda(&cuda->gpu.base);
        return status;
    }
    *device = &cuda->gpu.base;
    return FAROUT_OK;
}
