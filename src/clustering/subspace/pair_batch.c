/* Lists an anchor's pairs, each with a window for every column in which its rows are close. */
#include "clustering/subspace/pair_batch.h"

#include "device/arena.h"

enum { AHEAD = 8 }; /* columns; each costs several cache misses, which can overlap */

/* The anchor's own window in one column. */
struct sight {
    uint32_t low, high;
    bool scanned; /* or else passed over */
};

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
    layout->strips = take_words(&arena, batch->room.windows + load + 1, sizeof(uint32_t));
    layout->seats = take_words(&arena, shape.rows, sizeof(uint32_t));
    layout->slots = take_words(&arena, slot_words, sizeof(uint32_t));
    ARENA_TAKE(&arena, batch->sights, shape.columns);
    ARENA_TAKE(&arena, batch->partners, partners + 1);
    ARENA_TAKE(&arena, batch->places, min_size(shape.rows, load) + 1);
    ARENA_TAKE(&arena, batch->offsets, min_size(shape.rows, load) + 1);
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
    batch->strips = batch->words + batch->layout.strips;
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
    batch->window_count = batch->strip_words = 0;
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
        sights[column] = (struct sight){listing->low[cell], listing->ranks.high[cell], false};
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

/* Lists the later rows that have a chance. Which rows are later cannot be predicted, so the loops
 * over a sight have no branches. */
static void tally_sights(struct listing *listing, struct sieve *sieve)
{
    struct sight *sights = listing->batch->sights;
    for (size_t column = 0; column < listing->columns; column++)
        sights[column].scanned = !passes_over(sieve, sights[column].high - sights[column].low);
    uint32_t *partner = listing->batch->partners, *seats = listing->seats;
    uint32_t anchor = listing->anchor, need = sieve->need;
    for (size_t column = 0; column < listing->columns; column++) {
        prefetch_sight(listing, listing->ranks.order, column + AHEAD);
        struct sight sight = sights[column];
        const uint32_t *order = listing->ranks.order + column * listing->rows;
        for (uint32_t place = sight.low; sight.scanned && place < sight.high; place++) {
            uint32_t row = order[place], tally = seats[row] += row > anchor;
            *partner = row;
            partner += tally == need;
        }
    }
    listing->partner_count = (uint32_t)(partner - listing->batch->partners);
}

static bool in_sight(struct sight sight, uint32_t place)
{
    return place >= sight.low && place < sight.high;
}

static void tally_passed_over(const struct listing *listing)
{
    struct pair_batch *batch = listing->batch;
    for (size_t column = 0; column < listing->columns; column++) {
        if (batch->sights[column].scanned)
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

/* The places that the anchor and the row at `place` both see. */
static inline struct window shared_window(const struct listing *listing, size_t column,
                                          uint32_t place)
{
    struct sight sight = listing->batch->sights[column];
    size_t cell = column * listing->rows + place;
    return (struct window){(uint32_t)column, (uint32_t)max_size(sight.low, listing->low[cell]),
                           (uint32_t)min_size(sight.high, listing->ranks.high[cell])};
}

static inline void add_window(const struct listing *listing, uint32_t partner, struct window window)
{
    struct pair *pair = &listing->batch->pairs[listing->seats[partner] - SEATED];
    listing->batch->windows[pair->first + pair->width++] = window;
    pair->load += window.high - window.low;
}

/* Also clears the tallies of the rows that are no partners. */
static void add_strip(const struct listing *listing, size_t column)
{
    struct pair_batch *batch = listing->batch;
    struct sight sight = batch->sights[column];
    const uint32_t *order = listing->ranks.order + column * listing->rows;
    uint32_t *strips = batch->strips, *offsets = batch->offsets, *places = batch->places;
    uint32_t first = (uint32_t)batch->strip_words, end = first;
    for (uint32_t place = sight.low; place < sight.high; place++) {
        uint32_t row = order[place], seated = listing->seats[row] / SEATED;
        listing->seats[row] &= -seated;
        offsets[place - sight.low] = end;
        places[end - first] = place;
        strips[end] = row;
        end += seated;
    }
    batch->strip_words = offsets[sight.high - sight.low] = end;
    for (uint32_t at = first; at < end; at++) {
        struct window window = shared_window(listing, column, places[at - first]);
        add_window(listing, strips[at],
                   (struct window){window.column | IN_STRIP, offsets[window.low - sight.low],
                                   offsets[window.high - sight.low]});
    }
}

static void add_windows(const struct listing *listing)
{
    const struct pair_batch *batch = listing->batch;
    const uint32_t *end = batch->partners + listing->partner_count;
    for (size_t column = 0; column < listing->columns; column++) {
        prefetch_sight(listing, listing->ranks.order, column + AHEAD);
        prefetch_sight(listing, listing->low, column + AHEAD);
        prefetch_sight(listing, listing->ranks.high, column + AHEAD);
        if (batch->sights[column].scanned) {
            add_strip(listing, column);
            continue;
        }
        const uint32_t *place = listing->ranks.place + column * listing->rows;
        for (const uint32_t *row = batch->partners; row < end; row++)
            if (in_sight(batch->sights[column], place[*row]))
                add_window(listing, *row, shared_window(listing, column, place[*row]));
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
    tally_sights(&listing, &sieve);
    tally_passed_over(&listing);
    seat_partners(&listing);
    add_windows(&listing);
    for (uint32_t i = 0; i < listing.partner_count; i++)
        listing.seats[batch->partners[i]] = 0;
    batch->steps += shape.columns + sieve.load;
}
