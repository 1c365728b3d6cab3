/* The state of a search for nearest rows, and the steps that its two schedules share. */
#ifndef FAROUT_SEARCH_NEAREST_SEARCH_H
#define FAROUT_SEARCH_NEAREST_SEARCH_H

#include "search/dispatcher.h"
#include "search/nearest.h"

#include <stdatomic.h>

/* With a threshold, each batch that costs a pass is this many times the last. */
enum { OUT_OF_CORE_GROWTH = 16 };

struct nearest_search {
    const struct nearest *nearest;
    struct table_shape shape; /* of the queries' table */
    struct goal goal;
    struct device *device;
    struct block_loader *loader;  /* NULL if the device is the caller's, and loaded */
    struct partition *partition;  /* of the reference; NULL if its blocks are its own */
    struct dispatcher dispatcher; /* only with a partition */
    struct search_cursor cursor;  /* its range counts the device's suspects if can_fetch() holds */

    struct queries batch;
    size_t capacity;
    atomic_bool unwanted; /* whether the batch may hold records to drop */

    /* Where each lane reads the queries' table */
    size_t lane_rows, lane_bytes;
    char *lanes;
};

/* What a search wants until its caller has a threshold. */
static inline struct goal nearest_goal(const struct nearest *nearest)
{
    return (struct goal){.k = nearest->k,
                         .score = nearest->score,
                         .threshold = threshold_above(-INFINITY),
                         .foreign = tables_differ(nearest->tables),
                         .earlier = nearest->earlier,
                         .bounded = nearest->radius != NULL,
                         .bound = nearest->radius ? *nearest->radius : 0};
}

/* farout_nearest for tables that have no groups, or are one. */
farout_status farout_nearest_ungrouped(const struct nearest *nearest, farout_error *error);

/* Fills the batch from the queries' table, at the positions from `cursor.first` on. Positions
 * without a row are left out. */
farout_status farout_nearest_read_batch(struct nearest_search *search, farout_error *error);
/* Fills the batch from the device's block, with its suspects from `first` on. */
farout_status farout_nearest_fetch_batch(struct nearest_search *search, size_t first,
                                         farout_error *error);
/* Removes from the batch the queries that the goal no longer admits. */
void farout_nearest_drop_unwanted(struct nearest_search *search);
/* Gives the batch, whose queries are finished, to the caller. */
farout_status farout_nearest_hand_over(struct nearest_search *search, farout_error *error);

/* Finishes all the queries, given a partition. */
farout_status farout_nearest_on_partition(struct nearest_search *search, farout_error *error);

#endif
