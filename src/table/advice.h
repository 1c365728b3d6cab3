/* Notices about columns and values that count in the distances, and perhaps should not. */
#ifndef FAROUT_TABLE_ADVICE_H
#define FAROUT_TABLE_ADVICE_H

#include "table/summary.h"

/* Names identifiers that still count, and unscaled columns that dominate, from a sample of rows. */
farout_status farout_notice_sample(struct table *table, farout_error *error);

/* Names values such as -999 in the used columns. `all_summaries` has each loaded
 * column's summary. */
void farout_notice_sentinels(const struct table *table, const struct summary *all_summaries);

#endif
