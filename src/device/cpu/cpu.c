/* The CPU's search device: its memory, and its table of operations. */
#include "device/cpu/cpu.h"
#include "device/cpu/join/join.h"
#include "device/cpu/kernel_choice.h"

#include "base/arena.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_BATCH = 4096, MAX_WINDOW_CELLS = 512, NARROW_COLUMNS = 12 };

static void lay_out_grouping(const struct cpu *cpu, struct arena *arena, struct grouping *grouping,
                             size_t rows)
{
    size_t places = round_up(rows, MAX_PANEL_ROWS), cells = rows ? most_cells(rows) : 0;
    ARENA_TAKE(arena, grouping->order, rows);
    ARENA_TAKE(arena, grouping->spare, rows);
    ARENA_TAKE(arena, grouping->labels, rows);
    ARENA_TAKE(arena, grouping->starts, rows);
    ARENA_TAKE(arena, grouping->reach, rows);
    ARENA_TAKE(arena, grouping->panels.steps, places * grouping->panels.pairs);
    ARENA_TAKE(arena, grouping->panels.unit, places);
    ARENA_TAKE(arena, grouping->panels.half_square, places);
    ARENA_TAKE(arena, grouping->cells, cells);
    ARENA_TAKE(arena, grouping->centres, cells * cpu->base.columns);
    ARENA_TAKE(arena, grouping->cell_groups, cells);
}

static void lay_out_scratch(const struct cpu *cpu, struct arena *arena, struct cpu_scratch *scratch,
                            size_t cells)
{
    size_t columns = cpu->base.columns;
    ARENA_TAKE(arena, scratch->points, POINT_GROUP * cpu->width);
    ARENA_TAKE(arena, scratch->centres, round_up(cpu->fanout, cpu->kernels->panel_rows) * columns);
    ARENA_TAKE(arena, scratch->sums, cpu->fanout * cpu->width);
    ARENA_TAKE(arena, scratch->origin, columns);
    ARENA_TAKE(arena, scratch->cell_queries, cpu->cell_query_capacity);
    ARENA_TAKE(arena, scratch->steps, cpu->cell_query_capacity * cpu->width / 2);
    ARENA_TAKE(arena, scratch->probe_points,
               cpu->quadratic ? 0 : cpu->cell_query_capacity * cpu->width);
    ARENA_TAKE(arena, scratch->routes,
               max_size(cpu->window_cells, cpu->picker_capacity * GROUP_WINDOW));
    if (cpu->join_capacity > 0)
        scratch->join = farout_cpu_lay_out_join(cpu, arena, cells);
}

/* When most rows are queries, each reaches into the rim of very many cells, and larger cells save
 * more in preparing probes than they add in pairs. In a join every cell meets most others, so the
 * best size grows as the root of the rows. A query with few columns reaches few cells. */
static size_t choose_cell_rows(const struct cpu *cpu, size_t rows)
{
    const struct device *base = &cpu->base;
    if (cpu->join_capacity > 0)
        return min_size(clamp_size((size_t)sqrt((double)rows), LARGE_CELL_ROWS, MOST_CELL_ROWS),
                        SMALL_CELL_ROWS * base->columns);
    return 8 * base->expected_queries > base->table_rows && base->columns > NARROW_COLUMNS
               ? LARGE_CELL_ROWS
               : SMALL_CELL_ROWS;
}

