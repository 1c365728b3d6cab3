/* Splits an outlier's distances among the columns. A column's share is its part of the terms that
 * the metric adds up, over all k neighbours. */
#include "explain/contributions.h"

#include "metric/metric.h"
#include "table/categories.h"
#include "table/position.h"

#include <inttypes.h>

farout_status farout_contributions_start(struct contributions *contributions,
                                         const struct neighborhoods *neighborhoods,
                                         farout_error *error)
{
    struct budget *budget = neighborhoods->job->budget;
    size_t width = neighborhoods->width, columns = neighborhoods->tables.reference->shape.columns;
    size_t members = neighborhoods->k + 1;
    *contributions = (struct contributions){.neighborhoods = neighborhoods};
    FAROUT_TRY(FAROUT_ALLOCATE(budget, contributions->members, members, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, contributions->point,
                               2 * columns + 3 * width + MOST_CAUSES * members, error));
    contributions->other_point = contributions->point + columns;
    contributions->values = contributions->other_point + columns;
    contributions->other_values = contributions->values + width;
    contributions->terms = contributions->other_values + width;
    contributions->cause_values = contributions->terms + width;
    return FAROUT_OK;
}

void farout_contributions_end(struct contributions *contributions)
{
    farout_release(contributions->members);
    farout_release(contributions->point);
}

/* ---- Shares ---- */

/* How far the outlier is, in one column, from the neighbour last read. Unequal categories are their
 * column's weight apart. */
static double difference(const struct contributions *contributions, size_t column)
{
    const struct table *table = contributions->neighborhoods->tables.reference;
    if (column < table->categorical_count)
        return contributions->values[column] != contributions->other_values[column]
                   ? column_weight(&table->scaling, column)
                   : 0;
    if (has_positions(table))
        return farout_position_difference(contributions->values, contributions->other_values,
                                          column);
    size_t j = table->shape.columns - table->used_count + column;
    return min_real(fabs(contributions->point[j] - contributions->other_point[j]), DBL_MAX);
}

/* No difference exceeds `unit`, so no power overflows. A Chebyshev distance belongs to the columns
 * that reach it, in equal parts. */
static void add_terms(struct contributions *contributions, struct metric metric, double unit)
{
    size_t width = contributions->neighborhoods->width, ties = 0;
    double largest = 0;
    for (size_t j = 0; metric.kind == METRIC_CHEBYSHEV && j < width; j++) {
        double size = difference(contributions, j);
        ties = size > largest ? 1 : ties + (size == largest);
        largest = max_real(largest, size);
    }
    for (size_t j = 0; j < width; j++) {
        double size = difference(contributions, j), ratio = size / unit;
        if (metric.kind == METRIC_HAMMING)
            contributions->terms[j] += size > 0;
        else if (metric.kind == METRIC_CHEBYSHEV)
            contributions->terms[j] += size == largest ? ratio / (double)ties : 0;
        else if (metric.kind == METRIC_MINKOWSKI)
            contributions->terms[j] += portable_power(min_real(ratio, 1), metric.p);
        else
            contributions->terms[j] += metric.kind == METRIC_MANHATTAN ? ratio : ratio * ratio;
    }
}

static farout_status sum_terms(struct contributions *contributions, farout_error *error)
{
    const struct neighborhoods *neighborhoods = contributions->neighborhoods;
    struct metric metric = neighborhoods->job->metric;
    double farthest = contributions->members[neighborhoods->k].distance;
    bool squared = metric.kind == METRIC_COSINE || metric.kind == METRIC_CORRELATION;
    double unit = squared ? sqrt(2 * farthest) : min_real(farthest, DBL_MAX);
    memset(contributions->terms, 0, neighborhoods->width * sizeof *contributions->terms);
    for (size_t i = 1; i <= neighborhoods->k && unit > 0; i++) {
        FAROUT_TRY(farout_neighborhoods_row(neighborhoods, contributions->members[i].offset,
                                            contributions->other_values, contributions->other_point,
                                            error));
        add_terms(contributions, metric, unit);
    }
    return FAROUT_OK;
}

/* Of equal shares the first column's comes first; categorical columns precede the others. */
static void choose_causes(struct contributions *contributions)
{
    const struct neighborhoods *neighborhoods = contributions->neighborhoods;
    double *terms = contributions->terms, total = 0;
    for (size_t j = 0; j < neighborhoods->width; j++)
        total += terms[j];
    for (contributions->cause_count = 0; contributions->cause_count < MOST_CAUSES;
         contributions->cause_count++) {
        size_t top = 0;
        for (size_t j = 1; j < neighborhoods->width; j++)
            top = terms[j] > terms[top] ? j : top;
        if (terms[top] == 0)
            break;
        contributions->causes[contributions->cause_count] =
            (struct cause){.column = top,
                           .categorical = top < neighborhoods->tables.reference->categorical_count,
                           .share = terms[top] / total,
                           .values = contributions->cause_values +
                                     contributions->cause_count * (neighborhoods->k + 1)};
        terms[top] = 0;
    }
}

