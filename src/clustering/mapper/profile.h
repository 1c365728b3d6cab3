/* What the page tells about a network's nodes: the means of their columns, beside those of the
 * whole table, and their rows' outlier scores. The means are taken as the bins go by. */
#ifndef FAROUT_CLUSTERING_MAPPER_PROFILE_H
#define FAROUT_CLUSTERING_MAPPER_PROFILE_H

#include "clustering/dbscan/dbscan.h"
#include "clustering/mapper/cover.h"

/* A numeric column. `mean` and `squares` are of its values as distances see them. */
struct trait {
    char *name;
    double origin, unit;  /* a value v is origin + v * unit in the input */
    double mean, squares; /* the second adds up the squared deviations */
};

struct profile {
    struct budget *budget;
    struct trait *traits;
    size_t trait_count, skipped; /* the traits come after that many columns for categories */
    bool clipped, unit_rows;     /* neither can be undone */
    size_t rows;

    double **means; /* by bin: `trait_count` for each cluster */
    size_t bin_count;

    double *scores; /* by row number; NULL for a single row */
    size_t k;
};

/* Takes over the values of a knn lens, or else finds the scores. Free the profile whether or not
 * this succeeds. */
farout_status farout_profile_start(struct profile *profile, struct reading *reading,
                                   struct lenses *lenses, size_t bin_count, farout_error *error);
void farout_profile_free(struct profile *profile);

/* Every kept row, once and in order. */
void farout_profile_add_rows(struct profile *profile, struct strip strip);
farout_status farout_profile_add_bin(struct profile *profile, size_t bin, struct points points,
                                     const int32_t *labels, size_t clusters, farout_error *error);

#endif
