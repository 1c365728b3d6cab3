/* Adds up each row's partial sums from the tiles of an all-pairs comparison. */
#include "pairwise/density.h"

#include "job/settings/pairwise.h"
#include "pairwise/packed_sums.h"

struct density_state {
    struct job *job;
    const struct row_reader *reader;
    density_transform_fn *transform;
    struct density *density;
    struct search_stats *stats;
};

static void copy_record(const void *context, size_t index, size_t worker, void *record)
{
    (void)worker;
    *(struct row_value *)record = ((const struct row_value *)context)[index];
}

static farout_status store_sums(void *context, struct row_value *sums, size_t count,
                                farout_error *error)
{
    const struct density_state *state = context;
    for (size_t i = 0; i < count; i++)
        sums[i].value = state->transform(sums[i].value);
    return farout_sorter_add(state->density->values, count, copy_record, sums, error);
}

static farout_status on_tile(void *context, const struct finished_tile *tile, farout_error *error)
{
    const struct density_state *state = context;
    double *sums = (double *)tile->row_scratch;
    for (size_t i = 0; i < tile->height; i++)
        sums[i] = (tile->first ? sums[i] : 0) + ((const double *)tile->values)[i];
    if (tile->first + tile->width < state->reader->count)
        return FAROUT_OK;

    struct row_value *records = (struct row_value *)tile->tile_scratch;
    size_t count = 0;
    for (size_t i = 0; i < tile->height; i++)
        if (!isnan(sums[i]))
            records[count++] = (struct row_value){(int64_t)(tile->top + i), sums[i]};
    return store_sums(context, records, count, error);
}

static struct all_pairs request_for(struct density_state *state, double bandwidth)
{
    return (struct all_pairs){.job = state->job,
                              .left = state->reader,
                              .right = state->reader,
                              .precision = FAROUT_FLOAT64,
                              .bandwidth = bandwidth,
                              .on_tile = on_tile,
                              .context = state,
                              .tile_scratch = sizeof(struct row_value),
                              .row_scratch = sizeof(double),
                              .stats = state->stats};
}

static farout_status start_records(const struct density_state *state, farout_error *error)
{
    return farout_sorter_new(state->job, sizeof(struct row_value), state->reader->shape.rows,
                             &state->density->values, error);
}

static farout_status finish_records(const struct density_state *state, farout_error *error)
{
    FAROUT_TRY(farout_sorter_finish(state->density->values, error));
    state->stats->spilled_bytes += farout_sorter_spilled_bytes(state->density->values);
    return FAROUT_OK;
}

static farout_status sum_on_device(struct density_state *state, farout_error *error)
{
    struct all_pairs request = request_for(state, state->density->bandwidth);
    FAROUT_TRY(farout_all_pairs_run(&request, error));
    return finish_records(state, error);
}

farout_status farout_density_sum(struct job *job, const struct row_reader *reader,
                                 density_transform_fn *transform, struct density *density,
                                 struct search_stats *stats, farout_error *error)
{
    struct density_state state = {job, reader, transform, density, stats};
    FAROUT_TRY(farout_bandwidth_choose(job, reader, &density->bandwidth, error));
    FAROUT_TRY(start_records(&state, error));
    return sum_on_device(&state, error);
}

/* Gives the same bits as farout_density_sum. The strips' length depends on what is left of the
 * budget, so the plan is made after the records have their room, and before packing takes any. */
static farout_status sum_few_rows(struct density_state *state, struct row_reader *reader,
                                  farout_error *error)
{
    struct all_pairs request = request_for(state, 1); /* every bandwidth has the same plan */
    struct all_pairs_plan plan;
    FAROUT_TRY(start_records(state, error));
    FAROUT_TRY(farout_all_pairs_plan(&request, &plan, error));
    if (plan.can_pack)
        FAROUT_TRY(farout_row_reader_pack(reader, state->job, error));
    FAROUT_TRY(farout_bandwidth_choose(state->job, reader, &state->density->bandwidth, error));
    if (!reader->packed)
        return sum_on_device(state, error);
    FAROUT_TRY(farout_packed_sums_run(&(struct packed_sums){.job = state->job,
                                                            .reader = reader,
                                                            .bandwidth = state->density->bandwidth,
                                                            .side = plan.side,
                                                            .on_sums = store_sums,
                                                            .context = state,
                                                            .stats = state->stats},
                                      error));
    return finish_records(state, error);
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
    density_transform_fn *transform = job->pairwise->log ? log1p : with_own_term;
    if (status == FAROUT_OK && drops_most_rows(&reader))
        status = sum_few_rows(&(struct density_state){job, &reader, transform, density, stats},
                              &reader, error);
    else if (status == FAROUT_OK)
        status = farout_density_sum(job, &reader, transform, density, stats, error);
    stats->spilled_bytes += reader.copy.size;
    farout_row_reader_close(&reader);
    return status;
}
