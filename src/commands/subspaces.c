/* farout_subspaces: presents subspace clusters as a result, and writes them as JSON Lines. */
#include "result/subspace_formats.h"

#include "base/numbers.h"
#include "base/text/escape.h"
#include "commands/stats.h"
#include "job/options.h"
#include "result/ids.h"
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
                                         .divided = !settings->no_dbscan};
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
static void describe_count(struct sink *sink, const char *key, double count)
{
    if (count < 0x1p53)
        farout_stats_count(sink, key, (int64_t)count);
    else
        farout_stats_real(sink, key, count);
}

static void describe(const farout_result *result, struct sink *sink)
{
    const struct subspace_content *content = result->content;
    const struct subspaces *found = &content->found;
    farout_stats_real(sink, "epsilon", content->epsilon);
    farout_stats_count(sink, "tau", content->tau);
    farout_stats_count(sink, "min_dims", content->min_dims);
    describe_count(sink, "units", found->units);
    describe_count(sink, "kept_units", found->kept_units);
    farout_stats_count(sink, "subspaces", (int64_t)found->subspace_count);
    farout_stats_count(sink, "clusters", (int64_t)found->cluster_count);
    describe_count(sink, "steps", found->steps);
    describe_count(sink, "estimated_steps", found->forecast_steps);
}

/* ---- JSON Lines ---- */

/* An object for each of the cluster's rows. */
static farout_status put_ids(const farout_result *result, size_t cluster, struct sink *sink,
                             farout_error *error)
{
    const int64_t *starts = ((const struct subspace_content *)result->content)->starts;
    const struct field *names = result->fields + COUNT_OF(fields);
    for (int64_t entry = starts[cluster]; entry < starts[cluster + 1]; entry++) {
        const union datum *ids;
        FAROUT_TRY(farout_ids_read(result->ids[0], entry, &ids, error));
        sink_text(sink, entry == starts[cluster] ? ", \"ids\": [" : ", ");
        for (size_t i = 0; i < farout_ids_columns(result->ids[0]); i++) {
            sink_text(sink, i == 0 ? "{" : ", ");
            farout_put_json_text(sink, names[i].name, strlen(names[i].name));
            sink_text(sink, ": ");
            farout_put_json_text(sink, ids[i].text, ids[i].length);
        }
        sink_char(sink, '}');
    }
    sink_char(sink, ']');
    return FAROUT_OK;
}

static farout_status put_cluster(const farout_result *result, size_t index, struct sink *sink,
                                 farout_error *error)
{
    const struct subspace_content *content = result->content;
    const struct unit_group *cluster = &content->found.clusters[index];
    for (size_t i = 0; i < cluster->width; i++) {
        sink_text(sink, i == 0 ? "{\"dims\": [" : ", ");
        farout_put_integer(sink, (int64_t)content->dims[cluster->columns[i]]);
    }
    for (size_t i = 0; i < cluster->size; i++) {
        sink_text(sink, i == 0 ? "], \"rows\": [" : ", ");
        farout_put_integer(sink, content->found.numbers[cluster->rows[i]]);
    }
    sink_char(sink, ']');
    if (result->ids[0])
        FAROUT_TRY(put_ids(result, index, sink, error));
    sink_char(sink, '}');
    return FAROUT_OK;
}

/* `between` follows each cluster but the last. */
static farout_status put_clusters(const farout_result *result, const char *between,
                                  struct sink *sink, struct monitor *monitor, farout_error *error)
{
    enum { RUN = 1024 };
    size_t count = ((const struct subspace_content *)result->content)->found.cluster_count;
    farout_monitor_phase(monitor, "writing", "clusters", (int64_t)count);
    for (size_t first = 0; first < count && !sink->failure; first += RUN) {
        for (size_t i = first; i < min_size(first + RUN, count); i++) {
            FAROUT_TRY(put_cluster(result, i, sink, error));
            sink_text(sink, i + 1 < count ? between : "\n");
        }
        farout_monitor_advance(monitor, (int64_t)min_size(RUN, count - first));
        FAROUT_TRY(farout_monitor_check(monitor, error));
    }
    return FAROUT_OK;
}

static farout_status write_lines(const farout_result *result, struct sink *sink,
                                 struct monitor *monitor, farout_error *error)
{
    return put_clusters(result, "\n", sink, monitor, error);
}

static farout_status write_array(const farout_result *result, struct sink *sink,
                                 struct monitor *monitor, farout_error *error)
{
    sink_text(sink, "[\n");
    FAROUT_TRY(put_clusters(result, ",\n", sink, monitor, error));
    sink_text(sink, "]\n");
    return FAROUT_OK;
}

const struct writer farout_subspaces_writers[] = {
    {"jsonl", ".jsonl", .write = write_lines, .usual = true},
    {"json", ".json", .write = write_array},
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
