/* farout_subspaces: the subspace clusters, with an entry for each row of each cluster. */
#include "commands/shared.h"
#include "result/subspace_formats.h"
#include "table/state.h"

static const struct field fields[] = {{"cluster", FIELD_INTEGER}, {"row", FIELD_INTEGER}};

static farout_status list_columns(struct subspace_content *content, const struct job *job,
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

static farout_status search(struct run *run, farout_error *error)
{
    struct job *job = run->job;
    const struct clustering_settings *settings = job->clustering;
    struct subspace_content *content = run->result->content;
    *content = (struct subspace_content){.epsilon = settings->epsilon,
                                         .radius = settings->dbscan_radius,
                                         .tau = settings->tau,
                                         .min_dims = settings->min_dims,
                                         .uses_dbscan = !settings->no_dbscan};
    struct subspaces *found = &content->found;
    FAROUT_TRY(list_columns(content, job, run->tables.queries, error));
    FAROUT_TRY(farout_subspaces_find(job, run->tables.queries, found, &run->stats.search, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, content->starts, found->cluster_count + 1, error));
    for (size_t i = 0; i < found->cluster_count; i++)
        content->starts[i + 1] = content->starts[i] + found->clusters[i].size;
    run->result->count = content->starts[found->cluster_count];
    return FAROUT_OK;
}

static void clear(void *result)
{
    struct subspace_content *content = result;
    farout_subspaces_free(&content->found);
    farout_release(content->starts);
    farout_release(content->dims);
    farout_texts_free(&content->names);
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

/* A count of units can exceed every integer type. */
static void put_count(struct json *json, const char *key, double count)
{
    if (count < 0x1p53)
        farout_json_integer(json, key, (int64_t)count);
    else
        farout_json_real(json, key, count);
}

static void add_stats(const struct run *run, struct json *json)
{
    const struct subspace_content *content = run->result->content;
    const struct subspaces *found = &content->found;
    farout_json_real(json, "epsilon", content->epsilon);
    farout_json_integer(json, "tau", content->tau);
    farout_json_integer(json, "min_dims", content->min_dims);
    put_count(json, "units", found->units);
    put_count(json, "kept_units", found->kept_units);
    farout_json_integer(json, "subspaces", (int64_t)found->subspace_count);
    farout_json_integer(json, "clusters", (int64_t)found->cluster_count);
    put_count(json, "steps", found->steps);
    put_count(json, "estimated_steps", found->estimated_steps);
}

static const struct writer writers[] = {
    {"jsonl", ".jsonl", .write = farout_subspaces_jsonl, .usual = true},
    {"json", ".json", .write = farout_subspaces_json},
    {"html", ".html", .page = &farout_subspaces_page},
    {0},
};

static farout_status check_options(const farout_options *options, farout_error *error)
{
    const struct clustering_settings *settings = &options->clustering;
    const char *message = NULL;
    if (!settings->epsilon)
        message = "subspaces needs --epsilon, the spread below which rows are dense in a column";
    else if (settings->no_dbscan && settings->dbscan_radius)
        message = "--dbscan-radius does not combine with --no-dbscan";
    else if (options->metric.kind != METRIC_EUCLIDEAN)
        message = "subspaces takes no --metric";
    else if (settings->min_points)
        message = "subspaces takes no --min-points; DBSCAN uses --tau plus 1";
    else if (options->series.window)
        message = "subspaces takes no --window";
    return message ? FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "%s", message) : FAROUT_OK;
}

const struct command farout_subspaces_command = {
    .kind = {"farout_subspaces", fields, COUNT_OF(fields),
             .content_size = sizeof(struct subspace_content), .clear = clear, .read = read_entries,
             .writers = writers},
    .one_table = true,
    .check_options = check_options,
    .packs_tables = true,
    .search = search,
    .add_stats = add_stats,
};

farout_status farout_subspaces(const farout_input *input, const farout_options *options,
                               farout_result **result, farout_error *error)
{
    return farout_run(&farout_subspaces_command, NULL, input, options, result, error);
}
