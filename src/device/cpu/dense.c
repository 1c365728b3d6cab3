/* The dense operations on the CPU. Threads divide a tile into subtiles that fit their caches. */
#include "base/arena.h"
#include "device/back_end.h"
#include "device/cpu/dense_kernels.h"
#include "device/cpu/kernel_choice.h"
#include "device/cpu/kernels.h"

#include <stdlib.h>
#include <string.h>

enum {
    PACK_COLUMNS = 64,
    LEAST_SUBTILES_ACROSS = 8,
    SUBTILES_PER_THREAD = 8,
    NARROW_PIECE_VALUES = 4096 /* a piece of narrow rows takes several panels */
};

struct strip {
    double *panels, *squares;
    int64_t *rows;
};

struct dense_cpu {
    struct dense base;
    const struct dense_kernels *kernels;
    char *memory;
    struct strip slots[MOST_SLOTS];
    char *values; /* the tile's distances; or its sums, for each column of subtiles */

    /* For each thread. Between loads, a piece holds the two rows of an UNRESOLVED pair. */
    double *pieces, *totals;
    size_t piece_values, total_count;

    struct tile tile;
    double least_total;
};

/* Returns the bytes used. */
static size_t lay_out(struct dense_cpu *cpu, char *memory, struct dense_size size)
{
    struct arena arena = {memory, 0};
    struct dense *base = &cpu->base;
    size_t panel_rows = cpu->kernels->panel_rows, threads = base->job->threads;
    base->pitch = size.side + 8; /* so that a column of the tile spreads over the cache's sets */
    base->piece_rows =
        min_size(size.side, round_up(divide_up(NARROW_PIECE_VALUES, base->columns), panel_rows));
    cpu->piece_values = round_up(base->piece_rows * base->columns, 8);
    cpu->total_count = min_size(size.side, SUBTILE_ROWS) * SUBTILE_ROWS;
    for (size_t i = 0; i < size.slots; i++) {
        ARENA_TAKE(&arena, cpu->slots[i].panels, size.side * base->columns);
        ARENA_TAKE(&arena, cpu->slots[i].squares, size.side);
        ARENA_TAKE(&arena, cpu->slots[i].rows, size.side);
    }
    size_t lines = base->bandwidth ? divide_up(size.side, SUBTILE_ROWS) : size.side;
    ARENA_TAKE(&arena, cpu->values, lines * base->pitch * type_bytes(base->precision));
    ARENA_TAKE(&arena, cpu->pieces, threads * cpu->piece_values);
    ARENA_TAKE(&arena, cpu->totals, threads * cpu->total_count);
    return arena.used;
}

static bool fits(const struct dense *dense, struct dense_size size, size_t host_bytes)
{
    struct dense_cpu trial = *(const struct dense_cpu *)dense;
    return lay_out(&trial, NULL, size) + BUDGET_OVERHEAD <= host_bytes;
}

static farout_status reserve(struct dense *dense, struct dense_size size, farout_error *error)
{
    struct dense_cpu *cpu = (struct dense_cpu *)dense;
    FAROUT_TRY(FAROUT_ALLOCATE(dense->job->budget, cpu->memory, lay_out(cpu, NULL, size), error));
    lay_out(cpu, cpu->memory, size);
    return FAROUT_OK;
}

/* ---- Rows in panels ---- */

/* The row's first value. The others follow, `panel_rows` apart. */
static double *packed_row(const struct dense_cpu *cpu, size_t slot, size_t index)
{
    return cpu->slots[slot].panels +
           packed_index(index, cpu->kernels->panel_rows, cpu->base.columns);
}

static farout_status open_piece(struct dense *dense, struct piece *piece, farout_error *error)
{
    (void)error;
    struct dense_cpu *cpu = (struct dense_cpu *)dense;
    piece->values = cpu->pieces + piece->lane * cpu->piece_values;
    piece->rows = cpu->slots[piece->slot].rows + piece->first;
    return FAROUT_OK;
}

