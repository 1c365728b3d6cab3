/* The CPU adds a row's terms at three levels: those of a subtile in the lanes of a vector, then the
 * subtiles of a strip, then the strips. A term's place at each level follows from its row number,
 * and a dropped row's term is 0, which changes no sum. So the kept rows' terms are put in the same
 * lanes, subtiles and strips here, and the other terms are left out. */
#include "pairwise/packed_sums.h"

#include "device/cpu/kernel_choice.h"
#include "device/cpu/kernels.h"

enum { TASK_ROWS = 16 };

/* One left row's sums so far. */
struct row_sums {
    double finished_strips, finished_subtiles;
    double distances[SUBTILE_ROWS]; /* of the current subtile; NaN where it has no row */
};

/* The right rows of a tile that were in one subtile before packing. */
struct group {
    size_t first, count; /* in the tile */
    size_t slot_count;   /* how many of a row's `distances` it takes */
    bool starts_subtile, ends_subtile, ends_strip;
};

struct summation {
    const struct packed_sums *request;
    const struct dense_kernels *kernels;
    size_t input_rows;

    const struct finished_tile *tile;
    struct group *groups;
    size_t group_count;
    size_t *slots; /* for each right row, its place in a left row's `distances` */
};

/* ---- Groups ---- */

/* The numbers of the rows that were in the same subtile as row `number`. */
static struct range subtile_of(const struct summation *state, int64_t number)
{
    size_t side = state->request->side, strip = (size_t)number / side * side;
    size_t first = strip + ((size_t)number - strip) / SUBTILE_ROWS * SUBTILE_ROWS;
    size_t end = min_size(min_size(first + SUBTILE_ROWS, strip + side), state->input_rows);
    return (struct range){.first = (int64_t)first, .end = (int64_t)end};
}

/* Moves each row to the first free vector, in its own lane. The rows stay where they were if their
 * subtile continues in another tile, or ends in part of a vector, which is added up separately. */
static void assign_slots(const struct summation *state, struct group *group, struct range subtile,
                         const int64_t *numbers)
{
    size_t lanes = state->kernels->panel_rows / VECTORS_PER_PANEL;
    size_t width = (size_t)range_length(subtile), depths[MOST_DENSE_PANEL_ROWS] = {0};
    bool movable = group->starts_subtile && group->ends_subtile && width % lanes == 0;
    group->slot_count = movable ? 0 : width;
    for (size_t j = group->first; j < group->first + group->count; j++) {
        size_t offset = (size_t)(numbers[j] - subtile.first), lane = offset % lanes;
        state->slots[j] = movable ? depths[lane]++ * lanes + lane : offset;
        group->slot_count = max_size(group->slot_count, depths[lane] * lanes);
    }
}

/* `numbers` has room for the tile's right rows, and for one more on each side. */
static farout_status find_groups(struct summation *state, int64_t *numbers, farout_error *error)
{
    const struct row_reader *reader = state->request->reader;
    size_t first = state->tile->first, width = state->tile->width;
    size_t before = first > 0, after = first + width < reader->count;
    int64_t side = (int64_t)state->request->side;
    numbers[-1] = -1;
    numbers[width] = INT64_MAX;
    FAROUT_TRY(farout_row_reader_numbers(reader, first - before, before + width + after,
                                         numbers - before, error));
    state->group_count = 0;
    for (size_t start = 0, end = 0; start < width; start = end) {
        struct range subtile = subtile_of(state, numbers[start]);
        while (end < width && numbers[end] < subtile.end)
            end++;
        struct group *group = &state->groups[state->group_count++];
        *group = (struct group){
            .first = start,
            .count = end - start,
            .starts_subtile =
                (numbers - 1)[start]<subtile.first, .ends_subtile = numbers[end] >= subtile.end,
                                     .ends_strip = numbers[end] / side>
                    subtile.first /
                side};
        assign_slots(state, group, subtile, numbers);
    }
    return FAROUT_OK;
}

/* ---- Sums ---- */

