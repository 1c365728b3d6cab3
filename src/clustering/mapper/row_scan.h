/* Passes over a table in the order of its rows, so that no sum depends on threads or memory. */
#ifndef FAROUT_CLUSTERING_MAPPER_ROW_SCAN_H
#define FAROUT_CLUSTERING_MAPPER_ROW_SCAN_H

#include "clustering/mapper/row_numbers.h"
#include "pairwise/row_reader.h"
#include "search/tables.h"

struct row_scan {
    struct job *job;
    struct row_reader reader; /* packed, if most rows were dropped */
    struct row_numbers numbers;
    struct search_stats *stats; /* added to */
    size_t columns, batch_rows;
    int64_t *rows;
    double *values;
};

/* Consecutive kept rows, in ascending order. The callback may change the values. */
struct row_batch {
    const int64_t *rows; /* indexes */
    double *values;
    size_t count;
};

/* Receives a batch, never an empty one, on the pass's own thread. It may use the job's workers. */
typedef farout_status row_batch_fn(void *context, struct row_batch batch, farout_error *error);

/* Close the scan whether or not this succeeds. */
farout_status farout_row_scan_open(struct row_scan *scan, struct job *job, struct table *table,
                                   struct search_stats *stats, farout_error *error);
void farout_row_scan_close(struct row_scan *scan);

/* Reads the table once. `phase` names the pass in the progress; NULL leaves that to the caller. */
farout_status farout_row_scan_pass(struct row_scan *scan, const char *phase, row_batch_fn *on_batch,
                                   void *context, farout_error *error);

/* Reads the values of the kept row with index `row`. It must not be called during a pass. */
farout_status farout_row_scan_read_row(const struct row_scan *scan, size_t row, double *values,
                                       farout_error *error);

#endif
