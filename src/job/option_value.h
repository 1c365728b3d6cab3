/* An option's value: parsed from text, compared with its default, and spelled as text again. */
#ifndef FAROUT_JOB_OPTION_VALUE_H
#define FAROUT_JOB_OPTION_VALUE_H

#include "base/text/decimal.h"
#include "job/options.h"

void farout_option_reset(farout_options *options, const struct option_record *option);

/* Stores the value, or fails and changes nothing. */
farout_status farout_option_parse(farout_options *options, const struct option_record *option,
                                  const char *text, farout_error *error);

bool farout_option_is_default(const farout_options *options, const struct option_record *option);

/* The value as the command line would have it, which may be written in `room`. It is NULL for an
 * option with no default that was not given, and for one whose field holds several values. */
const char *farout_option_spell(const farout_options *options, const struct option_record *option,
                                char room[DECIMAL_SIZE]);

#endif
