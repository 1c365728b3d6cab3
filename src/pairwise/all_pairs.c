/* Schedules the tiles of an all-pairs comparison. A strip is a run of consecutive rows that fills
 * one slot of the device. A band of left strips stays on the device while the right strips stream
 * through two more slots. Each strip is loaded just before its first tile, while the device works
 * on the earlier tiles. */
#include "pairwise/all_pairs.h"

#include "device/arena.h"
#include "metric/total.h"

#include <stdatomic.h>

enum { STREAMING_SLOTS = 2 };

struct strip {
    const struct row_reader *reader; /* NULL in a slot that is still empty */
    size_t first, count;
    double smallest; /* as in struct tile */
};

struct schedule {
    const struct all_pairs *all_pairs;
    struct dense *dense;
    bool triangle;
    struct dense_size size;
    size_t band; /* slots [0, band) are for left strips */
    struct strip slots[MOST_SLOTS];
    char *scratch;

    struct tile tiles[MOST_TURNS]; /* those numbered [finished, started), by their turns */
    size_t started, finished;
    size_t rows_read;
};

static size_t strip_count(const struct row_reader *reader, size_t side)
{
    return divide_up(reader->count, side);
}

/* ---- Sizes ---- */

static size_t tile_scratch_bytes(const struct schedule *schedule, struct dense_size size)
{
    return round_up(size.side * schedule->all_pairs->tile_scratch, BUDGET_OVERHEAD);
}

static size_t scratch_bytes(const struct schedule *schedule, struct dense_size size)
{
    return tile_scratch_bytes(schedule, size) +
           size.slots * size.side * schedule->all_pairs->row_scratch;
}

static bool size_fits(const struct schedule *schedule, struct dense_size size)
{
    size_t available = farout_budget_available(schedule->all_pairs->job->budget);
    size_t scratch = scratch_bytes(schedule, size) + BUDGET_OVERHEAD;
    return scratch <= available &&
           schedule->dense->ops->fits(schedule->dense, size, available - scratch);
}

/* More slots than this would stay empty. */
static size_t useful_slots(const struct schedule *schedule, size_t side)
{
    const struct all_pairs *all_pairs = schedule->all_pairs;
    size_t streaming = all_pairs->left == all_pairs->right ? 0 : STREAMING_SLOTS;
    return min_size(strip_count(all_pairs->left, side) + streaming, MOST_SLOTS);
}

static struct dense_size smallest_size(const struct schedule *schedule, size_t steps)
{
    size_t side = steps * schedule->dense->side_step;
    return (struct dense_size){side, min_size(useful_slots(schedule, side), STREAMING_SLOTS + 1)};
}

static bool steps_fit(const void *context, size_t steps)
{
    return size_fits(context, smallest_size(context, steps));
}

/* Chooses the largest side that fits, and then as many slots as fit. If nothing fits it chooses the
 * smallest size, so that reserving it reports how much memory is lacking. */
static void choose_size(struct schedule *schedule)
{
    const struct all_pairs *all_pairs = schedule->all_pairs;
    size_t side = min_size(max_size(all_pairs->left->count, all_pairs->right->count),
                           schedule->dense->best_side);
    size_t steps = divide_up(side, schedule->dense->side_step);
    if (!steps_fit(schedule, steps))
        steps = max_size(largest_fitting(steps, steps_fit, schedule), 1);
    struct dense_size size = smallest_size(schedule, steps);
    while (size.slots < useful_slots(schedule, size.side) &&
           size_fits(schedule, (struct dense_size){size.side, size.slots + 1}))
        size.slots++;
    bool in_core = all_pairs->left == all_pairs->right &&
                   size.slots == strip_count(all_pairs->left, size.side);
    schedule->size = size;
    schedule->band = in_core ? size.slots : size.slots - STREAMING_SLOTS;
}

/* ---- Tiles ---- */

