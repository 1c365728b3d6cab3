/* The files that an input stands for. */
#ifndef FAROUT_TABLE_INPUT_H
#define FAROUT_TABLE_INPUT_H

#include "base/input.h"

/* The input's paths with each folder replaced by the files under it, in order of name. Free the
 * list whether or not this succeeds. */
farout_status farout_input_list(const farout_input *input, struct texts *files,
                                farout_error *error);

#endif
