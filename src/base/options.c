/* The table of option keys, and how each kind of value is checked and stored. */
#include "base/options.h"

#include "base/input.h"
#include "base/quantity.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_THREADS = 4096 };

struct key;

/* One option being set. `field` points at the key's member of `options`. */
struct setting {
    farout_options *options;
    const struct key *key;
    const char *value;
    void *field;
    farout_error *error;
};

/* Stores the value, or fails and changes nothing. */
typedef farout_status setter_fn(const struct setting *setting);

struct key {
    const char *name;
    setter_fn *set;
    size_t offset;
    const char *choices;      /* for set_choice: "a|b|c", in the order of the field's enum */
    enum selection selection; /* for the keys that say which rows to report */
};

static const char *dashes(const struct key *key)
{
    return key->name[1] ? "--" : "-";
}

static farout_status refuse(const struct setting *setting, const char *expected)
{
    return FAROUT_FAIL(setting->error, FAROUT_ERROR_USAGE, "%s%s takes %s, not '%s'",
                       dashes(setting->key), setting->key->name, expected, setting->value);
}

static farout_status set_count(const struct setting *setting)
{
    int64_t count;
    if (!farout_quantity_count(setting->value, &count) || count < 1)
        return refuse(setting, "a whole number of at least 1");
    *(int64_t *)setting->field = count;
    return FAROUT_OK;
}

static farout_status set_k(const struct setting *setting)
{
    FAROUT_TRY(set_count(setting));
    setting->options->k_given = true;
    return FAROUT_OK;
}

static farout_status set_threads(const struct setting *setting)
{
    int64_t count;
    if (!farout_quantity_count(setting->value, &count) || count < 1 || count > MAX_THREADS)
        return refuse(setting, "a whole number from 1 to 4096");
    *(size_t *)setting->field = (size_t)count;
    return FAROUT_OK;
}

static farout_status set_size(const struct setting *setting)
{
    size_t bytes;
    if (!farout_quantity_size(setting->value, &bytes) || bytes == 0)
        return refuse(setting, "a size such as 256M or 4G");
    *(size_t *)setting->field = bytes;
    return FAROUT_OK;
}

static farout_status set_score(const struct setting *setting)
{
    double score;
    if (!farout_quantity_real(setting->value, &score))
        return refuse(setting, "a number");
    *(double *)setting->field = score == 0 ? 0 : score; /* never -0 */
    return FAROUT_OK;
}

static farout_status set_distance(const struct setting *setting)
{
    double distance;
    if (!farout_quantity_real(setting->value, &distance) || distance < 0)
        return refuse(setting, "a number of at least 0");
    *(double *)setting->field = fabs(distance); /* never -0 */
    return FAROUT_OK;
}

static farout_status set_fraction(const struct setting *setting)
{
    double fraction;
    if (!farout_quantity_real(setting->value, &fraction) || fraction <= 0 || fraction > 1)
        return refuse(setting, "a number above 0 and at most 1");
    *(double *)setting->field = fraction;
    return FAROUT_OK;
}

static farout_status set_switch(const struct setting *setting)
{
    bool yes = strcmp(setting->value, "yes") == 0;
    if (!yes && strcmp(setting->value, "no") != 0)
        return refuse(setting, "yes|no");
    *(bool *)setting->field = yes;
    return FAROUT_OK;
}

static farout_status set_choice(const struct setting *setting)
{
    const char *choice = setting->key->choices;
    for (unsigned index = 0; *choice; index++) {
        size_t length = strcspn(choice, "|");
        if (strlen(setting->value) == length && memcmp(setting->value, choice, length) == 0) {
            *(unsigned *)setting->field = index;
            return FAROUT_OK;
        }
        choice += length + (choice[length] == '|');
    }
    return refuse(setting, setting->key->choices);
}

static farout_status set_text(const struct setting *setting)
{
    char *copy = strdup(setting->value);
    if (!copy)
        return FAROUT_FAIL_MEMORY(setting->error);
    free(*(char **)setting->field);
    *(char **)setting->field = copy;
    return FAROUT_OK;
}