/* `own` is the left row's index among the tile's right rows, and may lie outside them. */
static void add_group(const struct summation *state, const struct group *group,
                      const double *distances, size_t own, struct row_sums *sums)
{
    double bandwidth = state->request->bandwidth;
    bool has_own = own - group->first < group->count;
    if (group->count <= 2 && group->starts_subtile && group->ends_subtile && !has_own) {
        /* Two terms have the same sum in any lanes. */
        sums->finished_subtiles +=
            state->kernels->gaussian_sum(distances + group->first, group->count, bandwidth);
        return;
    }
    for (size_t slot = 0; group->starts_subtile && slot < group->slot_count; slot++)
        sums->distances[slot] = NAN;
    for (size_t j = group->first; j < group->first + group->count; j++)
        sums->distances[state->slots[j]] = distances[j];
    if (has_own)
        sums->distances[state->slots[own]] = NAN;
    if (group->ends_subtile)
        sums->finished_subtiles +=
            state->kernels->gaussian_sum(sums->distances, group->slot_count, bandwidth);
}

static void add_row(const struct summation *state, size_t i)
{
    const struct finished_tile *tile = state->tile;
    const double *distances = (const double *)tile->values + i * tile->pitch;
    struct row_sums *sums = (struct row_sums *)tile->row_scratch + i;
    size_t own = tile->top + i - tile->first;
    if (tile->first == 0)
        sums->finished_strips = 0;
    if (own < tile->width && isnan(distances[own])) /* the row was dropped for a gap */
        sums->finished_strips = NAN;
    for (size_t index = 0; index < state->group_count; index++) {
        add_group(state, &state->groups[index], distances, own, sums);
        if (state->groups[index].ends_strip) {
            sums->finished_strips += sums->finished_subtiles;
            sums->finished_subtiles = 0;
        }
    }
}

static farout_status add_rows(void *context, size_t task, size_t worker, farout_error *error)
{
    (void)worker, (void)error;
    const struct summation *state = context;
    size_t end = min_size((task + 1) * TASK_ROWS, state->tile->height);
    for (size_t i = task * TASK_ROWS; i < end; i++)
        add_row(state, i);
    return FAROUT_OK;
}

static farout_status pass_on_sums(const struct summation *state, int64_t *numbers,
                                  struct row_value *records, farout_error *error)
{
    const struct packed_sums *request = state->request;
    const struct finished_tile *tile = state->tile;
    const struct row_sums *sums = (const struct row_sums *)tile->row_scratch;
    size_t count = 0;
    FAROUT_TRY(farout_row_reader_numbers(request->reader, tile->top, tile->height, numbers, error));
    for (size_t i = 0; i < tile->height; i++)
        if (!isnan(sums[i].finished_strips))
            records[count++] = (struct row_value){numbers[i], sums[i].finished_strips};
    return request->on_sums(request->context, records, count, error);
}

/* A group, a slot, a record and a row number. The second number is room for the two extra ones. */
#define TILE_SCRATCH                                                                               \
    (sizeof(struct group) + sizeof(size_t) + sizeof(struct row_value) + 2 * sizeof(int64_t))

static farout_status on_tile(void *context, const struct finished_tile *tile, farout_error *error)
{
    struct summation *state = context;
    const struct packed_sums *request = state->request;
    state->tile = tile;
    state->groups = (struct group *)tile->tile_scratch;
    state->slots = (size_t *)(state->groups + tile->side);
    struct row_value *records = (struct row_value *)(state->slots + tile->side);
    int64_t *numbers = (int64_t *)(records + tile->side);
    FAROUT_TRY(find_groups(state, numbers + 1, error));
    FAROUT_TRY(farout_workers_run(request->job->workers, divide_up(tile->height, TASK_ROWS),
                                  add_rows, state, error));
    return tile->first + tile->width < request->reader->count
               ? FAROUT_OK
               : pass_on_sums(state, numbers, records, error);
}

farout_status farout_packed_sums_run(const struct packed_sums *request, farout_error *error)
{
    const struct kernels *kernels;
    FAROUT_TRY(farout_kernels_choose(&kernels, error));
    struct summation state = {.request = request,
                              .kernels = kernels->dense,
                              .input_rows =
                                  (size_t)farout_table_input_rows(request->reader->table)};
    return farout_all_pairs_run(&(struct all_pairs){.job = request->job,
                                                    .left = request->reader,
                                                    .right = request->reader,
                                                    .precision = FAROUT_FLOAT64,
                                                    .both_triangles = true,
                                                    .on_cpu = true,
                                                    .on_tile = on_tile,
                                                    .context = &state,
                                                    .tile_scratch = TILE_SCRATCH,
                                                    .row_scratch = sizeof(struct row_sums),
                                                    .stats = request->stats},
                                error);
}
