/* Decides what reading does with the gaps in a table's used columns. */
#ifndef FAROUT_TABLE_GAPS_H
#define FAROUT_TABLE_GAPS_H

#include "table/summary.h"

/* Sets table->gaps, and updates `summaries` to the rows as they will be read if scaling
 * needs that. */
farout_status farout_gaps_settle(struct table *table, struct summary *summaries,
                                 farout_error *error);

/* The same with the means of `reference`. Here `summaries` is only room to work in. */
farout_status farout_gaps_settle_like(struct table *table, struct table *reference,
                                      struct summary *summaries, farout_error *error);

/* FAROUT_ERROR_GUARD if keeping only so many rows goes beyond --max-dropped. */
farout_status farout_gaps_guard(const struct table *table, int64_t kept, farout_error *error);

#endif
