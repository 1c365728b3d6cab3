/* Decides what each of a source's columns is for. */
#ifndef FAROUT_SOURCE_ROLES_H
#define FAROUT_SOURCE_ROLES_H

#include "source/state.h"

/* Adds the derived columns, applies --columns, --exclude, --id and --categorical, or follows the
 * source's reference, and decides which columns are loaded. */
farout_status farout_roles_assign(struct source *source, farout_error *error);

/* ---- Finding in a second table the columns that the reference uses (reference_columns.c) ---- */

/* Takes the reference's names, if the columns are matched by position. */
farout_status farout_reference_take_names(struct source *source, farout_error *error);

/* Gives the reference's roles to the columns that match its columns and ids, and leaves out the
 * rest. */
farout_status farout_reference_take_roles(struct source *source, farout_error *error);

#endif
