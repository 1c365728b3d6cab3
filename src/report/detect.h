/* What the command, and other functions of the library, share with farout_detect. */
#ifndef FAROUT_REPORT_DETECT_H
#define FAROUT_REPORT_DETECT_H

#include "report/result.h"

extern const struct writer farout_detect_writers[];

/* farout_detect, and then the sequel unless that is NULL. */
farout_status farout_detect_then(const struct sequel *sequel, const farout_input *input,
                                 const farout_options *options, farout_result **result,
                                 farout_error *error);

#endif
