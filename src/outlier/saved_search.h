/* The saver's state and its file formats, shared by search_saver.c and search_restore.c. */
#ifndef FAROUT_OUTLIER_SAVED_SEARCH_H
#define FAROUT_OUTLIER_SAVED_SEARCH_H

#include "io/checkpoint/journal.h"
#include "io/spill/mapped_array.h"
#include "outlier/search_saver.h"

#define SEARCH_FILE "search"
#define JOURNAL_FILE "journal"

/* Checkpoints hold these numbers. */
enum entry_kind {
    ENTRY_TAKEN = 1,  /* the row numbers of suspects that became candidates */
    ENTRY_RANKED = 2, /* scored rows that entered the ranking */
    ENTRY_SPILLED = 3 /* only in version 1: candidates that go in a stack from `place` on */
};

/* The head of an entry in the journal. Its `count` items follow it. */
struct entry {
    int64_t kind, count, place;
};

enum { ENTRY_ITEMS = 1024 }; /* rows are written and read so many at a time */

/* The start of SEARCH_FILE. docs/internals/checkpoint-format.md describes the rest of it. */
struct search_header {
    int64_t serial;  /* counts the saves */
    int64_t scanned; /* 0 if the table was only presumed to have no missing values */
    /* The table's shape. If --where or gaps leave at most half of the rows, `positions` counts only
     * those, unless the search was saved with them all. */
    int64_t positions, rows, columns;
    int64_t stage; /* 1 estimating, 2 scoring, 3 done */
    /* These three say which attempt this is. */
    int64_t hinted, restarts;
    double safety_factor;
    struct scored_row threshold; /* a float64 score, and then a row */
    int64_t blocks, cuts;        /* `cuts` is the checksum of the blocks' first positions */
    /* The current block is (start + step) mod blocks, and the first `compared` candidates have
     * finished with it. */
    int64_t start, step, compared;
    int64_t rank;       /* of the seed whose score will be the threshold; 0 without seeds */
    int64_t first, end; /* with --against, the positions of the batch that is being scored */
    /* The positions whose suspects have all become candidates. The range may wrap around. */
    int64_t screened_first, screened_count;
    int64_t live, queued; /* the numbers of candidates in memory and on disk */
    struct journal_extent journal;

    /* Version 1 ends here. */
    int64_t seeds;   /* how many of the first candidates are seeds; while estimating, all are */
    int64_t probing; /* whether the first pass compares candidates only with nearby cells */
    /* The leaves of the partition, whose positions the blocks then are, and its checksum. Both are
     * 0 without a partition. */
    int64_t leaves, order;
};

struct search_saver {
    const struct outlier_request *request;
    struct checkpoint *checkpoint;
    struct comm *comm; /* NULL with --against, where each rank searches by itself */
    struct search_view view;
    struct candidates *candidates; /* NULL with --against, as is `attempt` */
    struct attempt *attempt;
    struct journal journal;
    int64_t serial;
    double saved_at; /* infinite once the notice of a long wait has been given */
    /* A bit for each row that an earlier run made a candidate; empty if there was none. */
    struct mapped_array taken;

    size_t chunk_rows; /* 0 until a chunk has been sized */
    size_t timed_rows; /* the size of the chunk that is being timed; 0 if none is */
    double timed_since;
};

/* A header with only the fields that must match for a saved cursor to be valid: the table's shape,
 * and how it is cut into blocks. */
struct search_header farout_saver_layout(const struct search_saver *saver);

#endif