static farout_status close_piece(struct dense *dense, const struct piece *piece,
                                 farout_error *error)
{
    (void)error;
    const struct dense_cpu *cpu = (struct dense_cpu *)dense;
    size_t columns = dense->columns, panel_rows = cpu->kernels->panel_rows;
    for (size_t first = 0; first < columns; first += PACK_COLUMNS) {
        size_t end = min_size(first + PACK_COLUMNS, columns);
        for (size_t i = 0; i < piece->count; i++) {
            double *row = packed_row(cpu, piece->slot, piece->first + i);
            for (size_t j = first; j < end; j++)
                row[j * panel_rows] = value_at(piece->values, dense->type, i * columns + j);
        }
    }
    size_t end = metric_is_quadratic(dense->metric) ? piece->first + piece->count : 0;
    for (size_t i = piece->first; i < end; i += panel_rows)
        farout_panel_squares(packed_row(cpu, piece->slot, i), panel_rows, columns,
                             cpu->slots[piece->slot].squares + i);
    return FAROUT_OK;
}

/* ---- A tile ---- */

static double exact_distance(const struct dense_cpu *cpu, size_t i, size_t j, size_t worker)
{
    size_t columns = cpu->base.columns, panel_rows = cpu->kernels->panel_rows;
    const double *left = packed_row(cpu, cpu->tile.left, i);
    const double *right = packed_row(cpu, cpu->tile.right, j);
    double *a = cpu->pieces + worker * cpu->piece_values, *b = a + columns;
    for (size_t column = 0; column < columns; column++) {
        a[column] = left[column * panel_rows];
        b[column] = right[column * panel_rows];
    }
    return metric_distance(cpu->base.metric, a, b, FAROUT_FLOAT64, columns);
}

/* Some of a tile's pairs: left row `i` with right rows [first, first + count). */
struct line {
    size_t i, first, count;
    double *values;
};

/* Turns the line's totals into distances. `gaps` says whether a right row may be NO_ROW. */
static farout_status finish_line(const struct dense_cpu *cpu, struct line line, bool gaps,
                                 size_t worker, farout_error *error)
{
    const struct dense *base = &cpu->base;
    const int64_t *right_rows = cpu->slots[cpu->tile.right].rows + line.first;
    bool dropped = cpu->slots[cpu->tile.left].rows[line.i] == NO_ROW;
    bool unresolved = cpu->kernels->finish(line.values, line.count, base->metric, cpu->least_total,
                                           base->columns);
    if (cpu->tile.left == cpu->tile.right && line.i - line.first < line.count)
        line.values[line.i - line.first] = base->bandwidth ? NAN : 0;
    for (size_t j = 0; (unresolved || gaps || dropped) && j < line.count; j++) {
        if (dropped || right_rows[j] == NO_ROW)
            line.values[j] = NAN;
        else if (line.values[j] < 0)
            line.values[j] = exact_distance(cpu, line.i, line.first + j, worker);
    }
    return unresolved ? farout_monitor_check(base->job->monitor, error) : FAROUT_OK;
}

static void store_line(const struct dense_cpu *cpu, struct line line)
{
    const struct dense *base = &cpu->base;
    size_t at = line.i * base->pitch + line.first;
    if (base->bandwidth) {
        double *sums = (double *)cpu->values + line.first / SUBTILE_ROWS * base->pitch;
        bool dropped = cpu->slots[cpu->tile.left].rows[line.i] == NO_ROW;
        sums[line.i] =
            dropped ? NAN : cpu->kernels->gaussian_sum(line.values, line.count, base->bandwidth);
    } else if (base->precision == FAROUT_FLOAT64) {
        memcpy((double *)cpu->values + at, line.values, line.count * sizeof(double));
    } else {
        for (size_t j = 0; j < line.count; j++)
            ((float *)cpu->values)[at + j] = (float)line.values[j];
    }
}

