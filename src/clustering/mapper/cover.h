/* Covers each lens with overlapping intervals, and lists the rows of each bin: an interval of one
 * lens, or a pair of intervals of two. */
#ifndef FAROUT_CLUSTERING_MAPPER_COVER_H
#define FAROUT_CLUSTERING_MAPPER_COVER_H

#include "clustering/mapper/lens.h"

struct bin {
    struct interval sides[MAX_LENSES];
    size_t first, count; /* in the cover's `rows` */
    size_t clusters;     /* set by farout_bins_cluster */
};

struct cover {
    struct bin *bins; /* those that have rows, the last lens changing fastest */
    size_t bin_count;
    int64_t *rows;   /* indexes: bin after bin, ascending in each */
    int32_t *labels; /* DBSCAN's for each of `rows`, set by farout_bins_cluster */
    size_t entries, most_rows;
};

/* Pass the cover zeroed, and free it whether or not this succeeds. */
farout_status farout_cover_build(struct row_scan *scan, struct lenses *lenses, struct cover *cover,
                                 farout_error *error);
void farout_cover_free(struct cover *cover);

#endif
