/* The CUDA int8 device: its memory, and its table of operations. */
#include "base/arena.h"
#include "device/cuda/int8/state.h"

#include <stdlib.h>

enum { MOST_BATCH = 1 << 18, LEAST_REGION_PAIRS = 1024, MOST_REGION_PAIRS = 1 << 18 };

static void lay_out_encoded(const struct int8_cuda *cuda, struct arena *arena,
                            struct encoded *encoded, size_t rows)
{
    ARENA_TAKE(arena, encoded->codes, round_up(rows, TILE_PLACES) * cuda->block.depth);
    ARENA_TAKE(arena, encoded->terms, round_up(rows, TILE_PLACES));
}

/* A batch and the list of pairs each get up to a sixteenth of the memory. */
static void lay_out_queries(struct int8_cuda *cuda, struct arena *arena, size_t rows)
{
    struct query_set *batch = &cuda->batch;
    size_t share = cuda->handle.memory_limit / 16,
           each = query_bytes(&cuda->base.layout) + cuda->block.depth;
    size_t host_room =
        farout_budget_limit(cuda->base.job->budget) / 32 / query_bytes(&cuda->results);
    cuda->batch_capacity =
        clamp_size(min_size(share / each, host_room) / SLAB_ROWS, 1, MOST_BATCH / SLAB_ROWS) *
        SLAB_ROWS;
    size_t records = cuda->base.will_join ? rows : cuda->batch_capacity;
    batch->records = cuda->base.will_join ? cuda->results : cuda->base.layout;
    ARENA_TAKE(arena, batch->records.records, records * query_bytes(&batch->records));
    ARENA_TAKE(arena, batch->locks, records);
    lay_out_encoded(cuda, arena, &batch->encoded, cuda->batch_capacity);
    ARENA_TAKE(arena, cuda->members, cuda->batch_capacity);
    ARENA_TAKE(arena, cuda->results.records, cuda->batch_capacity * query_bytes(&cuda->results));

    struct pair_list *list = &cuda->list;
    list->regions = (uint32_t)cuda->handle.processors;
    list->region_pairs = (uint32_t)clamp_size(share / list->regions / sizeof *list->pairs,
                                              LEAST_REGION_PAIRS, MOST_REGION_PAIRS);
    ARENA_TAKE(arena, list->pairs, (size_t)list->regions * list->region_pairs);
    ARENA_TAKE(arena, list->counts, list->regions + 1);
}

/* Returns the bytes used. */
static size_t lay_out(struct int8_cuda *cuda, char *memory, size_t slots, size_t rows)
{
    struct arena arena = {memory, 0};
    for (size_t i = 0; i < slots; i++) {
        ARENA_TAKE(&arena, cuda->slots[i].values, rows * cuda->upload.row_bytes);
        ARENA_TAKE(&arena, cuda->slots[i].rows, rows);
    }
    lay_out_encoded(cuda, &arena, &cuda->block.rows, rows);
    if (cuda->base.divides)
        ARENA_TAKE(&arena, cuda->block.lengths, rows);
    ARENA_TAKE(&arena, cuda->centre, cuda->base.columns);
    ARENA_TAKE(&arena, cuda->suspects, rows);
    ARENA_TAKE(&arena, cuda->counts, rows);
    ARENA_TAKE(&arena, cuda->kept, 1);
    lay_out_queries(cuda, &arena, rows);
    return arena.used;
}

static bool block_fits(const void *context, size_t rows)
{
    const struct capacity_request *request = context;
    struct int8_cuda trial = *(const struct int8_cuda *)request->device;
    return lay_out(&trial, NULL, request->slots, rows) <= trial.handle.memory_limit;
}

static size_t capacity(const struct device *device, size_t slots, size_t host_bytes)
{
    struct capacity_request request = {device, slots, host_bytes};
    return largest_fitting(MAX_BLOCK_ROWS, block_fits, &request);
}

static farout_status reserve(struct device *device, size_t slots, size_t block_rows,
                             farout_error *error)
{
    struct int8_cuda *cuda = (struct int8_cuda *)device;
    FAROUT_TRY(farout_cuda_allocate(&cuda->handle, lay_out(cuda, NULL, slots, block_rows),
                                    &cuda->memory, error));
    device->peak_memory = lay_out(cuda, cuda->memory, slots, block_rows);
    size_t records = device->will_join ? block_rows : cuda->batch_capacity;
    cudaMemsetAsync(cuda->batch.locks, 0, records * sizeof *cuda->batch.locks, cuda->block.stream);
    cuda->block.frame.centre = cuda->centre;
    FAROUT_TRY(int8_copy(cuda, cuda->centre, cuda->host_centre,
                         device->columns * sizeof *cuda->centre, error));
    FAROUT_TRY(FAROUT_ALLOCATE(device->job->budget, cuda->host_results.records,
                               cuda->batch_capacity * query_bytes(&cuda->results), error));
    FAROUT_TRY(
        farout_upload_open(&cuda->upload, divide_up(block_rows, device->job->threads), error));
    device->piece_rows = cuda->upload.piece_rows;
    return FAROUT_OK;
}

static farout_status open_piece(struct device *device, struct piece *piece, farout_error *error)
{
    return farout_upload_take(&((struct int8_cuda *)device)->upload, piece, error);
}

