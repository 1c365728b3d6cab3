/* Where a schedule is in its work, as plain data that a checkpoint can save and put back. */
#ifndef FAROUT_SEARCH_SEARCH_CURSOR_H
#define FAROUT_SEARCH_SEARCH_CURSOR_H

#include "search/block_loader.h"

/* Checkpoints hold these numbers. */
enum stage { STAGE_FRESH = 0, STAGE_GUESSING = 1, STAGE_SCORING = 2, STAGE_DONE = 3 };

/* All zeros at the start. */
struct search_cursor {
    enum stage stage;
    size_t start, step; /* the current block is `step` after block `start`, around the circle */
    size_t compared;    /* the leading queries that are through with it */
    size_t rank;        /* while guessing: that of the seed whose score will be the guess */
    size_t first, end;  /* for a second table: the positions that the queries are from */
};

/* A schedule's own state. */
struct search_view {
    struct device *device;
    struct block_loader *loader;
    struct goal *goal;
    struct queries *queries;
    size_t capacity; /* of `queries` */
    struct search_cursor *cursor;
};

#endif
