/* Every option of the command line, with its help. */
#include "flags.h"

#include "base/numbers.h"

static const struct flag search_flags[] = {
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
             "each other; repeat it for each file of the table"},
    {"bandwidth", "S", GROUP_DENSITY,
     .help = "the Gaussian's standard deviation (default: the root\n"
             "of the sum of the columns' variances)"},
    {"log", NULL, GROUP_DENSITY, .help = "report the density's natural logarithm"},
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
    {0},
};

static const struct flag window_flags[] = {
    {"window", "W", GROUP_SEARCH, .help = "find discords: each point is W consecutive rows"},
    {"exclusion", "E", GROUP_SEARCH,
     .help = "windows that start at most E rows apart overlap\n"
             "(default W - 1)"},
    {"no-normalize", NULL, GROUP_SEARCH, .help = "compare the windows without z-normalising them"},
    {0},
};

static const struct flag cluster_flags[] = {
    {"lens", "L[,L]", GROUP_MAPPER,
     .help = "pca (default), density, eccentricity, knn or\n"
             "column:NAME; pca,pca is the first two components"},
    {"bandwidth", "S", GROUP_MAPPER, .help = "of the density lens (default: from the data)"},
    {"intervals", "N", GROUP_MAPPER, .help = "cover each lens with N intervals (default 10)"},
    {"overlap", "F", GROUP_MAPPER, .help = "the share of one that the next covers (default 0.3)"},
    {"cover", "KIND", GROUP_MAPPER, .help = "uniform (default) or equal-count"},
    {"epsilon", "E", GROUP_MAPPER, .help = "DBSCAN's radius (default: from the data)"},
    {"min-points", "M", GROUP_MAPPER,
     .help = "a core row has M rows within E, itself included\n"
             "(default 3)"},
    {"epsilon", "E", GROUP_SUBSPACES, .help = "rows are dense in a column if they span under E"},
    {"tau", "T", GROUP_SUBSPACES, .help = "a dense unit has T + 1 rows (default 3)"},
    {"min-dims", "D", GROUP_SUBSPACES, .help = "drop units dense in under D columns (default 2)"},
    {"no-dbscan", NULL, GROUP_SUBSPACES, .help = "report each subspace's rows as one group"},
    {"dbscan-radius", "R", GROUP_SUBSPACES,
     .help = "default: E times the root of the number of columns"},
    {"method", "NAME", GROUP_SUBSPACES,
     .help = "pairs (default), or signatures: the published one,\n"
             "which is slower and gives the same clusters"},
    {"max-work", "N", GROUP_SUBSPACES, .help = "refuse a search of over N steps (default 1e12)"},
    {"max-units", "N", GROUP_SUBSPACES, .help = "or one that lists over N units (default 1e8)"},
    {0},
};

static const struct flag column_flags[] = {
    {"columns", "LIST", GROUP_COLUMNS,
     .help = "use only these: names, numbers from 0, or ranges\n"
             "such as 2-21, separated by commas"},
    {"exclude", "LIST", GROUP_COLUMNS, .help = "leave these out"},
    {"id", "LIST", GROUP_COLUMNS, .help = "copy these to the output, and leave them out"},
    {"categorical", "LIST", GROUP_COLUMNS, .help = "count these as 0 when equal and 1 when not"},
    {"names", "LIST", GROUP_COLUMNS, .help = "name the columns; @FILE reads the names from FILE"},
    {"derive", "'A = B - C'", GROUP_COLUMNS,
     .help = "add a column, from + - * /, log10, sqrt, abs and hypot"},
    {0},
};

static const struct flag cleaning_flags[] = {
    {"where", "'A > 3'", GROUP_CLEANING, .help = "use only the rows that pass; repeat it for more"},
    {"scale", "KIND", GROUP_CLEANING,
     .help = "auto (default: zscore if units differ), none, zscore,\n"
             "minmax or robust"},
    {"clip", "C", GROUP_CLEANING, .help = "limit the scaled values to between -C and C"},
    {"max-missing", "F", GROUP_CLEANING,
     .help = "leave out a column if more than this share of it is\n"
             "missing (default 0.05)"},
    {"missing", "ACTION", GROUP_CLEANING,
     .help = "for the remaining gaps: drop the row (default), use\n"
             "the column's mean, or stop with an error"},
    {"na", "LIST", GROUP_CLEANING, .help = "more marks of a missing value, such as -999"},
    {0},
};

