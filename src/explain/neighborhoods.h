/* What explaining needs from the tables: each outlier's neighbours, the unscaled values of both,
 * and a sample of the reference. It costs a look-up of each outlier, and one pass. */
#ifndef FAROUT_EXPLAIN_NEIGHBORHOODS_H
#define FAROUT_EXPLAIN_NEIGHBORHOODS_H

#include "explain/row_locator.h"
#include "io/spill/spill_buffer.h"
#include "outlier/ranking.h"

/* A neighbourhood has k + 1 members: the outlier, whose `distance` is its score, and then its
 * neighbours, nearest first. */
struct member {
    int64_t row;
    double distance;
    int64_t offset; /* of its values in `saved_rows` */
};

struct neighborhoods {
    struct job *job;
    struct tables tables;
    size_t k, count;      /* `count` outliers */
    size_t width;         /* a saved row has an unscaled value for each used column */
    size_t point_columns; /* not 0 if its point follows, because each group has its own scaling */
    struct spill_buffer members, saved_rows;
    int64_t *sample; /* offsets of saved rows, in the order of their positions */
    size_t sample_rows;
};

/* `ranking` may be NULL, and `locator` is for the queries' table. The sample has up to
 * `sample_rows`, and is the same for every budget. End `neighborhoods` whether or not this
 * succeeds. */
farout_status farout_neighborhoods_find(struct neighborhoods *neighborhoods, struct job *job,
                                        struct tables tables, const struct ranking *ranking,
                                        struct row_locator *locator, size_t sample_rows,
                                        struct search_stats *stats, farout_error *error);
void farout_neighborhoods_end(struct neighborhoods *neighborhoods);

static inline size_t members_bytes(const struct neighborhoods *neighborhoods)
{
    return (neighborhoods->k + 1) * sizeof(struct member);
}

/* The members of outliers [first, first + count). */
farout_status farout_neighborhoods_members(const struct neighborhoods *neighborhoods, size_t first,
                                           size_t count, struct member *members,
                                           farout_error *error);

/* Gives a saved row's `values` as the input has them, and `point` as the metric saw them, which has
 * the columns of the table's shape. `point` may be NULL. */
farout_status farout_neighborhoods_row(const struct neighborhoods *neighborhoods, int64_t offset,
                                       double *values, double *point, farout_error *error);

#endif
