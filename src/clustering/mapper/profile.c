/* Names the columns, and adds up their means. */
#include "clustering/mapper/profile.h"

#include "job/settings/neighbors.h"
#include "metric/metric.h"
#include "table/cleaned.h"

#include <stdlib.h>
#include <string.h>

static farout_status name_traits(struct profile *profile, const struct table *table,
                                 farout_error *error)
{
    const struct scaling *scaling = &table->scaling;
    size_t count = table->used_count - table->categorical_count;
    FAROUT_TRY(FAROUT_ALLOCATE(profile->budget, profile->traits, count, error));
    profile->skipped = table->shape.columns - count;
    profile->clipped = scaling->clip > 0;
    profile->unit_rows = metric_is_angular(table->job->metric);
    for (size_t used = table->categorical_count; used < table->used_count; used++) {
        struct trait *trait = &profile->traits[profile->trait_count++];
        *trait = (struct trait){strdup(table->source.columns[table->used[used]].name), .unit = 1};
        if (!trait->name)
            return FAROUT_FAIL_MEMORY(error);
        if (scaling->kind != SCALE_NONE && !profile->unit_rows) {
            trait->origin = scaling->centre[used] / scaling->prescale[used];
            trait->unit = scaling->spread[used] / scaling->prescale[used];
        }
    }
    return FAROUT_OK;
}

static farout_status find_scores(struct profile *profile, struct reading *reading,
                                 struct lenses *lenses, farout_error *error)
{
    const struct neighbor_settings *settings = reading->job->neighbors;
    size_t others = (size_t)reading->source.shape.rows - 1;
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
    FAROUT_TRY(FAROUT_ALLOCATE(profile->budget, profile->scores, reading->source.count, error));
    return farout_lens_knn(reading, profile->k, profile->scores, error);
}

farout_status farout_profile_start(struct profile *profile, struct reading *reading,
                                   struct lenses *lenses, size_t bin_count, farout_error *error)
{
    *profile = (struct profile){.budget = reading->job->budget};
    FAROUT_TRY(name_traits(profile, reading->source.table, error));
    FAROUT_TRY(FAROUT_ALLOCATE(profile->budget, profile->means, bin_count, error));
    profile->bin_count = bin_count;
    return find_scores(profile, reading, lenses, error);
}

void farout_profile_free(struct profile *profile)
{
    for (size_t j = 0; j < profile->trait_count; j++)
        free(profile->traits[j].name);
    for (size_t bin = 0; bin < profile->bin_count; bin++)
        farout_release(profile->means[bin]);
    farout_release(profile->traits);
    farout_release((void *)profile->means);
    farout_release(profile->scores);
}

/* Welford's running variance. */
void farout_profile_add_rows(struct profile *profile, struct strip strip)
{
    size_t columns = profile->skipped + profile->trait_count;
    for (size_t i = 0; i < strip.count; i++) {
        double share = 1 / (double)++profile->rows;
        for (size_t j = 0; j < profile->trait_count; j++) {
            struct trait *trait = &profile->traits[j];
            double step = strip.values[i * columns + profile->skipped + j] - trait->mean;
            trait->mean += step * share;
            trait->squares += step * step * (1 - share);
        }
    }
}

/* The clusters' sizes so far are kept after their means. */
farout_status farout_profile_add_bin(struct profile *profile, size_t bin, struct points points,
                                     const int32_t *labels, size_t clusters, farout_error *error)
{
    size_t width = profile->trait_count;
    FAROUT_TRY(
        FAROUT_ALLOCATE(profile->budget, profile->means[bin], clusters * (width + 1), error));
    double *sizes = profile->means[bin] + clusters * width;
    for (size_t i = 0; i < points.count; i++) {
        if (labels[i] == NOISE)
            continue;
        const double *values = points.values + i * points.columns + profile->skipped;
        double *means = profile->means[bin] + (size_t)labels[i] * width;
        double share = 1 / ++sizes[labels[i]];
        for (size_t j = 0; j < width; j++)
            means[j] += (values[j] - means[j]) * share;
    }
    return FAROUT_OK;
}