/* Returns the bytes used. */
static size_t lay_out(struct cpu *cpu, char *memory, size_t slots, size_t rows)
{
    struct arena arena = {memory, 0};
    size_t columns = cpu->base.columns, cells = most_cells(rows);
    farout_cpu_plan_joins(cpu, rows);
    cpu->block.cell_rows = choose_cell_rows(cpu, rows);

    cpu->fanout = clamp_size(divide_up(rows, cpu->block.cell_rows), 2, MAX_FANOUT);
    cpu->window_cells = min_size(cells, MAX_WINDOW_CELLS);
    /* The probes of a visit should stay in the second-level cache beside the cell. */
    size_t tiles = min_size(rows / 256, 32 * KIB / (TILE_QUERIES * cpu->width));
    cpu->cell_query_capacity = clamp_size(tiles * TILE_QUERIES, TILE_QUERIES, MAX_CELL_QUERIES);
    cpu->picker_capacity = cpu->cell_query_capacity * (MAX_PICKERS / MAX_CELL_QUERIES);
    ARENA_TAKE(&arena, cpu->scratch, cpu->base.job->threads);
    for (size_t i = 0; i < cpu->base.job->threads; i++)
        lay_out_scratch(cpu, &arena, memory ? &cpu->scratch[i] : &(struct cpu_scratch){0}, cells);

    for (size_t i = 0; i < slots; i++) {
        ARENA_TAKE(&arena, cpu->slots[i].values, rows * cpu->block.row_bytes);
        ARENA_TAKE(&arena, cpu->slots[i].rows, rows);
    }
    lay_out_grouping(cpu, &arena, &cpu->block, rows);
    lay_out_grouping(cpu, &arena, &cpu->joined, cpu->join_capacity);
    ARENA_TAKE(&arena, cpu->cell_map.centres, cells * columns);
    ARENA_TAKE(&arena, cpu->cell_map.radii, cells);
    ARENA_TAKE(&arena, cpu->group_map.centres, cells * columns);
    ARENA_TAKE(&arena, cpu->group_map.radii, cells);
    ARENA_TAKE(&arena, cpu->map_origin, columns);

    /* Routes take up to a fifth of the block's size, and always hold one group of queries. */
    cpu->batch_capacity = round_up(clamp_size(rows / 32, 1, MAX_BATCH), QUERY_GROUP);
    cpu->route_capacity =
        min_size(rows * cpu->block.row_bytes / 10, (size_t)MAX_BATCH * 2 * CELL_GROUPS);
    cpu->route_capacity = max_size(cpu->route_capacity, max_size(QUERY_GROUP * cells, 2 * rows));
    ARENA_TAKE(&arena, cpu->points, cpu->batch_capacity * cpu->width);
    ARENA_TAKE(&arena, cpu->slacks, cpu->batch_capacity);
    ARENA_TAKE(&arena, cpu->bounds, max_size(cpu->batch_capacity, cpu->join_capacity));
    ARENA_TAKE(&arena, cpu->live, cpu->batch_capacity);
    ARENA_TAKE(&arena, cpu->locks, max_size(cpu->batch_capacity, cpu->join_capacity));
    ARENA_TAKE(&arena, cpu->active, cpu->batch_capacity);
    ARENA_TAKE(&arena, cpu->wanted, cpu->route_capacity / QUERY_GROUP);
    ARENA_TAKE(&arena, cpu->separations, cpu->batch_capacity);
    ARENA_TAKE(&arena, cpu->query_groups, cpu->batch_capacity / QUERY_GROUP);
    ARENA_TAKE(&arena, cpu->pivot_routes, cpu->route_capacity / QUERY_GROUP);
    ARENA_TAKE(&arena, cpu->picked, cells);
    ARENA_TAKE(&arena, cpu->routes, cpu->route_capacity);
    return arena.used;
}

static bool block_fits(const void *context, size_t rows)
{
    const struct capacity_request *request = context;
    struct cpu trial = *(const struct cpu *)request->device;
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
    struct cpu *cpu = (struct cpu *)device;
    size_t bytes = lay_out(cpu, NULL, slots, block_rows);
    FAROUT_TRY(FAROUT_ALLOCATE(device->job->budget, cpu->memory, bytes, error));
    lay_out(cpu, cpu->memory, slots, block_rows);
    for (struct cpu_scratch *own = cpu->scratch; own < cpu->scratch + device->job->threads; own++)
        for (size_t v = 0; v < cpu->cell_query_capacity; v++)
            own->cell_queries[v].probe =
                (struct probe){.steps = own->steps + v * cpu->width / 2,
                               .point = cpu->quadratic ? NULL : own->probe_points + v * cpu->width};
    device->piece_rows = divide_up(4 * MIB, cpu->block.row_bytes + sizeof(int64_t));
    return FAROUT_OK;
}

/* Rows are read straight into their slot. */
static farout_status open_piece(struct device *device, struct piece *piece, farout_error *error)
{
    (void)error;
    const struct cpu *cpu = (struct cpu *)device;
    piece->values = cpu->slots[piece->slot].values + piece->first * cpu->block.row_bytes;
    piece->rows = cpu->slots[piece->slot].rows + piece->first;
    return FAROUT_OK;
}

