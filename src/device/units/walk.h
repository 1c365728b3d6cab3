/* Finds the dense units that have a given pair as their two lowest rows.
 *
 * Rows span less than epsilon exactly when every two of them do, so a unit's columns are the AND of
 * its pairs' columns. A walker adds one row at a time, depth first, and leaves a branch once too
 * few columns remain. All of its state is in its slot, so it can stop after any step. */
#ifndef FAROUT_DEVICE_UNITS_WALK_H
#define FAROUT_DEVICE_UNITS_WALK_H

#include "device/units/words.h"

/* The rows of a column that are close to both of a pair, or at least those that can join it. They
 * are [low, high) of the column's order or, if `column` has IN_STRIP, of the lane's strips. A strip
 * is an anchor's partners in one column's order. It is shorter, and stays in a core's cache. */
struct window {
    uint32_t column, low, high;
};

#define IN_STRIP 0x80000000U

BODY uint32_t column_of(struct window window)
{
    return window.column & ~IN_STRIP;
}

struct pair {
    uint32_t anchor, partner; /* anchor < partner */
    uint32_t first, width;    /* its windows: one for each column in which the two are close */
    uint32_t load;            /* the rows in all of them */
};

enum { MOST_STRAGGLERS = 64 };

/* The start of a lane. Offsets count words from there. */
struct walk_plan {
    struct unit_shape shape;
    struct finds finds;
    uint32_t pairs, windows, strips, pair_count, next_pair;
    uint32_t row_tallies;       /* a word for each row and walker, which is 0 between steps */
    uint32_t slots, slot_words; /* a slot for each walker */
    uint32_t resume;            /* 0 if the slots hold nothing yet */
    uint32_t allowance;         /* the steps after which a walker stops */
    uint32_t steps_low, steps_high;
    uint32_t unfinished, stragglers[MOST_STRAGGLERS]; /* the walkers that stopped within a pair */
};

/* The rows that may follow those chosen so far. Each is a row and then a mask of the pair's windows
 * in which it is close to them all. Level 0 has only the partner. */
struct level {
    uint32_t first, count;
    uint32_t current; /* the one chosen, or to be chosen next */
};

/* A walker's slot is this head, a level for each member but the anchor, and the levels' rows. */
struct walk_state {
    uint32_t pair;
    uint32_t depth; /* the levels in use; 0 between pairs */
};

enum { STATE_WORDS = 2, LEVEL_WORDS = 3, HIT_WORDS = 2 };

/* Marks a row's word that holds a candidate's index, not a count. */
#define HOLDS_INDEX 0x80000000U

struct walker {
    struct unit_shape shape;
    struct ranks ranks;
    GLOBAL struct walk_plan *plan;
    GLOBAL uint32_t *lane, *row_tallies, *slot;
    GLOBAL struct walk_state *state;
    GLOBAL struct level *levels;
    uint64_t steps;

    struct pair pair;
    GLOBAL const struct window *windows;
    uint32_t mask_words;
};

/* The words of a slot that suffice for a pair with `later` rows after it. */
BODY uint64_t slot_demand(struct unit_shape shape, uint64_t later, uint64_t width, uint64_t load)
{
    uint64_t stride = 1 + (width + 31) / 32, most = load / shape.least;
    uint64_t list = ((later < most ? later : most) + 1) * stride;
    uint64_t hits = HIT_WORDS * (load + 1), deeper = shape.members > 3 ? shape.members - 3 : 0;
    return STATE_WORDS + (uint64_t)LEVEL_WORDS * shape.members + stride + list +
           (hits > deeper * list ? hits : deeper * list);
}

/* A row must lie in `need` of some windows that hold `load` rows in all. Scanning all but a few of
 * the windows finds every such row. So a large window, as ties make, is skipped, and the rows found
 * are looked up in it afterwards. `load / need` bounds their number, and never rises. */
struct window_filter {
    uint64_t load;
    uint32_t need;
};

BODY bool skips_window(struct window_filter *window_filter, uint32_t size)
{
    if ((uint64_t)size * window_filter->need <= window_filter->load)
        return false;
    window_filter->load -= size;
    window_filter->need--;
    return true;
}

BODY struct walker walker_at(GLOBAL const uint32_t *ranks, GLOBAL uint32_t *lane, uint32_t index)
{
    struct walker walker;
    walker.lane = lane;
    walker.plan = (GLOBAL struct walk_plan *)lane;
    walker.shape = walker.plan->shape;
    walker.ranks = ranks_at(ranks, walker.shape);
    walker.row_tallies = lane + walker.plan->row_tallies + (size_t)index * walker.shape.rows;
    walker.slot = lane + walker.plan->slots + (size_t)index * walker.plan->slot_words;
    walker.state = (GLOBAL struct walk_state *)walker.slot;
    walker.levels = (GLOBAL struct level *)(walker.slot + STATE_WORDS);
    walker.steps = 0;
    return walker;
}

