/* Why one outlier is far from its neighbours: the columns that contribute most. */
#ifndef FAROUT_EXPLAIN_CONTRIBUTIONS_H
#define FAROUT_EXPLAIN_CONTRIBUTIONS_H

#include "base/text/text.h"
#include "explain/neighborhoods.h"

enum { MOST_CAUSES = 5 };

/* A column that contributes to the outlier's distances. */
struct cause {
    size_t column; /* among the used ones */
    bool categorical;
    double share;
    const double *values; /* unscaled, or a category's keys: one for each member */
    double typical;       /* the mean of the neighbours' numbers */
    size_t unlike;        /* the nearest member that is in another category */
};

/* The analysis of one outlier. It is reused for each in turn. */
struct contributions {
    const struct neighborhoods *neighborhoods;
    struct member *members;
    double *point;                    /* the outlier as the metric saw it */
    struct cause causes[MOST_CAUSES]; /* by descending share, which is never 0 */
    size_t cause_count;

    /* Working space */
    double *values, *other_values, *other_point, *terms, *cause_values;
    char label[32];
};

/* End `contributions` whether or not this succeeds. */
farout_status farout_contributions_start(struct contributions *contributions,
                                         const struct neighborhoods *neighborhoods,
                                         farout_error *error);
void farout_contributions_end(struct contributions *contributions);

/* Analyses the outlier of that rank, counted from 0. */
farout_status farout_contributions_find(struct contributions *contributions, size_t entry,
                                        farout_error *error);

/* The text of a member's category, or of one of its ids. The next such call invalidates it. */
farout_status farout_contributions_category(struct contributions *contributions,
                                            const struct cause *cause, size_t member,
                                            struct text *text, farout_error *error);
farout_status farout_contributions_id(const struct contributions *contributions, size_t member,
                                      size_t id, struct text *text, farout_error *error);

#endif
