/* Adds up each row's sums from the tiles of a sweep. */
#include "pairwise/density.h"

#include "job/settings/pairwise.h"
#include "pairwise/all_pairs.h"
#include "pairwise/bandwidth.h"

struct summing {
    size_t count; /* of row numbers */
    density_form_fn *form;
    struct sorter *densities;
};

static void copy_record(const void *context, size_t index, size_t worker, void *record)
{
    (void)worker;
    *(struct row_value *)record = ((const struct row_value *)context)[index];
}

static farout_status take_tile(void *context, const struct swept *tile, farout_error *error)
{
    const struct summing *summing = context;
    double *sums = (double *)tile->row_room;
    for (size_t i = 0; i < tile->height; i++)
        sums[i] = (tile->first ? sums[i] : 0) + ((const double *)tile->values)[i];
    if (tile->first + tile->width < summing->count)
        return FAROUT_OK;

    struct row_value *records = (struct row_value *)tile->tile_room;
    size_t count = 0;
    for (size_t i = 0; i < tile->height; i++)
        if (!isnan(sums[i]))
            records[count++] = (struct row_value){(int64_t)(tile->top + i), summing->form(sums[i])};
    return farout_sorter_add(summing->densities, count, copy_record, records, error);
}

farout_status farout_density_sum(struct job *job, const struct ordered *source,
                                 density_form_fn *form, struct density *density,
                                 struct search_stats *stats, farout_error *error)
{
    FAROUT_TRY(farout_bandwidth_choose(job, source, &density->bandwidth, error));
    FAROUT_TRY(farout_sorter_new(job, sizeof(struct row_value), source->shape.rows,
                                 &density->values, error));
    struct sweep sweep = {.job = job,
                          .left = source,
                          .right = source,
                          .precision = FAROUT_FLOAT64,
                          .bandwidth = density->bandwidth,
                          .take = take_tile,
                          .context = &(struct summing){source->count, form, density->values},
                          .tile_room = sizeof(struct row_value),
                          .row_room = sizeof(double),
                          .stats = stats};
    FAROUT_TRY(farout_sweep(&sweep, error));
    FAROUT_TRY(farout_sorter_finish(density->values, error));
    stats->spilled_bytes += farout_sorter_spilled_bytes(density->values);
    return FAROUT_OK;
}

/* A row's own term is added last, so that the logarithm of a lonely row keeps its digits. */
static double with_own_term(double others)
{
    return 1 + others;
}

farout_status farout_density_find(struct job *job, struct table *table, struct density *density,
                                  struct search_stats *stats, farout_error *error)
{
    FAROUT_TRY(farout_tables_check((struct tables){table, table}, 0, error));
    struct ordered source;
    farout_status status = farout_ordered_open(&source, job, table, error);
    if (status == FAROUT_OK)
        status = farout_density_sum(job, &source, job->pairwise->log ? log1p : with_own_term,
                                    density, stats, error);
    stats->spilled_bytes += source.copy.size;
    farout_ordered_close(&source);
    return status;
}