BODY GLOBAL uint32_t *candidate(const struct walker *walker, uint32_t first, uint32_t index)
{
    return walker->slot + first + (size_t)index * (1 + walker->mask_words);
}

BODY GLOBAL uint32_t *chosen(const struct walker *walker, GLOBAL const struct level *level)
{
    return candidate(walker, level->first, level->current);
}

BODY uint32_t shared_bits(GLOBAL const uint32_t *a, GLOBAL const uint32_t *b, uint32_t words)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < words; i++)
        count += count_bits(a[i] & b[i]);
    return count;
}

/* The column of the window that the lowest of `bits`, in word `word` of a mask, stands for. */
BODY uint32_t lowest_column(const struct walker *walker, uint32_t word, uint32_t bits)
{
    return column_of(walker->windows[32 * word + count_bits(~bits & (bits - 1))]);
}

BODY void load_pair(struct walker *walker, uint32_t index)
{
    GLOBAL const uint32_t *lane = walker->lane;
    walker->pair = ((GLOBAL const struct pair *)(lane + walker->plan->pairs))[index];
    walker->windows = (GLOBAL const struct window *)(lane + walker->plan->windows);
    walker->windows += walker->pair.first;
    walker->mask_words = (walker->pair.width + 31) / 32;
}

BODY void start_pair(struct walker *walker, uint32_t index)
{
    load_pair(walker, index);
    struct level root = {STATE_WORDS + LEVEL_WORDS * walker->shape.members, 1, 0};
    walker->levels[0] = root;
    GLOBAL uint32_t *partner = chosen(walker, walker->levels);
    partner[0] = walker->pair.partner;
    for (uint32_t i = 0, left = walker->pair.width; i < walker->mask_words; i++, left -= 32)
        partner[1 + i] = left < 32 ? (1U << left) - 1 : ~0U;
    walker->state->pair = index;
    walker->state->depth = 1;
}

/* ---- The third row, from the pair's windows ---- */

/* Lists the later rows in the windows that are scanned, each with its window. Returns their end. */
BODY GLOBAL uint32_t *list_hits(const struct walker *walker, struct window_filter *window_filter,
                                GLOBAL uint32_t *hit)
{
    uint32_t partner = walker->pair.partner;
    GLOBAL const uint32_t *strips = walker->lane + walker->plan->strips;
    for (uint32_t i = 0; i < walker->pair.width; i++) {
        struct window window = walker->windows[i];
        if (skips_window(window_filter, window.high - window.low))
            continue;
        size_t cell = (size_t)column_of(window) * walker->shape.rows;
        GLOBAL const uint32_t *rows =
            window.column & IN_STRIP ? strips : walker->ranks.order + cell;
        for (uint32_t at = window.low; at < window.high; at++) {
            uint32_t row = rows[at];
            hit[0] = row; /* always written, as a branch here could not be predicted */
            hit[1] = i;
            hit += (size_t)HIT_WORDS * (row > partner);
        }
    }
    return hit;
}

/* Makes a candidate of each row with `need` hits. */
BODY uint32_t count_hits(const struct walker *walker, GLOBAL const uint32_t *hits,
                         GLOBAL const uint32_t *end, uint32_t need, uint32_t first)
{
    GLOBAL uint32_t *row_tallies = walker->row_tallies;
    uint32_t count = 0;
    for (GLOBAL const uint32_t *hit = hits; hit < end; hit += HIT_WORDS)
        if (++row_tallies[hit[0]] == need)
            candidate(walker, first, count++)[0] = hit[0];
    for (uint32_t i = 0; i < count; i++) {
        GLOBAL uint32_t *entry = candidate(walker, first, i);
        row_tallies[entry[0]] = HOLDS_INDEX | i;
        for (uint32_t word = 1; word <= walker->mask_words; word++)
            entry[word] = 0;
    }
    for (GLOBAL const uint32_t *hit = hits; hit < end; hit += HIT_WORDS) {
        uint32_t tally = row_tallies[hit[0]];
        if (tally & HOLDS_INDEX)
            candidate(walker, first, tally - HOLDS_INDEX)[1 + hit[1] / 32] |= 1U << hit[1] % 32;
        else
            row_tallies[hit[0]] = 0;
    }
    for (uint32_t i = 0; i < count; i++)
        row_tallies[candidate(walker, first, i)[0]] = 0;
    return count;
}

