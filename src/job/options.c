/* The table of option keys, and the life of a set of options. */
#include "job/options.h"

#include "base/numbers.h"
#include "base/text/quantity.h"
#include "job/setting.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_THREADS = 4096 };

static farout_status set_k(const struct setting *setting)
{
    FAROUT_TRY(farout_set_count(setting));
    setting->options->k_given = true;
    return FAROUT_OK;
}

static farout_status set_max_missing(const struct setting *setting)
{
    FAROUT_TRY(farout_set_share(setting));
    setting->options->max_missing_given = true;
    return FAROUT_OK;
}

static farout_status set_missing(const struct setting *setting)
{
    FAROUT_TRY(farout_set_choice(setting));
    setting->options->gaps_allowed = true;
    return FAROUT_OK;
}

static farout_status set_max_dropped(const struct setting *setting)
{
    FAROUT_TRY(farout_set_share(setting));
    setting->options->gaps_allowed = true;
    return FAROUT_OK;
}

static farout_status set_threads(const struct setting *setting)
{
    int64_t count;
    if (!farout_quantity_count(setting->value, &count) || count < 1 || count > MAX_THREADS)
        return farout_setting_refuse(setting, "a whole number from 1 to 4096");
    *(size_t *)setting->field = (size_t)count;
    return FAROUT_OK;
}

/* A path may have commas in it, so each setting adds one whole path. */
static farout_status set_files(const struct setting *setting)
{
    if (*setting->value)
        return farout_input_append(setting->field, setting->value, setting->error);
    return farout_options_set_reference(setting->options, NULL, setting->error);
}

static farout_status set_delimiter(const struct setting *setting)
{
    static const char *const names[][2] = {{"auto", ""},   {"comma", ","},     {"semicolon", ";"},
                                           {"tab", "\t"},  {"\\t", "\t"},      {"pipe", "|"},
                                           {"space", " "}, {"whitespace", " "}};
    const char *value = setting->value;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(value, names[i][0]) == 0) {
            *(char *)setting->field = *names[i][1];
            return FAROUT_OK;
        }
    }
    if (strlen(value) != 1 || *value & 0x80 || strchr("\"#.+-eE0123456789\r\n", *value))
        return farout_setting_refuse(
            setting, "comma, semicolon, tab, pipe, space, or one character that is not "
                     "a quote, a # or part of a number");
    *(char *)setting->field = *value;
    return FAROUT_OK;
}

static farout_status set_metric(const struct setting *setting)
{
    static const char PREFIX[] = "minkowski:";
    if (strncmp(setting->value, PREFIX, strlen(PREFIX)) != 0)
        return farout_set_choice(setting);
    double p;
    if (!farout_quantity_real(setting->value + strlen(PREFIX), &p) || !(p >= 1 && p < INFINITY))
        return farout_setting_refuse(setting, "minkowski:P with a P of at least 1");
    enum metric_kind kind = p == 1   ? METRIC_MANHATTAN
                            : p == 2 ? METRIC_EUCLIDEAN
                                     : METRIC_MINKOWSKI;
    setting->options->metric = (struct metric){kind, p};
    return FAROUT_OK;
}

/* Whether `value` is NAME or NAME:INDEX. */
static bool names_device(const char *value, const char *name, int64_t *index)
{
    size_t length = strlen(name);
    if (strncmp(value, name, length) != 0)
        return false;
    return !value[length] ||
           (value[length] == ':' && farout_quantity_count(value + length + 1, index) &&
            *index <= INT_MAX);
}

static farout_status set_device(const struct setting *setting)
{
    const char *value = setting->value;
    int64_t index = 0;
    if (strcmp(value, "auto") == 0)
        setting->options->device = DEVICE_AUTO;
    else if (strcmp(value, "cpu") == 0)
        setting->options->device = DEVICE_CPU;
    else if (names_device(value, "cuda", &index))
        setting->options->device = DEVICE_CUDA;
    else if (names_device(value, "opencl", &index))
        setting->options->device = DEVICE_OPENCL;
    else
        return farout_setting_refuse(setting, "auto|cpu|cuda[:N]|opencl[:N]");
    setting->options->device_index = (int)index;
    setting->options->device_numbered = strchr(value, ':');
    return FAROUT_OK;
}

