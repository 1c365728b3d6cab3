/* Lenses: the one or two numbers for each row that Mapper cuts into intervals. */
#ifndef FAROUT_CLUSTERING_MAPPER_LENS_H
#define FAROUT_CLUSTERING_MAPPER_LENS_H

#include "clustering/mapper/row_scan.h"

enum { MOST_LENSES = 2 };

enum lens_kind { LENS_PCA, LENS_DENSITY, LENS_ECCENTRICITY, LENS_KNN, LENS_COLUMN };

struct interval {
    double low, high; /* both belong to it */
};

struct lens {
    enum lens_kind kind;
    char *name;       /* as the option has it */
    double *values;   /* by row number; NaN for a row that was dropped */
    double bandwidth; /* of LENS_DENSITY */
};

struct lenses {
    struct lens each[MOST_LENSES];
    size_t count;
};

/* Reads the value of --lens, which may be NULL. Free the lenses whether or not this succeeds. */
farout_status farout_lenses_choose(const char *list, struct lenses *lenses, farout_error *error);
farout_status farout_lenses_measure(struct reading *reading, struct lenses *lenses,
                                    farout_error *error);
void farout_lenses_free(struct lenses *lenses);

/* These fill in the values of the kept rows. */

/* The score that `farout score` gives. */
farout_status farout_lens_knn(struct reading *reading, size_t k, double *values,
                              farout_error *error);

/* column.c: in the input's own units, whether it is used in distances or is an id. */
farout_status farout_lens_column(struct reading *reading, const char *name, double *values,
                                 farout_error *error);

/* pca.c: the first `count` principal components. The largest weight in each is positive. */
farout_status farout_lens_pca(struct reading *reading, double *const *values, size_t count,
                              farout_error *error);

/* totals.c: density and eccentricity, which are sums over all the rows. A device adds in any order,
 * so the values are only estimates until they are settled, except that a density of 1 is exact. */
static inline bool lens_is_total(const struct lens *lens)
{
    return lens->kind == LENS_DENSITY || lens->kind == LENS_ECCENTRICITY;
}
farout_status farout_lens_estimate(struct reading *reading, struct lens *lens, farout_error *error);

/* settle.c: makes exact the values near the ends of the intervals. Every row is then on the right
 * side of each end; and where an end was the value of some rank, that rank now has its exact value,
 * with every row on the right side of it. */
farout_status farout_lens_settle(struct reading *reading, struct lens *lens,
                                 const struct interval *intervals, size_t count,
                                 farout_error *error);

#endif
