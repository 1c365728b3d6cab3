/* The option keys of the outlier algorithms. */
#include "base/setting.h"

const struct key farout_tuning_keys[] = {
    {"algorithm", farout_set_choice, FIELD(tuning.algorithm), .choices = "default|brute"},
    {0},
};
