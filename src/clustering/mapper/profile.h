/* The statistics that the HTML report shows for each node: its columns' means, beside the whole
 * table's, and its rows' outlier scores. The means are accumulated while the bins are clustered. */
#ifndef FAROUT_CLUSTERING_MAPPER_PROFILE_H
#define FAROUT_CLUSTERING_MAPPER_PROFILE_H

#include "clustering/dbscan/dbscan.h"
#include "clustering/mapper/cover.h"

/* The statistics of one numeric column. `mean` and `squares` are of the scaled values. */
struct column_profile {
    char *name;
    size_t place;         /* in a row that the table gives */
    double origin, unit;  /* a value v is origin + v * unit in the input */
    double mean, squares; /* `squares` is the sum of squared deviations */
};

struct profile {
    struct budget *budget;
    struct column_profile *columns;
    size_t column_count, row_width;
    bool clipped, unit_rows; /* neither can be undone to give the input's values */
    size_t rows;

    double **means; /* by bin: `column_count` for each cluster */
    size_t bin_count;

    double *scores; /* by row index; NULL for a single row */
    size_t k;
};

/* Takes over the values of a knn lens, or else finds the scores. Free the profile whether or not
 * this succeeds. */
farout_status farout_profile_start(struct profile *profile, struct row_scan *scan,
                                   struct lenses *lenses, size_t bin_count, farout_error *error);
void farout_profile_free(struct profile *profile);

/* Adds to the whole table's statistics. It must get every kept row, once and in order. */
void farout_profile_add_rows(struct profile *profile, struct row_batch batch);
farout_status farout_profile_add_bin(struct profile *profile, size_t bin, struct points points,
                                     const int32_t *labels, size_t clusters, farout_error *error);

#endif
