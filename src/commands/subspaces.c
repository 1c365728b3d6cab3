/* farout_subspaces: presents subspace clusters as a result. */
#include "commands/subspaces.h"

#include "base/numbers.h"

#include "commands/stats.h"
#include "job/options.h"

#include "table/cleaned.h"

#include <stdlib.h>

static const struct field fields[] = {{"cluster", FIELD_INTEGER}, {"row", FIELD_INTEGER}};

static farout_status describe_columns(struct subspace_content *content, const struct job *job,
                                      const struct table *table, farout_error *error)
{
    if (table->categorical_count > 0)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "column %s is --categorical, but subspaces need columns of numbers; "
                           "leave it out, or give each category a number",
                           table->source.columns[table->used[0]].name);
    content->columns = table->used_count;
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, content->dims, content->columns, error));
    for (size_t j = 0; j < content->columns; j++) {
        content->dims[j] = table->used[j];
        const char *name = table->source.columns[table->used[j]].name;
        if (job->output->report)
            FAROUT_TRY(farout_texts_add(&content->names, name, error));
    }
    return FAROUT_OK;
}

static farout_status answer(struct job *job, struct tables tables, void **result,
                            struct search_stats *stats, farout_error *error)
{
    const struct clustering_settings *settings = job->clustering;
    struct subspace_content *content = *result = malloc(sizeof *content);
    if (!content)
        return FAROUT_FAIL_MEMORY(error);
    *content = (struct subspace_content){.epsilon = settings->epsilon,
                                         .radius = settings->dbscan_radius,
                                         .tau = settings->tau,
                                         .min_dims = settings->min_dims,
                                         .uses_dbscan = !settings->no_dbscan};
    struct subspaces *found = &content->found;
    FAROUT_TRY(describe_columns(content, job, tables.queries, error));
    FAROUT_TRY(farout_subspaces_find(job, tables.queries, found, stats, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, content->starts, found->cluster_count + 1, error));
    for (size_t i = 0; i < found->cluster_count; i++)
        content->starts[i + 1] = content->starts[i] + found->clusters[i].size;
    return FAROUT_OK;
}

static void free_content(void *result)
{
    struct subspace_content *content = result;
    farout_subspaces_free(&content->found);
    farout_release(content->starts);
    farout_release(content->dims);
    farout_texts_free(&content->names);
    free(content);
}

static int64_t count_entries(const void *result)
{
    const struct subspace_content *content = result;
    return content->starts[content->found.cluster_count];
}

static farout_status read_entries(const void *result, int64_t first, size_t count,
                                  union datum *data, farout_error *error)
{
    (void)error;
    const struct subspace_content *content = result;
    size_t cluster = 0;
    for (size_t end = content->found.cluster_count; end - cluster > 1;) {
        size_t middle = cluster + (end - cluster) / 2;
        *(content->starts[middle] <= first ? &cluster : &end) = middle;
    }
    for (int64_t entry = first; entry < first + (int64_t)count; entry++) {
        cluster += entry == content->starts[cluster + 1];
        uint32_t row = content->found.clusters[cluster].rows[entry - content->starts[cluster]];
        (data++)->integer = (int64_t)cluster;
        (data++)->integer = content->found.numbers[row];
    }
    return FAROUT_OK;
}

/* A count of units can pass any integer. */
static void describe_count(struct json *json, const char *key, double count)
{
    if (count < 0x1p53)
        farout_json_integer(json, key, (int64_t)count);
    else
        farout_json_real(json, key, count);
}

static void describe(const farout_result *result, struct json *json)
{
    const struct subspace_content *content = result->content;
    const struct subspaces *found = &content->found;
    farout_json_real(json, "epsilon", content->epsilon);
    farout_json_integer(json, "tau", content->tau);
    farout_json_integer(json, "min_dims", content->min_dims);
    describe_count(json, "units", found->units);
    describe_count(json, "kept_units", found->kept_units);
    farout_json_integer(json, "subspaces", (int64_t)found->subspace_count);
    farout_json_integer(json, "clusters", (int64_t)found->cluster_count);
    describe_count(json, "steps", found->steps);
    describe_count(json, "estimated_steps", found->forecast_steps);
}

const struct writer farout_subspaces_writers[] = {
    {"jsonl", ".jsonl", .write = farout_subspaces_jsonl, .usual = true},
    {"json", ".json", .write = farout_subspaces_json},
    {"html", ".html", .write = farout_subspaces_page},
    {0},
};

static const struct result_kind subspace_clusters = {
    .function = "farout_subspaces",
    .fields = fields,
    .width = COUNT_OF(fields),
    .answer = answer,
    .free = free_content,
    .count = count_entries,
    .read = read_entries,
    .describe = describe,
    .writers = farout_subspaces_writers,
};

/* NULL if the options suit subspace clustering. */
static const char *objection(const farout_options *options)
{
    if (!options->clustering.epsilon)
        return "subspaces needs --epsilon, the spread below which rows are dense in a column";
    if (options->clustering.no_dbscan && options->clustering.dbscan_radius)
        return "--dbscan-radius does not combine with --no-dbscan";
    if (options->reference)
        return "farout_subspaces takes no second table";
    if (options->metric.kind != METRIC_EUCLIDEAN)
        return "subspaces takes no --metric";
    if (options->clustering.min_points)
        return "subspaces takes no --min-points; DBSCAN uses --tau plus 1";
    return options->series.window ? "subspaces takes no --window" : NULL;
}

farout_status farout_subspaces(const farout_input *input, const farout_options *options,
                               farout_result **result, farout_error *error)
{
    *result = NULL;
    if (options && objection(options))
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "%s", objection(options));
    return farout_run(&subspace_clusters, input, options, result, error);
}