/* ---- Values ---- */

/* The mean is clamped to the values' range, so that the mean of equal values is that value. */
static double mean_of(const double *values, size_t count)
{
    double sum = 0, scaled_sum = 0, least = values[0], most = values[0];
    for (size_t i = 0; i < count; i++) {
        sum += values[i];
        scaled_sum += values[i] / (double)count;
        least = min_real(least, values[i]);
        most = max_real(most, values[i]);
    }
    return min_real(max_real(isfinite(sum) ? sum / (double)count : scaled_sum, least), most);
}

/* Each longitude counts on the turn that is nearest to the first, so that 179 and -179 give 180. */
static double mean_longitude(const double *values, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += remainder(values[i] - values[0], 360);
    return values[0] + sum / (double)count;
}

static double typical_value(const struct contributions *contributions, const struct cause *cause)
{
    const struct neighborhoods *neighborhoods = contributions->neighborhoods;
    if (has_positions(neighborhoods->tables.reference) && cause->column == LONGITUDE)
        return mean_longitude(cause->values + 1, neighborhoods->k);
    return cause->categorical ? NAN : mean_of(cause->values + 1, neighborhoods->k);
}

static farout_status gather_values(struct contributions *contributions, farout_error *error)
{
    size_t k = contributions->neighborhoods->k;
    for (size_t i = 0; i <= k; i++) {
        FAROUT_TRY(farout_neighborhoods_row(contributions->neighborhoods,
                                            contributions->members[i].offset,
                                            contributions->other_values, NULL, error));
        for (size_t c = 0; c < contributions->cause_count; c++)
            contributions->cause_values[c * (k + 1) + i] =
                contributions->other_values[contributions->causes[c].column];
    }
    for (size_t c = 0; c < contributions->cause_count; c++) {
        struct cause *cause = &contributions->causes[c];
        cause->typical = typical_value(contributions, cause);
        while (cause->unlike < k && cause->values[cause->unlike] == cause->values[0])
            cause->unlike++;
    }
    return FAROUT_OK;
}

farout_status farout_contributions_find(struct contributions *contributions, size_t entry,
                                        farout_error *error)
{
    FAROUT_TRY(farout_neighborhoods_members(contributions->neighborhoods, entry, 1,
                                            contributions->members, error));
    FAROUT_TRY(farout_neighborhoods_row(contributions->neighborhoods,
                                        contributions->members->offset, contributions->values,
                                        contributions->point, error));
    FAROUT_TRY(sum_terms(contributions, error));
    choose_causes(contributions);
    return gather_values(contributions, error);
}

/* ---- Text ---- */

static struct table *table_of(const struct contributions *contributions, size_t member)
{
    return member == 0 ? contributions->neighborhoods->tables.queries
                       : contributions->neighborhoods->tables.reference;
}

farout_status farout_contributions_id(const struct contributions *contributions, size_t member,
                                      size_t id, struct text *text, farout_error *error)
{
    return farout_table_id(table_of(contributions, member), contributions->members[member].row, id,
                           &text->bytes, &text->length, error);
}

/* A key is a number, or a hash of the text, which at least tells texts apart. */
static size_t spell_key(double key, char *text, size_t size)
{
    if (key == GAP_CATEGORY)
        return 0;
    if (fabs(key) < SMALLEST_HASHED_KEY)
        return farout_numbers_format((struct numbers){&key, 0, VALUE_FLOAT64, false}, 0, text);
    return (size_t)snprintf(text, size, "#%08" PRIx32, (uint32_t)double_bits(key));
}

farout_status farout_contributions_category(struct contributions *contributions,
                                            const struct cause *cause, size_t member,
                                            struct text *text, farout_error *error)
{
    struct table *table = table_of(contributions, member);
    size_t column = table->used[cause->column];
    if (!has_only_keys(&table->source.columns[column])) {
        *text = text_of("");
        return farout_source_text(&table->source, contributions->members[member].row, column, text,
                                  error);
    }
    text->bytes = contributions->label;
    text->length =
        spell_key(cause->values[member], contributions->label, sizeof contributions->label);
    return FAROUT_OK;
}
