/* What every outlier algorithm is asked for, and the algorithms' entry points. */
#ifndef FAROUT_OUTLIER_REQUEST_H
#define FAROUT_OUTLIER_REQUEST_H

#include "outlier/ranking.h"
#include "search/block_loader.h"

/* The outliers that are wanted, and where they go. */
struct outlier_request {
    struct job *job;
    struct table *table;
    struct table *queries;    /* the rows to score: `table` itself, unless the goal is foreign */
    struct row_source source; /* replaces both tables when the default search runs on a sample */
    struct table_shape shape; /* of `table` */
    struct goal goal;         /* its threshold is no guess: no wanted row ranks after it */
    int64_t keep;       /* the rows to rank; all of the table's if only the threshold limits them */
    const double *hint; /* a guess at the last reported score, or NULL */
    struct ranking *ranking;
    struct search_stats *stats;
};

/* Whether only some of the best rows are wanted, so that a threshold is worth guessing. */
static inline bool request_is_top_n(const struct outlier_request *request)
{
    return request->keep < farout_table_shape(request->queries).rows;
}

/* Runs the algorithm that the options name, on tables that have no groups or are one. */
farout_status farout_search_table(const struct outlier_request *request, farout_error *error);

/* The algorithms. Each adds to the ranking at least the best `keep` rows that the goal admits. */
farout_status farout_search_default(const struct outlier_request *request, farout_error *error);
farout_status farout_search_against(const struct outlier_request *request, farout_error *error);
farout_status farout_search_brute(const struct outlier_request *request, farout_error *error);
farout_status farout_search_baseline(const struct outlier_request *request, farout_error *error);

/* Estimates the threshold with the estimator that the options name. Gives NaN if they name none, or
 * if the sample is too small. */
farout_status farout_estimate(const struct outlier_request *request, double *threshold,
                              farout_error *error);

/* Gives a notice if many rows of a small sample have k or more duplicates within it, and so cannot
 * be outliers. */
farout_status farout_notice_duplicates(const struct outlier_request *request, farout_error *error);

/* For a series: adds to the ranking the first `keep` discords that the goal admits, by their first
 * rows. */
farout_status farout_search_discords(const struct outlier_request *request, farout_error *error);

#endif
