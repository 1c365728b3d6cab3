/* Scaling makes columns in different units count alike. Columns in one unit are better left as they
 * are, since scaling would magnify the noise of the faint ones. */
#include "table/scaling.h"

#include "source/store.h"
#include "table/notices.h"
#include "table/semantic_types.h"

#include <float.h>
#include <stdlib.h>

#define UNITS_APART 10

/* The widest range that is taken for rounding errors, as a share of the values' magnitude. That of
 * float64 also covers text with 15 digits. */
#define FLOAT32_NOISE (8 * FLT_EPSILON)
#define FLOAT64_NOISE (64 * DBL_EPSILON)
#define NOISE_PER_SPREAD 0x1p-10 /* the most that such errors may amount to once scaled */

const char *farout_scale_name(enum scale_kind kind)
{
    static const char *const names[] = {[SCALE_AUTO] = "auto",
                                        [SCALE_NONE] = "none",
                                        [SCALE_ZSCORE] = "zscore",
                                        [SCALE_MINMAX] = "minmax",
                                        [SCALE_ROBUST] = "robust"};
    return names[kind];
}

static void set_scale(struct scaling *scaling, size_t j, double prescale, double centre,
                      double spread)
{
    /* A column with no spread is only centred, so that a new value in it shows at its own size. */
    bool flat = !(spread > 0);
    scaling->prescale[j] = flat ? 1 : prescale;
    scaling->centre[j] = flat ? centre / prescale : centre;
    scaling->spread[j] = flat ? 1 : spread;
}

/* ---- The kind ---- */

/* Whether the names say that the numeric columns share a unit: x, y and z, or one wide vector. */
static bool is_named_as_one_unit(const struct table *table)
{
    size_t first = table->categorical_count, count = table->used_count - first;
    size_t axes = 0, elements = 0;
    for (size_t j = first; j < table->used_count; j++) {
        struct text name = text_of(used_column(table, j)->name);
        axes += farout_text_is_any_case(name, "x") || farout_text_is_any_case(name, "y") ||
                farout_text_is_any_case(name, "z");
        elements += farout_same_vector(&table->source, table->used[first], table->used[j]);
    }
    return (count == 3 && axes == count) || (count >= WIDE_VECTOR && elements == count);
}

bool farout_scaling_choose(struct table *table)
{
    const struct table_settings *settings = table->job->table;
    const struct store *store = table->source.store;
    struct scaling *scaling = &table->scaling;
    if (has_positions(table) || (settings->per_group && !is_group(table))) {
        scaling->kind = SCALE_NONE;
        return true;
    }
    bool recorded = store && (settings->scale == SCALE_AUTO || settings->scale == store->scale);
    scaling->kind = recorded ? store->scale : settings->scale;
    if (scaling->kind == SCALE_AUTO && (table->source.is_matrix || table->job->unscaled ||
                                        table->job->legacy_defaults || is_named_as_one_unit(table)))
        scaling->kind = SCALE_NONE;
    scaling->clip = recorded && settings->clip == 0 ? store->clip : settings->clip;
    recorded &= table->source.rows == table->source.all_positions && !uses_derived_column(table) &&
                !is_group(table);
    for (size_t j = 0; recorded && j < table->used_count; j++) {
        const struct stored_scale *scale = &store->scales[table->used[j]];
        set_scale(scaling, j, scale->prescale, scale->centre, scale->spread);
    }
    return recorded || scaling->kind == SCALE_NONE;
}

/* ---- Columns that are constant but for rounding errors ---- */

/* Whether the value is a float32, either exactly or as text spells one. The column's declared type
 * must not count, since a table gives one answer in every format. */
static bool may_be_float32(double value)
{
    float single = (float)value;
    bool found = single == value;
    for (int digits = FLT_DIG; digits <= FLT_DECIMAL_DIG && !found; digits++) {
        char text[NUMBER_TEXT_SIZE];
        snprintf(text, sizeof text, "%.*g", digits, single);
        found = strtod(text, NULL) == value;
    }
    return found;
}

static bool is_exact_integer(double value)
{
    return fabs(value) < 0x1p53 && value == floor(value);
}

