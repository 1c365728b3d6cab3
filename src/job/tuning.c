/* The option keys of the outlier algorithms, and which algorithm takes which. */
#include "job/setting.h"

#include <math.h>
#include <string.h>

#define BIT(knob) (1U << (knob))
#define ESTIMATING (BIT(KNOB_ESTIMATES) | BIT(KNOB_SAMPLE_ROWS))
#define PUBLISHED (BIT(KNOB_ESTIMATE) | BIT(KNOB_SEED) | BIT(KNOB_BATCH_ROWS))
#define BUFFERED (PUBLISHED | BIT(KNOB_BUFFER_ROWS))
#define PARTITIONED (PUBLISHED | BIT(KNOB_PARTITION_ROWS))
#define STAGED (BIT(KNOB_CANDIDATE_BATCHES) | BIT(KNOB_SAMPLE_BATCHES) | BIT(KNOB_RANKED_BATCHES))

static const struct traits {
    const char *name;
    unsigned knobs;
    enum estimator estimator;
    bool needs_cpu, takes_reference;
} traits[] = {
    [ALGORITHM_DEFAULT] = {"default", BIT(KNOB_ESTIMATE), .takes_reference = true},
    [ALGORITHM_BRUTE] = {"brute", .takes_reference = true},
    [ALGORITHM_ORCA] = {"orca", PUBLISHED, .takes_reference = true},
    [ALGORITHM_DISKAWARE] = {"diskaware", BUFFERED | BIT(KNOB_NEIGHBOR_ROWS),
                             .estimator = ESTIMATOR_DOLPHIN},
    [ALGORITHM_DOLPHIN] = {"dolphin", BUFFERED | BIT(KNOB_INLIER_SHARE),
                           .estimator = ESTIMATOR_DOLPHIN, .needs_cpu = true},
    [ALGORITHM_DROID] = {"droid", BUFFERED | BIT(KNOB_NEIGHBOR_ROWS) | STAGED,
                         .estimator = ESTIMATOR_DOLPHIN},
    [ALGORITHM_DIODE] = {"diode", PARTITIONED | BIT(KNOB_OPTIMIZATIONS), .needs_cpu = true},
    [ALGORITHM_RBRP] = {"rbrp", PARTITIONED, .needs_cpu = true},
    [ALGORITHM_RAMASWAMY] = {"ramaswamy", PARTITIONED, .needs_cpu = true},
    [ALGORITHM_SOLVING_SET] = {"solving-set", .knobs = PUBLISHED},
};

/* Records that a knob was set, if it was. */
static farout_status note(const struct setting *setting, farout_status status)
{
    if (status == FAROUT_OK)
        setting->options->tuning.given |= BIT(setting->key - farout_tuning_keys);
    return status;
}

static farout_status set_count(const struct setting *setting)
{
    return note(setting, farout_set_count(setting));
}

static farout_status set_whole(const struct setting *setting)
{
    return note(setting, farout_set_whole(setting));
}

static farout_status set_share(const struct setting *setting)
{
    return note(setting, farout_set_share(setting));
}

static farout_status set_choice(const struct setting *setting)
{
    return note(setting, farout_set_choice(setting));
}

/* The bit that a word of that length names, or 0. */
static unsigned optimization_named(const char *word, size_t length)
{
    static const char *const names[] = {"rocn", "roco", "ppsn", "ppso"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strlen(names[i]) == length && memcmp(word, names[i], length) == 0)
            return BIT(i);
    return 0;
}

static farout_status set_optimizations(const struct setting *setting)
{
    const char *word = setting->value;
    unsigned bits = strcmp(word, "all") == 0 ? ALL_OPTIMIZATIONS : 0;
    for (bool more = !bits && strcmp(word, "none") != 0; more; word++) {
        size_t length = strcspn(word, ",");
        unsigned bit = optimization_named(word, length);
        if (!bit)
            return farout_setting_refuse(setting,
                                         "all, none, or a list of rocn, roco, ppsn and ppso");
        bits |= bit;
        word += length;
        more = *word == ',';
    }
    *(unsigned *)setting->field = bits;
    return note(setting, FAROUT_OK);
}

#define WHOLE(knob, name, setter) [knob] = {name, setter, FIELD(tuning.wholes[knob])}

