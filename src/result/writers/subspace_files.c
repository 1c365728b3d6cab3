/* Writes subspace clusters as JSON Lines or as a JSON array, with one cluster on each line. */
#include "base/numbers.h"
#include "result/subspace_formats.h"

enum { CLUSTERS_PER_CHECK = 1024 };

static farout_status put_cluster(const farout_result *result, size_t index, struct json *json,
                                 struct monitor *monitor, farout_error *error)
{
    const struct subspace_content *content = result->content;
    const struct unit_group *cluster = &content->found.clusters[index];
    farout_json_object(json, NULL);
    farout_json_array(json, "dims");
    for (size_t i = 0; i < cluster->width; i++)
        farout_json_integer(json, NULL, (int64_t)content->dims[cluster->columns[i]]);
    farout_json_end(json);
    farout_json_array(json, "rows");
    for (size_t i = 0; i < cluster->size; i++)
        farout_json_integer(json, NULL, content->found.numbers[cluster->rows[i]]);
    farout_json_end(json);
    if (result->ids[0])
        FAROUT_TRY(farout_result_put_ids(result, content->starts[index], cluster->size, json, "ids",
                                         monitor, error));
    farout_json_end(json);
    return FAROUT_OK;
}

/* `between` follows each cluster but the last. */
static farout_status put_clusters(const farout_result *result, const char *between,
                                  struct sink *sink, struct monitor *monitor, farout_error *error)
{
    struct json json = {.sink = sink, .spaced = true};
    size_t count = ((const struct subspace_content *)result->content)->found.cluster_count;
    farout_monitor_phase(monitor, "writing", "clusters", (int64_t)count);
    for (size_t first = 0; first < count && !sink->failure; first += CLUSTERS_PER_CHECK) {
        for (size_t i = first; i < min_size(first + CLUSTERS_PER_CHECK, count); i++) {
            FAROUT_TRY(put_cluster(result, i, &json, monitor, error));
            sink_text(sink, i + 1 < count ? between : "\n");
        }
        farout_monitor_advance(monitor, (int64_t)min_size(CLUSTERS_PER_CHECK, count - first));
        FAROUT_TRY(farout_monitor_check(monitor, error));
    }
    return FAROUT_OK;
}

farout_status farout_subspaces_jsonl(const farout_result *result, struct sink *sink,
                                     struct monitor *monitor, farout_error *error)
{
    return put_clusters(result, "\n", sink, monitor, error);
}

farout_status farout_subspaces_json(const farout_result *result, struct sink *sink,
                                    struct monitor *monitor, farout_error *error)
{
    sink_text(sink, "[\n");
    FAROUT_TRY(put_clusters(result, ",\n", sink, monitor, error));
    sink_text(sink, "]\n");
    return FAROUT_OK;
}
