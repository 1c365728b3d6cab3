/* Passes over a table in the order of its rows, so that no sum depends on threads or memory. */
#ifndef FAROUT_CLUSTERING_MAPPER_ROW_SCAN_H
#define FAROUT_CLUSTERING_MAPPER_ROW_SCAN_H

#include "pairwise/row_reader.h"
#include "search/tables.h"

struct reading {
    struct job *job;
    struct row_reader source;
    struct search_stats *stats; /* added to */
    size_t columns, strip_rows;
    int64_t *rows;
    double *values;
};

/* Some of the kept rows, in ascending order. The values are the taker's to change. */
struct strip {
    const int64_t *rows;
    double *values;
    size_t count;
};

/* Called on the pass's own thread, and may use the job's workers. No strip is empty. */
typedef farout_status strip_fn(void *context, struct strip strip, farout_error *error);

/* Close it whether or not this succeeds. */
farout_status farout_reading_open(struct reading *reading, struct job *job, struct table *table,
                                  struct search_stats *stats, farout_error *error);
void farout_reading_close(struct reading *reading);

/* `phase` names it in the progress; NULL leaves the progress to the caller. */
farout_status farout_reading_pass(struct reading *reading, const char *phase, strip_fn *take,
                                  void *context, farout_error *error);

/* The values of one kept row, outside any pass. */
farout_status farout_reading_row(const struct reading *reading, size_t row, double *values,
                                 farout_error *error);

#endif
