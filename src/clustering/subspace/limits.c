/* Refuses a search that would take too long or find too much, and says what would not. */
#include "clustering/subspace/cost.h"
#include "job/settings/clustering.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_MAX_WORK 1e12
#define DEFAULT_MAX_UNITS 1e8

/* Signatures neither prune nor group ties, so on a CPU one binary column of 1,200 rows takes them
 * half an hour of a core, for an answer that pairs give at once. Whoever wants that must say so. */
#define DEFAULT_MAX_HOST_HASHING 1e11

/* A search that was admitted may pass a limit by this factor, as its forecast is from a sample. */
#define LEEWAY 4

/* The steps that a forecast may take just to say by how much a search is too large. */
#define PATIENCE 5e7

enum { MOST_NOTCHES = 60 }; /* of 1, 2, 5, 10, ...: twenty powers of ten */

static double most_steps(const struct clustering_settings *settings)
{
    return settings->max_work ? settings->max_work : DEFAULT_MAX_WORK;
}

static double most_listed(const struct clustering_settings *settings)
{
    return settings->max_units ? settings->max_units : DEFAULT_MAX_UNITS;
}

struct spelled farout_spell(double count)
{
    struct spelled spelled = {"over 1e308"};
    if (count < 1e6) {
        snprintf(spelled.text, sizeof spelled.text, "%.0f", count);
    } else if (count <= DBL_MAX) {
        char plain[32]; /* such as 1.2e+13, in any locale */
        snprintf(plain, sizeof plain, "%.1e", count);
        const char *mark = strrchr(plain, 'e');
        snprintf(spelled.text, sizeof spelled.text, "%c%s%.*se%ld", plain[0],
                 mark[-1] == '0' ? "" : ".", mark[-1] != '0', mark - 1, strtol(mark + 1, NULL, 10));
    }
    return spelled;
}

/* The method of signatures lists every unit, and checks each against every column. */
static farout_status forecast_method(const struct unit_index *index, double patience,
                                     struct cost *cost, farout_error *error)
{
    const struct clustering_settings *settings = index->job->clustering;
    struct cost limit = {
        .steps = most_steps(settings), .units = INFINITY, .listed = most_listed(settings)};
    if (settings->method == METHOD_SIGNATURES)
        limit = (struct cost){.steps = INFINITY, .units = limit.listed, .listed = INFINITY};
    FAROUT_TRY(farout_forecast(index, limit, patience, cost, error));
    if (settings->method == METHOD_SIGNATURES) {
        cost->listed = cost->units;
        cost->steps = 2 * index->units + cost->units * index->shape.columns * index->shape.members;
    }
    return FAROUT_OK;
}

static bool within_limits(const struct clustering_settings *settings, struct cost cost)
{
    return cost.steps <= most_steps(settings) && cost.listed <= most_listed(settings);
}

/* ---- Suggestions ---- */

/* Changes the index so that the search is easier, the more so the higher the notch. */
typedef farout_status easing_fn(struct unit_index *index, size_t notch, farout_error *error);

static farout_status raise_min_dims(struct unit_index *index, size_t notch, farout_error *error)
{
    (void)error;
    index->shape.least = (uint32_t)((size_t)index->job->clustering->min_dims + notch);
    return FAROUT_OK;
}

/* The round values below the given epsilon, from notch 1. */
static double round_epsilon(const struct clustering_settings *settings, size_t notch)
{
    static const int leads[] = {5, 2, 1};
    int power = (int)floor(log10(settings->epsilon));
    for (int i = 0;; i++) {
        char text[32];
        snprintf(text, sizeof text, "%de%d", leads[i % 3], power - i / 3);
        double epsilon = strtod(text, NULL);
        if (epsilon < settings->epsilon && --notch == 0)
            return max_real(epsilon, DBL_TRUE_MIN);
    }
}

static farout_status lower_epsilon(struct unit_index *index, size_t notch, farout_error *error)
{
    return farout_unit_index_build(index, round_epsilon(index->job->clustering, notch), error);
}