static const struct key keys[] = {
    {"k", set_k, FIELD(k)},
    {"n", farout_set_count, FIELD(n), .selection = SELECT_COUNT},
    {"fraction", farout_set_fraction, FIELD(fraction), .selection = SELECT_FRACTION},
    {"radius", farout_set_distance, FIELD(min_score), .selection = SELECT_RADIUS},
    {"min-score", farout_set_real, FIELD(min_score), .selection = SELECT_MIN_SCORE},
    {"score", farout_set_choice, FIELD(score), .choices = "kth|mean|median|sum|lof"},
    {"metric", set_metric, FIELD(metric.kind),
     .choices = "euclidean|manhattan|chebyshev|hamming|cosine|correlation|angle|minkowski:P"},
    {"threshold-hint", farout_set_real, FIELD(threshold_hint)},
    {"against", set_files, FIELD(reference)},
    {"train", set_files, FIELD(reference)},

    {"window", farout_set_count, FIELD(window)},
    {"exclusion", farout_set_whole, FIELD(exclusion)},
    {"no-normalize", farout_set_switch, FIELD(no_normalize)},

    {"lens", farout_set_list, FIELD(lens)},
    {"intervals", farout_set_count, FIELD(intervals), .initial = "10"},
    {"overlap", farout_set_share, FIELD(overlap), .initial = "0.3"},
    {"cover", farout_set_choice, FIELD(cover), .choices = "uniform|equal-count"},
    {"epsilon", farout_set_positive, FIELD(epsilon)},
    {"min-points", farout_set_count, FIELD(min_points)},

    {"tau", farout_set_count, FIELD(tau), .initial = "3"},
    {"min-dims", farout_set_count, FIELD(min_dims), .initial = "2"},
    {"method", farout_set_choice, FIELD(method), .choices = "pairs|signatures"},
    {"no-dbscan", farout_set_switch, FIELD(no_dbscan)},
    {"dbscan-radius", farout_set_positive, FIELD(dbscan_radius)},
    {"max-work", farout_set_positive, FIELD(max_work)},
    {"max-units", farout_set_positive, FIELD(max_units)},

    {"precision", farout_set_choice, FIELD(precision), .choices = "float64|float32"},
    {"condensed", farout_set_switch, FIELD(condensed)},
    {"bandwidth", farout_set_positive, FIELD(bandwidth)},
    {"log", farout_set_switch, FIELD(log)},

    {"columns", farout_set_list, FIELD(columns)},
    {"exclude", farout_set_list, FIELD(exclude)},
    {"id", farout_set_list, FIELD(id)},
    {"categorical", farout_set_list, FIELD(categorical)},
    {"names", farout_set_text, FIELD(names)},
    {"where", farout_set_texts, FIELD(where)},
    {"derive", farout_set_texts, FIELD(derive)},

    {"label", farout_set_text, FIELD(label)},
    {"weights", farout_set_choice, FIELD(weights), .choices = "uniform|distance"},
    {"select-k", farout_set_switch, FIELD(select_k)},

    {"scale", farout_set_choice, FIELD(scale), .choices = "auto|none|zscore|minmax|robust"},
    {"clip", farout_set_positive, FIELD(clip)},
    {"max-missing", set_max_missing, FIELD(max_missing)},
    {"missing", set_missing, FIELD(missing), .choices = "drop|mean|error"},
    {"na", farout_set_list, FIELD(na)},

    {"format", farout_set_text, FIELD(format)},
    {"dataset", farout_set_text, FIELD(dataset)},
    {"delimiter", set_delimiter, FIELD(delimiter)},
    {"header", farout_set_choice, FIELD(header), .choices = "auto|yes|no"},
    {"decimal", farout_set_choice, FIELD(decimal), .choices = "auto|point|comma"},
    {"skip-lines", farout_set_whole, FIELD(skip_lines)},
    {"drop-cache", farout_set_switch, FIELD(drop_cache)},
    {"shuffle", farout_set_whole, FIELD(shuffle_seed)},

    {"device", set_device, FIELD(device), .choices = "auto|cpu|cuda|opencl"},
    {"threads", set_threads, FIELD(threads)},
    {"memory", farout_set_size, FIELD(memory)},
    {"device-memory", farout_set_size, FIELD(device_memory)},
    {"temp-dir", farout_set_text, FIELD(temp_dir)},
    {"checkpoint", farout_set_text, FIELD(checkpoint)},

    {"raw-text", farout_set_switch, FIELD(raw_text)},
    {"explain", farout_set_switch, FIELD(explain)},
    {"top-column", farout_set_switch, FIELD(top_column)},
    {"report", farout_set_switch, FIELD(report)},
    {"command-line", farout_set_text, FIELD(command_line)},
    {"emit", farout_set_choice, FIELD(emit), .choices = "none|outliers|inliers|all|unscored"},
    {"max-outliers", farout_set_share, FIELD(max_outliers), .initial = "1"},
    {"max-dropped", set_max_dropped, FIELD(max_dropped)},
    {0},
};

