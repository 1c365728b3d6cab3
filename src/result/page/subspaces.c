/* The data of the page of subspace clusters. It counts them all, and lists the largest. */

#include "metric/order.h"
#include "result/page/page.h"
#include "result/subspace_formats.h"

extern const char farout_subspaces_html[], farout_subspaces_css[], farout_subspaces_js[];

/* These keep the page to some megabytes. */
enum { MOST_CLUSTERS = 30000, MOST_ROWS = 200, MOST_NUMBERS = 600000 };

/* Each is [number, name, how many clusters use it]. */
static farout_status put_columns(const farout_result *result, struct json *json,
                                 farout_error *error)
{
    const struct subspace_content *content = result->content;
    size_t *uses;
    FAROUT_TRY(FAROUT_ALLOCATE(result->job.budget, uses, content->columns, error));
    for (size_t i = 0; i < content->found.cluster_count; i++)
        for (size_t j = 0; j < content->found.clusters[i].width; j++)
            uses[content->found.clusters[i].columns[j]]++;
    farout_json_array(json, "columns");
    for (size_t j = 0; j < content->columns; j++) {
        farout_json_array(json, NULL);
        farout_json_integer(json, NULL, (int64_t)content->dims[j]);
        farout_json_string(json, NULL, content->names.items[j]);
        farout_json_integer(json, NULL, (int64_t)uses[j]);
        farout_json_end(json);
    }
    farout_json_end(json);
    farout_release(uses);
    return FAROUT_OK;
}

/* Each is [columns, rows, how many clusters have that shape]. */
static void put_shapes(const struct subspaces *found, const struct scored_row *by_size,
                       struct json *json)
{
    farout_json_array(json, "shapes");
    for (size_t start = 0, end = 0; start < found->cluster_count; start = end) {
        while (end < found->cluster_count && by_size[end].score == by_size[start].score)
            end++;
        farout_json_array(json, NULL);
        farout_json_integer(json, NULL, (int64_t)found->clusters[by_size[start].row].width);
        farout_json_integer(json, NULL, (int64_t)found->clusters[by_size[start].row].size);
        farout_json_integer(json, NULL, (int64_t)(end - start));
        farout_json_end(json);
    }
    farout_json_end(json);
}

static farout_status put_first_ids(struct ids *ids, int64_t first, size_t count, struct json *json,
                                   farout_error *error)
{
    farout_json_array(json, NULL);
    for (size_t i = 0; i < count; i++) {
        FAROUT_TRY(farout_ids_read(ids, first + (int64_t)i, error));
        farout_json_text(json, NULL, datum_text(ids->data[0]));
    }
    farout_json_end(json);
    return FAROUT_OK;
}

/* [its number, its size, its columns, its first rows, the first id of each of those]. */
static farout_status put_cluster(const farout_result *result, size_t index, struct json *json,
                                 farout_error *error)
{
    const struct subspace_content *content = result->content;
    const struct unit_group *cluster = &content->found.clusters[index];
    size_t shown = min_size(cluster->size, MOST_ROWS);
    farout_json_array(json, NULL);
    farout_json_integer(json, NULL, (int64_t)index);
    farout_json_integer(json, NULL, (int64_t)cluster->size);
    farout_json_array(json, NULL);
    for (size_t j = 0; j < cluster->width; j++)
        farout_json_integer(json, NULL, (int64_t)cluster->columns[j]);
    farout_json_end(json);
    farout_json_array(json, NULL);
    for (size_t i = 0; i < shown; i++)
        farout_json_integer(json, NULL, content->found.numbers[cluster->rows[i]]);
    farout_json_end(json);
    if (result->ids[0])
        FAROUT_TRY(put_first_ids(result->ids[0], content->starts[index], shown, json, error));
    farout_json_end(json);
    return FAROUT_OK;
}

/* The largest clusters, in the order of the output. It reorders `by_size`. */
static farout_status put_largest(const farout_result *result, struct scored_row *by_size,
                                 struct json *json, farout_error *error)
{
    const struct subspaces *found = &((const struct subspace_content *)result->content)->found;
    size_t count = 0, most = min_size(found->cluster_count, MOST_CLUSTERS);
    for (size_t numbers = 0; count < most && numbers < MOST_NUMBERS; count++) {
        const struct unit_group *cluster = &found->clusters[by_size[count].row];
        numbers += cluster->width + min_size(cluster->size, MOST_ROWS);
        by_size[count].score = 0;
    }
    farout_order_sort(by_size, count);
    farout_json_array(json, "listed");
    for (size_t i = 0; i < count; i++)
        FAROUT_TRY(put_cluster(result, (size_t)by_size[i].row, json, error));
    farout_json_end(json);
    return FAROUT_OK;
}

static farout_status put_clusters(const farout_result *result, struct json *json,
                                  farout_error *error)
{
    const struct subspace_content *content = result->content;
    const struct subspaces *found = &content->found;
    struct scored_row *by_size;
    FAROUT_TRY(FAROUT_ALLOCATE(result->job.budget, by_size, found->cluster_count, error));
    for (size_t i = 0; i < found->cluster_count; i++) {
        const struct unit_group *cluster = &found->clusters[i];
        double score = (double)cluster->size * (double)content->columns + cluster->width;
        by_size[i] = (struct scored_row){score, (int64_t)i};
    }
    farout_order_sort(by_size, found->cluster_count);
    put_shapes(found, by_size, json);
    farout_status status = put_largest(result, by_size, json, error);
    farout_release(by_size);
    return status;
}

static farout_status put_content(const farout_result *result, struct sink *sink,
                                 struct monitor *monitor, farout_error *error)
{
    const struct subspace_content *content = result->content;
    struct json *json = &(struct json){.sink = sink};
    farout_json_object(json, NULL);
    farout_json_bool(json, "dbscan", content->uses_dbscan);
    farout_json_real(json, "epsilon", content->epsilon);
    farout_json_real(json, "radius", content->radius);
    farout_json_real(json, "tau", (double)content->tau);
    farout_json_real(json, "minDims", (double)content->min_dims);
    farout_json_real(json, "units", content->found.units);
    farout_json_integer(json, "subspaces", (int64_t)content->found.subspace_count);
    farout_json_integer(json, "clusters", (int64_t)content->found.cluster_count);
    FAROUT_TRY(put_columns(result, json, error));
    FAROUT_TRY(farout_monitor_check(monitor, error));
    FAROUT_TRY(put_clusters(result, json, error));
    farout_json_end(json);
    return FAROUT_OK;
}

const struct page farout_subspaces_page = {"Subspace clusters", farout_subspaces_html,
                                           farout_subspaces_css, farout_subspaces_js, put_content};
