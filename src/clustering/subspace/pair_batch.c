/* Lists an anchor's pairs, each with a window for every column in which its rows are close. */
#include "clustering/subspace/pair_batch.h"

#include "base/arena.h"

enum { PREFETCH_COLUMNS = 8 }; /* a column costs several cache misses, which can overlap */

/* The places in one column that can hold the anchor's partners. */
struct anchor_window {
    uint32_t low, high;
    bool scanned; /* if not, it is large, and the partners are looked up in it */
};

static uint32_t take_words(struct arena *arena, size_t count, size_t item_bytes)
{
    size_t offset = arena->used / sizeof(uint32_t);
    arena_take(arena, count * item_bytes);
    return (uint32_t)offset;
}

/* Lays the batch out in `memory`, which may be NULL, and returns the bytes used. The offsets are
 * valid only if the number of words fits in 32 bits. */
static size_t lay_out(struct pair_batch *batch, char *memory)
{
    struct arena arena = {memory, 0};
    struct unit_shape shape = batch->index->shape;
    size_t load = batch->index->max_load, partners = min_size(shape.rows, load / shape.least);
    size_t find_words = batch->capacity.find_words + FIND_WORDS + shape.columns + shape.rows;
    size_t slot_words = slot_demand(shape, shape.rows, shape.columns, load);
    struct walk_plan *layout = &batch->layout;
    *layout = (struct walk_plan){
        .shape = shape, .finds.room = (uint32_t)find_words, .slot_words = (uint32_t)slot_words};
    ARENA_TAKE(&arena, batch->plan, 1);
    layout->finds.first = take_words(&arena, find_words, sizeof(uint32_t));
    layout->pairs = take_words(&arena, batch->capacity.pairs + partners, sizeof(struct pair));
    layout->windows = take_words(&arena, batch->capacity.windows + load, sizeof(struct window));
    layout->strips = take_words(&arena, batch->capacity.windows + load + 1, sizeof(uint32_t));
    layout->row_tallies = take_words(&arena, shape.rows, sizeof(uint32_t));
    layout->slots = take_words(&arena, slot_words, sizeof(uint32_t));
    ARENA_TAKE(&arena, batch->anchor_windows, shape.columns);
    ARENA_TAKE(&arena, batch->partners, partners + 1);
    ARENA_TAKE(&arena, batch->places, min_size(shape.rows, load) + 1);
    ARENA_TAKE(&arena, batch->offsets, min_size(shape.rows, load) + 1);
    return arena.used;
}

size_t farout_pair_batch_bytes(const struct unit_index *index, struct batch_capacity capacity)
{
    return lay_out(&(struct pair_batch){.index = index, .capacity = capacity}, NULL);
}

farout_status farout_pair_batch_open(struct pair_batch *batch, const struct unit_index *index,
                                     struct batch_capacity capacity, farout_error *error)
{
    *batch = (struct pair_batch){.index = index, .capacity = capacity};
    size_t words = lay_out(batch, NULL) / sizeof(uint32_t);
    if (words > INT32_MAX)
        return FAROUT_FAIL(
            error, FAROUT_ERROR_DATA,
            "a row has up to %zu values within epsilon of its own, which is too many "
            "to search; lower --epsilon, or leave out columns with many ties",
            index->max_load);
    FAROUT_TRY(FAROUT_ALLOCATE(index->job->budget, batch->words, words, error));
    lay_out(batch, (char *)batch->words);
    batch->pairs = (struct pair *)(batch->words + batch->layout.pairs);
    batch->windows = (struct window *)(batch->words + batch->layout.windows);
    batch->strips = batch->words + batch->layout.strips;
    farout_pair_batch_clear(batch);
    return FAROUT_OK;
}

void farout_pair_batch_close(struct pair_batch *batch)
{
    farout_release(batch->words);
}

