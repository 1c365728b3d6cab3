/* The steps of farout_search_discords, for a search that takes a series one group at a time. */
#ifndef FAROUT_OUTLIER_DISCORDS_DISCORDS_H
#define FAROUT_OUTLIER_DISCORDS_DISCORDS_H

#include "outlier/request.h"
#include "table/series.h"

struct series_pair {
    struct series queries, foreign; /* the second is opened only if the goal is foreign */
};

static inline const struct series *reference_series(const struct outlier_request *request,
                                                    const struct series_pair *pair)
{
    return request->goal.foreign ? &pair->foreign : &pair->queries;
}

/* Reads the request's tables, and gives the notices about them. Start the pair zeroed, and close it
 * whether or not this succeeds. */
farout_status farout_discords_open(const struct outlier_request *request, struct series_pair *pair,
                                   farout_error *error);
void farout_discords_close(struct series_pair *pair);

/* Fails unless every window has k others in the reference that it does not overlap. */
farout_status farout_discords_check(const struct outlier_request *request,
                                    const struct series *reference, farout_error *error);

/* The rows of the request's ranking and threshold are those of the pair's first series. */
farout_status farout_discords_find(const struct outlier_request *request,
                                   const struct series_pair *pair, farout_error *error);

#endif
