/* Every option of the command line, with its help. */
#include "flags.h"

const struct flag farout_flags[] = {
    {"k", "K", GROUP_SEARCH, .help = "score a row by its K nearest neighbours (default 5)"},
    {"n", "N", GROUP_SEARCH, .help = "report the N highest scores (default 30)"},
    {"fraction", "F", GROUP_SEARCH, .help = "or this share of the rows, rounded up"},
    {"radius", "R", GROUP_SEARCH, .help = "or each row with fewer than K others within R"},
    {"min-score", "S", GROUP_SEARCH, .help = "or each row that scores above S"},
    {"score", "KIND", GROUP_SEARCH,
     .help = "kth (default): the distance to the K-th neighbour;\n"
             "mean, median or sum: of the K distances"},
    {"metric", "NAME", GROUP_SEARCH, .help = "euclidean (default)"},
    {"algorithm", "NAME", GROUP_SEARCH,
     .help = "default, or brute: every pair in float64, as a check"},
    {"threshold-hint", "T", GROUP_SEARCH,
     .help = "a guess at the lowest reported score; a wrong one\n"
             "costs time and never changes the answer"},

    {"device", "NAME", GROUP_DEVICE, .help = "auto (default), cpu, cuda or cuda:N"},
    {"device-memory", "SIZE", GROUP_DEVICE, .help = "the most GPU memory to use"},
    {"memory", "SIZE", GROUP_RESOURCES,
     .help = "the most memory to use, such as 256M or 4G\n"
             "(default: half of the machine's)"},
    {"threads", "N", GROUP_RESOURCES, .help = "the most threads to use (default: one per core)"},
    {"temp-dir", "DIR", GROUP_RESOURCES,
     .help = "where temporary files go (default: $TMPDIR or /var/tmp)"},

    {"output", "FILE", GROUP_OUTPUT, .help = "write to FILE", .letter = 'o'},
    {"output-format", "NAME", GROUP_RESULT,
     .help = "csv, tsv, json, jsonl, npy or table (default: FILE's\n"
             "extension; else table on a terminal, csv elsewhere)"},
    {"raw-text", NULL, GROUP_RESULT, .help = "keep ids that a spreadsheet would run as formulas"},
    {"stats", "FILE", GROUP_RESULT, .help = "write what the run did to FILE, as JSON"},
    {"quiet", NULL, GROUP_GENERAL, .help = "no notices and no progress", .letter = 'q'},
    {"help", NULL, GROUP_GENERAL, .help = "show this help", .letter = 'h'},
    {0},
};

const char *farout_group_title(enum group group)
{
    switch (group) {
    case GROUP_SEARCH:
        return "Search";
    case GROUP_COLUMNS:
        return "Columns";
    case GROUP_CLEANING:
        return "Cleaning";
    case GROUP_FORMAT:
        return "Input format";
    case GROUP_DEVICE:
    case GROUP_RESOURCES:
        return "Resources";
    default:
        return "Output";
    }
}
