/* A pass over the used columns of a table, unscaled and in float64, on all of the job's threads. */
#ifndef FAROUT_TABLE_SCAN_H
#define FAROUT_TABLE_SCAN_H

#include "base/numbers.h"
#include "base/vectors.h"
#include "table/state.h"

/* One thread takes the positions of one chunk, in order. Sums are formed chunk by chunk, so
 * this number is part of their definition: changing it changes their last bits. */
enum { CHUNK_ROWS = 4096 };

/* The same goes for the leaves of a chunk. A block has whole leaves if it has room for one. */
enum { LEAF_ROWS = 64 };

struct block {
    size_t place; /* of its chunk in the round */
    size_t worker;
    int64_t first;
    size_t count;
    /* table->used_count for each row; a gap is not finite. A vector may be read from any of
     * them. */
    const double *values;
    const int64_t *rows;
};

/* What is done with each block. */
struct visitor {
    const char *phase; /* NULL to go on with the current one */
    void *context;
    farout_status (*visit)(void *context, const struct block *block, farout_error *error);
    /* Optional: runs after each round of `round_chunks` chunks, and after the last, while no visit
     * is running. */
    farout_status (*end_round)(void *context, size_t chunks, farout_error *error);
    size_t round_chunks;

    /* Optional, for a checkpoint: plain data that holds all that the visits so far have gathered,
     * at the end of each round. */
    void *state;
    size_t state_bytes;
    struct spill_buffer *log; /* more state, which starts empty and only grows; may be NULL */
    /* Tells apart scans of the same values. It must start from a new number when the meaning of the
     * state changes. */
    uint64_t digest;
};

enum { DIGEST_SUMMARY = 1, DIGEST_CATEGORIES = 3, DIGEST_QUARTILES = 4 };

static inline uint64_t digest_add(uint64_t digest, uint64_t word)
{
    return random_bits(random_bits(digest) ^ word);
}

/* Takes at most an eighth of the budget, or one row for each thread. */
farout_status farout_scan(struct table *table, const struct visitor *visitor, farout_error *error);
/* The same for some of the positions. Chunks count from the first of them. */
farout_status farout_scan_range(struct table *table, struct range range,
                                const struct visitor *visitor, farout_error *error);

#endif
