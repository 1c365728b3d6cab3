/* The outlier search of an open table, from the options to the ranked rows. */
#ifndef FAROUT_OUTLIER_DETECT_H
#define FAROUT_OUTLIER_DETECT_H

#include "outlier/ranking.h"
#include "table/table.h"

struct detect_stats {
    char device[160];      /* such as "cpu (avx2)" or "cuda:0 (NVIDIA H100 80GB HBM3)" */
    const char *algorithm; /* a literal */
    double passes;         /* positions read by the search, over the table's */
    int64_t pairs;         /* pairs of rows that a filter or the float64 routine compared */
    int64_t blocks;        /* the parts that the table was cut into to fit the budget */
    int64_t candidates;    /* rows that the screen could not clear */
    int64_t restarts;      /* guessed or hinted thresholds that proved too high */
    int64_t spilled_bytes; /* of candidates that found no room */
    size_t peak_device_memory;
};

/* Checks the options against the table, searches, and gives the notices about the result. The
 * ranking is finished, and holds memory from the job's budget. */
farout_status farout_detect_table(struct job *job, struct table *table, struct ranking **ranking,
                                  struct detect_stats *stats, farout_error *error);

#endif