static const struct flag format_flags[] = {
    {"format", "NAME", GROUP_FORMAT,
     .help = "csv, npy, parquet, ... (default: from the content),\n"
             "or float32:N for raw rows of N values"},
    {"dataset", "NAME", GROUP_FORMAT, .help = "the NPZ or MAT array, HDF5 path or FITS extension"},
    {"delimiter", "CHAR", GROUP_FORMAT, .help = "a character, tab or space (default: guessed)"},
    {"header", "yes|no", GROUP_FORMAT,
     .help = "whether a line names the columns (default: guessed)"},
    {"decimal", "MARK", GROUP_FORMAT, .help = "point or comma (default: guessed)"},
    {"skip-lines", "N", GROUP_FORMAT, .help = "ignore the first N lines of each text file"},
    {0},
};

static const struct flag resource_flags[] = {
    {"device", "NAME", GROUP_DEVICE, .help = "auto (default), cpu, cuda[:N] or opencl[:N]"},
    {"device-memory", "SIZE", GROUP_DEVICE, .help = "the most GPU memory to use"},
    {"memory", "SIZE", GROUP_RESOURCES,
     .help = "the most memory to use, such as 256M or 4G\n"
             "(default: half of what the process may use)"},
    {"threads", "N", GROUP_RESOURCES, .help = "the most threads to use (default: one per core)"},
    {"temp-dir", "DIR", GROUP_RESOURCES,
     .help = "where temporary files go (default: $TMPDIR or /var/tmp)"},
    {"checkpoint", "DIR", GROUP_SEARCH,
     .help = "save the search in DIR as it goes, so that the same\n"
             "command resumes it after any interruption"},
    {"drop-cache", NULL, GROUP_RESOURCES,
     .help = "read past the page cache: for tables larger than memory"},
    {0},
};

static const struct flag output_flags[] = {
    {"shuffle", "SEED", GROUP_STORE, .help = "store the rows in a random order"},
    {"output", "FILE", GROUP_OUTPUT, .help = "write to FILE", .letter = 'o'},
    {"overwrite", NULL, GROUP_OUTPUT,
     .help = "replace a file even if it looks like a mistaken input"},
    {"condensed", NULL, GROUP_MATRIX,
     .help = "only the pairs above the diagonal, as SciPy's pdist"},
    {"precision", "TYPE", GROUP_MATRIX, .help = "float64 (default) or float32"},
    {"output-format", "NAME", GROUP_RESULT,
     .help = "csv, tsv, json, jsonl, npy or table (default: FILE's\n"
             "extension; else table on a terminal, csv elsewhere)"},
    {"output-format", "NAME", GROUP_MAPPER,
     .help = "json (default), graphml or html; or node and row as csv,\n"
             "tsv, jsonl, npy or table"},
    {"output-format", "NAME", GROUP_SUBSPACES,
     .help = "jsonl (default), json or html; or cluster and row as\n"
             "csv, tsv, npy or table"},
    {"json", NULL, GROUP_DESCRIPTION, .help = "write JSON, as -o FILE.json also does"},
    {"raw-text", NULL, GROUP_TEXT, .help = "keep text that a spreadsheet would run as formulas"},
    {"explain", NULL, GROUP_SEARCH,
     .help = "add each outlier's neighbours, and the columns that\n"
             "contribute most to its distance"},
    {"report", "FILE.html", GROUP_REPORT,
     .help = "also write an HTML page that needs no network;\n"
             "-o FILE.html writes the page alone"},
    {"emit", "ROWS", GROUP_SEARCH,
     .help = "write the input's own rows: outliers, inliers (needs a\n"
             "cut-off such as -n), unscored, or all with the columns\n"
             "score and outlier; as csv or tsv (also .gz or .zst),\n"
             "parquet or npy"},
    {"max-outliers", "F", GROUP_SEARCH,
     .help = "exit with status 3, writing nothing, if more than\n"
             "this share of the rows are outliers"},
    {"max-dropped", "F", GROUP_SEARCH, .help = "or if more than this share are dropped for gaps"},
    {"stats", "FILE", GROUP_STATS, .help = "write what the run did to FILE, as JSON"},
    {"quiet", NULL, GROUP_GENERAL, .help = "no notices and no progress", .letter = 'q'},
    {"help", NULL, GROUP_GENERAL, .help = "show this help", .letter = 'h'},
    {0},
};

static const struct section {
    const char *title;
    const struct flag *flags;
} sections[] = {
    {"Search", search_flags},
    {"Time series", window_flags},
    {"Clustering", cluster_flags},
    {"Columns", column_flags},
    {"Cleaning", cleaning_flags},
    {"Input format", format_flags},
    {"Resources", resource_flags},
    {"Output", output_flags},
    {"Other algorithms", farout_tuning_flags},
};

const struct flag *farout_flag_at(size_t index, const char **title)
{
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        for (const struct flag *flag = sections[i].flags; flag->name; flag++) {
            if (index-- > 0)
                continue;
            if (title)
                *title = sections[i].title;
            return flag;
        }
    }
    return NULL;
}
