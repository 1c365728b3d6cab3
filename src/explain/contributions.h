/* Why one outlier is far from its neighbours: the columns that contribute most. */
#ifndef FAROUT_EXPLAIN_CONTRIBUTIONS_H
#define FAROUT_EXPLAIN_CONTRIBUTIONS_H

#include "explain/neighborhoods.h"
#include "result/frame.h"

enum { MOST_CAUSES = 5 };

struct cause {
    size_t column; /* among the used ones */
    bool categorical;
    double share;
    const double *values; /* unscaled, or a category's keys: one for each lead */
    double typical;       /* the mean of the neighbours' numbers */
    size_t unlike;        /* the lead of the nearest neighbour in another category */
};

/* It holds one outlier at a time. */
struct finding {
    const struct evidence *evidence;
    struct lead *leads;
    double *point;                    /* the outlier as the metric saw it */
    struct cause causes[MOST_CAUSES]; /* by falling share; no column that has none */
    size_t cause_count;

    double *values, *other_values, *other_point, *terms, *cause_values;
    char label[32];
};

/* End the finding whether or not this succeeds. */
farout_status farout_finding_start(struct finding *finding, const struct evidence *evidence,
                                   farout_error *error);
void farout_finding_end(struct finding *finding);

/* Turns to the outlier of that rank, counted from 0. */
farout_status farout_finding_make(struct finding *finding, size_t entry, farout_error *error);

/* The text of a lead's category, or of one of its ids. It lasts until the next of either. */
farout_status farout_finding_category(struct finding *finding, const struct cause *cause,
                                      size_t lead, union datum *text, farout_error *error);
farout_status farout_finding_id(const struct finding *finding, size_t lead, size_t id,
                                union datum *text, farout_error *error);

#endif
