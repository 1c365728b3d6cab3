/* farout_distances to an open file, which is how the command uses it. */
#ifndef FAROUT_COMMANDS_DISTANCES_H
#define FAROUT_COMMANDS_DISTANCES_H

#include "base/error.h"

/* `path` is for messages. */
farout_status farout_distances_to(FILE *file, const char *path, const farout_input *input,
                                  const farout_options *options, farout_result **result,
                                  farout_error *error);

#endif
