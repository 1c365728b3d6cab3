/* Adds up each row's partial sums from the tiles of an all-pairs comparison. */
#include "pairwise/density.h"

#include "job/settings/pairwise.h"
#include "pairwise/all_pairs.h"

struct density_state {
    size_t count; /* of row numbers */
    density_transform_fn *transform;
    struct sorter *densities;
};

static void copy_record(const void *context, size_t index, size_t worker, void *record)
{
    (void)worker;
    *(struct row_value *)record = ((const struct row_value *)context)[index];
}

static farout_status on_tile(void *context, const struct finished_tile *tile, farout_error *error)
{
    const struct density_state *state = context;
    double *sums = (double *)tile->row_scratch;
    for (size_t i = 0; i < tile->height; i++)
        sums[i] = (tile->first ? sums[i] : 0) + ((const double *)tile->values)[i];
    if (tile->first + tile->width < state->count)
        return FAROUT_OK;

    struct row_value *records = (struct row_value *)tile->tile_scratch;
    size_t count = 0;
    for (size_t i = 0; i < tile->height; i++)
        if (!isnan(sums[i]))
            records[count++] =
                (struct row_value){(int64_t)(tile->top + i), state->transform(sums[i])};
    return farout_sorter_add(state->densities, count, copy_record, records, error);
}

farout_status farout_density_sum(struct job *job, const struct row_reader *reader,
                                 density_transform_fn *transform, struct density *density,
                                 struct search_stats *stats, farout_error *error)
{
    FAROUT_TRY(farout_bandwidth_choose(job, reader, &density->bandwidth, error));
    FAROUT_TRY(farout_sorter_new(job, sizeof(struct row_value), reader->shape.rows,
                                 &density->values, error));
    struct all_pairs request = {
        .job = job,
        .left = reader,
        .right = reader,
        .precision = FAROUT_FLOAT64,
        .bandwidth = density->bandwidth,
        .on_tile = on_tile,
        .context = &(struct density_state){reader->count, transform, density->values},
        .tile_scratch = sizeof(struct row_value),
        .row_scratch = sizeof(double),
        .stats = stats};
    FAROUT_TRY(farout_all_pairs_run(&request, error));
    FAROUT_TRY(farout_sorter_finish(density->values, error));
    stats->spilled_bytes += farout_sorter_spilled_bytes(density->values);
    return FAROUT_OK;
}

/* A row's own term is added last, so that the logarithm for an isolated row keeps its digits. */
static double with_own_term(double others)
{
    return 1 + others;
}

farout_status farout_density_find(struct job *job, struct table *table, struct density *density,
                                  struct search_stats *stats, farout_error *error)
{
    FAROUT_TRY(farout_tables_check((struct tables){table, table}, 0, error));
    struct row_reader reader;
    farout_status status = farout_row_reader_open(&reader, job, table, error);
    if (status == FAROUT_OK)
        status = farout_density_sum(job, &reader, job->pairwise->log ? log1p : with_own_term,
                                    density, stats, error);
    stats->spilled_bytes += reader.copy.size;
    farout_row_reader_close(&reader);
    return status;
}
