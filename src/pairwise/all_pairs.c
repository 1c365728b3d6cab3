/* The schedule of the jobs that touch every pair. A band of left strips stays on the device while
 * the right strips pass through two more slots. A strip is loaded just before its first tile, while
 * the device works on the tiles before that. */
#include "pairwise/all_pairs.h"

#include "device/arena.h"
#include "metric/total.h"

#include <stdatomic.h>

enum { PASSING_SLOTS = 2 };

struct strip {
    const struct ordered *source; /* NULL in a slot that is still empty */
    size_t first, count;
    double smallest; /* as in struct tile */
};

struct run {
    const struct sweep *sweep;
    struct dense *dense;
    bool triangle;
    struct dense_size size;
    size_t band; /* slots [0, band) are for left strips */
    struct strip slots[MOST_SLOTS];
    char *room;

    struct tile tiles[MOST_TURNS]; /* those numbered [finished, started), by their turns */
    size_t started, finished;
    size_t rows_read;
};

static size_t strip_count(const struct ordered *source, size_t side)
{
    return divide_up(source->count, side);
}

/* ---- Sizes ---- */

static size_t tile_room_bytes(const struct run *run, struct dense_size size)
{
    return round_up(size.side * run->sweep->tile_room, BUDGET_OVERHEAD);
}

static size_t room_bytes(const struct run *run, struct dense_size size)
{
    return tile_room_bytes(run, size) + size.slots * size.side * run->sweep->row_room;
}

static bool size_fits(const struct run *run, struct dense_size size)
{
    size_t available = farout_budget_available(run->sweep->job->budget);
    size_t own = room_bytes(run, size) + BUDGET_OVERHEAD;
    return own <= available && run->dense->ops->fits(run->dense, size, available - own);
}

/* More slots than this would stay empty. */
static size_t useful_slots(const struct run *run, size_t side)
{
    const struct sweep *sweep = run->sweep;
    size_t passing = sweep->left == sweep->right ? 0 : PASSING_SLOTS;
    return min_size(strip_count(sweep->left, side) + passing, MOST_SLOTS);
}

static struct dense_size smallest_size(const struct run *run, size_t steps)
{
    size_t side = steps * run->dense->side_step;
    return (struct dense_size){side, min_size(useful_slots(run, side), PASSING_SLOTS + 1)};
}

static bool steps_fit(const void *context, size_t steps)
{
    return size_fits(context, smallest_size(context, steps));
}

/* If nothing fits, reserving the smallest size says what is lacking. */
static void choose_size(struct run *run)
{
    const struct sweep *sweep = run->sweep;
    size_t side =
        min_size(max_size(sweep->left->count, sweep->right->count), run->dense->best_side);
    size_t steps = divide_up(side, run->dense->side_step);
    if (!steps_fit(run, steps))
        steps = max_size(largest_fitting(steps, steps_fit, run), 1);
    struct dense_size size = smallest_size(run, steps);
    while (size.slots < useful_slots(run, size.side) &&
           size_fits(run, (struct dense_size){size.side, size.slots + 1}))
        size.slots++;
    bool resident =
        sweep->left == sweep->right && size.slots == strip_count(sweep->left, size.side);
    run->size = size;
    run->band = resident ? size.slots : size.slots - PASSING_SLOTS;
}

/* ---- Tiles ---- */

static farout_status finish_oldest(struct run *run, farout_error *error)
{
    const struct sweep *sweep = run->sweep;
    const struct tile *tile = &run->tiles[run->finished++ % run->dense->turns];
    struct swept swept = {.top = run->slots[tile->left].first,
                          .height = tile->height,
                          .first = run->slots[tile->right].first,
                          .width = tile->width,
                          .pitch = run->dense->pitch,
                          .side = run->size.side,
                          .tile_room = run->room,
                          .row_room = run->room + tile_room_bytes(run, run->size) +
                                      tile->left * run->size.side * sweep->row_room};
    FAROUT_TRY(run->dense->ops->finish(run->dense, tile, &swept.values, error));
    FAROUT_TRY(sweep->take(sweep->context, &swept, error));

    bool halved = run->triangle && tile->left == tile->right;
    size_t pairs = halved ? tile->height * (tile->height - 1) / 2 : tile->height * tile->width;
    sweep->stats->pairs += (int64_t)pairs;
    farout_monitor_advance(sweep->job->monitor, (int64_t)pairs);
    return farout_monitor_check(sweep->job->monitor, error);
}

static bool slot_is_busy(const struct run *run, size_t slot)
{
    for (size_t number = run->finished; number < run->started; number++) {
        const struct tile *tile = &run->tiles[number % run->dense->turns];
        if (tile->left == slot || tile->right == slot)
            return true;
    }
    return false;
}

struct loading {
    struct dense *dense;
    size_t slot;
    struct strip strip;
    _Atomic double smallest;
};

/* Of the magnitudes other than 0. With a constant `type`, the lanes become vectors. */
static inline double smallest_of(const void *values, farout_type type, size_t count)
{
    enum { LANES = 16 };
    double lanes[LANES], smallest = DBL_MAX;
    for (size_t lane = 0; lane < LANES; lane++)
        lanes[lane] = DBL_MAX;
    for (size_t first = 0; first < count; first += LANES) {
        for (size_t lane = 0; lane < min_size(count - first, LANES); lane++) {
            double size = fabs(value_at(values, type, first + lane));
            size += size == 0 ? DBL_MAX : 0;
            lanes[lane] = size < lanes[lane] ? size : lanes[lane];
        }
    }
    for (size_t lane = 0; lane < LANES; lane++)
        smallest = fmin(smallest, lanes[lane]);
    return smallest;
}

