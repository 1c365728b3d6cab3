/* Refuses a search that would take too long or find too much, and suggests settings that pass. */
#include "clustering/subspace/limits.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_MAX_WORK 1e12
#define DEFAULT_MAX_UNITS 1e8

/* Signatures neither prune nor group ties, so on a CPU one binary column of 1,200 rows takes them
 * half an hour of a core, where pairs answer at once. Such a run needs an explicit --max-work. */
#define DEFAULT_MAX_CPU_SIGNATURE_WORK 1e11

/* An accepted search may exceed a limit by this factor, because its estimate is from a sample. */
#define OVERRUN_FACTOR 4

/* The steps that an estimate may take only to say by how much a search is too large. */
#define MAX_REFUSAL_STEPS 5e7

enum { MAX_EPSILON_LEVEL = 60 }; /* three levels for each of twenty powers of ten */

static double step_limit(const struct clustering_settings *settings)
{
    return settings->max_work ? settings->max_work : DEFAULT_MAX_WORK;
}

static double unit_limit(const struct clustering_settings *settings)
{
    return settings->max_units ? settings->max_units : DEFAULT_MAX_UNITS;
}

struct count_text farout_count_text(double count)
{
    struct count_text result = {"over 1e308"};
    if (count < 1e6) {
        snprintf(result.text, sizeof result.text, "%.0f", count);
    } else if (count <= DBL_MAX) {
        char plain[32]; /* such as 1.2e+13, in any locale */
        snprintf(plain, sizeof plain, "%.1e", count);
        const char *mark = strrchr(plain, 'e');
        snprintf(result.text, sizeof result.text, "%c%s%.*se%ld", plain[0],
                 mark[-1] == '0' ? "" : ".", mark[-1] != '0', mark - 1, strtol(mark + 1, NULL, 10));
    }
    return result;
}

/* The method of signatures lists every unit, and checks each against every column. */
static farout_status estimate_cost(const struct unit_index *index, double max_sample_steps,
                                   struct cost *cost, farout_error *error)
{
    const struct clustering_settings *settings = index->job->clustering;
    struct cost limit = {
        .steps = step_limit(settings), .units = INFINITY, .listed = unit_limit(settings)};
    if (settings->method == METHOD_SIGNATURES)
        limit = (struct cost){.steps = INFINITY, .units = limit.listed, .listed = INFINITY};
    FAROUT_TRY(farout_cost_estimate(index, limit, max_sample_steps, cost, error));
    if (settings->method == METHOD_SIGNATURES) {
        cost->listed = cost->units;
        cost->steps = 2 * index->units + cost->units * index->shape.columns * index->shape.members;
    }
    return FAROUT_OK;
}

static bool within_limits(const struct clustering_settings *settings, struct cost cost)
{
    return cost.steps <= step_limit(settings) && cost.listed <= unit_limit(settings);
}

/* ---- Suggestions ---- */

/* Changes the index so that the search is smaller, and the more so the higher the level. */
typedef farout_status restrict_fn(struct unit_index *index, size_t level, farout_error *error);

static farout_status raise_min_dims(struct unit_index *index, size_t level, farout_error *error)
{
    (void)error;
    index->shape.least = (uint32_t)((size_t)index->job->clustering->min_dims + level);
    return FAROUT_OK;
}

/* The round values (1, 2 or 5 times a power of ten) below --epsilon. Level 1 is the largest. */
static double round_epsilon(const struct clustering_settings *settings, size_t level)
{
    static const int leads[] = {5, 2, 1};
    int power = (int)floor(log10(settings->epsilon));
    for (int i = 0;; i++) {
        char text[32];
        snprintf(text, sizeof text, "%de%d", leads[i % 3], power - i / 3);
        double epsilon = strtod(text, NULL);
        if (epsilon < settings->epsilon && --level == 0)
            return max_real(epsilon, DBL_TRUE_MIN);
    }
}

static farout_status lower_epsilon(struct unit_index *index, size_t level, farout_error *error)
{
    return farout_unit_index_build(index, round_epsilon(index->job->clustering, level), error);
}

