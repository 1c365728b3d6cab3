/* SUBSCALE as published: every dense unit of every column is hashed by its signature, the sum of
 * its rows' random keys.
 *
 * A chunk is the rows within epsilon above one place. Those before its pivot were in the previous
 * chunk too, and in combinadic order their units come first, so a chunk's new units are one range
 * of numbers. Numbering on from chunk to chunk lets any thread start at any unit.
 *
 * The hash table only counts. A collision or a full table can raise a signature's count but never
 * lower it, and a unit that is counted often enough is then checked against the ranks. */
#ifndef FAROUT_DEVICE_UNITS_SIGNATURES_H
#define FAROUT_DEVICE_UNITS_SIGNATURES_H

#include "device/units/words.h"

/* An entry of the hash table is 24 bits of a signature and a count, or 0. */
enum { MOST_MEMBERS = 32, MOST_COUNT = 255, MOST_PROBES = 128 };

/* The start of a lane. */
struct hash_plan {
    uint64_t first, end, run; /* the units, and how many of them each thread takes */
    uint64_t key_mask;
    struct unit_shape shape;
    struct finds finds;
    uint32_t table, entries; /* an offset in words from the start of the lane, and a size */
    uint32_t slice, slices;  /* of the range of signatures */
    uint32_t confirming;     /* 0 while counting */
};

struct hasher {
    struct hash_plan plan;
    struct ranks ranks;
    GLOBAL const uint64_t *before;    /* for each cell, the units of the chunks before its own */
    GLOBAL const uint64_t *binomials; /* n choose k is at n * (members + 1) + k */
    GLOBAL uint32_t *lane;

    uint32_t column;
    GLOBAL const uint32_t *chunk;     /* its rows */
    uint32_t picks[MOST_MEMBERS + 1]; /* the unit, ascending; and then the chunk's size */
};

BODY uint64_t row_key(const struct hasher *hasher, uint32_t row)
{
    return random_bits(row) & hasher->plan.key_mask;
}

BODY uint64_t choose(const struct hasher *hasher, uint32_t n, uint32_t k)
{
    return hasher->binomials[(size_t)n * (hasher->plan.shape.members + 1) + k];
}

/* Picks the combination whose binomials add up to `number`. */
BODY void unrank(struct hasher *hasher, uint64_t number)
{
    for (uint32_t k = hasher->plan.shape.members; k > 0; k--) {
        uint32_t low = k - 1, high = hasher->picks[k];
        while (high - low > 1) {
            uint32_t middle = low + (high - low) / 2;
            if (choose(hasher, middle, k) <= number)
                low = middle;
            else
                high = middle;
        }
        hasher->picks[k - 1] = low;
        number -= choose(hasher, low, k);
    }
}

/* Goes to the unit of that number, and returns the number at which its chunk ends. */
BODY uint64_t seek_unit(struct hasher *hasher, uint64_t unit)
{
    struct unit_shape shape = hasher->plan.shape;
    size_t cell = 0, end = (size_t)shape.rows * shape.columns;
    while (end - cell > 1) {
        size_t middle = cell + (end - cell) / 2;
        if (hasher->before[middle] <= unit)
            cell = middle;
        else
            end = middle;
    }
    uint32_t size = hasher->ranks.high[cell] - (uint32_t)(cell % shape.rows);
    hasher->column = (uint32_t)(cell / shape.rows);
    hasher->chunk = hasher->ranks.order + cell;
    hasher->picks[shape.members] = size;
    unrank(hasher, choose(hasher, size, shape.members) - (hasher->before[end] - unit));
    return hasher->before[end];
}

/* Steps to the next combination once the first pick reaches the second. There must be one. */
BODY void carry_picks(struct hasher *hasher)
{
    uint32_t k = 1;
    hasher->picks[0] = 0;
    for (; hasher->picks[k] + 1 == hasher->picks[k + 1]; k++)
        hasher->picks[k] = k;
    hasher->picks[k]++;
}