static void note_smallest(struct loading *loading, const struct piece *piece)
{
    size_t count = piece->count * loading->dense->columns;
    double found = loading->dense->type == FAROUT_FLOAT32
                       ? smallest_of(piece->values, FAROUT_FLOAT32, count)
                       : smallest_of(piece->values, FAROUT_FLOAT64, count);
    double known = loading->smallest;
    while (found < known && !atomic_compare_exchange_weak(&loading->smallest, &known, found))
        continue;
}

static farout_status load_piece(void *context, size_t item, size_t worker, farout_error *error)
{
    struct loading *loading = context;
    struct dense *dense = loading->dense;
    struct piece piece = {.slot = loading->slot, .lane = worker, .first = item * dense->piece_rows};
    piece.count = min_size(loading->strip.count - piece.first, dense->piece_rows);
    FAROUT_TRY(dense->ops->open_piece(dense, &piece, error));
    FAROUT_TRY(farout_ordered_read(loading->strip.source, worker,
                                   loading->strip.first + piece.first, piece.count, dense->type,
                                   piece.values, piece.rows, error));
    if (loading->smallest > 0)
        note_smallest(loading, &piece);
    return dense->ops->close_piece(dense, &piece, error);
}

/* Makes the slot hold strip `index` of `source`. */
static farout_status load(struct run *run, size_t slot, const struct ordered *source, size_t index,
                          farout_error *error)
{
    size_t first = index * run->size.side;
    if (run->slots[slot].source == source && run->slots[slot].first == first)
        return FAROUT_OK;
    while (slot_is_busy(run, slot))
        FAROUT_TRY(finish_oldest(run, error));
    struct strip strip = {source, first, min_size(source->count - first, run->size.side), 0};
    struct loading loading = {run->dense, slot, strip,
                              total_can_underflow(run->dense->metric) ? DBL_MAX : 0};
    FAROUT_TRY(farout_workers_run(run->sweep->job->workers,
                                  divide_up(strip.count, run->dense->piece_rows), load_piece,
                                  &loading, error));
    strip.smallest = loading.smallest;
    run->slots[slot] = strip;
    run->rows_read += strip.count;
    return FAROUT_OK;
}

static farout_status start_tile(struct run *run, size_t left, size_t right, farout_error *error)
{
    if (run->started - run->finished == run->dense->turns)
        FAROUT_TRY(finish_oldest(run, error));
    size_t turn = run->started++ % run->dense->turns;
    run->tiles[turn] = (struct tile){left,
                                     right,
                                     run->slots[left].count,
                                     run->slots[right].count,
                                     turn,
                                     fmin(run->slots[left].smallest, run->slots[right].smallest)};
    return run->dense->ops->start(run->dense, &run->tiles[turn], error);
}

/* Takes left strips [top, bottom) past the right strips. */
static farout_status sweep_band(struct run *run, size_t top, size_t bottom, farout_error *error)
{
    const struct ordered *left = run->sweep->left, *right = run->sweep->right;
    for (size_t j = run->triangle ? top : 0; j < strip_count(right, run->size.side); j++) {
        bool in_band = left == right && j >= top && j < bottom;
        size_t slot = in_band ? j - top : run->band + j % PASSING_SLOTS;
        FAROUT_TRY(load(run, slot, right, j, error));
        for (size_t i = top; i < bottom && (i <= j || !run->triangle); i++) {
            FAROUT_TRY(load(run, i - top, left, i, error));
            FAROUT_TRY(start_tile(run, i - top, slot, error));
        }
    }
    return FAROUT_OK;
}

static farout_status sweep_all(struct run *run, double pairs, farout_error *error)
{
    const struct sweep *sweep = run->sweep;
    choose_size(run);
    FAROUT_TRY(FAROUT_ALLOCATE(sweep->job->budget, run->room, room_bytes(run, run->size), error));
    FAROUT_TRY(run->dense->ops->reserve(run->dense, run->size, error));

    farout_monitor_phase(sweep->job->monitor, "comparing", "pairs",
                         pairs < 0x1p63 ? (int64_t)pairs : 0);
    size_t strips = strip_count(sweep->left, run->size.side);
    for (size_t top = 0; top < strips; top += run->band)
        FAROUT_TRY(sweep_band(run, top, min_size(top + run->band, strips), error));
    while (run->finished < run->started)
        FAROUT_TRY(finish_oldest(run, error));

    struct search_stats *stats = sweep->stats;
    size_t rows = sweep->left->count + (sweep->left == sweep->right ? 0 : sweep->right->count);
    snprintf(stats->device, sizeof stats->device, "%s", run->dense->name);
    stats->algorithm = "dense";
    stats->passes = (double)run->rows_read / (double)rows;
    stats->blocks = (int64_t)divide_up(strips, run->band);
    stats->peak_device_memory = run->dense->peak_memory;
    return FAROUT_OK;
}

farout_status farout_sweep(const struct sweep *sweep, farout_error *error)
{
    struct table_shape left = sweep->left->shape, right = sweep->right->shape;
    struct dense base = {.job = sweep->job,
                         .metric = sweep->job->metric,
                         .columns = left.columns,
                         .type = left.type == right.type ? left.type : FAROUT_FLOAT64,
                         .precision = sweep->precision,
                         .bandwidth = sweep->bandwidth};
    struct run run = {.sweep = sweep, .triangle = sweep->left == sweep->right && !sweep->bandwidth};
    double height = (double)sweep->left->count;
    double pairs = height * (run.triangle ? (height - 1) / 2 : (double)sweep->right->count);
    FAROUT_TRY(farout_dense_open(&base, pairs, &run.dense, error));
    farout_status status = sweep_all(&run, pairs, error);
    run.dense->ops->close(run.dense);
    farout_release(run.room);
    return status;
}
