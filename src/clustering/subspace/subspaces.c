/* Runs the steps of subspace clustering in order: count the dense units, estimate the cost, find
 * the units, group them by subspace, and cluster each group. */
#include "clustering/subspace/subspaces.h"

#include "clustering/subspace/search.h"

#include <inttypes.h>
#include <string.h>

#define STEP_SECONDS 2e-9 /* about, on one core */

static farout_status check_shape(const struct job *job, const struct table *table,
                                 farout_error *error)
{
    const struct clustering_settings *settings = job->clustering;
    struct table_shape shape = farout_table_shape(table);
    if (settings->tau >= shape.rows)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "--tau is %" PRId64 ", but %s has only %" PRId64
                           " usable row%s; it must be below the row count",
                           settings->tau, farout_table_name(table), shape.rows,
                           shape.rows == 1 ? "" : "s");
    if ((size_t)settings->min_dims > shape.columns)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "--min-dims is %" PRId64 ", but %s has only %zu usable column%s",
                           settings->min_dims, farout_table_name(table), shape.columns,
                           shape.columns == 1 ? "" : "s");
    return FAROUT_OK;
}

static farout_status find_units(struct unit_index *index, struct subspaces *found,
                                struct search_stats *stats, farout_error *error)
{
    struct job *job = index->job;
    struct cost estimate;
    FAROUT_TRY(farout_unit_index_build(index, job->clustering->epsilon, error));
    found->units = index->units;
    FAROUT_TRY(farout_limits_check(index, &estimate, error));
    farout_monitor_notice(job->monitor, "the columns have %s dense unit%s",
                          farout_count_text(index->units).text, index->units == 1 ? "" : "s");

    FAROUT_TRY(farout_groups_new(job->budget, index->shape.members, &found->groups, error));
    struct unit_search search = {
        .job = job, .index = index, .groups = found->groups, .estimated_steps = estimate.steps};
    size_t bytes = 3 * index_cells(index) * sizeof *index->words;
    FAROUT_TRY(farout_units_open(job, estimate.steps * STEP_SECONDS, bytes, &search.device, error));
    bool signatures = job->clustering->method == METHOD_SIGNATURES;
    farout_status status = farout_search_upload_ranks(&search, search.device, error);
    if (status == FAROUT_OK)
        status = signatures ? farout_search_signatures(&search, UINT64_MAX, error)
                            : farout_search_pairs(&search, error);
    found->steps = (double)search.steps;
    found->estimated_steps = search.estimated_steps;
    found->kept_units = farout_groups_units(found->groups);
    memcpy(stats->device, search.device->name, sizeof stats->device);
    stats->algorithm = signatures ? "signatures" : "pairs";
    stats->passes = 1;
    stats->pairs = (int64_t)search.pairs;
    stats->blocks = (int64_t)max_size(search.slices, 1);
    stats->peak_device_memory = search.device->used_memory;
    search.device->ops->close(search.device);
    return status;
}

static void notice_kept_units(const struct job *job, const struct subspaces *found)
{
    if (found->subspace_count == 0)
        farout_monitor_notice(job->monitor, "no unit has enough columns, so there is no cluster; "
                                            "try a larger --epsilon, or a lower --min-dims");
    else
        farout_monitor_notice(job->monitor, "kept %s unit%s, in %zu subspace%s",
                              farout_count_text(found->kept_units).text,
                              found->kept_units == 1 ? "" : "s", found->subspace_count,
                              found->subspace_count == 1 ? "" : "s");
}

static farout_status find_clusters(struct job *job, const struct loaded_table *data,
                                   struct subspaces *found, struct search_stats *stats,
                                   farout_error *error)
{
    const struct clustering_settings *settings = job->clustering;
    struct unit_index index = {job, data,
                               .shape = {(uint32_t)data->rows, (uint32_t)data->columns,
                                         (uint32_t)settings->tau + 1,
                                         (uint32_t)settings->min_dims}};
    farout_status status = find_units(&index, found, stats, error);
    farout_unit_index_free(&index);
    FAROUT_TRY(status);
    FAROUT_TRY(
        farout_groups_list(found->groups, job, &found->clusters, &found->cluster_count, error));
    found->subspace_count = found->cluster_count;
    notice_kept_units(job, found);
    return settings->no_dbscan ? FAROUT_OK
                               : farout_subspaces_cluster(job, data, found, stats, error);
}

farout_status farout_subspaces_find(struct job *job, struct table *table, struct subspaces *found,
                                    struct search_stats *stats, farout_error *error)
{
    FAROUT_TRY(farout_tables_check((struct tables){table, table}, 0, error));
    FAROUT_TRY(check_shape(job, table, error));
    struct loaded_table data;
    farout_status status = farout_loaded_table_read(&data, job, table, error);
    if (status == FAROUT_OK)
        status = find_clusters(job, &data, found, stats, error);
    found->numbers = data.numbers;
    data.numbers = NULL;
    farout_loaded_table_free(&data);
    return status;
}

void farout_subspaces_free(struct subspaces *found)
{
    farout_release(found->clusters);
    farout_release(found->numbers);
    farout_groups_free(found->groups);
}
