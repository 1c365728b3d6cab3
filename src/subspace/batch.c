/* Lists an anchor's pairs, each with a window for every column in which its rows are close. */
#include "subspace/batch.h"

#include "device/arena.h"

enum { AHEAD = 8 }; /* columns; each costs several cache misses, which can overlap */

/* The anchor's own window in one column. */
struct sight {
    uint32_t low, high;
    uint32_t hits; /* the later rows in it, or PASSED_OVER */
};

#define PASSED_OVER UINT32_MAX

static uint32_t take_words(struct arena *arena, size_t count, size_t item_bytes)
{
    size_t offset = arena->used / sizeof(uint32_t);
    arena_take(arena, count * item_bytes);
    return (uint32_t)offset;
}

/* Returns the bytes used. The offsets are right only if those are within 32 bits of words. */
static size_t lay_out(struct pair_batch *batch, char *memory)
{
    struct arena arena = {memory, 0};
    struct unit_shape shape = batch->index->shape;
    size_t load = batch->index->most_load, partners = min_size(shape.rows, load / shape.least);
    size_t find_words = batch->room.find_words + FIND_WORDS + shape.columns + shape.rows;
    size_t slot_words = slot_demand(shape, shape.rows, shape.columns, load);
    struct walk_plan *layout = &batch->layout;
    *layout = (struct walk_plan){
        .shape = shape, .finds.room = (uint32_t)find_words, .slot_words = (uint32_t)slot_words};
    ARENA_TAKE(&arena, batch->plan, 1);
    layout->finds.first = take_words(&arena, find_words, sizeof(uint32_t));
    layout->pairs = take_words(&arena, batch->room.pairs + partners, sizeof(struct pair));
    layout->windows = take_words(&arena, batch->room.windows + load, sizeof(struct window));
    layout->seats = take_words(&arena, shape.rows, sizeof(uint32_t));
    layout->slots = take_words(&arena, slot_words, sizeof(uint32_t));
    ARENA_TAKE(&arena, batch->sights, shape.columns);
    ARENA_TAKE(&arena, batch->hits, load + 1);
    ARENA_TAKE(&arena, batch->partners, partners);
    return arena.used;
}

size_t farout_pair_batch_bytes(const struct unit_index *index, struct batch_room room)
{
    return lay_out(&(struct pair_batch){.index = index, .room = room}, NULL);
}

farout_status farout_pair_batch_open(struct pair_batch *batch, const struct unit_index *index,
                                     struct batch_room room, farout_error *error)
{
    *batch = (struct pair_batch){.index = index, .room = room};
    size_t words = lay_out(batch, NULL) / sizeof(uint32_t);
    if (words > INT32_MAX)
        return FAROUT_FAIL(
            error, FAROUT_ERROR_DATA,
            "a row has up to %zu values within epsilon of its own, which is too many "
            "to search; lower --epsilon, or leave out columns with many ties",
            index->most_load);
    FAROUT_TRY(FAROUT_ALLOCATE(index->job->budget, batch->words, words, error));
    lay_out(batch, (char *)batch->words);
    batch->pairs = (struct pair *)(batch->words + batch->layout.pairs);
    batch->windows = (struct window *)(batch->words + batch->layout.windows);
    farout_pair_batch_empty(batch);
    return FAROUT_OK;
}

void farout_pair_batch_close(struct pair_batch *batch)
{
    farout_release(batch->words);
}

void farout_pair_batch_empty(struct pair_batch *batch)
{
    *batch->plan = batch->layout;
    batch->window_count = 0;
    batch->steps = 0;
}

struct listing {
    struct pair_batch *batch;
    struct ranks ranks;
    const uint32_t *low;
    size_t rows, columns;
    uint32_t anchor, partner_count;
    uint32_t *seats; /* a row's tally of columns; and then SEATED and its pair */
};

static struct sieve find_sights(const struct listing *listing)
{
    struct sight *sights = listing->batch->sights;
    struct sieve sieve = {0, listing->batch->layout.shape.least};
    for (size_t column = 0; column < listing->columns; column++)
        sights[column].low = listing->ranks.place[column * listing->rows + listing->anchor];
    for (size_t column = 0; column < listing->columns; column++) {
        size_t cell = column * listing->rows + sights[column].low;
        sights[column] = (struct sight){listing->low[cell], listing->ranks.high[cell], 0};
        sieve.load += sights[column].high - sights[column].low;
    }
    return sieve;
}

static inline __attribute__((always_inline)) void
prefetch_sight(const struct listing *listing, const uint32_t *cells, size_t column)
{
    enum { LINE = 16, MOST_LINES = 4 };
    if (column >= listing->columns)
        return;
    struct sight sight = listing->batch->sights[column];
    size_t count = min_size(sight.high - sight.low + LINE, MOST_LINES * LINE);
    for (size_t i = 0; i < count; i += LINE)
        __builtin_prefetch(cells + column * listing->rows + min_size(sight.low + i, sight.high));
}

