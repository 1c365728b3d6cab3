/* The pass over the row groups that spooling would make for the formulas and the tallies. It
 * decodes only the columns that those need. */
#ifndef FAROUT_SOURCE_GROUPS_FIRST_PASS_H
#define FAROUT_SOURCE_GROUPS_FIRST_PASS_H

#include "source/state.h"

/* Computes the formulas' records, and rejects the groups in which no row passes. If the table is to
 * be described, it counts the gaps in the columns that are not loaded. */
farout_status farout_row_groups_first_pass(struct source *source, farout_error *error);

#endif
