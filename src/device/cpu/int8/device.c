/* The CPU's int8 device: its memory, and its table of operations. */
#include "base/arena.h"
#include "device/back_end.h"
#include "device/cpu/int8/cells.h"
#include "device/cpu/int8/loops.h"
#include "device/cpu/int8/prefix.h"
#include "device/cpu/int8/search.h"
#include "device/cpu/kernel_choice.h"

#include <stdlib.h>

enum { LEAST_BATCH = 16, MOST_BATCH = 1 << 15, VISITS_PER_PROBE = 16, SPARE_PENDING = 24 };

static void lay_out_panels(const struct int8_cpu *cpu, struct arena *arena, struct panels *panels,
                           size_t places)
{
    panels->depth = cpu->depth;
    ARENA_TAKE(arena, panels->codes, places * cpu->depth);
    ARENA_TAKE(arena, panels->rows, places);
    ARENA_TAKE(arena, panels->steps, places);
    ARENA_TAKE(arena, panels->maybe_terms, places);
    ARENA_TAKE(arena, panels->surely_terms, places);
}

static void lay_out_probes(const struct int8_cpu *cpu, struct arena *arena, struct probes *probes,
                           size_t count)
{
    probes->records = cpu->base.layout;
    probes->records.columns = 0;
    ARENA_TAKE(arena, probes->each, count);
    ARENA_TAKE(arena, probes->limits, count);
    ARENA_TAKE(arena, probes->uppers, count * probes->records.k);
    ARENA_TAKE(arena, probes->pending, count * cpu->most_pending);
    ARENA_TAKE(arena, probes->records.records, count * query_bytes(&probes->records));
}

static void lay_out_batch(struct int8_cpu *cpu, struct arena *arena, size_t rows, size_t cells)
{
    size_t each =
        cpu->depth + cells * sizeof *cpu->routes + cpu->most_pending * 2 * sizeof(struct pending);
    size_t count = clamp_size(rows * cpu->row_bytes / 4 / each, LEAST_BATCH, MOST_BATCH);
    cpu->batch_capacity = count;
    cpu->visit_capacity = VISITS_PER_PROBE * count;
    lay_out_probes(cpu, arena, &cpu->probes, count);
    ARENA_TAKE(arena, cpu->probe_codes, count * cpu->depth);
    ARENA_TAKE(arena, cpu->routes, count * cells);
    ARENA_TAKE(arena, cpu->live, count);
    ARENA_TAKE(arena, cpu->visits, cpu->visit_capacity + 2); /* a scan looks ahead */
    ARENA_TAKE(arena, cpu->tasks, cells + cpu->visit_capacity / VISITS_PER_TASK);
}

static void lay_out_scratch(struct int8_cpu *cpu, struct arena *arena, size_t cells)
{
    ARENA_TAKE(arena, cpu->scratch, cpu->base.job->threads);
    for (size_t i = 0; i < cpu->base.job->threads; i++) {
        struct int8_scratch unused, *own = cpu->scratch ? &cpu->scratch[i] : &unused;
        own->kernels = cpu->kernels;
        own->tile.depth = cpu->depth;
        ARENA_TAKE(arena, own->tile.codes, MOST_TILE_QUERIES * cpu->depth);
        ARENA_TAKE(arena, own->point, PRODUCT_ROWS * cpu->depth);
        ARENA_TAKE(arena, own->values,
                   (cpu->base.divides ? 1 + EXACT_GROUP : 1) * cpu->base.columns);
        ARENA_TAKE(arena, own->keys, MOST_TILE_QUERIES * cells);
    }
}

/* Returns the bytes used. */
static size_t lay_out(struct int8_cpu *cpu, char *memory, size_t slots, size_t rows)
{
    struct arena arena = {memory, 0};
    size_t cells = farout_int8_cell_count(cpu, rows), centre_places = round_up(cells, PANEL_ROWS);
    size_t places = rows + cells * PANEL_ROWS;
    for (size_t i = 0; i < slots; i++) {
        ARENA_TAKE(&arena, cpu->slots[i].values, rows * cpu->row_bytes);
        ARENA_TAKE(&arena, cpu->slots[i].rows, rows);
    }
    ARENA_TAKE(&arena, cpu->codes, rows * cpu->depth);
    ARENA_TAKE(&arena, cpu->rows, rows);
    ARENA_TAKE(&arena, cpu->lengths, cpu->base.divides ? rows : 0);
    ARENA_TAKE(&arena, cpu->labels, rows);
    ARENA_TAKE(&arena, cpu->cleared, rows);
    ARENA_TAKE(&arena, cpu->suspects, rows);
    ARENA_TAKE(&arena, cpu->positions, places);
    lay_out_panels(cpu, &arena, &cpu->panels, places);

    ARENA_TAKE(&arena, cpu->first_panels, cells + 1);
    ARENA_TAKE(&arena, cpu->cell_counts, cells);
    ARENA_TAKE(&arena, cpu->centre_sums, cells * cpu->depth);
    lay_out_panels(cpu, &arena, &cpu->centres, centre_places);
    lay_out_scratch(cpu, &arena, centre_places);
    if (cpu->base.will_join)
        lay_out_probes(cpu, &arena, &cpu->joined, places);
    lay_out_batch(cpu, &arena, rows, cells);
    if (cpu->base.will_join || cpu->base.bounded)
        farout_int8_lay_out_prefix(cpu, &arena, rows);
    return arena.used;
}

