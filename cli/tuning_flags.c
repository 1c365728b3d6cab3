/* The options that choose and tune an outlier algorithm, with their help. */
#include "flags.h"

const struct flag farout_tuning_flags[] = {
    {"algorithm", "NAME", GROUP_SEARCH,
     .help = "default; brute: every pair, as a check; or a published\n"
             "one: orca, diskaware, dolphin, droid, diode, rbrp,\n"
             "ramaswamy or solving-set. All give the same answer"},
    {"estimate", "METHOD", GROUP_SEARCH,
     .help = "start from a threshold estimated by diskaware's or\n"
             "dolphin's method, or none (default: dolphin for\n"
             "diskaware, dolphin and droid, otherwise none)"},
    {"estimates", "N", GROUP_SEARCH,
     .help = "take the median of N (default 5; diskaware's method 1)"},
    {"sample-rows", "N", GROUP_SEARCH, .help = "the size of each estimate's sample"},
    {"seed", "N", GROUP_SEARCH, .help = "of the visiting order and the samples (default 0)"},
    {"batch-rows", "N", GROUP_SEARCH,
     .help = "rows searched together (default 4096; orca on a GPU\n"
             "16384; solving-set 100)"},
    {"neighbor-rows", "N", GROUP_SEARCH,
     .help = "diskaware, droid: a neighbour batch (default 8192)"},
    {"buffer-rows", "N", GROUP_SEARCH,
     .help = "diskaware, dolphin, droid: room for candidates\n"
             "(default 1600000; droid 800000)"},
    {"candidate-batches", "T", GROUP_SEARCH,
     .help = "droid: neighbour batches of candidates that each batch\n"
             "meets (default 10)"},
    {"sample-batches", "S", GROUP_SEARCH,
     .help = "droid: and of the rows that follow it (default 10)"},
    {"ranked-batches", "H", GROUP_SEARCH,
     .help = "droid: batches scored to raise the threshold (default 3)"},
    {"inlier-share", "P", GROUP_SEARCH,
     .help = "dolphin: inliers kept in the index (default 0.05)"},
    {"partition-rows", "N", GROUP_SEARCH,
     .help = "diode, rbrp, ramaswamy: the most rows in a partition\n"
             "(default 4096)"},
    {"optimizations", "LIST", GROUP_SEARCH,
     .help = "diode: all (default), none, or some of rocn, roco, ppsn\n"
             "and ppso"},
    {0},
};
