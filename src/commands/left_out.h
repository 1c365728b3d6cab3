/* Checks whether duplicates differ from their originals in columns that no distance counts. */
#ifndef FAROUT_COMMANDS_LEFT_OUT_H
#define FAROUT_COMMANDS_LEFT_OUT_H

#include "neighbors/pairs.h"
#include "search/tables.h"

/* Looks at the columns that were left out unasked, other than those that only number the rows, and
 * at those of integers too long for float64. If the rows of a pair differ there, it gives a notice;
 * or fails with FAROUT_ERROR_GUARD if `removes`, unless the table is an embedding, which stands for
 * its other columns. */
farout_status farout_left_out_check(struct job *job, struct tables tables,
                                    const struct sorter *pairs, bool removes, farout_error *error);

#endif
