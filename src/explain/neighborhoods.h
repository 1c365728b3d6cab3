/* What explaining needs from the tables: each outlier's neighbours, the unscaled values of both,
 * and a sample of the reference. It costs a look-up of each outlier, and one pass. */
#ifndef FAROUT_EXPLAIN_NEIGHBORHOODS_H
#define FAROUT_EXPLAIN_NEIGHBORHOODS_H

#include "explain/row_locator.h"
#include "io/spill/spill_buffer.h"
#include "outlier/ranking.h"

/* An outlier has k + 1 leads: itself, with its score, and then its neighbours, nearest first. */
struct lead {
    int64_t row;
    double distance;
    int64_t exhibit; /* where its values are */
};

struct evidence {
    struct job *job;
    struct tables tables;
    size_t k, count, width; /* an exhibit has a value for each used column */
    struct spill_buffer leads, exhibits;
    int64_t *sample; /* exhibits, in the order of their positions */
    size_t sample_rows;
};

/* `places` are those of the queries' table. The sample has up to `sample_rows`, and is the same for
 * every budget. End the evidence whether or not this succeeds. */
farout_status farout_evidence_gather(struct evidence *evidence, struct job *job,
                                     struct tables tables, const struct ranking *ranking,
                                     struct places *places, size_t sample_rows,
                                     struct search_stats *stats, farout_error *error);
void farout_evidence_end(struct evidence *evidence);

static inline size_t leads_bytes(const struct evidence *evidence)
{
    return (evidence->k + 1) * sizeof(struct lead);
}

/* The leads of outliers [first, first + count). */
farout_status farout_evidence_leads(const struct evidence *evidence, size_t first, size_t count,
                                    struct lead *leads, farout_error *error);

/* Gives an exhibit's `values` as the input has them, and `point` as the metric saw them, which has
 * the columns of the table's shape. `point` may be NULL. */
farout_status farout_evidence_read(const struct evidence *evidence, int64_t exhibit, double *values,
                                   double *point, farout_error *error);

#endif