/* A list that is given again grows, and the empty text clears it. */
static farout_status set_list(const struct setting *setting)
{
    char **list = setting->field, *longer = NULL;
    if (*setting->value &&
        asprintf(&longer, "%s%s%s", *list ? *list : "", *list ? "," : "", setting->value) < 0)
        return FAROUT_FAIL_MEMORY(setting->error);
    free(*list);
    *list = longer;
    return FAROUT_OK;
}

/* A path may have commas in it, so each setting adds one whole path. */
static farout_status set_files(const struct setting *setting)
{
    if (*setting->value)
        return farout_input_append(setting->field, setting->value, setting->error);
    return farout_options_set_reference(setting->options, NULL, setting->error);
}

static farout_status set_whole(const struct setting *setting)
{
    int64_t number;
    if (!farout_quantity_count(setting->value, &number))
        return refuse(setting, "a whole number of at least 0");
    *(int64_t *)setting->field = number;
    return FAROUT_OK;
}

static farout_status set_positive(const struct setting *setting)
{
    double number;
    if (!farout_quantity_real(setting->value, &number) || number <= 0)
        return refuse(setting, "a number above 0");
    *(double *)setting->field = number;
    return FAROUT_OK;
}

static farout_status set_share(const struct setting *setting)
{
    double share;
    if (!farout_quantity_real(setting->value, &share) || share < 0 || share > 1)
        return refuse(setting, "a number from 0 to 1");
    *(double *)setting->field = share;
    return FAROUT_OK;
}

static farout_status set_delimiter(const struct setting *setting)
{
    static const char *const names[][2] = {{"auto", ""},   {"comma", ","},     {"semicolon", ";"},
                                           {"tab", "\t"},  {"\\t", "\t"},      {"pipe", "|"},
                                           {"space", " "}, {"whitespace", " "}};
    const char *value = setting->value;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (strcmp(value, names[i][0]) == 0) {
            *(char *)setting->field = *names[i][1];
            return FAROUT_OK;
        }
    }
    if (strlen(value) != 1 || *value & 0x80 || strchr("\"#.+-eE0123456789\r\n", *value))
        return refuse(setting, "comma, semicolon, tab, pipe, space, or one character that is not "
                               "a quote, a # or part of a number");
    *(char *)setting->field = *value;
    return FAROUT_OK;
}

static farout_status set_metric(const struct setting *setting)
{
    static const char PREFIX[] = "minkowski:";
    if (strncmp(setting->value, PREFIX, strlen(PREFIX)) != 0)
        return set_choice(setting);
    double p;
    if (!farout_quantity_real(setting->value + strlen(PREFIX), &p) || !(p >= 1 && p < INFINITY))
        return refuse(setting, "minkowski:P with a P of at least 1");
    enum metric_kind kind = p == 1   ? METRIC_MANHATTAN
                            : p == 2 ? METRIC_EUCLIDEAN
                                     : METRIC_MINKOWSKI;
    setting->options->metric = (struct metric){kind, p};
    return FAROUT_OK;
}

static farout_status set_device(const struct setting *setting)
{
    const char *value = setting->value;
    int64_t index = 0;
    if (strcmp(value, "auto") == 0)
        setting->options->device = DEVICE_AUTO;
    else if (strcmp(value, "cpu") == 0)
        setting->options->device = DEVICE_CPU;
    else if (strcmp(value, "cuda") == 0 ||
             (strncmp(value, "cuda:", 5) == 0 && farout_quantity_count(value + 5, &index) &&
              index <= INT_MAX))
        setting->options->device = DEVICE_CUDA;
    else
        return refuse(setting, "auto|cpu|cuda[:N]");
    setting->options->device_index = (int)index;
    return FAROUT_OK;
}

#define FIELD(name) .offset = offsetof(farout_options, name)

