/* The options that choose and tune an outlier algorithm, with their help. */
#include "flags.h"

const struct flag farout_tuning_flags[] = {
    {"algorithm", "NAME", GROUP_SEARCH,
     .help = "default, or brute: every pair in float64, as a check"},
    {0},
};