void farout_pair_batch_clear(struct pair_batch *batch)
{
    *batch->plan = batch->layout;
    batch->window_count = batch->strip_words = 0;
    batch->steps = 0;
}

struct anchor_state {
    struct pair_batch *batch;
    struct ranks ranks;
    const uint32_t *low;
    size_t rows, columns;
    uint32_t anchor, partner_count;
    uint32_t *row_tallies; /* by row: its count of close columns, and later a flag and its pair */
};

static struct window_filter find_anchor_windows(const struct anchor_state *state)
{
    struct anchor_window *windows = state->batch->anchor_windows;
    struct window_filter window_filter = {0, state->batch->layout.shape.least};
    for (size_t column = 0; column < state->columns; column++)
        windows[column].low = state->ranks.place[column * state->rows + state->anchor];
    for (size_t column = 0; column < state->columns; column++) {
        size_t cell = column * state->rows + windows[column].low;
        windows[column] = (struct anchor_window){state->low[cell], state->ranks.high[cell], false};
        window_filter.load += windows[column].high - windows[column].low;
    }
    return window_filter;
}

static inline __attribute__((always_inline)) void
prefetch_window(const struct anchor_state *state, const uint32_t *cells, size_t column)
{
    enum { LINE = 16, MAX_LINES = 4 };
    if (column >= state->columns)
        return;
    struct anchor_window own = state->batch->anchor_windows[column];
    size_t count = min_size(own.high - own.low + LINE, MAX_LINES * LINE);
    for (size_t i = 0; i < count; i += LINE)
        __builtin_prefetch(cells + column * state->rows + min_size(own.low + i, own.high));
}

/* Counts each later row's close columns among those scanned, and lists the rows that can still have
 * enough. Whether a row is later is unpredictable, so the loops over a window are branchless. */
static void count_scanned_columns(struct anchor_state *state, struct window_filter *window_filter)
{
    struct anchor_window *windows = state->batch->anchor_windows;
    for (size_t column = 0; column < state->columns; column++)
        windows[column].scanned =
            !skips_window(window_filter, windows[column].high - windows[column].low);
    uint32_t *partner = state->batch->partners, *row_tallies = state->row_tallies;
    uint32_t anchor = state->anchor, need = window_filter->need;
    for (size_t column = 0; column < state->columns; column++) {
        prefetch_window(state, state->ranks.order, column + PREFETCH_COLUMNS);
        struct anchor_window own = windows[column];
        const uint32_t *order = state->ranks.order + column * state->rows;
        for (uint32_t place = own.low; own.scanned && place < own.high; place++) {
            uint32_t row = order[place], count = row_tallies[row] += row > anchor;
            *partner = row;
            partner += count == need;
        }
    }
    state->partner_count = (uint32_t)(partner - state->batch->partners);
}

static bool in_window(struct anchor_window own, uint32_t place)
{
    return place >= own.low && place < own.high;
}

static void count_skipped_columns(const struct anchor_state *state)
{
    struct pair_batch *batch = state->batch;
    for (size_t column = 0; column < state->columns; column++) {
        if (batch->anchor_windows[column].scanned)
            continue;
        const uint32_t *place = state->ranks.place + column * state->rows;
        for (const uint32_t *row = batch->partners; row < batch->partners + state->partner_count;
             row++)
            state->row_tallies[*row] += in_window(batch->anchor_windows[column], place[*row]);
        batch->steps += state->partner_count;
    }
}

/* Makes a pair for each partner that has enough columns, and reserves its windows. */
static void add_pairs(struct anchor_state *state)
{
    struct pair_batch *batch = state->batch;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < state->partner_count; i++) {
        uint32_t row = batch->partners[i], width = state->row_tallies[row];
        if (width < batch->layout.shape.least) {
            state->row_tallies[row] = 0;
            continue;
        }
        state->row_tallies[row] = HOLDS_INDEX | batch->plan->pair_count;
        batch->pairs[batch->plan->pair_count++] =
            (struct pair){state->anchor, row, .first = (uint32_t)batch->window_count};
        batch->window_count += width;
        batch->steps += width;
        batch->partners[kept++] = row;
    }
    state->partner_count = kept;
}