/* Adds the skipped windows to the masks, and keeps the rows that have enough columns. */
BODY uint32_t look_up(struct walker *walker, uint32_t first, uint32_t count)
{
    struct window_filter window_filter = {walker->pair.load, walker->shape.least};
    for (uint32_t i = 0; i < walker->pair.width; i++) {
        struct window window = walker->windows[i];
        if (!skips_window(&window_filter, window.high - window.low))
            continue;
        struct ranks column = ranks_in(walker->ranks, walker->shape, column_of(window));
        struct spread spread = spread_of(column, walker->pair.anchor, walker->pair.partner);
        for (uint32_t j = 0; j < count; j++) {
            GLOBAL uint32_t *entry = candidate(walker, first, j);
            bool dense = is_dense(column, spread_with(column, spread, entry[0]));
            entry[1 + i / 32] |= (uint32_t)dense << i % 32;
        }
        walker->steps += count;
    }
    uint32_t kept = 0;
    for (uint32_t j = 0; j < count; j++) {
        GLOBAL uint32_t *from = candidate(walker, first, j), *to = candidate(walker, first, kept);
        if (shared_bits(from + 1, from + 1, walker->mask_words) < walker->shape.least)
            continue;
        for (uint32_t word = 0; word <= walker->mask_words; word++)
            to[word] = from[word];
        kept++;
    }
    return kept;
}

BODY uint32_t scan_windows(struct walker *walker, uint32_t first)
{
    struct window_filter window_filter = {walker->pair.load, walker->shape.least};
    uint32_t later = walker->shape.rows - 1 - walker->pair.partner;
    uint32_t most = walker->pair.load / walker->shape.least;
    GLOBAL uint32_t *hits = candidate(walker, first, later < most ? later : most);
    GLOBAL uint32_t *end = list_hits(walker, &window_filter, hits);
    uint32_t count = count_hits(walker, hits, end, window_filter.need, first);
    walker->steps += walker->pair.width + window_filter.load;
    return window_filter.need < walker->shape.least ? look_up(walker, first, count) : count;
}

/* ---- Further rows, from the chosen one's siblings ---- */

/* Writes the candidate that `other` becomes once `row` is chosen. Returns its column count. */
BODY uint32_t intersect(struct walker *walker, GLOBAL const uint32_t *row,
                        GLOBAL const uint32_t *other, GLOBAL uint32_t *result)
{
    uint32_t count = 0;
    result[0] = other[0];
    for (uint32_t word = 0; word < walker->mask_words; word++) {
        uint32_t mask = row[1 + word] & other[1 + word];
        walker->steps += count_bits(mask);
        for (uint32_t bits = mask; bits; bits &= bits - 1) {
            struct ranks column =
                ranks_in(walker->ranks, walker->shape, lowest_column(walker, word, bits));
            mask ^= is_dense(column, spread_of(column, row[0], other[0])) ? 0 : bits & -bits;
        }
        result[1 + word] = mask;
        count += count_bits(mask);
    }
    return count;
}

/* The first candidate from `other` on that has enough columns in common with `row`, or `end`. */
BODY GLOBAL const uint32_t *next_match(const struct walker *walker, GLOBAL const uint32_t *row,
                                       GLOBAL const uint32_t *other, GLOBAL const uint32_t *end)
{
    uint32_t words = walker->mask_words, least = walker->shape.least, mask = row[1];
    if (words == 1)
        while (other < end && (uint32_t)count_bits(mask & other[1]) < least)
            other += 2;
    else
        while (other < end && shared_bits(row + 1, other + 1, words) < least)
            other += 1 + words;
    return other;
}

BODY uint32_t scan_siblings(struct walker *walker, GLOBAL const struct level *level, uint32_t first)
{
    uint32_t count = 0, stride = 1 + walker->mask_words;
    GLOBAL const uint32_t *row = chosen(walker, level), *other = row;
    GLOBAL const uint32_t *end = candidate(walker, level->first, level->count);
    while ((other = next_match(walker, row, other + stride, end)) < end)
        count +=
            intersect(walker, row, other, candidate(walker, first, count)) >= walker->shape.least;
    walker->steps += (uint64_t)(level->count - level->current) * walker->mask_words;
    return count;
}

/* Fills the level below with the rows that can follow this one's chosen row. */
BODY void branch(struct walker *walker, GLOBAL struct level *level)
{
    uint32_t first = level->first + level->count * (1 + walker->mask_words);
    struct level below = {first, 0, 0};
    below.count =
        level == walker->levels ? scan_windows(walker, first) : scan_siblings(walker, level, first);
    level[1] = below;
}

/* ---- Finds ---- */

