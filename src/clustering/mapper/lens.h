/* Lenses (filter functions): the one or two numbers for each row that Mapper cuts into
 * intervals. */
#ifndef FAROUT_CLUSTERING_MAPPER_LENS_H
#define FAROUT_CLUSTERING_MAPPER_LENS_H

#include "clustering/mapper/row_scan.h"

enum { MAX_LENSES = 2 };

enum lens_kind { LENS_PCA, LENS_DENSITY, LENS_ECCENTRICITY, LENS_KNN, LENS_COLUMN };

struct interval {
    double low, high; /* both belong to it */
};

struct lens {
    enum lens_kind kind;
    char *name;       /* as --lens spells it */
    double *values;   /* by row index; NaN for a row that was dropped */
    double bandwidth; /* of LENS_DENSITY */
};

struct lenses {
    struct lens each[MAX_LENSES];
    size_t count;
};

/* Reads the value of --lens, which may be NULL. Free the lenses whether or not this succeeds. */
farout_status farout_lenses_parse(const char *list, struct lenses *lenses, farout_error *error);
farout_status farout_lenses_compute(struct row_scan *scan, struct lenses *lenses,
                                    farout_error *error);
void farout_lenses_free(struct lenses *lenses);

/* ---- Each kind of lens. These fill in the values of the kept rows. ---- */

/* The score that `farout score` gives. */
farout_status farout_lens_knn(struct row_scan *scan, size_t k, double *values, farout_error *error);

/* A column in the input's own units, whether it is used in distances or is an id. */
farout_status farout_lens_column(struct row_scan *scan, const char *name, double *values,
                                 farout_error *error);

/* The first `count` principal components. The largest weight in each is positive. */
farout_status farout_lens_pca(struct row_scan *scan, double *const *values, size_t count,
                              farout_error *error);

/* Density and eccentricity are sums over all the rows. A device adds in any order, so their values
 * are only estimates until they are refined, except that a density of 1 is exact. */
static inline bool lens_is_estimated(const struct lens *lens)
{
    return lens->kind == LENS_DENSITY || lens->kind == LENS_ECCENTRICITY;
}
farout_status farout_lens_density(struct row_scan *scan, struct lens *lens, farout_error *error);
farout_status farout_lens_eccentricity(struct row_scan *scan, struct lens *lens,
                                       farout_error *error);

/* Replaces the estimates near the ends of the intervals by exact values, so that every row is on
 * the correct side of each end. If an end was the value at some rank, that rank now has its exact
 * value, and every row is on the correct side of that too. */
farout_status farout_lens_refine(struct row_scan *scan, struct lens *lens,
                                 const struct interval *intervals, size_t count,
                                 farout_error *error);

#endif