/* The intersection of the anchor's window with that of the row at `place`. */
static inline struct window shared_window(const struct anchor_state *state, size_t column,
                                          uint32_t place)
{
    struct anchor_window own = state->batch->anchor_windows[column];
    size_t cell = column * state->rows + place;
    return (struct window){(uint32_t)column, (uint32_t)max_size(own.low, state->low[cell]),
                           (uint32_t)min_size(own.high, state->ranks.high[cell])};
}

static inline void add_window(const struct anchor_state *state, uint32_t partner,
                              struct window window)
{
    struct pair *pair = &state->batch->pairs[state->row_tallies[partner] - HOLDS_INDEX];
    state->batch->windows[pair->first + pair->width++] = window;
    pair->load += window.high - window.low;
}

/* Lists the partners in one column's order, and gives each pair its window in that list. It also
 * clears the counts of the rows that are not partners. */
static void add_strip(const struct anchor_state *state, size_t column)
{
    struct pair_batch *batch = state->batch;
    struct anchor_window own = batch->anchor_windows[column];
    const uint32_t *order = state->ranks.order + column * state->rows;
    uint32_t *strips = batch->strips, *offsets = batch->offsets, *places = batch->places;
    uint32_t first = (uint32_t)batch->strip_words, end = first;
    for (uint32_t place = own.low; place < own.high; place++) {
        uint32_t row = order[place], is_partner = state->row_tallies[row] / HOLDS_INDEX;
        state->row_tallies[row] &= -is_partner;
        offsets[place - own.low] = end;
        places[end - first] = place;
        strips[end] = row;
        end += is_partner;
    }
    batch->strip_words = offsets[own.high - own.low] = end;
    for (uint32_t at = first; at < end; at++) {
        struct window window = shared_window(state, column, places[at - first]);
        add_window(state, strips[at],
                   (struct window){window.column | IN_STRIP, offsets[window.low - own.low],
                                   offsets[window.high - own.low]});
    }
}

static void add_windows(const struct anchor_state *state)
{
    const struct pair_batch *batch = state->batch;
    const uint32_t *end = batch->partners + state->partner_count;
    for (size_t column = 0; column < state->columns; column++) {
        prefetch_window(state, state->ranks.order, column + PREFETCH_COLUMNS);
        prefetch_window(state, state->low, column + PREFETCH_COLUMNS);
        prefetch_window(state, state->ranks.high, column + PREFETCH_COLUMNS);
        if (batch->anchor_windows[column].scanned) {
            add_strip(state, column);
            continue;
        }
        const uint32_t *place = state->ranks.place + column * state->rows;
        for (const uint32_t *row = batch->partners; row < end; row++)
            if (in_window(batch->anchor_windows[column], place[*row]))
                add_window(state, *row, shared_window(state, column, place[*row]));
    }
}

void farout_pair_batch_add(struct pair_batch *batch, uint32_t anchor)
{
    struct unit_shape shape = batch->layout.shape;
    struct anchor_state state = {.batch = batch,
                                 .ranks = ranks_at(batch->index->words, shape),
                                 .low = batch->index->low,
                                 .rows = shape.rows,
                                 .columns = shape.columns,
                                 .anchor = anchor,
                                 .row_tallies = batch->words + batch->layout.row_tallies};
    struct window_filter window_filter = find_anchor_windows(&state);
    count_scanned_columns(&state, &window_filter);
    count_skipped_columns(&state);
    add_pairs(&state);
    add_windows(&state);
    for (uint32_t i = 0; i < state.partner_count; i++)
        state.row_tallies[batch->partners[i]] = 0;
    batch->steps += shape.columns + window_filter.load;
}