/* Integers are never taken for noise: 20240101 and 20240104 are neighbours in float32. */
static bool is_noise(const struct summary *summary)
{
    double min = summary->min, max = summary->max, magnitude = fmax(-min, max);
    if (!(min < max) || max - min > 2 * FLOAT32_NOISE * magnitude ||
        (is_exact_integer(min) && is_exact_integer(max)))
        return false;
    if (max - min <= FLOAT64_NOISE * magnitude)
        return true;
    return magnitude >= FLT_MIN && magnitude <= FLT_MAX &&
           (float)max - (float)min <= FLOAT32_NOISE * (float)magnitude && may_be_float32(min) &&
           may_be_float32(max);
}

/* Noise gets a constant column's spread of 1, or more if the noise would show even then. */
static double zscore_spread(const struct table *table, const struct summary *summary)
{
    if (table->job->table->scale != SCALE_AUTO || table->job->legacy_defaults || !is_noise(summary))
        return summary->deviation;
    double spread = (summary->max - summary->min) / NOISE_PER_SPREAD;
    return spread > 1 ? spread * summary->prescale : 0;
}

/* ---- Whether the units differ ---- */

/* 0 for a column that counts as constant. */
static double deviation_of(const struct summary *summary)
{
    bool varies = summary->max > summary->min && !is_noise(summary);
    return varies ? summary->deviation / summary->prescale : 0;
}

/* The used columns with the largest and the smallest deviation, of those that vary. */
struct contrast {
    size_t varying, widest, narrowest;
};

static struct contrast find_contrast(const struct table *table, const struct summary *summaries)
{
    struct contrast contrast = {0};
    for (size_t j = table->categorical_count; j < table->used_count; j++) {
        double deviation = deviation_of(&summaries[j]);
        if (deviation == 0)
            continue;
        if (contrast.varying++ == 0)
            contrast.widest = contrast.narrowest = j;
        if (deviation > deviation_of(&summaries[contrast.widest]))
            contrast.widest = j;
        if (deviation < deviation_of(&summaries[contrast.narrowest]))
            contrast.narrowest = j;
    }
    return contrast;
}

/* Images and embeddings have some faint columns, such as a corner pixel that is seldom inked. So in
 * a wide table a third of the columns must be faint, and in their extremes too. */
static bool units_differ(const struct table *table, const struct summary *summaries,
                         struct contrast contrast)
{
    if (contrast.varying == 0)
        return false;
    bool wide = contrast.varying >= WIDE_VECTOR;
    double largest = deviation_of(&summaries[contrast.widest]);
    size_t faint = 0;
    for (size_t j = table->categorical_count; j < table->used_count; j++) {
        double deviation = deviation_of(&summaries[j]);
        faint += deviation > 0 && UNITS_APART * deviation <= largest &&
                 (!wide || summaries[j].max - summaries[j].min < largest);
    }
    return wide ? 3 * faint >= contrast.varying : faint > 0;
}

/* A used column whose rounding errors are large beside what the others vary by, or used_count. */
static size_t find_large_noise(const struct table *table, const struct summary *summaries,
                               struct contrast contrast)
{
    for (size_t j = table->categorical_count; j < table->used_count && contrast.varying > 0; j++)
        if (is_noise(&summaries[j]) && UNITS_APART * (summaries[j].max - summaries[j].min) >
                                           deviation_of(&summaries[contrast.widest]))
            return j;
    return table->used_count;
}

farout_status farout_scaling_decide(struct table *table, const struct summary *summaries,
                                    farout_error *error)
{
    if (table->scaling.kind != SCALE_AUTO)
        return FAROUT_OK;
    struct contrast contrast = find_contrast(table, summaries);
    bool differ = units_differ(table, summaries, contrast);
    size_t noisy = find_large_noise(table, summaries, contrast);
    table->scaling.kind = differ || noisy < table->used_count ? SCALE_ZSCORE : SCALE_NONE;
    bool quiet = table->inspecting || (is_group(table) && !table->job->min_score_given);
    if (table->scaling.kind == SCALE_NONE || quiet)
        return FAROUT_OK;

    farout_error reason;
    if (!differ)
        farout_describe(&reason, 0, "the rounding errors of column %s would count in the distances",
                        column_name(table, table->used[noisy]).text);
    else
        farout_describe(&reason, 0,
                        "column %s has a standard deviation of %.4g and column %s of %.4g",
                        column_name(table, table->used[contrast.widest]).text,
                        deviation_of(&summaries[contrast.widest]),
                        column_name(table, table->used[contrast.narrowest]).text,
                        deviation_of(&summaries[contrast.narrowest]));
    if (table->job->min_score_given)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "--min-score needs --scale here, since in %s %s: give --scale zscore if "
                           "the limit comes from a run that scaled, as one without options does, "
                           "or --scale none if it is in the table's own units",
                           farout_table_name(table), reason.message);
    farout_monitor_notice(table->job->monitor,
                          "scaled the columns by zscore, since %s; to keep their units, give "
                          "--scale none",
                          reason.message);
    return FAROUT_OK;
}

