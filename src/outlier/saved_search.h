/* The inside of a keeper, shared by the files that save a search and restore it. */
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
    ENTRY_SPILLED = 3 /* candidates, which go in the stack from `place` on */
};

/* In the journal, followed by its `count` items. */
struct entry {
    int64_t kind, count, place;
};

enum { ENTRY_ITEMS = 1024 }; /* rows are written and read so many at a time */

/* The start of the search's file, which its live queries follow. */
struct search_header {
    int64_t serial;
    int64_t scanned; /* whether the table was, or was only presumed to have no gaps */
    int64_t positions, rows, columns;
    int64_t stage, hinted, restarts;
    double safety_factor;
    struct scored_row threshold;
    int64_t blocks, cuts; /* the checksum of where they start */
    int64_t start, step, compared, rank, first, end;
    int64_t screened_first, screened_count; /* a range of positions, which may wrap around */
    int64_t live, spilled;
    struct journal_extent journal;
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
    double saved_at; /* infinite once a long wait has been remarked on */
    struct mapped_array
        taken; /* a bit for each row that an earlier run took; empty if there was none */

    size_t chunk_rows; /* 0 until one has been timed */
    size_t timed_rows; /* of the portion that is being timed */
    double timed_since;
};

/* What must be equal for the cursor to mean the same: the table, and how it is cut up. */
struct search_header farout_saver_layout(const struct search_saver *saver);

#endif