BODY bool dense_in(struct walker *walker, struct level level, uint32_t index)
{
    struct ranks column = ranks_in(walker->ranks, walker->shape, index);
    struct spread spread = {~0U, 0};
    for (uint32_t i = 0; i < level.count; i++)
        spread = spread_with(column, spread, *candidate(walker, level.first, i));
    walker->steps += level.count;
    return is_dense(column, spread);
}

/* Whether every choice of `missing` rows from the level below keeps all of the chosen row's
 * columns, as tied rows do. One find then stands for all those units. */
BODY bool keeps_all_columns(struct walker *walker, GLOBAL const struct level *level,
                            uint32_t missing)
{
    GLOBAL const uint32_t *mask = chosen(walker, level) + 1;
    struct level below = level[1];
    for (uint32_t i = 0; i < below.count; i++)
        for (uint32_t word = 0; word < walker->mask_words; word++)
            if (candidate(walker, below.first, i)[1 + word] != mask[word])
                return false;
    for (uint32_t word = 0; missing > 1 && word < walker->mask_words; word++)
        for (uint32_t bits = mask[word]; bits; bits &= bits - 1)
            if (!dense_in(walker, below, lowest_column(walker, word, bits)))
                return false;
    return true;
}

/* Reports the chosen rows, with the first `loose` of the level below. False if there is no room. */
BODY bool report_chosen(struct walker *walker, uint32_t loose)
{
    uint32_t depth = walker->state->depth;
    GLOBAL const uint32_t *mask = chosen(walker, &walker->levels[depth - 1]) + 1;
    struct find find = {shared_bits(mask, mask, walker->mask_words), depth + 1, loose};
    GLOBAL uint32_t *words = start_find(walker->lane, &walker->plan->finds, find);
    if (!words)
        return false;
    for (uint32_t word = 0; word < walker->mask_words; word++)
        for (uint32_t bits = mask[word]; bits; bits &= bits - 1)
            *words++ = lowest_column(walker, word, bits);
    *words++ = walker->pair.anchor;
    for (uint32_t i = 0; i < depth; i++)
        *words++ = *chosen(walker, &walker->levels[i]);
    for (uint32_t i = 0; i < loose; i++)
        *words++ = *candidate(walker, walker->levels[depth].first, i);
    walker->steps += find.width + find.fixed + loose;
    return true;
}

/* ---- The walk ---- */

/* Processes the deepest level's current row. Returns false if the output buffer was full, and the
 * step must be repeated. */
BODY bool take_step(struct walker *walker)
{
    uint32_t depth = walker->state->depth;
    uint32_t missing = walker->shape.members - depth - 1; /* after that row */
    GLOBAL struct level *level = &walker->levels[depth - 1];
    walker->steps++;
    if (depth > 1 ? level->count - level->current <= missing : level->current > 0) {
        walker->state->depth--;
        if (depth > 1)
            level[-1].current++;
        return true;
    }
    if (missing > 0)
        branch(walker, level);
    uint32_t loose = missing > 0 ? level[1].count : 0;
    if (loose >= missing) {
        if (missing > 0 && !keeps_all_columns(walker, level, missing)) {
            walker->state->depth++;
            return true;
        }
        if (!report_chosen(walker, loose))
            return false;
    }
    level->current++;
    return true;
}

BODY bool take_pair(struct walker *walker)
{
    GLOBAL struct walk_plan *plan = walker->plan;
    if (peek(&plan->next_pair) >= plan->pair_count)
        return false;
    uint32_t index = fetch_add(&plan->next_pair, 1);
    if (index < plan->pair_count)
        start_pair(walker, index);
    return index < plan->pair_count;
}

/* Walks until the pairs, the allowance or the room for finds runs out. */
BODY void walk(GLOBAL const uint32_t *ranks, GLOBAL uint32_t *lane, uint32_t index)
{
    struct walker walker = walker_at(ranks, lane, index);
    GLOBAL struct walk_plan *plan = walker.plan;
    if (!plan->resume)
        walker.state->depth = 0;
    load_pair(&walker, walker.state->depth > 0 ? walker.state->pair : 0);

    uint64_t steps = 0; /* counts only completed steps, so it is the same on every device */
    for (uint32_t allowance = plan->allowance; steps < allowance; steps = walker.steps)
        if ((walker.state->depth == 0 && !take_pair(&walker)) || !take_step(&walker))
            break;

    uint32_t low = (uint32_t)steps, carry = fetch_add(&plan->steps_low, low) + low < low;
    if (carry || steps >> 32)
        fetch_add(&plan->steps_high, (uint32_t)(steps >> 32) + carry);
    uint32_t turn = walker.state->depth > 0 ? fetch_add(&plan->unfinished, 1) : MOST_STRAGGLERS;
    if (turn < MOST_STRAGGLERS)
        plan->stragglers[turn] = index;
}

#endif