/* Finds the lowest level up to `most` whose search is within the limits, or 0 if there is none. */
static farout_status lowest_passing_level(struct unit_index *index, restrict_fn *restrict_search,
                                          size_t most, size_t *level, farout_error *error)
{
    *level = 0;
    for (size_t refused = 0, trial = most; trial > refused;) {
        struct cost cost;
        FAROUT_TRY(restrict_search(index, trial, error));
        FAROUT_TRY(estimate_cost(index, 0, &cost, error));
        if (within_limits(index->job->clustering, cost))
            *level = trial;
        else
            refused = trial;
        /* The answer is usually one of the first few. */
        trial = min_size((refused + *level) / 2, 2 * refused + 2);
    }
    return FAROUT_OK;
}

static farout_status suggest(struct unit_index *index, char *text, size_t size, farout_error *error)
{
    const struct clustering_settings *settings = index->job->clustering;
    struct unit_shape shape = index->shape;
    size_t dims, epsilon;
    FAROUT_TRY(
        lowest_passing_level(index, raise_min_dims, shape.columns - shape.least, &dims, error));
    index->shape = shape;
    FAROUT_TRY(lowest_passing_level(index, lower_epsilon, MAX_EPSILON_LEVEL, &epsilon, error));
    if (dims && epsilon)
        snprintf(text, size, "try --min-dims %zu or --epsilon %g", shape.least + dims,
                 round_epsilon(settings, epsilon));
    else if (epsilon)
        snprintf(text, size, "try --epsilon %g", round_epsilon(settings, epsilon));
    else if (dims)
        snprintf(text, size,
                 "tied values keep any smaller --epsilon from helping, so try --min-dims %zu",
                 shape.least + dims);
    else
        snprintf(text, size,
                 "neither --epsilon nor --min-dims helps alone, so leave out columns "
                 "with many ties or use fewer rows");
    return FAROUT_OK;
}

farout_status farout_limits_check(struct unit_index *index, struct cost *cost, farout_error *error)
{
    const struct clustering_settings *settings = index->job->clustering;
    FAROUT_TRY(estimate_cost(index, MAX_REFUSAL_STEPS, cost, error));
    if (within_limits(settings, *cost))
        return FAROUT_OK;
    char advice[160];
    struct count_text units = farout_count_text(index->units);
    FAROUT_TRY(suggest(index, advice, sizeof advice, error));
    bool too_many_units = cost->listed > unit_limit(settings);
    return FAROUT_FAIL(
        error, FAROUT_ERROR_DATA,
        "the columns have %s dense units, and the search would %s %s %s %s, "
        "where the limit is %s; %s, or raise %s%s",
        units.text, too_many_units ? "list" : "take", cost->is_partial ? "over" : "about",
        farout_count_text(too_many_units ? cost->listed : cost->steps).text,
        too_many_units ? "units" : "steps",
        farout_count_text(too_many_units ? unit_limit(settings) : step_limit(settings)).text,
        advice, too_many_units ? "--max-units" : "--max-work",
        settings->method == METHOD_SIGNATURES ? "; --method pairs needs less" : "");
}

farout_status farout_limits_check_slices(const struct unit_index *index, bool on_host,
                                         double slices, double steps, farout_error *error)
{
    const struct clustering_settings *settings = index->job->clustering;
    double limit =
        on_host && !settings->max_work ? DEFAULT_MAX_CPU_SIGNATURE_WORK : step_limit(settings);
    if (steps <= limit)
        return FAROUT_OK;
    return FAROUT_FAIL(
        error, FAROUT_ERROR_DATA,
        "hashing %s dense units in %s slice%s would take about %s steps, and the "
        "limit is %s; use --method pairs, which prunes and takes tied rows as a block, or "
        "more memory or a smaller --epsilon, or raise --max-work",
        farout_count_text(index->units).text, farout_count_text(slices).text,
        slices == 1 ? "" : "s", farout_count_text(steps).text, farout_count_text(limit).text);
}

farout_status farout_limits_check_spent(const struct clustering_settings *settings,
                                        struct cost spent, farout_error *error)
{
    bool too_many_units = spent.listed > OVERRUN_FACTOR * unit_limit(settings);
    if (!too_many_units && spent.steps <= OVERRUN_FACTOR * step_limit(settings))
        return FAROUT_OK;
    return FAROUT_FAIL(
        error, FAROUT_ERROR_DATA,
        "the search has passed %d times its limit of %s %s, in rows that the "
        "estimate missed; raise --min-dims, lower --epsilon, or raise %s",
        OVERRUN_FACTOR,
        farout_count_text(too_many_units ? unit_limit(settings) : step_limit(settings)).text,
        too_many_units ? "units" : "steps", too_many_units ? "--max-units" : "--max-work");
}
