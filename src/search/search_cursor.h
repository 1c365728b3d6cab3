/* A search's position in its work, as plain data that a checkpoint can save and restore. */
#ifndef FAROUT_SEARCH_SEARCH_CURSOR_H
#define FAROUT_SEARCH_SEARCH_CURSOR_H

#include "search/block_loader.h"

/* Checkpoints hold these numbers. */
enum stage { STAGE_FRESH = 0, STAGE_GUESSING = 1, STAGE_SCORING = 2, STAGE_DONE = 3 };

/* All zeros at the start. */
struct search_cursor {
    enum stage stage;
    size_t start, step; /* the current block is (start + step) modulo the number of blocks */
    size_t compared;    /* how many of the first queries have been compared with that block */
    size_t seeds;       /* how many of the first queries are the seeds of a guess */
    size_t rank;        /* that of the seed whose score will be the guess; 0 without seeds */
    bool probing;       /* whether the first pass compares candidates only with nearby cells */
    size_t first, end;  /* in a batched search: the positions of the batch's queries */
};

/* Points to the parts of a running search that a checkpoint saves and restores. */
struct search_view {
    struct device *device;
    struct block_loader *loader;
    struct goal *goal;
    struct queries *queries;
    size_t capacity; /* of `queries` */
    struct search_cursor *cursor;
};

#endif
