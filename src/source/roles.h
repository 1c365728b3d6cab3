/* Decides what each of a source's columns is for. */
#ifndef FAROUT_SOURCE_ROLES_H
#define FAROUT_SOURCE_ROLES_H

#include "source/state.h"

/* Adds the derived columns, applies --columns, --exclude, --id and --categorical, or follows the
 * source's reference, and decides which columns are loaded. */
farout_status farout_roles_assign(struct source *source, farout_error *error);

#endif