/* Returns the signature's count, after adding one unless confirming. */
BODY uint32_t visit_entry(const struct hasher *hasher, uint64_t signature)
{
    GLOBAL uint32_t *table = hasher->lane + hasher->plan.table;
    uint32_t entries = hasher->plan.entries, tag = (uint32_t)(signature >> 32) & 0xffffff;
    uint32_t index = (uint32_t)((uint64_t)(uint32_t)signature * entries >> 32);
    for (uint32_t probes = 0; probes < MOST_PROBES; probes++) {
        for (uint32_t entry = peek(&table[index]); entry == 0 || entry >> 8 == tag;) {
            uint32_t count = entry & MOST_COUNT;
            if (hasher->plan.confirming || count == MOST_COUNT)
                return count;
            uint32_t found = swap_if_equal(&table[index], entry, tag << 8 | (count + 1));
            if (found == entry)
                return count + 1;
            entry = found;
        }
        index = index + 1 < entries ? index + 1 : 0;
    }
    return MOST_COUNT;
}

BODY bool unit_dense_in(const struct hasher *hasher, uint32_t index)
{
    struct ranks column = ranks_in(hasher->ranks, hasher->plan.shape, index);
    struct spread spread = {~0U, 0};
    for (uint32_t k = 0; k < hasher->plan.shape.members; k++)
        spread = spread_with(column, spread, hasher->chunk[hasher->picks[k]]);
    return is_dense(column, spread);
}

/* Checks a unit against the ranks. It occurs in each of its columns, and only the first reports
 * it. */
BODY void confirm(const struct hasher *hasher)
{
    struct unit_shape shape = hasher->plan.shape;
    struct find find = {0, shape.members, 0};
    for (uint32_t column = 0; column < shape.columns; column++) {
        find.width += unit_dense_in(hasher, column);
        if (find.width > 0 && column < hasher->column)
            return;
    }
    if (find.width < shape.least)
        return;
    GLOBAL struct hash_plan *plan = (GLOBAL struct hash_plan *)hasher->lane;
    GLOBAL uint32_t *words = start_find(hasher->lane, &plan->finds, find);
    if (!words)
        return;
    for (uint32_t column = hasher->column; column < shape.columns; column++)
        if (unit_dense_in(hasher, column))
            *words++ = column;
    for (uint32_t k = 0; k < shape.members; k++)
        *words++ = hasher->chunk[hasher->picks[k]];
}

/* Hashes the next `count` units, which differ only in their first pick. */
BODY void hash_run(struct hasher *hasher, uint32_t count)
{
    const struct hash_plan *plan = &hasher->plan;
    uint32_t enough = plan->shape.least < MOST_COUNT ? plan->shape.least : MOST_COUNT;
    uint64_t others = 0;
    for (uint32_t k = 1; k < plan->shape.members; k++)
        others += row_key(hasher, hasher->chunk[hasher->picks[k]]);
    for (uint32_t pick = hasher->picks[0], end = pick + count; pick < end; pick++) {
        uint64_t signature = others + row_key(hasher, hasher->chunk[pick]);
        if ((signature >> 32) * plan->slices >> 32 != plan->slice)
            continue;
        if (visit_entry(hasher, signature) >= enough && plan->confirming) {
            hasher->picks[0] = pick;
            confirm(hasher);
        }
    }
}

/* `chunks` is `before`, with the number of all units at its end, and then `binomials`. */
BODY void hash_units(GLOBAL const uint32_t *ranks, GLOBAL const uint64_t *chunks,
                     GLOBAL uint32_t *lane, uint32_t index)
{
    struct hasher hasher;
    GLOBAL const struct hash_plan *plan = (GLOBAL const struct hash_plan *)lane;
    struct hash_plan steady = {
        plan->first, plan->end,     plan->run,   plan->key_mask, plan->shape,
        {0, 0, 0}, /* other threads are changing the finds */
        plan->table, plan->entries, plan->slice, plan->slices,   plan->confirming};
    hasher.plan = steady;
    hasher.ranks = ranks_at(ranks, hasher.plan.shape);
    hasher.before = chunks;
    hasher.binomials = chunks + (size_t)hasher.plan.shape.rows * hasher.plan.shape.columns + 1;
    hasher.lane = lane;
    hasher.column = 0;
    hasher.chunk = hasher.ranks.order;

    uint64_t unit = hasher.plan.first + index * hasher.plan.run, chunk_end = unit;
    uint64_t end = unit + hasher.plan.run;
    for (end = end < hasher.plan.end ? end : hasher.plan.end; unit < end;) {
        if (unit == chunk_end)
            chunk_end = seek_unit(&hasher, unit);
        else
            carry_picks(&hasher);
        uint32_t count = hasher.picks[1] - hasher.picks[0];
        count = count < end - unit ? count : (uint32_t)(end - unit);
        hash_run(&hasher, count);
        unit += count;
    }
}

#endif