static farout_status group(struct device *device, size_t slot, size_t count, farout_error *error)
{
    struct cpu *cpu = (struct cpu *)device;
    cpu->block.values = cpu->slots[slot].values;
    cpu->block.rows = cpu->slots[slot].rows;
    FAROUT_TRY(farout_cpu_split(&cpu->block, count, error));
    device->suspects = device->block_rows = cpu->block.count;
    FAROUT_TRY(farout_cpu_pack(&cpu->block, error));
    return device->unindexed ? FAROUT_OK : farout_cpu_make_maps(cpu, error);
}

struct fetching {
    const struct cpu *cpu;
    size_t sample, first;
    const struct queries *into;
};

static void fetch_one(const void *context, size_t index, struct cpu_scratch *scratch)
{
    (void)scratch;
    const struct fetching *fetching = context;
    const struct cpu *cpu = fetching->cpu;
    const struct device *device = &cpu->base;
    size_t suspect = sample_member(device->suspects, fetching->sample, fetching->first + index, 0);
    size_t place = device->suspects == device->block_rows ? suspect : cpu->block.spare[suspect];
    if (fetching->sample == device->block_rows && place + PREFETCH_AHEAD < device->block_rows) {
        prefetch_row(&cpu->block, place + PREFETCH_AHEAD);
        __builtin_prefetch(&cpu->block.rows[cpu->block.order[place + PREFETCH_AHEAD]]);
    }
    values_to_doubles(grouped_row(&cpu->block, place), device->type, device->columns,
                      query_values(fetching->into, index));
    query_start(fetching->into, index, grouped_row_number(&cpu->block, place));
}

static farout_status fetch(struct device *device, size_t sample, size_t first,
                           const struct queries *into, farout_error *error)
{
    struct fetching fetching = {(struct cpu *)device, sample, first, into};
    return farout_cpu_for_each(fetching.cpu, into->count, fetch_one, &fetching, error);
}

static void close_cpu(struct device *device)
{
    struct cpu *cpu = (struct cpu *)device;
    farout_release(cpu->memory);
    free(cpu);
}

static const struct device_ops OPS = {
    .capacity = capacity,
    .reserve = reserve,
    .open_piece = open_piece,
    .group = group,
    .screen = farout_cpu_screen,
    .fetch = fetch,
    .tighten = farout_cpu_tighten,
    .close = close_cpu,
};

farout_status farout_cpu_open_search(const struct device *base, int index, struct device **device,
                                     farout_error *error)
{
    (void)index;
    const struct kernels *kernels;
    FAROUT_TRY(farout_kernels_choose(&kernels, error));
    struct cpu *cpu = malloc(sizeof *cpu);
    if (!cpu)
        return FAROUT_FAIL_MEMORY(error);
    struct metric metric = base->job->metric;
    *cpu = (struct cpu){.base = *base,
                        .kernels = kernels,
                        .model = {chords_of(metric, base->columns), int16_filter(base->columns),
                                  (double)base->columns},
                        .quadratic = metric_is_quadratic(metric),
                        .width = round_up(base->columns, kernels->lanes)};
    cpu->distant_model = cpu->model;
    cpu->distant_model.filter = distant_filter(cpu->model.filter, base->columns);
    size_t row_bytes = base->columns * type_bytes(base->type), pairs = divide_up(base->columns, 2);
    cpu->block = (struct grouping){.cpu = cpu,
                                   .type = base->type,
                                   .row_bytes = row_bytes,
                                   .stride = row_bytes,
                                   .panels.pairs = pairs};
    cpu->joined = (struct grouping){.cpu = cpu,
                                    .type = FAROUT_FLOAT64,
                                    .row_bytes = base->columns * sizeof(double),
                                    .panels.pairs = pairs};
    farout_cpu_expect_joins(cpu);
    *device = &cpu->base;
    cpu->base.ops = &OPS;
    snprintf(cpu->base.name, sizeof cpu->base.name, "cpu (%s)", kernels->name);
    return FAROUT_OK;
}

void farout_cpu_list(farout_device_fn *callback, void *context)
{
    char names[64], description[128];
    farout_kernels_names(names, sizeof names);
    snprintf(description, sizeof description, "%zu threads, kernels: %s", farout_default_threads(),
             names);
    callback(context, "cpu", 1, description);
}