static farout_status close_piece(struct device *device, const struct piece *piece,
                                 farout_error *error)
{
    const struct int8_cuda *cuda = (struct int8_cuda *)device;
    return farout_upload_send(&cuda->upload, piece, cuda->slots[piece->slot], error);
}

/* Multiples of the golden ratio spread out the most evenly. */
static uint32_t scattering_stride(size_t count)
{
    for (size_t stride = (size_t)(0.6180339887 * (double)count) + 1;; stride++) {
        size_t divisor = count;
        for (size_t rest = stride % count, next; rest > 0; divisor = rest, rest = next)
            next = divisor % rest;
        if (divisor == 1)
            return (uint32_t)stride;
    }
}

static farout_status group(struct device *device, size_t slot, size_t count, farout_error *error)
{
    struct int8_cuda *cuda = (struct int8_cuda *)device;
    struct int8_block *block = &cuda->block;
    FAROUT_TRY(farout_cuda_status(&cuda->handle, cudaStreamSynchronize(cuda->upload.stream),
                                  "receiving rows", error));
    block->slot = cuda->slots[slot];
    block->rows.count = (uint32_t)count;
    block->stride = scattering_stride(count);
    if (device->divides)
        farout_int8_measure(block);
    farout_int8_encode(block, &(struct query_set){.encoded = block->rows});
    farout_int8_keep_rows(block, cuda->suspects, cuda->kept);
    FAROUT_TRY(read_kept(cuda, &device->block_rows, error));
    device->suspects = device->block_rows;
    return FAROUT_OK;
}

static farout_status fetch(struct device *device, size_t sample, size_t first,
                           const struct queries *into, farout_error *error)
{
    const struct int8_cuda *cuda = (struct int8_cuda *)device;
    for (size_t done = 0; done < into->count; done += cuda->batch_capacity) {
        struct queries staged = device->will_join ? cuda->results : cuda->batch.records;
        staged.count = min_size(cuda->batch_capacity, into->count - done);
        if (device->will_join)
            farout_int8_finish(&cuda->block, &cuda->batch.records, cuda->suspects + first + done,
                               &cuda->joined_goal, &staged);
        else
            farout_int8_fetch(&cuda->block, cuda->suspects, device->suspects, sample, first + done,
                              &staged);
        FAROUT_TRY(int8_copy(cuda, query_at(into, done), staged.records,
                             staged.count * query_bytes(into), error));
    }
    return FAROUT_OK;
}

static void close_device(struct device *device)
{
    struct int8_cuda *cuda = (struct int8_cuda *)device;
    farout_upload_close(&cuda->upload);
    if (cuda->block.stream) {
        cudaStreamSynchronize(cuda->block.stream);
        cudaStreamDestroy(cuda->block.stream);
    }
    if (cuda->memory)
        cudaFree(cuda->memory);
    farout_release(cuda->host_results.records);
    free(cuda);
}

static const struct device_ops OPS = {
    .capacity = capacity,
    .reserve = reserve,
    .open_piece = open_piece,
    .close_piece = close_piece,
    .group = group,
    .screen = farout_cuda_int8_screen,
    .fetch = fetch,
    .tighten = farout_cuda_int8_tighten,
    .join = farout_cuda_int8_join,
    .close = close_device,
};

farout_status farout_cuda_open_int8(const struct device *base, const struct row_profile *profile,
                                    int index, struct device **device, farout_error *error)
{
    struct cuda_handle handle;
    FAROUT_TRY(farout_cuda_start(&handle, index, base->job, error));
    struct int8_frame frame = profile->frame;
    farout_type type = profile->has_directions ? FAROUT_FLOAT32 : base->type;
    size_t centre_bytes = base->columns * sizeof *frame.centre;
    struct int8_cuda *cuda = malloc(sizeof *cuda + centre_bytes);
    if (!cuda)
        return FAROUT_FAIL_MEMORY(error);
    struct queries results = {.k = base->layout.k, .with_rows = base->layout.with_rows};
    *cuda = (struct int8_cuda){
        .base = *base,
        .handle = handle,
        .upload = {.job = base->job,
                   .handle = &cuda->handle,
                   .row_bytes = base->columns * type_bytes(type)},
        .host_results = results,
        .results = results,
        .block = {.type = type,
                  .columns = (uint32_t)base->columns,
                  .depth = (uint32_t)round_up(base->columns, SLAB_COLUMNS),
                  .frame.scale = frame.scale,
                  .units = {chords_of(base->job->metric, base->columns), frame.scale}}};
    memcpy(cuda->host_centre, frame.centre, centre_bytes);
    cuda->base.ops = &OPS;
    cuda->base.type = type;
    cuda->base.divides = profile->has_directions;
    cuda->base.loose_probes = cuda->base.prefers_bulk = true;
    snprintf(cuda->base.name, sizeof cuda->base.name, "%.*s, int8)",
             (int)min_size(strlen(handle.name) - 1, 140), handle.name);
    cudaError_t result = cudaStreamCreateWithFlags(&cuda->block.stream, cudaStreamNonBlocking);
    farout_status status = farout_cuda_status(&handle, result, "starting", error);
    if (status != FAROUT_OK) {
        close_device(&cuda->base);
        return status;
    }
    *device = &cuda->base;
    return FAROUT_OK;
}
