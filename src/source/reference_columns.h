/* Finds in a second table the columns that the reference table uses. */
#ifndef FAROUT_SOURCE_REFERENCE_COLUMNS_H
#define FAROUT_SOURCE_REFERENCE_COLUMNS_H

#include "source/state.h"

/* Takes the reference's names, if the columns are matched by position. */
farout_status farout_reference_take_names(struct source *source, farout_error *error);

/* Gives the reference's roles to the columns that match its columns and ids, and leaves out the
 * rest. */
farout_status farout_reference_take_roles(struct source *source, farout_error *error);

#endif
