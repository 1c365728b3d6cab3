/* Astropy's way to store gaps in a format that has no nulls: a column `a` is followed by a boolean
 * column `a.mask`, which is true where `a` is missing. */
#ifndef FAROUT_FORMATS_MASKS_H
#define FAROUT_FORMATS_MASKS_H

#include "formats/reader.h"

/* If the reader has such columns, replaces it by one that hides them and reports the gaps. Either
 * way `*reader` is all that is left to close. */
farout_status farout_masks_apply(const char *file, struct job *job, struct reader **reader,
                                 farout_error *error);

#endif
