/* The parsed options. A text option that was not set is NULL. */
#ifndef FAROUT_JOB_OPTIONS_H
#define FAROUT_JOB_OPTIONS_H

#include "base/comm.h"
#include "base/monitor.h"
#include "job/input.h"
#include "job/tuning.h"
#include "metric/kind.h"

#include <stdbool.h>

enum score_kind { SCORE_KTH, SCORE_MEAN, SCORE_MEDIAN, SCORE_SUM, SCORE_LOF };
enum weights { WEIGHTS_UNIFORM, WEIGHTS_DISTANCE };
enum cover_kind { COVER_UNIFORM, COVER_EQUAL_COUNT };
enum subspace_method { METHOD_PAIRS, METHOD_SIGNATURES };
enum emit { EMIT_NONE, EMIT_OUTLIERS, EMIT_INLIERS, EMIT_ALL, EMIT_UNSCORED };
enum precision { PRECISION_FLOAT64, PRECISION_FLOAT32 };
enum device_kind { DEVICE_AUTO, DEVICE_CPU, DEVICE_CUDA, DEVICE_OPENCL };

/* Which rows `detect` reports: the one of -n, --fraction, --radius and --min-score that was set. */
enum selection { SELECT_DEFAULT, SELECT_COUNT, SELECT_FRACTION, SELECT_RADIUS, SELECT_MIN_SCORE };

enum scale_kind { SCALE_AUTO, SCALE_NONE, SCALE_ZSCORE, SCALE_MINMAX, SCALE_ROBUST };
enum missing_policy { MISSING_DROP, MISSING_MEAN, MISSING_ERROR };
enum header_choice { HEADER_GUESS, HEADER_YES, HEADER_NO };
enum decimal_mark { DECIMAL_GUESS, DECIMAL_POINT, DECIMAL_COMMA };

struct farout_options {
    /* The search */
    int64_t k; /* 5 */
    enum selection selection;
    int64_t n;             /* 30 */
    double fraction;       /* in (0, 1] */
    double min_score;      /* the value of --radius or --min-score */
    double threshold_hint; /* NaN when not set */
    enum score_kind score;
    struct metric metric;
    struct tuning tuning;

    farout_input *reference; /* --against or --train; owned */

    /* Time series */
    int64_t window;    /* 0 when not set */
    int64_t exclusion; /* -1 when not set */
    bool no_normalize;

    /* Mapper and subspaces. 0 means not set, where there is no default. */
    double epsilon;
    char *lens;
    enum cover_kind cover;
    int64_t intervals, min_points;
    double overlap;
    int64_t tau, min_dims;
    enum subspace_method method;
    bool no_dbscan;
    double dbscan_radius, max_work, max_units;

    /* Distance matrices and density */
    enum precision precision;
    double bandwidth; /* 0 when not set */
    bool condensed, log;

    /* Columns: comma-separated lists */
    char *columns, *exclude, *id, *categorical, *names;

    struct texts where, derive; /* one expression each */

    /* Classifying */
    char *label;
    enum weights weights;
    bool select_k, k_given;

    /* Cleaning */
    enum scale_kind scale; /* auto on a prepared store is what that records */
    double clip;           /* 0 when not set */
    double max_missing;    /* 0.05 */
    enum missing_policy missing;
    char *na;
    bool max_missing_given;
    bool gaps_allowed; /* --missing or --max-dropped was given */

    /* Format */
    char *format, *dataset;
    char delimiter; /* 0 when not set; ' ' stands for runs of blanks */
    enum header_choice header;
    enum decimal_mark decimal;
    int64_t skip_lines;
    bool drop_cache;

    /* Preparing a store */
    int64_t shuffle_seed; /* -1 keeps the order */

    /* Resources. 0 means that the run chooses. */
    enum device_kind device;
    int device_index;
    bool device_numbered; /* as in cuda:0, rather than cuda */
    size_t threads, memory, device_memory;
    char *temp_dir, *checkpoint;

    /* Output */
    bool raw_text, explain;
    bool top_column;    /* detect names the column that contributes most, as on a terminal */
    bool report;        /* gather what the "html" format shows */
    char *command_line; /* for that page */
    enum emit emit;
    double max_outliers, max_dropped; /* shares of the rows; 1 when not set */

    struct callbacks callbacks;
    struct comm *comm; /* NULL for one process; not owned */
};

/* The table that the input's rows are compared with; NULL if that is the input itself. */
const farout_input *farout_options_reference(const farout_options *options);

/* The file of --names @FILE, or NULL. */
static inline const char *names_file(const farout_options *options)
{
    return options->names && *options->names == '@' ? options->names + 1 : NULL;
}

/* The words that an option takes, as "a|b|c", or NULL if it is no choice among words. */
const char *farout_options_choices(const char *name);

/* Fails on options that conflict in a way that the order of setting them must not affect. */
farout_status farout_options_check(const farout_options *options, farout_error *error);

#endif