/* Lists the places of the later rows in each window that is scanned. */
static void scan_sights(const struct listing *listing, struct sieve *sieve)
{
    uint32_t *hits = listing->batch->hits, anchor = listing->anchor;
    for (size_t column = 0; column < listing->columns; column++) {
        struct sight *sight = &listing->batch->sights[column];
        prefetch_sight(listing, listing->ranks.order, column + AHEAD);
        if (passes_over(sieve, sight->high - sight->low)) {
            sight->hits = PASSED_OVER;
            continue;
        }
        const uint32_t *order = listing->ranks.order + column * listing->rows, *first = hits;
        for (uint32_t place = sight->low, high = sight->high; place < high; place++) {
            *hits = place;
            hits += order[place] > anchor;
        }
        sight->hits = (uint32_t)(hits - first);
    }
}

static void tally_hits(struct listing *listing, uint32_t need)
{
    const struct pair_batch *batch = listing->batch;
    const uint32_t *hit = batch->hits;
    for (size_t column = 0; column < listing->columns; column++) {
        const uint32_t *order = listing->ranks.order + column * listing->rows;
        uint32_t count = batch->sights[column].hits;
        for (const uint32_t *end = hit + (count == PASSED_OVER ? 0 : count); hit < end; hit++)
            if (++listing->seats[order[*hit]] == need)
                batch->partners[listing->partner_count++] = order[*hit];
    }
}

static bool in_sight(struct sight sight, uint32_t place)
{
    return place >= sight.low && place < sight.high;
}

static void tally_passed_over(const struct listing *listing)
{
    struct pair_batch *batch = listing->batch;
    for (size_t column = 0; column < listing->columns; column++) {
        if (batch->sights[column].hits != PASSED_OVER)
            continue;
        const uint32_t *place = listing->ranks.place + column * listing->rows;
        for (const uint32_t *row = batch->partners; row < batch->partners + listing->partner_count;
             row++)
            listing->seats[*row] += in_sight(batch->sights[column], place[*row]);
        batch->steps += listing->partner_count;
    }
}

/* Keeps the partners that have enough columns, and sets aside their windows. */
static void seat_partners(struct listing *listing)
{
    struct pair_batch *batch = listing->batch;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < listing->partner_count; i++) {
        uint32_t row = batch->partners[i], width = listing->seats[row];
        if (width < batch->layout.shape.least) {
            listing->seats[row] = 0;
            continue;
        }
        listing->seats[row] = SEATED | batch->plan->pair_count;
        batch->pairs[batch->plan->pair_count++] =
            (struct pair){listing->anchor, row, .first = (uint32_t)batch->window_count};
        batch->window_count += width;
        batch->steps += width;
        batch->partners[kept++] = row;
    }
    listing->partner_count = kept;
}

/* Gives the row at a place that the anchor sees the window which the two share. */
static inline void add_window(const struct listing *listing, size_t column, uint32_t place)
{
    const struct pair_batch *batch = listing->batch;
    size_t cell = column * listing->rows + place;
    uint32_t *seat = &listing->seats[listing->ranks.order[cell]];
    if (!(*seat & SEATED)) {
        *seat = 0;
        return;
    }
    struct sight sight = batch->sights[column];
    struct window window = {(uint32_t)column, (uint32_t)max_size(sight.low, listing->low[cell]),
                            (uint32_t)min_size(sight.high, listing->ranks.high[cell])};
    struct pair *pair = &batch->pairs[*seat - SEATED];
    batch->windows[pair->first + pair->width++] = window;
    pair->load += window.high - window.low;
}

static void add_windows(const struct listing *listing)
{
    const struct pair_batch *batch = listing->batch;
    const uint32_t *hit = batch->hits;
    for (size_t column = 0; column < listing->columns; column++) {
        struct sight sight = batch->sights[column];
        prefetch_sight(listing, listing->low, column + AHEAD);
        prefetch_sight(listing, listing->ranks.high, column + AHEAD);
        if (sight.hits != PASSED_OVER) {
            for (uint32_t i = 0; i < sight.hits; i++)
                add_window(listing, column, *hit++);
            continue;
        }
        const uint32_t *place = listing->ranks.place + column * listing->rows;
        for (uint32_t i = 0; i < listing->partner_count; i++)
            if (in_sight(sight, place[batch->partners[i]]))
                add_window(listing, column, place[batch->partners[i]]);
    }
}

void farout_pair_batch_add(struct pair_batch *batch, uint32_t anchor)
{
    struct unit_shape shape = batch->layout.shape;
    struct listing listing = {.batch = batch,
                              .ranks = ranks_at(batch->index->words, shape),
                              .low = batch->index->low,
                              .rows = shape.rows,
                              .columns = shape.columns,
                              .anchor = anchor,
                              .seats = batch->words + batch->layout.seats};
    struct sieve sieve = find_sights(&listing);
    scan_sights(&listing, &sieve);
    tally_hits(&listing, sieve.need);
    tally_passed_over(&listing);
    seat_partners(&listing);
    add_windows(&listing);
    for (uint32_t i = 0; i < listing.partner_count; i++)
        listing.seats[batch->partners[i]] = 0;
    batch->steps += shape.columns + sieve.load;
}
