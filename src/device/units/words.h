/* What the kernels that find dense units share. They are written once, in the part of C that CUDA
 * and OpenCL 1.2 also compile, and use only integers. No thread ever waits for another. */
#ifndef FAROUT_DEVICE_UNITS_WORDS_H
#define FAROUT_DEVICE_UNITS_WORDS_H

#include "base/numbers.h"

#include <stdbool.h>

#if defined(__OPENCL_VERSION__)
#define GLOBAL __global
#define BODY static inline
#define count_bits popcount
#define fetch_add atomic_add
#define swap_if_equal atomic_cmpxchg
#define peek(word) atomic_or(word, 0) /* reads a word that other threads may be changing */
#elif defined(__CUDACC__)
#define GLOBAL
#define BODY static inline __device__
#define count_bits __popc
#define fetch_add atomicAdd
#define swap_if_equal atomicCAS
#define peek(word) (*(volatile uint32_t *)(word))
#else
#define GLOBAL
#define BODY static inline
#define count_bits __builtin_popcount
#define peek(word) (*(word))

/* On the host a lane has one thread. */
BODY uint32_t fetch_add(uint32_t *word, uint32_t amount)
{
    *word += amount;
    return *word - amount;
}

BODY uint32_t swap_if_equal(uint32_t *word, uint32_t expected, uint32_t wanted)
{
    uint32_t found = *word;
    *word = found == expected ? wanted : found;
    return found;
}
#endif

struct unit_shape {
    uint32_t rows, columns;
    uint32_t members; /* the rows of a unit */
    uint32_t least;   /* the fewest columns of a unit that is kept */
};

/* The rows, reduced to their order in each column. Each array has `rows` words for each column, and
 * the three are consecutive in memory. A row's place is its rank, by value and then by row. */
struct ranks {
    GLOBAL const uint32_t *order; /* the row at each place */
    GLOBAL const uint32_t *place; /* of each row */
    GLOBAL const uint32_t *high;  /* the first later place whose value is not within epsilon */
};

BODY struct ranks ranks_at(GLOBAL const uint32_t *words, struct unit_shape shape)
{
    size_t cells = (size_t)shape.rows * shape.columns;
    struct ranks ranks = {words, words + cells, words + 2 * cells};
    return ranks;
}

/* The ranks of one column. */
BODY struct ranks ranks_in(struct ranks all, struct unit_shape shape, uint32_t column)
{
    size_t cell = (size_t)column * shape.rows;
    struct ranks ranks = {all.order + cell, all.place + cell, all.high + cell};
    return ranks;
}

/* The lowest and highest place of some rows in one column. */
struct spread {
    uint32_t lowest, highest;
};

BODY struct spread spread_with(struct ranks column, struct spread spread, uint32_t row)
{
    uint32_t place = column.place[row];
    spread.lowest = place < spread.lowest ? place : spread.lowest;
    spread.highest = place > spread.highest ? place : spread.highest;
    return spread;
}

BODY struct spread spread_of(struct ranks column, uint32_t row, uint32_t other)
{
    struct spread spread = {column.place[row], column.place[row]};
    return spread_with(column, spread, other);
}

BODY bool is_dense(struct ranks column, struct spread spread)
{
    return spread.highest < column.high[spread.lowest];
}

/* A find is a kernel's output record: this head, its columns in ascending order, and its rows. It
 * stands for the units made of the `fixed` rows and any choice of the `loose` ones, which all have
 * exactly those columns. */
struct find {
    uint32_t width, fixed, loose;
};

enum { FIND_WORDS = 3 };

/* A lane's output buffer. Offsets count words from the start of the lane. If `used` exceeds `room`
 * some finds did not fit, and a width of 0 marks the end of those that did. */
struct finds {
    uint32_t first, room, used;
};

/* Where the find's columns and rows go, or NULL if there is no room. */
BODY GLOBAL uint32_t *start_find(GLOBAL uint32_t *lane, GLOBAL struct finds *finds,
                                 struct find find)
{
    if (peek(&finds->used) > finds->room)
        return 0;
    uint32_t size = FIND_WORDS + find.width + find.fixed + find.loose;
    uint32_t offset = fetch_add(&finds->used, size);
    if (offset >= finds->room)
        return 0;
    GLOBAL uint32_t *words = lane + finds->first + offset;
    if (size > finds->room - offset) {
        words[0] = 0;
        return 0;
    }
    words[0] = find.width;
    words[1] = find.fixed;
    words[2] = find.loose;
    return words + FIND_WORDS;
}

#endif