const struct key farout_tuning_keys[] = {
    WHOLE(KNOB_SEED, "seed", set_whole),
    WHOLE(KNOB_ESTIMATES, "estimates", set_count),
    WHOLE(KNOB_SAMPLE_ROWS, "sample-rows", set_count),
    WHOLE(KNOB_BATCH_ROWS, "batch-rows", set_count),
    WHOLE(KNOB_NEIGHBOR_ROWS, "neighbor-rows", set_count),
    WHOLE(KNOB_BUFFER_ROWS, "buffer-rows", set_count),
    WHOLE(KNOB_CANDIDATE_BATCHES, "candidate-batches", set_whole),
    WHOLE(KNOB_SAMPLE_BATCHES, "sample-batches", set_whole),
    WHOLE(KNOB_RANKED_BATCHES, "ranked-batches", set_count),
    WHOLE(KNOB_PARTITION_ROWS, "partition-rows", set_count),
    [KNOB_ESTIMATE] = {"estimate", set_choice, FIELD(tuning.estimator),
                       .choices = "none|diskaware|dolphin"},
    [KNOB_INLIER_SHARE] = {"inlier-share", set_share, FIELD(tuning.inlier_share)},
    [KNOB_OPTIMIZATIONS] = {"optimizations", set_optimizations, FIELD(tuning.optimizations)},
    {"algorithm", farout_set_choice, FIELD(tuning.algorithm),
     .choices = "default|brute|orca|diskaware|dolphin|droid|diode|rbrp|ramaswamy|solving-set"},
    {0},
};

const char *farout_algorithm_name(enum algorithm algorithm)
{
    return traits[algorithm].name;
}

bool farout_algorithm_needs_cpu(enum algorithm algorithm)
{
    return traits[algorithm].needs_cpu;
}

enum estimator farout_tuning_estimator(const struct tuning *tuning)
{
    return tuning_has(tuning, KNOB_ESTIMATE) ? tuning->estimator
                                             : traits[tuning->algorithm].estimator;
}

/* The first of these knobs that was set, or NULL. */
static const char *first_given(const struct tuning *tuning, unsigned knobs)
{
    unsigned given = tuning->given & knobs;
    return given ? farout_tuning_keys[__builtin_ctz(given)].name : NULL;
}

/* The option that leaves nothing to estimate, or NULL. */
static const char *estimate_rival(const farout_options *options)
{
    if (options->selection == SELECT_RADIUS)
        return "radius";
    if (options->selection == SELECT_MIN_SCORE)
        return "min-score";
    if (!isnan(options->threshold_hint))
        return "threshold-hint";
    if (options->window)
        return "window";
    return options->reference ? "against" : NULL;
}

static farout_status check_estimating(const farout_options *options, farout_error *error)
{
    const struct tuning *tuning = &options->tuning;
    const char *rival = estimate_rival(options);
    const char *knob = first_given(tuning, ESTIMATING);
    if (farout_tuning_estimator(tuning) == ESTIMATOR_NONE)
        return knob ? FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                                  "--%s needs --estimate diskaware or --estimate dolphin", knob)
                    : FAROUT_OK;
    knob = first_given(tuning, ESTIMATING | BIT(KNOB_ESTIMATE));
    if (knob && rival)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "--%s is for estimating the threshold, so not with --%s", knob, rival);
    return FAROUT_OK;
}

farout_status farout_tuning_check(const farout_options *options, farout_error *error)
{
    const struct tuning *tuning = &options->tuning;
    const struct traits *algorithm = &traits[tuning->algorithm];
    unsigned knobs = algorithm->knobs;
    if (knobs & BIT(KNOB_ESTIMATE))
        knobs |= ESTIMATING | (tuning->estimator == ESTIMATOR_NONE ? 0 : BIT(KNOB_SEED));
    const char *refused = first_given(tuning, ~knobs);
    if (options->reference && !algorithm->takes_reference)
        refused = "against";
    if (refused)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "--algorithm %s does not take --%s",
                           algorithm->name, refused);
    if (algorithm->needs_cpu && options->device != DEVICE_AUTO && options->device != DEVICE_CPU)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "--algorithm %s runs only on the CPU; leave out --device",
                           algorithm->name);
    return check_estimating(options, error);
}
