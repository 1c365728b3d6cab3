/* The neighbourhoods of outliers whose neighbours are in their own groups. */
#ifndef FAROUT_EXPLAIN_GROUP_NEIGHBORHOODS_H
#define FAROUT_EXPLAIN_GROUP_NEIGHBORHOODS_H

#include "explain/neighborhoods.h"

/* Adds the ranking's outliers to neighbourhoods that were found for no ranking, in tables that have
 * a grouping. */
farout_status farout_neighborhoods_add_groups(struct neighborhoods *neighborhoods,
                                              const struct ranking *ranking,
                                              struct search_stats *stats, farout_error *error);

#endif
