/* Accumulates the columns' means for the table and for each cluster, and finds the rows' scores. */
#include "clustering/mapper/profile.h"

#include "job/settings/neighbors.h"
#include "metric/metric.h"
#include "table/position.h"

#include <stdlib.h>
#include <string.h>

static farout_status add_column(struct profile *profile, const char *name,
                                struct column_profile column, farout_error *error)
{
    column.name = strdup(name);
    profile->columns[profile->column_count++] = column;
    return column.name ? FAROUT_OK : FAROUT_FAIL_MEMORY(error);
}

/* A column of weight 0 is left out, since its values cannot be told from the rows. */
static farout_status describe_used(struct profile *profile, const struct table *table, size_t used,
                                   farout_error *error)
{
    const struct scaling *scaling = &table->scaling;
    struct column_profile column = {.place = profile->row_width - table->used_count + used,
                                    .unit = 1};
    if (column_weight(scaling, used) == 0)
        return FAROUT_OK;
    if (scaling->kind != SCALE_NONE && !profile->unit_rows) {
        column.origin = scaling->centre[used] / scaling->prescale[used];
        column.unit = scaling->spread[used] / scaling->prescale[used];
    }
    if (!profile->unit_rows)
        column.unit /= column_weight(scaling, used);
    return add_column(profile, used_column(table, used)->name, column, error);
}

static farout_status describe_columns(struct profile *profile, const struct table *table,
                                      farout_error *error)
{
    static const char *const axes[POSITION_COLUMNS] = {"toward longitude 0", "toward longitude 90",
                                                       "toward latitude 90"};
    size_t count =
        has_positions(table) ? POSITION_COLUMNS : table->used_count - table->categorical_count;
    FAROUT_TRY(FAROUT_ALLOCATE(profile->budget, profile->columns, count, error));
    profile->row_width = table->shape.columns;
    profile->clipped = table->scaling.clip > 0;
    profile->unit_rows = metric_is_angular(table->job->metric);
    for (size_t j = 0; j < count; j++)
        FAROUT_TRY(has_positions(table)
                       ? add_column(profile, axes[j],
                                    (struct column_profile){.place = j, .unit = 1}, error)
                       : describe_used(profile, table, table->categorical_count + j, error));
    return FAROUT_OK;
}

static farout_status find_scores(struct profile *profile, struct row_scan *scan,
                                 struct lenses *lenses, farout_error *error)
{
    const struct neighbor_settings *settings = scan->job->neighbors;
    size_t others = (size_t)scan->reader.shape.rows - 1;
    profile->k = settings->k_given ? (size_t)settings->k : min_size((size_t)settings->k, others);
    for (struct lens *lens = lenses->each; lens < lenses->each + lenses->count; lens++) {
        if (lens->kind == LENS_KNN) {
            profile->scores = lens->values;
            lens->values = NULL;
            return FAROUT_OK;
        }
    }
    if (profile->k == 0)
        return FAROUT_OK;
    FAROUT_TRY(FAROUT_ALLOCATE(profile->budget, profile->scores, scan->reader.count, error));
    return farout_lens_knn(scan, profile->k, profile->scores, error);
}

farout_status farout_profile_start(struct profile *profile, struct row_scan *scan,
                                   struct lenses *lenses, size_t bin_count, farout_error *error)
{
    *profile = (struct profile){.budget = scan->job->budget};
    FAROUT_TRY(describe_columns(profile, scan->reader.table, error));
    FAROUT_TRY(FAROUT_ALLOCATE(profile->budget, profile->means, bin_count, error));
    profile->bin_count = bin_count;
    return find_scores(profile, scan, lenses, error);
}

void farout_profile_free(struct profile *profile)
{
    for (size_t j = 0; j < profile->column_count; j++)
        free(profile->columns[j].name);
    for (size_t bin = 0; bin < profile->bin_count; bin++)
        farout_release(profile->means[bin]);
    farout_release(profile->columns);
    farout_release((void *)profile->means);
    farout_release(profile->scores);
}

/* Welford's running variance. */
void farout_profile_add_rows(struct profile *profile, struct row_batch batch)
{
    for (size_t i = 0; i < batch.count; i++) {
        double weight = 1 / (double)++profile->rows;
        for (size_t j = 0; j < profile->column_count; j++) {
            struct column_profile *column_profile = &profile->columns[j];
            double delta =
                batch.values[i * profile->row_width + column_profile->place] - column_profile->mean;
            column_profile->mean += delta * weight;
            column_profile->squares += delta * delta * (1 - weight);
        }
    }
}

/* The bin's allocation has the clusters' running means, and after them their running sizes. */
farout_status farout_profile_add_bin(struct profile *profile, size_t bin, struct points points,
                                     const int32_t *labels, size_t clusters, farout_error *error)
{
    size_t width = profile->column_count;
    FAROUT_TRY(
        FAROUT_ALLOCATE(profile->budget, profile->means[bin], clusters * (width + 1), error));
    double *sizes = profile->means[bin] + clusters * width;
    for (size_t i = 0; i < points.count; i++) {
        if (labels[i] == NOISE)
            continue;
        const double *values = points.values + i * points.columns;
        double *means = profile->means[bin] + (size_t)labels[i] * width;
        double weight = 1 / ++sizes[labels[i]];
        for (size_t j = 0; j < width; j++)
            means[j] += (values[profile->columns[j].place] - means[j]) * weight;
    }
    return FAROUT_OK;
}
