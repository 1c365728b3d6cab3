/* Every option, in the order of the help. To add one, add its record here and its field to the
 * settings of the layer that uses it; then run `make keywords`. */
#include "job/option_table.h"

#include "job/options.h"

#include <math.h>

#define FIELD(member) .field = offsetof(farout_options, member)
#define GIVEN(member) .given = offsetof(farout_options, member)
#define IN_GROUPED (IN_DETECT | IN_SCORE | IN_NEIGHBORS | IN_DUPLICATES)
#define BY(name) (1U << ALGORITHM_##name)
#define BY_PUBLISHED (2 * BY(SOLVING_SET) - BY(ORCA)) /* orca and every algorithm after it */
#define EMIT_CHOICES "none|all|unscored|outliers|inliers|duplicates|unique" /* of any command */

const struct option_record farout_option_table[] = {
    {"k", "K", OPTION_COUNT, IN_DETECT | IN_SCORE | IN_NEIGHBORS | IN_CLASSIFY | IN_MAPPER,
     FIELD(neighbors.k), .initial = 5, GIVEN(neighbors.k_given), .affects_answer = true,
     .section = "Search", .help = "use each row's K nearest neighbours (default 5)"},
    {"n", "N", OPTION_COUNT, IN_DETECT, FIELD(outliers.n), .initial = 30, .selection = SELECT_COUNT,
     .affects_answer = true, .help = "report the N highest scores (default 30)"},
    {"fraction", "F", OPTION_FRACTION, IN_DETECT, FIELD(outliers.fraction),
     .selection = SELECT_FRACTION, .affects_answer = true,
     .help = "or this share of the rows, rounded up"},
    {"radius", "R", OPTION_DISTANCE, IN_DETECT, FIELD(outliers.min_score),
     .selection = SELECT_RADIUS, .affects_answer = true,
     .help = "or each row with fewer than K others within R"},
    {"radius", "R", OPTION_DISTANCE, IN_NEIGHBORS, FIELD(outliers.min_score),
     .selection = SELECT_RADIUS, .affects_answer = true,
     .help = "or all those within R; with -k, the nearest K of them"},
    {"max-pairs", "N", OPTION_POSITIVE, IN_NEIGHBORS, FIELD(neighbors.max_pairs), .initial = 1e9,
     .help = "refuse a radius that gives over N lines (default 1e9)"},
    {"radius", "R", OPTION_DISTANCE, IN_DUPLICATES, FIELD(outliers.min_score),
     .selection = SELECT_RADIUS, .affects_answer = true,
     .help = "a duplicate is within R of its original (default 0)"},
    {"min-score", "S", OPTION_REAL, IN_DETECT, FIELD(outliers.min_score),
     .selection = SELECT_MIN_SCORE, .affects_answer = true,
     .help = "or each row that scores above S"},
    {"false-alarms", "A", OPTION_FRACTION, IN_DETECT, FIELD(outliers.false_alarms),
     .selection = SELECT_FALSE_ALARMS, .affects_answer = true,
     .help = "or, with --against, each row with p at most A: a share\n"
             "A of ordinary rows"},
    {"fdr", "Q", OPTION_FRACTION, IN_DETECT, FIELD(outliers.fdr), .selection = SELECT_FDR,
     .affects_answer = true,
     .help = "or, with --against, as many rows as keep the expected\n"
             "share of ordinary ones among them within Q"},
    {"p-values", NULL, OPTION_SWITCH, IN_DETECT | IN_SCORE, FIELD(outliers.p_values),
     .help = "with --against, add p: the chance that an ordinary row\n"
             "scores as high"},
    {"score", "KIND", OPTION_CHOICE, IN_DETECT | IN_SCORE, FIELD(neighbors.score),
     .choices = "kth|mean|median|sum|lof|multiscale", .affects_answer = true,
     .help = "kth (default): the distance to the K-th neighbour;\n"
             "mean, median or sum: of the K distances;\n"
             "lof: the local outlier factor;\n"
             "multiscale: the mean of kth in all the rows, a random\n"
             "quarter, a sixteenth and so on; it sees clumps"},
    {"seed", "N", OPTION_WHOLE, IN_DETECT, FIELD(outliers.tuning.seed), .initial = -1,
     .affects_answer = true,
     .help = "of multiscale's samples, and of the other algorithms'\n"
             "samples and visiting order (default 0)"},
    {"seed", "N", OPTION_WHOLE, IN_SCORE, FIELD(outliers.tuning.seed), .initial = -1,
     .help = "of multiscale's samples (default 0)"},
    {"metric", "NAME", OPTION_METRIC, IN_SEARCHES & ~IN_SUBSPACES, FIELD(metric),
     .choices =
         "euclidean|manhattan|chebyshev|hamming|cosine|correlation|angle|minkowski:P|haversine",
     .affects_answer = true,
     .help = "euclidean (default), manhattan, chebyshev, minkowski:P,\n"
             "hamming, cosine, correlation, angle, or haversine:\n"
             "the great-circle distance in degrees"},
    {"latitude", "COLUMN", OPTION_TEXT, IN_SEARCHES & ~IN_SUBSPACES, FIELD(columns.latitude),
     .affects_answer = true, .help = "for haversine (default: lat, latitude or dec)"},
    {"longitude", "COLUMN", OPTION_TEXT, IN_SEARCHES & ~IN_SUBSPACES, FIELD(columns.longitude),
     .affects_answer = true, .help = "for haversine (default: lon, longitude or ra)"},
    {"against", "TABLE", OPTION_FILES,
     IN_DETECT | IN_SCORE | IN_NEIGHBORS | IN_DUPLICATES | IN_DISTANCES, FIELD(reference),
     .algorithms = BY(DEFAULT) | BY(BRUTE) | BY(ORCA), .affects_answer = true,
     .help = "compare the input's rows with those of TABLE, not with\n"
             "each other; repeat it for each file of the table"},
    {"by", "LIST", OPTION_LIST, IN_GROUPED | IN_INSPECT | IN_PREPARE, FIELD(columns.by),
     .affects_answer = true,
     .help = "look for a row's neighbours only among the rows that\n"
             "have its values in these columns"},
    {"per-group", NULL, OPTION_SWITCH, IN_GROUPED, FIELD(table.per_group), .affects_answer = true,
     .help = "scale and rank each group as a table of its own"},
    {"bandwidth", "S", OPTION_POSITIVE, IN_DENSITY, FIELD(pairwise.bandwidth),
     .affects_answer = true,
     .help = "the Gaussian's standard deviation (default: the root\n"
             "of the sum of the columns' variances)"},
    {"log", NULL, OPTION_SWITCH, IN_DENSITY, FIELD(pairwise.log), .affects_answer = true,
     .help = "report the density's natural logarithm"},
    {"threshold-hint", "T", OPTION_REAL, IN_DETECT, FIELD(outliers.threshold_hint), .initial = NAN,
     .help = "a guess at the lowest reported score; a wrong one\n"
             "costs time and never changes the answer"},
    {"train", "TABLE", OPTION_FILES, IN_CLASSIFY, FIELD(reference), .affects_answer = true,
     .help = "the rows whose labels are known; repeat it for a table\n"
             "of several files (default: the input's other rows)"},
    {"label", "COLUMN", OPTION_TEXT, IN_CLASSIFY, FIELD(columns.label), .affects_answer = true,
     .help = "the column that has the labels"},
    {"weights", "KIND", OPTION_CHOICE, IN_CLASSIFY, FIELD(neighbors.weights),
     .choices = "uniform|distance", .affects_answer = true,
     .help = "uniform (default), or distance: a neighbour's vote\n"
             "counts 1 / its distance"},
    {"select-k", NULL, OPTION_SWITCH, IN_CLASSIFY, FIELD(neighbors.select_k),
     .affects_answer = true,
     .help = "use the k from 1 to K (then 25 by default) that does\n"
             "best on the training rows, leaving out one at a time"},

    {"window", "W", OPTION_COUNT, IN_DETECT, FIELD(series.window), .affects_answer = true,
     .section = "Time series", .help = "find discords: each point is W consecutive rows"},
    {"exclusion", "E", OPTION_WHOLE, IN_DETECT, FIELD(series.exclusion), .initial = -1,
     .affects_answer = true,
     .help = "windows that start at most E rows apart overlap\n"
             "(default W - 1)"},
    {"no-normalize", NULL, OPTION_SWITCH, IN_DETECT, FIELD(series.no_normalize),
     .affects_answer = true, .help = "compare the windows without z-normalising them"},

    {"lens", "L[,L]", OPTION_LIST, IN_MAPPER, FIELD(clustering.lens), .affects_answer = true,
     .section = "Clustering",
     .help = "pca (default), density, eccentricity, knn or\n"
             "column:NAME; pca,pca is the first two components"},
    {"bandwidth", "S", OPTION_POSITIVE, IN_MAPPER, FIELD(pairwise.bandwidth),
     .affects_answer = true, .help = "of the density lens (default: from the data)"},
    {"intervals", "N", OPTION_COUNT, IN_MAPPER, FIELD(clustering.intervals), .initial = 10,
     .affects_answer = true, .help = "cover each lens with N intervals (default 10)"},
    {"overlap", "F", OPTION_SHARE, IN_MAPPER, FIELD(clustering.overlap), .initial = 0.3,
     .affects_answer = true, .help = "the share of one that the next covers (default 0.3)"},
    {"cover", "KIND", OPTION_CHOICE, IN_MAPPER, FIELD(clustering.cover),
     .choices = "uniform|equal-count", .affects_answer = true,
     .help = "uniform (default) or equal-count"},
    {"epsilon", "E", OPTION_POSITIVE, IN_MAPPER, FIELD(clustering.epsilon), .affects_answer = true,
     .help = "DBSCAN's radius (default: from the data)"},
    {"min-points", "M", OPTION_COUNT, IN_MAPPER, FIELD(clustering.min_points),
     .affects_answer = true,
     .help = "a core row has M rows within E, itself included\n"
             "(default 3)"},
    {"epsilon", "E", OPTION_POSITIVE, IN_SUBSPACES, FIELD(clustering.epsilon),
     .affects_answer = true, .help = "rows are dense in a column if they span under E"},
    {"tau", "T", OPTION_COUNT, IN_SUBSPACES, FIELD(clustering.tau), .initial = 3,
     .affects_answer = true, .help = "a dense unit has T + 1 rows (default 3)"},
    {"min-dims", "D", OPTION_COUNT, IN_SUBSPACES, FIELD(clustering.min_dims), .initial = 2,
     .affects_answer = true, .help = "drop units dense in under D columns (default 2)"},
    {"no-dbscan", NULL, OPTION_SWITCH, IN_SUBSPACES, FIELD(clustering.no_dbscan),
     .affects_answer = true, .help = "report each subspace's rows as one group"},
    {"dbscan-radius", "R", OPTION_POSITIVE, IN_SUBSPACES, FIELD(clustering.dbscan_radius),
     .affects_answer = true, .help = "default: E times the root of the number of columns"},
    {"method", "NAME", OPTION_CHOICE, IN_SUBSPACES, FIELD(clustering.method),
     .choices = "pairs|signatures",
     .help = "pairs (default), or signatures: the published one,\n"
             "which is slower and gives the same clusters"},
    {"max-work", "N", OPTION_POSITIVE, IN_SUBSPACES, FIELD(clustering.max_work),
     .help = "refuse a search of over N steps (default 1e12)"},
    {"max-units", "N", OPTION_POSITIVE, IN_SUBSPACES, FIELD(clustering.max_units),
     .help = "or one that lists over N units (default 1e8)"},

    {"columns", "LIST", OPTION_LIST, IN_READERS, FIELD(columns.columns), .affects_answer = true,
     .section = "Columns",
     .help = "use only these: names, numbers from 0, or ranges\n"
             "such as 2-21, separated by commas"},
    {"exclude", "LIST", OPTION_LIST, IN_READERS, FIELD(columns.exclude), .affects_answer = true,
     .help = "leave these out"},
    {"id", "LIST", OPTION_LIST, IN_READERS, FIELD(columns.id), .affects_answer = true,
     .help = "copy these to the output, and leave them out"},
    {"categorical", "LIST", OPTION_LIST, IN_READERS, FIELD(columns.categorical),
     .affects_answer = true, .help = "count these as 0 when equal and 1 when not"},
    {"names", "LIST", OPTION_TEXT, IN_READERS, FIELD(columns.names), .affects_answer = true,
     .help = "name the columns; @FILE reads the names from FILE"},
    {"derive", "'A = B - C'", OPTION_TEXTS, IN_READERS, FIELD(columns.derive),
     .affects_answer = true,
     .help = "add a column, from + - * / ^, log, log1p, log10, exp,\n"
             "sqrt, sin, cos, abs, floor, min, max, hypot, and a\n"
             "time's hour, weekday and seconds"},

    {"where", "'A > 3'", OPTION_TEXTS, IN_READERS, FIELD(columns.where), .affects_answer = true,
     .section = "Cleaning", .help = "use only the rows that pass; repeat it for more"},
    {"scale", "KIND", OPTION_CHOICE, IN_READERS, FIELD(table.scale),
     .choices = "auto|none|zscore|minmax|robust", .affects_answer = true,
     .help = "none, zscore, minmax, robust or auto (default): zscore\n"
             "if units differ, but none in duplicates, distances,\n"
             "density, mapper and subspaces"},
    {"clip", "C", OPTION_POSITIVE, IN_READERS, FIELD(table.clip), .affects_answer = true,
     .help = "limit the scaled values to between -C and C"},
    {"weight", "COLUMN=W", OPTION_TEXTS, IN_SEARCHES, FIELD(columns.weights),
     .affects_answer = true,
     .help = "then multiply a column, or a category's mismatch, by W;\n"
             "repeat it for more columns"},
    {"max-missing", "F", OPTION_SHARE, IN_READERS, FIELD(table.max_missing), .initial = 0.05,
     GIVEN(table.max_missing_given), .affects_answer = true,
     .help = "leave out a column if more than this share of it is\n"
             "missing (default 0.05)"},
    {"missing", "ACTION", OPTION_CHOICE, IN_READERS, FIELD(table.missing),
     .choices = "drop|mean|error", GIVEN(table.missing_given), .affects_answer = true,
     .help = "for the remaining gaps: drop the row (default), use\n"
             "the column's mean, or stop with an error"},
    {"na", "LIST", OPTION_LIST, IN_READERS, FIELD(format.na), .affects_answer = true,
     .help = "more marks of a missing value, such as -999"},

    {"format", "NAME", OPTION_TEXT, IN_READERS, FIELD(format.format), .affects_answer = true,
     .section = "Input format",
     .help = "csv, npy, parquet, ... (default: from the content),\n"
             "or float32:N for raw rows of N values"},
    {"dataset", "NAME", OPTION_TEXT, IN_READERS, FIELD(format.dataset), .affects_answer = true,
     .help = "the NPZ or MAT array, HDF5 path or FITS extension"},
    {"delimiter", "CHAR", OPTION_DELIMITER, IN_READERS, FIELD(format.delimiter),
     .affects_answer = true, .help = "a character, tab or space (default: guessed)"},
    {"header", "yes|no", OPTION_CHOICE, IN_READERS, FIELD(format.header), .choices = "auto|yes|no",
     .affects_answer = true, .help = "whether a line names the columns (default: guessed)"},
    {"decimal", "MARK", OPTION_CHOICE, IN_READERS, FIELD(format.decimal),
     .choices = "auto|point|comma", .affects_answer = true,
     .help = "point or comma (default: guessed)"},
    {"skip-lines", "N", OPTION_WHOLE, IN_READERS, FIELD(format.skip_lines), .affects_answer = true,
     .help = "ignore the first N lines of each text file"},

    {"device", "NAME", OPTION_DEVICE, IN_SEARCHES, FIELD(device), .choices = "auto|cpu|cuda|opencl",
     .section = "Resources", .help = "auto (default), cpu, cuda[:N] or opencl[:N]"},
    {"device-memory", "SIZE", OPTION_SIZE, IN_SEARCHES, FIELD(device.memory),
     .help = "the most GPU memory to use"},
    {"memory", "SIZE", OPTION_SIZE, IN_READERS, FIELD(memory),
     .help = "the most memory to use, such as 256M or 4G\n"
             "(default: half of what the process may use)"},
    {"threads", "N", OPTION_THREADS, IN_READERS, FIELD(threads),
     .help = "the most threads to use (default: one per core)"},
    {"temp-dir", "DIR", OPTION_PATH, IN_READERS, FIELD(temp_dir),
     .help = "where temporary files go (default: $TMPDIR or /var/tmp)"},
    {"checkpoint", "DIR", OPTION_PATH, IN_DETECT, FIELD(checkpoint),
     .help = "save the search in DIR as it goes, so that the same\n"
             "command resumes it after any interruption"},
    {"drop-cache", NULL, OPTION_SWITCH, IN_READERS, FIELD(drop_cache),
     .help = "read past the page cache: for tables larger than memory"},

    {"shuffle", "SEED", OPTION_WHOLE, IN_PREPARE, FIELD(table.shuffle_seed), .initial = -1,
     .section = "Output", .help = "store the rows in a random order"},
    {"output", "FILE", OPTION_SHELL, IN_READERS, .letter = 'o', .help = "write to FILE"},
    {"overwrite", NULL, OPTION_SHELL, IN_READERS,
     .help = "replace a file even if it looks like a mistaken input"},
    {"condensed", NULL, OPTION_SWITCH, IN_DISTANCES, FIELD(pairwise.condensed),
     .help = "only the pairs above the diagonal, as SciPy's pdist"},
    {"precision", "TYPE", OPTION_CHOICE, IN_DISTANCES, FIELD(pairwise.precision),
     .choices = "float64|float32", .help = "float64 (default) or float32"},
    {"output-format", "NAME", OPTION_SHELL,
     IN_DETECT | IN_SCORE | IN_NEIGHBORS | IN_DUPLICATES | IN_CLASSIFY | IN_DENSITY,
     .help = "csv, tsv, json, jsonl (also .gz or .zst), parquet,\n"
             "arrow, npy or table (default: FILE's extension; else\n"
             "table on a terminal, csv elsewhere)"},
    {"output-format", "NAME", OPTION_SHELL, IN_MAPPER,
     .help = "json (default), graphml or html; or node and row as csv,\n"
             "tsv, jsonl, parquet, arrow, npy or table"},
    {"output-format", "NAME", OPTION_SHELL, IN_SUBSPACES,
     .help = "jsonl (default), json or html; or cluster and row as\n"
             "csv, tsv, parquet, arrow, npy or table"},
    {"json", NULL, OPTION_SHELL, IN_INSPECT, .help = "write JSON, as -o FILE.json also does"},
    {"raw-text", NULL, OPTION_SWITCH, IN_SEARCHES & ~IN_DISTANCES, FIELD(output.raw_text),
     .help = "keep text that a spreadsheet would run as formulas"},
    {"explain", NULL, OPTION_SWITCH, IN_DETECT, FIELD(output.explain),
     .help = "add each outlier's neighbours, and the columns that\n"
             "contribute most to its distance"},
    {"report", "FILE.html", OPTION_SHELL, IN_DETECT | IN_MAPPER | IN_SUBSPACES,
     .help = "also write an HTML page that needs no network;\n"
             "-o FILE.html writes the page alone"},
    {"emit", "ROWS", OPTION_CHOICE, IN_DETECT, FIELD(output.emit), .choices = EMIT_CHOICES,
     .help = "write the input's own rows: outliers, inliers (needs a\n"
             "cut-off such as -n), unscored, or all with the columns\n"
             "score and outlier; as csv or tsv (also .gz or .zst),\n"
             "parquet, arrow or npy"},
    {"emit", "ROWS", OPTION_CHOICE, IN_SCORE, FIELD(output.emit), .choices = "none|all|unscored",
     .help = "write the input's own rows: all, with the column score,\n"
             "or unscored; as csv or tsv (also .gz or .zst), parquet,\n"
             "arrow or npy"},
    {"emit", "ROWS", OPTION_CHOICE, IN_DUPLICATES, FIELD(output.emit), .choices = EMIT_CHOICES,
     .help = "write the input's own rows: unique, duplicates,\n"
             "unscored, or all with the columns original, distance\n"
             "and duplicate; as csv or tsv (also .gz or .zst),\n"
             "parquet, arrow or npy"},
    {"max-outliers", "F", OPTION_SHARE, IN_DETECT, FIELD(outliers.max_outliers), .initial = 1,
     .help = "exit with status 3, writing nothing, if more than\n"
             "this share of the rows are outliers"},
    {"max-dropped", "F", OPTION_SHARE, IN_DETECT, FIELD(table.max_dropped), .initial = 1,
     GIVEN(table.max_dropped_given), .help = "or if more than this share are dropped for gaps"},
    {"stats", "FILE", OPTION_SHELL, IN_SEARCHES, .help = "write what the run did to FILE, as JSON"},
    {"quiet", NULL, OPTION_SHELL, IN_READERS | IN_DEVICES, .letter = 'q',
     .help = "no notices and no progress"},
    {"help", NULL, OPTION_SHELL, IN_READERS | IN_DEVICES, .letter = 'h', .help = "show this help"},

    {"algorithm", "NAME", OPTION_CHOICE, IN_DETECT, FIELD(outliers.algorithm),
     .choices = "default|brute|orca|diskaware|dolphin|droid|diode|rbrp|ramaswamy|solving-set",
     .section = "Other algorithms",
     .help = "default; brute: every pair, as a check; or a published\n"
             "one: orca, diskaware, dolphin, droid, diode, rbrp,\n"
             "ramaswamy or solving-set. All give the same answer"},
    {"estimate", "METHOD", OPTION_CHOICE, IN_DETECT, FIELD(outliers.tuning.estimator),
     .choices = "none|diskaware|dolphin", .initial = -1, .algorithms = BY(DEFAULT) | BY_PUBLISHED,
     .help = "start from a threshold estimated by diskaware's or\n"
             "dolphin's method, or none (default: dolphin for\n"
             "diskaware, dolphin and droid, otherwise none)"},
    {"estimates", "N", OPTION_COUNT, IN_DETECT, FIELD(outliers.tuning.estimates), .initial = -1,
     .algorithms = BY(DEFAULT) | BY_PUBLISHED,
     .help = "take the median of N (default 5; diskaware's method 1)"},
    {"sample-rows", "N", OPTION_COUNT, IN_DETECT, FIELD(outliers.tuning.sample_rows), .initial = -1,
     .algorithms = BY(DEFAULT) | BY_PUBLISHED, .help = "the size of each estimate's sample"},
    {"batch-rows", "N", OPTION_COUNT, IN_DETECT, FIELD(outliers.tuning.batch_rows), .initial = -1,
     .algorithms = BY_PUBLISHED,
     .help = "rows searched together (default 4096; on a GPU 16384,\n"
             "and droid 32768; solving-set 100)"},
    {"neighbor-rows", "N", OPTION_COUNT, IN_DETECT, FIELD(outliers.tuning.neighbor_rows),
     .initial = -1, .algorithms = BY(DISKAWARE) | BY(DROID),
     .help = "diskaware, droid: a neighbour batch (default 8192;\n"
             "diskaware on a GPU 16384)"},
    {"buffer-rows", "N", OPTION_COUNT, IN_DETECT, FIELD(outliers.tuning.buffer_rows), .initial = -1,
     .algorithms = BY(DISKAWARE) | BY(DOLPHIN) | BY(DROID),
     .help = "diskaware, dolphin, droid: room for candidates\n"
             "(default 1600000; droid 800000)"},
    {"candidate-batches", "T", OPTION_WHOLE, IN_DETECT, FIELD(outliers.tuning.candidate_batches),
     .initial = -1, .algorithms = BY(DROID),
     .help = "droid: neighbour batches of candidates that each batch\n"
             "meets (default 10)"},
    {"sample-batches", "S", OPTION_WHOLE, IN_DETECT, FIELD(outliers.tuning.sample_batches),
     .initial = -1, .algorithms = BY(DROID),
     .help = "droid: and of the rows that follow it (default 10)"},
    {"ranked-batches", "H", OPTION_COUNT, IN_DETECT, FIELD(outliers.tuning.ranked_batches),
     .initial = -1, .algorithms = BY(DROID),
     .help = "droid: batches scored to raise the threshold (default 3)"},
    {"inlier-share", "P", OPTION_SHARE, IN_DETECT, FIELD(outliers.tuning.inlier_share),
     .initial = -1, .algorithms = BY(DOLPHIN),
     .help = "dolphin: inliers kept in the index (default 0.05)"},
    {"partition-rows", "N", OPTION_COUNT, IN_DETECT, FIELD(outliers.tuning.partition_rows),
     .initial = -1, .algorithms = BY(DIODE) | BY(RBRP) | BY(RAMASWAMY),
     .help = "diode, rbrp, ramaswamy: the most rows in a partition\n"
             "(default 4096; for the last two, 1/32 of a large table)"},
    {"optimizations", "LIST", OPTION_OPTIMIZATIONS, IN_DETECT, FIELD(outliers.tuning.optimizations),
     .initial = -1, .algorithms = BY(DIODE),
     .help = "diode: all (default), none, or some of rocn, roco, ppsn\n"
             "and ppso"},

    /* These have no help, and come last: the command sets them from where its output goes. */
    {"report", NULL, OPTION_SWITCH, FIELD(output.report)},
    {"top-column", NULL, OPTION_SWITCH, FIELD(output.top_column)},
    {"command-line", "TEXT", OPTION_TEXT, FIELD(output.command_line)},
    {0},
};
