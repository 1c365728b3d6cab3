/* The state of the search device for rows with keys.
 *
 * A query's neighbours are of two sorts. Those that have one of its keys are few, or else near, and
 * the host finds them in trees. The others all have the same part for their keys, so they rank as
 * they do with the keys cleared, and the plain device finds them at its full speed.
 *
 * Adding that part could reorder rows that are within a rounding of each other, so the plain
 * device finds SPARE_NEIGHBORS more than k. If even the last ties with the k-th, a tree of all
 * the rows decides. A block takes about five times the memory of its float64 rows, on the host
 * even with a GPU. */
#ifndef FAROUT_DEVICE_KEYED_STATE_H
#define FAROUT_DEVICE_KEYED_STATE_H

#include "device/device.h"
#include "device/keyed/trees.h"

/* The plain device finds so many neighbours more than k. If the last is clearly beyond the k-th, no
 * rounding can bring another row in. Otherwise a tree of all the rows decides. */
enum { SPARE_NEIGHBORS = 3 };

struct keyed_scratch {
    _Alignas(64) int64_t pairs;
    double *corner; /* one row */
};

struct keyed {
    struct device base;
    struct device *plain; /* its rows are the block's, and their numbers are their ranks */
    char *memory;         /* everything below is carved out of this */

    struct {
        double *values;
        int64_t *rows;
    } slots[2];
    struct keyed_block block;
    struct trees *trees; /* for each key, and then for none */
    uint32_t *buckets;   /* by key and rank */

    bool screened;      /* otherwise the suspects are the plain device's */
    uint32_t *suspects; /* positions */
    bool *is_suspect;   /* by position, during a screen; other rows have any value */

    /* For a slice of a batch */
    struct queries found;          /* its count is the most queries in a slice */
    double *limits;                /* see walk.h; negative once a query is finished */
    uint32_t *members;             /* the query for each of `found` */
    uint32_t *walkers;             /* the queries that take a turn */
    uint16_t *turns;               /* by query and key; see walk.h */
    uint16_t *bins;                /* by query, to sort those */
    bool *is_open;                 /* by query: it needs the last turn */
    struct keyed_scratch *scratch; /* by worker */
};

/* Brings the counts in `base` up to date. */
static inline void keyed_collect(struct keyed *keyed)
{
    keyed->base.pairs = keyed->plain->pairs;
    for (size_t i = 0; i < keyed->base.job->threads; i++)
        keyed->base.pairs += keyed->scratch[i].pairs;
    keyed->base.peak_memory = keyed->plain->peak_memory;
}

/* fetch.c: the positions of members [first, first + count) of a sample of the plain device's
 * suspects, in `members`. They must fit in `found`. */
farout_status farout_keyed_fetch_plain(struct keyed *keyed, size_t sample, size_t first,
                                       size_t count, farout_error *error);
/* Makes fresh queries of the rows at these positions. */
farout_status farout_keyed_start_queries(const struct keyed *keyed, const uint32_t *positions,
                                         const struct queries *into, farout_error *error);

/* count.c: takes from `is_suspect` the rows that have enough close rows in their own node. */
farout_status farout_keyed_count(struct keyed *keyed, struct trees *trees, const struct goal *goal,
                                 farout_error *error);

/* The operations of fetch.c, screen.c and tighten.c */
farout_status farout_keyed_fetch(struct device *device, size_t sample, size_t first,
                                 const struct queries *into, farout_error *error);
farout_status farout_keyed_screen(struct device *device, const struct goal *goal,
                                  farout_error *error);
farout_status farout_keyed_tighten(struct device *device, const struct queries *queries,
                                   const struct goal *goal, size_t reach, farout_error *error);

#endif