static farout_status finish_oldest(struct schedule *schedule, farout_error *error)
{
    const struct all_pairs *all_pairs = schedule->all_pairs;
    const struct tile *tile = &schedule->tiles[schedule->finished++ % schedule->dense->turns];
    struct finished_tile finished = {
        .top = schedule->slots[tile->left].first,
        .height = tile->height,
        .first = schedule->slots[tile->right].first,
        .width = tile->width,
        .pitch = schedule->dense->pitch,
        .side = schedule->size.side,
        .tile_scratch = schedule->scratch,
        .row_scratch = schedule->scratch + tile_scratch_bytes(schedule, schedule->size) +
                       tile->left * schedule->size.side * all_pairs->row_scratch};
    FAROUT_TRY(schedule->dense->ops->finish(schedule->dense, tile, &finished.values, error));
    FAROUT_TRY(all_pairs->on_tile(all_pairs->context, &finished, error));

    bool halved = schedule->triangle && tile->left == tile->right;
    size_t pairs = halved ? tile->height * (tile->height - 1) / 2 : tile->height * tile->width;
    all_pairs->stats->pairs += (int64_t)pairs;
    farout_monitor_advance(all_pairs->job->monitor, (int64_t)pairs);
    return farout_monitor_check(all_pairs->job->monitor, error);
}

static bool slot_is_busy(const struct schedule *schedule, size_t slot)
{
    for (size_t number = schedule->finished; number < schedule->started; number++) {
        const struct tile *tile = &schedule->tiles[number % schedule->dense->turns];
        if (tile->left == slot || tile->right == slot)
            return true;
    }
    return false;
}

struct strip_load {
    struct dense *dense;
    size_t slot;
    struct strip strip;
    _Atomic double smallest;
};

/* The smallest nonzero magnitude. With a constant `type`, the loop over the lanes is vectorised. */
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

static void update_smallest(struct strip_load *load, const struct piece *piece)
{
    size_t count = piece->count * load->dense->columns;
    double found = load->dense->type == FAROUT_FLOAT32
                       ? smallest_of(piece->values, FAROUT_FLOAT32, count)
                       : smallest_of(piece->values, FAROUT_FLOAT64, count);
    double known = load->smallest;
    while (found < known && !atomic_compare_exchange_weak(&load->smallest, &known, found))
        continue;
}

static farout_status load_piece(void *context, size_t item, size_t worker, farout_error *error)
{
    struct strip_load *load = context;
    struct dense *dense = load->dense;
    struct piece piece = {.slot = load->slot, .lane = worker, .first = item * dense->piece_rows};
    piece.count = min_size(load->strip.count - piece.first, dense->piece_rows);
    FAROUT_TRY(dense->ops->open_piece(dense, &piece, error));
    FAROUT_TRY(farout_row_reader_read(load->strip.reader, worker, load->strip.first + piece.first,
                                      piece.count, dense->type, piece.values, piece.rows, error));
    if (load->smallest > 0)
        update_smallest(load, &piece);
    return dense->ops->close_piece(dense, &piece, error);
}

/* Makes the slot hold strip `index` of `reader`. */
static farout_status load_strip(struct schedule *schedule, size_t slot,
                                const struct row_reader *reader, size_t index, farout_error *error)
{
    size_t first = index * schedule->size.side;
    if (schedule->slots[slot].reader == reader && schedule->slots[slot].first == first)
        return FAROUT_OK;
    while (slot_is_busy(schedule, slot))
        FAROUT_TRY(finish_oldest(schedule, error));
    struct strip strip = {reader, first, min_size(reader->count - first, schedule->size.side), 0};
    struct strip_load load = {schedule->dense, slot, strip,
                              total_can_underflow(schedule->dense->metric) ? DBL_MAX : 0};
    FAROUT_TRY(farout_workers_run(schedule->all_pairs->job->workers,
                                  divide_up(strip.count, schedule->dense->piece_rows), load_piece,
                                  &load, error));
    strip.smallest = load.smallest;
    schedule->slots[slot] = strip;
    schedule->rows_read += strip.count;
    return FAROUT_OK;
}