static bool block_fits(const void *context, size_t rows)
{
    const struct capacity_request *request = context;
    struct int8_cpu trial = *(const struct int8_cpu *)request->device;
    return lay_out(&trial, NULL, request->slots, rows) + BUDGET_OVERHEAD <= request->host_bytes;
}

static size_t capacity(const struct device *device, size_t slots, size_t host_bytes)
{
    struct capacity_request request = {device, slots, host_bytes};
    return largest_fitting(MAX_BLOCK_ROWS, block_fits, &request);
}

static farout_status reserve(struct device *device, size_t slots, size_t block_rows,
                             farout_error *error)
{
    struct int8_cpu *cpu = (struct int8_cpu *)device;
    FAROUT_TRY(FAROUT_ALLOCATE(device->job->budget, cpu->memory,
                               lay_out(cpu, NULL, slots, block_rows), error));
    lay_out(cpu, cpu->memory, slots, block_rows);
    device->piece_rows = divide_up(4 * MIB, cpu->row_bytes + sizeof(int64_t));
    return FAROUT_OK;
}

static farout_status open_piece(struct device *device, struct piece *piece, farout_error *error)
{
    (void)error;
    const struct int8_cpu *cpu = (struct int8_cpu *)device;
    piece->values = cpu->slots[piece->slot].values + piece->first * cpu->row_bytes;
    piece->rows = cpu->slots[piece->slot].rows + piece->first;
    return FAROUT_OK;
}

static farout_status group(struct device *device, size_t slot, size_t count, farout_error *error)
{
    struct int8_cpu *cpu = (struct int8_cpu *)device;
    cpu->block = cpu->slots[slot];
    return farout_int8_make_cells(cpu, count, error);
}

struct fetch {
    const struct int8_cpu *cpu;
    size_t sample, first;
    const struct queries *into;
};

static void fetch_rows(void *context, size_t first, size_t end, struct int8_scratch *scratch)
{
    (void)scratch;
    const struct fetch *fetch = context;
    const struct int8_cpu *cpu = fetch->cpu;
    for (size_t i = first; i < end; i++) {
        size_t position =
            cpu->suspects[sample_member(cpu->base.suspects, fetch->sample, fetch->first + i, 0)];
        widen_row(cpu, position, query_values(fetch->into, i));
        query_start(fetch->into, i, cpu->block.rows[position]);
    }
}

static farout_status fetch(struct device *device, size_t sample, size_t first,
                           const struct queries *into, farout_error *error)
{
    struct int8_cpu *cpu = (struct int8_cpu *)device;
    if (!device->will_join)
        return farout_int8_for_ranges(cpu, into->count, 256, fetch_rows,
                                      &(struct fetch){cpu, sample, first, into}, error);
    memcpy(into->records, query_at(&cpu->joined.records, first), into->count * query_bytes(into));
    return FAROUT_OK;
}

static void close_device(struct device *device)
{
    struct int8_cpu *cpu = (struct int8_cpu *)device;
    farout_release(cpu->memory);
    free(cpu);
}

static const struct device_ops OPS = {
    .capacity = capacity,
    .reserve = reserve,
    .open_piece = open_piece,
    .group = group,
    .screen = farout_int8_screen,
    .fetch = fetch,
    .tighten = farout_int8_tighten,
    .join = farout_int8_join,
    .close = close_device,
};

farout_status farout_cpu_open_int8(const struct device *base, const struct row_profile *profile,
                                   int index, struct device **device, farout_error *error)
{
    *device = NULL;
    const struct int8_kernels *kernels;
    FAROUT_TRY(farout_int8_kernels_choose(&kernels, error));
    if (!kernels)
        return farout_cpu_open_search(base, index, device, error);
    struct int8_frame frame = profile->frame;
    farout_type type = profile->has_directions ? FAROUT_FLOAT32 : base->type;
    size_t centre_bytes = base->columns * sizeof(double);
    struct int8_cpu *cpu = malloc(sizeof *cpu + centre_bytes);
    if (!cpu)
        return FAROUT_FAIL_MEMORY(error);
    *cpu = (struct int8_cpu){.base = *base,
                             .kernels = kernels,
                             .frame = {memcpy(cpu + 1, frame.centre, centre_bytes), frame.scale},
                             .units = {chords_of(base->job->metric, base->columns), frame.scale},
                             .depth = round_up(base->columns, DEPTH_STEP),
                             .row_bytes = base->columns * type_bytes(type),
                             .most_pending = 2 * base->layout.k + SPARE_PENDING};
    cpu->base.ops = &OPS;
    cpu->base.type = type;
    cpu->base.divides = profile->has_directions;
    cpu->base.loose_probes = cpu->base.prefers_bulk = true;
    snprintf(cpu->base.name, sizeof cpu->base.name, "cpu (%s, int8)", kernels->name);
    *device = &cpu->base;
    return FAROUT_OK;
}