static const struct key keys[] = {
    {"k", set_k, FIELD(k)},
    {"n", set_count, FIELD(n), .selection = SELECT_COUNT},
    {"fraction", set_fraction, FIELD(fraction), .selection = SELECT_FRACTION},
    {"radius", set_distance, FIELD(min_score), .selection = SELECT_RADIUS},
    {"min-score", set_score, FIELD(min_score), .selection = SELECT_MIN_SCORE},
    {"score", set_choice, FIELD(score), .choices = "kth|mean|median|sum|lof"},
    {"metric", set_metric, FIELD(metric.kind),
     .choices = "euclidean|manhattan|chebyshev|hamming|cosine|correlation|angle|minkowski:P"},
    {"algorithm", set_choice, FIELD(algorithm), .choices = "default|brute"},
    {"threshold-hint", set_score, FIELD(threshold_hint)},
    {"against", set_files, FIELD(reference)},
    {"train", set_files, FIELD(reference)},

    {"precision", set_choice, FIELD(precision), .choices = "float64|float32"},
    {"condensed", set_switch, FIELD(condensed)},
    {"bandwidth", set_positive, FIELD(bandwidth)},
    {"log", set_switch, FIELD(log)},

    {"columns", set_list, FIELD(columns)},
    {"exclude", set_list, FIELD(exclude)},
    {"id", set_list, FIELD(id)},
    {"categorical", set_list, FIELD(categorical)},
    {"names", set_text, FIELD(names)},

    {"label", set_text, FIELD(label)},
    {"weights", set_choice, FIELD(weights), .choices = "uniform|distance"},
    {"select-k", set_switch, FIELD(select_k)},

    {"scale", set_choice, FIELD(scale), .choices = "default|none|zscore|minmax|robust"},
    {"clip", set_positive, FIELD(clip)},
    {"max-missing", set_share, FIELD(max_missing)},
    {"missing", set_choice, FIELD(missing), .choices = "drop|mean|error"},
    {"na", set_list, FIELD(na)},

    {"format", set_text, FIELD(format)},
    {"dataset", set_text, FIELD(dataset)},
    {"delimiter", set_delimiter, FIELD(delimiter)},
    {"header", set_choice, FIELD(header), .choices = "auto|yes|no"},
    {"decimal", set_choice, FIELD(decimal), .choices = "auto|point|comma"},
    {"skip-lines", set_whole, FIELD(skip_lines)},
    {"drop-cache", set_switch, FIELD(drop_cache)},
    {"shuffle", set_whole, FIELD(shuffle_seed)},

    {"device", set_device, FIELD(device)},
    {"threads", set_threads, FIELD(threads)},
    {"memory", set_size, FIELD(memory)},
    {"device-memory", set_size, FIELD(device_memory)},
    {"temp-dir", set_text, FIELD(temp_dir)},

    {"raw-text", set_switch, FIELD(raw_text)},
    {0},
};

farout_status farout_options_new(farout_options **options, farout_error *error)
{
    *options = malloc(sizeof **options);
    if (!*options)
        return FAROUT_FAIL_MEMORY(error);
    **options = (farout_options){
        .k = 5, .n = 30, .threshold_hint = NAN, .max_missing = 0.05, .shuffle_seed = -1};
    return FAROUT_OK;
}

void farout_options_free(farout_options *options)
{
    if (!options)
        return;
    for (const struct key *key = keys; key->name; key++) {
        if (key->set == set_text || key->set == set_list)
            free(*(char **)((char *)options + key->offset));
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
                               dashes(other), other->name, dashes(key), key->name);
    }
    return FAROUT_OK;
}

farout_status farout_options_set(farout_options *options, const char *key, const char *value,
                                 farout_error *error)
{
    if (!options || !key || !value)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "farout_options_set was given NULL");
    for (const struct key *known = keys; known->name; known++) {
        if (strcmp(known->name, key) != 0)
            continue;
        if (known->selection)
            FAROUT_TRY(check_one_selection(options, known, error));
        struct setting setting = {options, known, value, (char *)options + known->offset, error};
        FAROUT_TRY(known->set(&setting));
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
    return FAROUT_OK;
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