static farout_status start_tile(struct schedule *schedule, size_t left, size_t right,
                                farout_error *error)
{
    if (schedule->started - schedule->finished == schedule->dense->turns)
        FAROUT_TRY(finish_oldest(schedule, error));
    size_t turn = schedule->started++ % schedule->dense->turns;
    schedule->tiles[turn] =
        (struct tile){left,
                      right,
                      schedule->slots[left].count,
                      schedule->slots[right].count,
                      turn,
                      fmin(schedule->slots[left].smallest, schedule->slots[right].smallest)};
    return schedule->dense->ops->start(schedule->dense, &schedule->tiles[turn], error);
}

/* Compares left strips [top, bottom) with the right strips. */
static farout_status compare_band(struct schedule *schedule, size_t top, size_t bottom,
                                  farout_error *error)
{
    const struct row_reader *left = schedule->all_pairs->left, *right = schedule->all_pairs->right;
    for (size_t j = schedule->triangle ? top : 0; j < strip_count(right, schedule->size.side);
         j++) {
        bool in_band = left == right && j >= top && j < bottom;
        size_t slot = in_band ? j - top : schedule->band + j % STREAMING_SLOTS;
        FAROUT_TRY(load_strip(schedule, slot, right, j, error));
        for (size_t i = top; i < bottom && (i <= j || !schedule->triangle); i++) {
            FAROUT_TRY(load_strip(schedule, i - top, left, i, error));
            FAROUT_TRY(start_tile(schedule, i - top, slot, error));
        }
    }
    return FAROUT_OK;
}

static farout_status compare_all(struct schedule *schedule, double pairs, farout_error *error)
{
    const struct all_pairs *all_pairs = schedule->all_pairs;
    choose_size(schedule);
    FAROUT_TRY(FAROUT_ALLOCATE(all_pairs->job->budget, schedule->scratch,
                               scratch_bytes(schedule, schedule->size), error));
    FAROUT_TRY(schedule->dense->ops->reserve(schedule->dense, schedule->size, error));

    farout_monitor_phase(all_pairs->job->monitor, "comparing", "pairs",
                         pairs < 0x1p63 ? (int64_t)pairs : 0);
    size_t strips = strip_count(all_pairs->left, schedule->size.side);
    for (size_t top = 0; top < strips; top += schedule->band)
        FAROUT_TRY(compare_band(schedule, top, min_size(top + schedule->band, strips), error));
    while (schedule->finished < schedule->started)
        FAROUT_TRY(finish_oldest(schedule, error));

    struct search_stats *stats = all_pairs->stats;
    size_t rows = all_pairs->left->count +
                  (all_pairs->left == all_pairs->right ? 0 : all_pairs->right->count);
    snprintf(stats->device, sizeof stats->device, "%s", schedule->dense->name);
    stats->algorithm = "dense";
    stats->passes = (double)schedule->rows_read / (double)rows;
    stats->blocks = (int64_t)divide_up(strips, schedule->band);
    stats->peak_device_memory = schedule->dense->peak_memory;
    return FAROUT_OK;
}

farout_status farout_all_pairs_run(const struct all_pairs *all_pairs, farout_error *error)
{
    struct table_shape left = all_pairs->left->shape, right = all_pairs->right->shape;
    struct dense base = {.job = all_pairs->job,
                         .metric = all_pairs->job->metric,
                         .columns = left.columns,
                         .type = left.type == right.type ? left.type : FAROUT_FLOAT64,
                         .precision = all_pairs->precision,
                         .bandwidth = all_pairs->bandwidth};
    struct schedule schedule = {.all_pairs = all_pairs,
                                .triangle =
                                    all_pairs->left == all_pairs->right && !all_pairs->bandwidth};
    double height = (double)all_pairs->left->count;
    double pairs =
        height * (schedule.triangle ? (height - 1) / 2 : (double)all_pairs->right->count);
    FAROUT_TRY(farout_dense_open(&base, pairs, &schedule.dense, error));
    farout_status status = compare_all(&schedule, pairs, error);
    schedule.dense->ops->close(schedule.dense);
    farout_release(schedule.scratch);
    return status;
}