static farout_status compute_subtile(void *context, size_t item, size_t worker, farout_error *error)
{
    const struct dense_cpu *cpu = context;
    const struct tile *tile = &cpu->tile;
    size_t across = divide_up(tile->width, SUBTILE_ROWS);
    size_t top = item / across * SUBTILE_ROWS, first = item % across * SUBTILE_ROWS;
    bool triangle = tile->left == tile->right && !cpu->base.bandwidth;
    if (triangle && top > first)
        return FAROUT_OK;
    struct subtile subtile = {.metric = cpu->base.metric,
                              .left = packed_row(cpu, tile->left, top),
                              .right = packed_row(cpu, tile->right, first),
                              .left_squares = cpu->slots[tile->left].squares + top,
                              .right_squares = cpu->slots[tile->right].squares + first,
                              .height = min_size(tile->height - top, SUBTILE_ROWS),
                              .width = min_size(tile->width - first, SUBTILE_ROWS),
                              .columns = cpu->base.columns,
                              .upper = triangle && top == first,
                              .totals = cpu->totals + worker * cpu->total_count};
    FAROUT_TRY(farout_subtile_totals(cpu->kernels, &subtile, cpu->base.job->monitor, error));

    bool gaps = false;
    for (size_t j = 0; j < subtile.width; j++)
        gaps |= cpu->slots[tile->right].rows[first + j] == NO_ROW;
    for (size_t i = 0; i < subtile.height; i++) {
        size_t skipped = subtile.upper ? i : 0;
        struct line line = {top + i, first + skipped, subtile.width - skipped,
                            subtile.totals + i * SUBTILE_ROWS + skipped};
        FAROUT_TRY(finish_line(cpu, line, gaps, worker, error));
        store_line(cpu, line);
    }
    return FAROUT_OK;
}

static farout_status start(struct dense *dense, const struct tile *tile, farout_error *error)
{
    struct dense_cpu *cpu = (struct dense_cpu *)dense;
    size_t subtiles = divide_up(tile->height, SUBTILE_ROWS) * divide_up(tile->width, SUBTILE_ROWS);
    cpu->tile = *tile;
    cpu->least_total = least_total(dense->metric, dense->type, tile->smallest, LEAST_DOUBLE_TOTAL);
    return farout_workers_run(dense->job->workers, subtiles, compute_subtile, cpu, error);
}

static farout_status finish(struct dense *dense, const struct tile *tile, const void **values,
                            farout_error *error)
{
    (void)error;
    double *sums = (double *)((struct dense_cpu *)dense)->values;
    for (size_t part = 1; dense->bandwidth && part < divide_up(tile->width, SUBTILE_ROWS); part++) {
        for (size_t i = 0; i < tile->height; i++)
            sums[i] += sums[part * dense->pitch + i];
    }
    *values = sums;
    return FAROUT_OK;
}

static void close_cpu(struct dense *dense)
{
    farout_release(((struct dense_cpu *)dense)->memory);
    free(dense);
}

static const struct dense_ops OPS = {.fits = fits,
                                     .reserve = reserve,
                                     .open_piece = open_piece,
                                     .close_piece = close_piece,
                                     .start = start,
                                     .finish = finish,
                                     .close = close_cpu};

farout_status farout_cpu_open_dense(const struct dense *base, int index, struct dense **dense,
                                    farout_error *error)
{
    (void)index;
    const struct kernels *kernels;
    FAROUT_TRY(farout_kernels_choose(&kernels, error));
    struct dense_cpu *cpu = malloc(sizeof *cpu);
    if (!cpu)
        return FAROUT_FAIL_MEMORY(error);
    *cpu = (struct dense_cpu){.base = *base, .kernels = kernels->dense};
    size_t across = (size_t)ceil(sqrt((double)(SUBTILES_PER_THREAD * base->job->threads)));
    cpu->base.ops = &OPS;
    cpu->base.best_side = SUBTILE_ROWS * max_size(across, LEAST_SUBTILES_ACROSS);
    cpu->base.side_step = cpu->kernels->panel_rows;
    cpu->base.turns = 1;
    snprintf(cpu->base.name, sizeof cpu->base.name, "cpu (%s)", kernels->name);
    *dense = &cpu->base;
    return FAROUT_OK;
}
