/* A column's share is its part of the terms that the metric adds up, over all k neighbours. */
#include "explain/contributions.h"

#include "metric/metric.h"
#include "table/categories.h"

#include <inttypes.h>

farout_status farout_finding_start(struct finding *finding, const struct evidence *evidence,
                                   farout_error *error)
{
    struct budget *budget = evidence->job->budget;
    size_t width = evidence->width, columns = evidence->tables.reference->shape.columns;
    size_t leads = evidence->k + 1;
    *finding = (struct finding){.evidence = evidence};
    FAROUT_TRY(FAROUT_ALLOCATE(budget, finding->leads, leads, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, finding->point,
                               2 * columns + 3 * width + MOST_CAUSES * leads, error));
    finding->other_point = finding->point + columns;
    finding->values = finding->other_point + columns;
    finding->other_values = finding->values + width;
    finding->terms = finding->other_values + width;
    finding->cause_values = finding->terms + width;
    return FAROUT_OK;
}

void farout_finding_end(struct finding *finding)
{
    farout_release(finding->leads);
    farout_release(finding->point);
}

/* ---- Shares ---- */

/* Between the outlier and the neighbour last read. Unequal categories are 1 apart. */
static double difference(const struct finding *finding, size_t column)
{
    const struct table *table = finding->evidence->tables.reference;
    if (column < table->categorical_count)
        return finding->values[column] != finding->other_values[column];
    size_t j = table->shape.columns - table->used_count + column;
    return min_real(fabs(finding->point[j] - finding->other_point[j]), DBL_MAX);
}

/* No difference exceeds `unit`, so no power overflows. A Chebyshev distance belongs to the columns
 * that reach it, in equal parts. */
static void add_terms(struct finding *finding, struct metric metric, double unit)
{
    size_t width = finding->evidence->width, ties = 0;
    double largest = 0;
    for (size_t j = 0; metric.kind == METRIC_CHEBYSHEV && j < width; j++) {
        double size = difference(finding, j);
        ties = size > largest ? 1 : ties + (size == largest);
        largest = max_real(largest, size);
    }
    for (size_t j = 0; j < width; j++) {
        double size = difference(finding, j), ratio = size / unit;
        if (metric.kind == METRIC_HAMMING)
            finding->terms[j] += size > 0;
        else if (metric.kind == METRIC_CHEBYSHEV)
            finding->terms[j] += size == largest ? ratio / (double)ties : 0;
        else if (metric.kind == METRIC_MINKOWSKI)
            finding->terms[j] += portable_power(min_real(ratio, 1), metric.p);
        else
            finding->terms[j] += metric.kind == METRIC_MANHATTAN ? ratio : ratio * ratio;
    }
}

static farout_status weigh_columns(struct finding *finding, farout_error *error)
{
    const struct evidence *evidence = finding->evidence;
    struct metric metric = evidence->job->metric;
    double farthest = finding->leads[evidence->k].distance;
    bool squared = metric.kind == METRIC_COSINE || metric.kind == METRIC_CORRELATION;
    double unit = squared ? sqrt(2 * farthest) : min_real(farthest, DBL_MAX);
    memset(finding->terms, 0, evidence->width * sizeof *finding->terms);
    for (size_t i = 1; i <= evidence->k && unit > 0; i++) {
        FAROUT_TRY(farout_evidence_read(evidence, finding->leads[i].exhibit, finding->other_values,
                                        finding->other_point, error));
        add_terms(finding, metric, unit);
    }
    return FAROUT_OK;
}

/* Of equal shares the first column's comes first; categorical columns precede the others. */
static void choose_causes(struct finding *finding)
{
    const struct evidence *evidence = finding->evidence;
    double *terms = finding->terms, total = 0;
    for (size_t j = 0; j < evidence->width; j++)
        total += terms[j];
    for (finding->cause_count = 0; finding->cause_count < MOST_CAUSES; finding->cause_count++) {
        size_t top = 0;
        for (size_t j = 1; j < evidence->width; j++)
            top = terms[j] > terms[top] ? j : top;
        if (terms[top] == 0)
            break;
        finding->causes[finding->cause_count] = (struct cause){
            .column = top,
            .categorical = top < evidence->tables.reference->categorical_count,
            .share = terms[top] / total,
            .values = finding->cause_values + finding->cause_count * (evidence->k + 1)};
        terms[top] = 0;
    }
}

/* ---- Values ---- */

/* Held within the values' range, so that the mean of equal values is that value. */
static double mean_of(const double *values, size_t count)
{
    double sum = 0, shrunk = 0, least = values[0], most = values[0];
    for (size_t i = 0; i < count; i++) {
        sum += values[i];
        shrunk += values[i] / (double)count;
        least = min_real(least, values[i]);
        most = max_real(most, values[i]);
    }
    return min_real(max_real(isfinite(sum) ? sum / (double)count : shrunk, least), most);
}

static farout_status gather_values(struct finding *finding, farout_error *error)
{
    size_t k = finding->evidence->k;
    for (size_t i = 0; i <= k; i++) {
        FAROUT_TRY(farout_evidence_read(finding->evidence, finding->leads[i].exhibit,
                                        finding->other_values, NULL, error));
        for (size_t c = 0; c < finding->cause_count; c++)
            finding->cause_values[c * (k + 1) + i] =
                finding->other_values[finding->causes[c].column];
    }
    for (size_t c = 0; c < finding->cause_count; c++) {
        struct cause *cause = &finding->causes[c];
        cause->typical = cause->categorical ? NAN : mean_of(cause->values + 1, k);
        while (cause->unlike < k && cause->values[cause->unlike] == cause->values[0])
            cause->unlike++;
    }
    return FAROUT_OK;
}

farout_status farout_finding_make(struct finding *finding, size_t entry, farout_error *error)
{
    FAROUT_TRY(farout_evidence_leads(finding->evidence, entry, 1, finding->leads, error));
    FAROUT_TRY(farout_evidence_read(finding->evidence, finding->leads->exhibit, finding->values,
                                    finding->point, error));
    FAROUT_TRY(weigh_columns(finding, error));
    choose_causes(finding);
    return gather_values(finding, error);
}

/* ---- Text ---- */

static struct table *table_of(const struct finding *finding, size_t lead)
{
    return lead == 0 ? finding->evidence->tables.queries : finding->evidence->tables.reference;
}

farout_status farout_finding_id(const struct finding *finding, size_t lead, size_t id,
                                union datum *text, farout_error *error)
{
    return farout_table_id(table_of(finding, lead), finding->leads[lead].row, id, &text->text,
                           &text->length, error);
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

farout_status farout_finding_category(struct finding *finding, const struct cause *cause,
                                      size_t lead, union datum *text, farout_error *error)
{
    struct table *table = table_of(finding, lead);
    size_t column = table->used[cause->column];
    if (!has_only_keys(&table->source.columns[column])) {
        struct text found = {"", 0};
        farout_status status =
            farout_source_text(&table->source, finding->leads[lead].row, column, &found, error);
        *text = (union datum){.text = found.bytes, .length = found.length};
        return status;
    }
    text->text = finding->label;
    text->length = spell_key(cause->values[lead], finding->label, sizeof finding->label);
    return FAROUT_OK;
}
