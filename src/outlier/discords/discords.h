/* The outliers among the windows of a time series. */
#ifndef FAROUT_OUTLIER_DISCORDS_DISCORDS_H
#define FAROUT_OUTLIER_DISCORDS_DISCORDS_H

#include "job/options.h"

struct question;

/* Refuses the options that do not go with --window, and those that need it. */
farout_status farout_discords_check(const farout_options *options, farout_error *error);

/* Adds to the ranking the first `keep` discords that the goal admits, by their first rows. */
farout_status farout_search_discords(const struct question *question, farout_error *error);

#endif