static const struct key *const tables[] = {keys, farout_tuning_keys};

/* The keys of all the tables in turn, and then NULL. */
static const struct key *key_at(size_t index)
{
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const struct key *key = tables[i]; key->name; key++)
            if (index-- == 0)
                return key;
    return NULL;
}

const char *farout_options_choices(const char *name)
{
    const struct key *key;
    for (size_t i = 0; (key = key_at(i)); i++)
        if (strcmp(key->name, name) == 0)
            return key->choices;
    return NULL;
}

static farout_status set(farout_options *options, const struct key *key, const char *value,
                         farout_error *error)
{
    return key->set(&(struct setting){options, key, value, (char *)options + key->offset, error});
}

farout_status farout_options_new(farout_options **options, farout_error *error)
{
    *options = malloc(sizeof **options);
    if (!*options)
        return FAROUT_FAIL_MEMORY(error);
    **options = (farout_options){.k = 5,
                                 .n = 30,
                                 .max_missing = 0.05,
                                 .max_dropped = 1,
                                 .threshold_hint = NAN,
                                 .exclusion = -1,
                                 .shuffle_seed = -1};
    const struct key *key;
    for (size_t i = 0; (key = key_at(i)); i++) {
        farout_status status = key->initial ? set(*options, key, key->initial, error) : FAROUT_OK;
        if (status != FAROUT_OK) {
            farout_options_free(*options);
            *options = NULL;
            return status;
        }
    }
    return FAROUT_OK;
}

void farout_options_free(farout_options *options)
{
    if (!options)
        return;
    const struct key *key;
    for (size_t i = 0; (key = key_at(i)); i++) {
        void *field = (char *)options + key->offset;
        if (key->set == farout_set_text || key->set == farout_set_list)
            free(*(char **)field);
        else if (key->set == farout_set_texts)
            farout_texts_free(field);
    }
    farout_input_free(options->reference);
    free(options);
}

static farout_status check_one_selection(const farout_options *options, const struct key *key,
                                         farout_error *error)
{
    for (const struct key *other = keys; other->name; other++) {
        if (other != key && other->selection && other->selection == options->selection)
            return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                               "%s%s and %s%s both say which rows to report: give only one",
                               key_dashes(other), other->name, key_dashes(key), key->name);
    }
    return FAROUT_OK;
}

farout_status farout_options_set(farout_options *options, const char *key, const char *value,
                                 farout_error *error)
{
    if (!options || !key || !value)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "farout_options_set was given NULL");
    const struct key *known;
    for (size_t i = 0; (known = key_at(i)); i++) {
        if (strcmp(known->name, key) != 0)
            continue;
        if (known->selection)
            FAROUT_TRY(check_one_selection(options, known, error));
        FAROUT_TRY(set(options, known, value, error));
        if (known->selection)
            options->selection = known->selection;
        return FAROUT_OK;
    }
    return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "unknown option '%s'", key);
}

farout_status farout_options_set_reference(farout_options *options, const farout_input *reference,
                                           farout_error *error)
{
    if (!options)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "farout_options_set_reference needs options");
    farout_input *copy = NULL;
    if (reference)
        FAROUT_TRY(farout_input_copy(reference, &copy, error));
    farout_input_free(options->reference);
    options->reference = copy;
    return FAROUT_OK;
}

const farout_input *farout_options_reference(const farout_options *options)
{
    return options->reference;
}

farout_status farout_options_check(const farout_options *options, farout_error *error)
{
    if (options->condensed && options->reference)
        return FAROUT_FAIL(
            error, FAROUT_ERROR_USAGE,
            "--condensed is for the distances within one table, so not with --against");
    if (options->selection == SELECT_RADIUS && options->score != SCORE_KTH)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "--radius needs --score kth; with another score use --min-score");
    if (options->emit == EMIT_INLIERS && options->selection == SELECT_DEFAULT)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "--emit inliers removes rows, so it needs a cut-off that says which: "
                           "-n, --fraction, --radius or --min-score");
    return farout_tuning_check(options, error);
}

void farout_options_on_progress(farout_options *options, farout_progress_fn *callback,
                                void *context)
{
    options->callbacks.progress = callback;
    options->callbacks.progress_context = context;
}

void farout_options_on_notice(farout_options *options, farout_notice_fn *callback, void *context)
{
    options->callbacks.notice = callback;
    options->callbacks.notice_context = context;
}

void farout_options_on_cancel(farout_options *options, farout_cancel_fn *callback, void *context)
{
    options->callbacks.cancel = callback;
    options->callbacks.cancel_context = context;
}
