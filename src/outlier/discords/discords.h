/* The outliers among the windows of a time series. */
#ifndef FAROUT_OUTLIER_DISCORDS_DISCORDS_H
#define FAROUT_OUTLIER_DISCORDS_DISCORDS_H

#include "outlier/request.h"

/* Adds to the ranking the first `keep` discords that the goal admits, by their first rows. */
farout_status farout_search_discords(const struct outlier_request *request, farout_error *error);

#endif