/* ---- Centres and spreads ---- */

/* Where nothing is squared, only a difference can overflow, and shrinking a column any further
 * could flush its quartiles to zero. */
static void relax_prescale(struct summary *summary)
{
    if (summary->prescale >= 1)
        return;
    double relaxed = fmax(-summary->min, summary->max) > DBL_MAX / 2 ? 0.5 : 1;
    summary->deviation = summary->deviation * relaxed / summary->prescale;
    summary->prescale = relaxed;
}

/* A column that is mostly one value has no interquartile range, and would stay in its own units. */
static double robust_spread(const struct table *table, const struct summary *summary,
                            const double quartiles[QUARTILES])
{
    double range = quartiles[2] - quartiles[0];
    return range > 0 || table->job->legacy_defaults ? range : summary->deviation;
}

farout_status farout_scaling_fit(struct table *table, struct summary *summaries,
                                 farout_error *error)
{
    struct scaling *scaling = &table->scaling;
    double(*quartiles)[QUARTILES] = NULL;
    farout_status status = FAROUT_OK;
    for (size_t j = 0; j < table->used_count && scaling->kind != SCALE_ZSCORE; j++)
        relax_prescale(&summaries[j]);
    if (scaling->kind == SCALE_ROBUST) {
        FAROUT_TRY(FAROUT_ALLOCATE(table->job->budget, quartiles, table->used_count, error));
        status = farout_quartiles(table, summaries, quartiles, error);
    }
    for (size_t j = table->categorical_count; j < table->used_count; j++) {
        const struct summary *summary = &summaries[j];
        double prescale = summary->prescale, min = summary->min * prescale;
        if (quartiles)
            set_scale(scaling, j, prescale, quartiles[j][1],
                      robust_spread(table, summary, quartiles[j]));
        else if (scaling->kind == SCALE_ZSCORE)
            set_scale(scaling, j, prescale, summary->mean, zscore_spread(table, summary));
        else
            set_scale(scaling, j, prescale, min, summary->max * prescale - min);
    }
    farout_release(quartiles);
    return status;
}

void farout_scaling_copy(struct table *table, const struct table *reference)
{
    struct scaling *scaling = &table->scaling;
    const struct scaling *from = &reference->scaling;
    size_t bytes = table->used_count * sizeof(double);
    scaling->kind = from->kind;
    scaling->clip = from->clip;
    memcpy(scaling->prescale, from->prescale, bytes);
    memcpy(scaling->centre, from->centre, bytes);
    memcpy(scaling->spread, from->spread, bytes);
    if (scaling->weights)
        memcpy(scaling->weights, from->weights, bytes);
}

farout_status farout_scaling_take_weights(struct table *table, farout_error *error)
{
    if (!table->scaling.weights)
        return FAROUT_OK;
    for (size_t c = 0; c < table->source.column_count; c++)
        if (table->source.columns[c].roles & ROLE_WEIGHTED &&
            table->verdicts[c].fate != FATE_USED && table->verdicts[c].fate != FATE_CATEGORICAL)
            return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                               "--weight: column %s of %s is left out of the distances; see "
                               "--columns and --categorical",
                               column_name(table, c).text, farout_table_name(table));
    for (size_t j = 0; j < table->used_count; j++) {
        const struct source_column *column = used_column(table, j);
        table->scaling.weights[j] = column->roles & ROLE_WEIGHTED ? column->weight : 1;
    }
    return FAROUT_OK;
}
