/* Decides which formulas apply to a source. */
#ifndef FAROUT_SOURCE_FORMULA_FORMULAS_H
#define FAROUT_SOURCE_FORMULA_FORMULAS_H

#include "source/formula/computed.h"

/* Parses the formulas that apply to the source, whose files' columns must have their names. Adds
 * the derived columns, and sets source->computed unless there is nothing to compute. */
farout_status farout_computed_start(struct source *source, farout_error *error);
/* Accepts NULL. */
void farout_computed_free(struct computed *computed);

#endif
