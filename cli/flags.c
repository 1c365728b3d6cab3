/* Every option of the command line, with its help. */
#include "flags.h"

const struct flag farout_flags[] = {
    {"k", "K", GROUP_K, .help = "use each row's K nearest neighbours (default 5)"},
    {"n", "N", GROUP_SEARCH, .help = "report the N highest scores (default 30)"},
    {"fraction", "F", GROUP_SEARCH, .help = "or this share of the rows, rounded up"},
    {"radius", "R", GROUP_SEARCH, .help = "or each row with fewer than K others within R"},
    {"min-score", "S", GROUP_SEARCH, .help = "or each row that scores above S"},
    {"score", "KIND", GROUP_SCORE,
     .help = "kth (default): the distance to the K-th neighbour;\n"
             "mean, median or sum: of the K distances;\n"
             "lof: the local outlier factor (not in detect)"},
    {"metric", "NAME", GROUP_METRIC,
     .help = "euclidean (default), manhattan, chebyshev, minkowski:P,\n"
             "hamming, cosine, correlation or angle"},
    {"against", "TABLE", GROUP_AGAINST,
     .help = "compare the input's rows with those of TABLE, not with\n"
             "each other; repeat it for a table of several files"},
    {"bandwidth", "S", GROUP_DENSITY,
     .help = "the Gaussian's standard deviation (default: the root\n"
             "of the sum of the columns' variances)"},
    {"log", NULL, GROUP_DENSITY, .help = "report the density's natural logarithm"},
    {"algorithm", "NAME", GROUP_SEARCH,
     .help = "default, or brute: every pair in float64, as a check"},
    {"threshold-hint", "T", GROUP_SEARCH,
     .help = "a guess at the lowest reported score; a wrong one\n"
             "costs time and never changes the answer"},
    {"train", "TABLE", GROUP_CLASSIFY,
     .help = "the rows whose labels are known; repeat it for a table\n"
             "of several files"},
    {"label", "COLUMN", GROUP_CLASSIFY, .help = "the column that has the labels"},
    {"weights", "KIND", GROUP_CLASSIFY,
     .help = "uniform (default), or distance: a neighbour's vote\n"
             "counts 1 / its distance"},
    {"select-k", NULL, GROUP_CLASSIFY,
     .help = "use the k from 1 to K (then 25 by default) that does\n"
             "best on the training rows, leaving out one at a time"},

    {"columns", "LIST", GROUP_COLUMNS,
     .help = "use only these: names, numbers from 0, or ranges\n"
             "such as 2-21, separated by commas"},
    {"exclude", "LIST", GROUP_COLUMNS, .help = "leave these out"},
    {"id", "LIST", GROUP_COLUMNS, .help = "copy these to the output, and leave them out"},
    {"categorical", "LIST", GROUP_COLUMNS, .help = "count these as 0 when equal and 1 when not"},
    {"names", "LIST", GROUP_COLUMNS, .help = "name the columns; @FILE reads the names from FILE"},

    {"scale", "KIND", GROUP_CLEANING, .help = "none (default), zscore, minmax or robust"},
    {"clip", "C", GROUP_CLEANING, .help = "limit the scaled values to between -C and C"},
    {"max-missing", "F", GROUP_CLEANING,
     .help = "leave out a column if more than this share of it is\n"
             "missing (default 0.05)"},
    {"missing", "ACTION", GROUP_CLEANING,
     .help = "for the remaining gaps: drop the row (default), use\n"
             "the column's mean, or stop with an error"},
    {"na", "LIST", GROUP_CLEANING, .help = "more marks of a missing value, such as -999"},

    {"format", "NAME", GROUP_FORMAT,
     .help = "csv, npy, parquet, ... (default: from the content),\n"
             "or float32:N for raw rows of N values"},
    {"dataset", "NAME", GROUP_FORMAT, .help = "the NPZ array, HDF5 path or FITS extension"},
    {"delimiter", "CHAR", GROUP_FORMAT, .help = "a character, tab or space (default: guessed)"},
    {"header", "yes|no", GROUP_FORMAT,
     .help = "whether a line names the columns (default: guessed)"},
    {"decimal", "MARK", GROUP_FORMAT, .help = "point or comma (default: guessed)"},
    {"skip-lines", "N", GROUP_FORMAT, .help = "ignore the first N lines of each text file"},

    {"device", "NAME", GROUP_DEVICE, .help = "auto (default), cpu, cuda or cuda:N"},
    {"device-memory", "SIZE", GROUP_DEVICE, .help = "the most GPU memory to use"},
    {"memory", "SIZE", GROUP_RESOURCES,
     .help = "the most memory to use, such as 256M or 4G\n"
             "(default: half of the machine's)"},
    {"threads", "N", GROUP_RESOURCES, .help = "the most threads to use (default: one per core)"},
    {"temp-dir", "DIR", GROUP_RESOURCES,
     .help = "where temporary files go (default: $TMPDIR or /var/tmp)"},
    {"drop-cache", NULL, GROUP_RESOURCES,
     .help = "read past the page cache: for tables larger than memory"},

    {"shuffle", "SEED", GROUP_STORE, .help = "store the rows in a random order"},
    {"output", "FILE", GROUP_OUTPUT, .help = "write to FILE", .letter = 'o'},
    {"condensed", NULL, GROUP_MATRIX,
     .help = "only the pairs above the diagonal, as SciPy's pdist"},
    {"precision", "TYPE", GROUP_MATRIX, .help = "float64 (default) or float32"},
    {"output-format", "NAME", GROUP_RESULT,
     .help = "csv, tsv, json, jsonl, npy or table (default: FILE's\n"
             "extension; else table on a terminal, csv elsewhere)"},
    {"json", NULL, GROUP_DESCRIPTION, .help = "write JSON, as -o FILE.json also does"},
    {"raw-text", NULL, GROUP_RESULT, .help = "keep ids that a spreadsheet would run as formulas"},
    {"stats", "FILE", GROUP_STATS, .help = "write what the run did to FILE, as JSON"},
    {"quiet", NULL, GROUP_GENERAL, .help = "no notices and no progress", .letter = 'q'},
    {"help", NULL, GROUP_GENERAL, .help = "show this help", .letter = 'h'},
    {0},
};

const char *farout_group_title(enum group group)
{
    switch (group) {
    case GROUP_K:
    case GROUP_SEARCH:
    case GROUP_SCORE:
    case GROUP_METRIC:
    case GROUP_AGAINST:
    case GROUP_CLASSIFY:
    case GROUP_DENSITY:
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
