/* What the command, and other functions of the library, share with farout_detect. */
#ifndef FAROUT_COMMANDS_DETECT_H
#define FAROUT_COMMANDS_DETECT_H

#include "result/result.h"

extern const struct writer farout_detect_writers[];

/* farout_detect, and then the sequel unless that is NULL. */
farout_status farout_detect_then(const struct sequel *sequel, const farout_input *input,
                                 const farout_options *options, farout_result **result,
                                 farout_error *error);

#endif