/* Finds the lowest notch up to `most` that is within the limits, or 0. */
static farout_status find_notch(struct unit_index *index, easing_fn *ease, size_t most,
                                size_t *notch, farout_error *error)
{
    *notch = 0;
    for (size_t refused = 0, trial = most; trial > refused;) {
        struct cost cost;
        FAROUT_TRY(ease(index, trial, error));
        FAROUT_TRY(forecast_method(index, 0, &cost, error));
        if (within_limits(index->job->clustering, cost))
            *notch = trial;
        else
            refused = trial;
        /* The answer is usually one of the first few. */
        trial = min_size((refused + *notch) / 2, 2 * refused + 2);
    }
    return FAROUT_OK;
}

static farout_status suggest(struct unit_index *index, char *text, size_t size, farout_error *error)
{
    const struct clustering_settings *settings = index->job->clustering;
    struct unit_shape shape = index->shape;
    size_t dims, epsilon;
    FAROUT_TRY(find_notch(index, raise_min_dims, shape.columns - shape.least, &dims, error));
    index->shape = shape;
    FAROUT_TRY(find_notch(index, lower_epsilon, MOST_NOTCHES, &epsilon, error));
    if (dims && epsilon)
        snprintf(text, size, "try --min-dims %zu or --epsilon %g", shape.least + dims,
                 round_epsilon(settings, epsilon));
    else if (epsilon)
        snprintf(text, size, "try --epsilon %g", round_epsilon(settings, epsilon));
    else if (dims)
        snprintf(text, size,
                 "tied values keep any smaller --epsilon from helping, so try "
                 "--min-dims %zu",
                 shape.least + dims);
    else
        snprintf(text, size,
                 "neither --epsilon nor --min-dims helps alone, so leave out columns "
                 "with many ties or use fewer rows");
    return FAROUT_OK;
}

farout_status farout_limits_admit(struct unit_index *index, struct cost *cost, farout_error *error)
{
    const struct clustering_settings *settings = index->job->clustering;
    FAROUT_TRY(forecast_method(index, PATIENCE, cost, error));
    if (within_limits(settings, *cost))
        return FAROUT_OK;
    char advice[160];
    struct spelled units = farout_spell(index->units);
    FAROUT_TRY(suggest(index, advice, sizeof advice, error));
    bool many = cost->listed > most_listed(settings);
    return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                       "the columns have %s dense units, and the search would %s %s %s %s, "
                       "where the limit is %s; %s, or raise %s%s",
                       units.text, many ? "list" : "take", cost->is_partial ? "over" : "about",
                       farout_spell(many ? cost->listed : cost->steps).text,
                       many ? "units" : "steps",
                       farout_spell(many ? most_listed(settings) : most_steps(settings)).text,
                       advice, many ? "--max-units" : "--max-work",
                       settings->method == METHOD_SIGNATURES ? "; --method pairs needs less" : "");
}

farout_status farout_limits_admit_slices(const struct unit_index *index, bool on_host,
                                         double slices, double steps, farout_error *error)
{
    const struct clustering_settings *settings = index->job->clustering;
    double limit = on_host && !settings->max_work ? DEFAULT_MAX_HOST_HASHING : most_steps(settings);
    if (steps <= limit)
        return FAROUT_OK;
    return FAROUT_FAIL(
        error, FAROUT_ERROR_DATA,
        "hashing %s dense units in %s slice%s would take about %s steps, and the "
        "limit is %s; use --method pairs, which prunes and takes tied rows as a block, or "
        "more memory or a smaller --epsilon, or raise --max-work",
        farout_spell(index->units).text, farout_spell(slices).text, slices == 1 ? "" : "s",
        farout_spell(steps).text, farout_spell(limit).text);
}

farout_status farout_limits_watch(const struct clustering_settings *settings, struct cost spent,
                                  farout_error *error)
{
    bool many = spent.listed > LEEWAY * most_listed(settings);
    if (!many && spent.steps <= LEEWAY * most_steps(settings))
        return FAROUT_OK;
    return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                       "the search has passed %d times its limit of %s %s, in rows that the "
                       "estimate missed; raise --min-dims, lower --epsilon, or raise %s",
                       LEEWAY,
                       farout_spell(many ? most_listed(settings) : most_steps(settings)).text,
                       many ? "units" : "steps", many ? "--max-units" : "--max-work");
}
