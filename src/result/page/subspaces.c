/* The data of the page of subspace clusters. It counts them all, and lists the largest. */
#include "base/text/escape.h"
#include "result/ids.h"
#include "result/page/page.h"
#include "result/subspace_formats.h"
#include "search/order.h"

extern const char farout_subspaces_html[], farout_subspaces_css[], farout_subspaces_js[];

/* These keep the page to some megabytes. */
enum { MOST_CLUSTERS = 30000, MOST_ROWS = 200, MOST_NUMBERS = 600000 };

static void put_key(struct sink *sink, const char *key)
{
    sink_text(sink, ",\"");
    sink_text(sink, key);
    sink_text(sink, "\":");
}

static void put_number(struct sink *sink, const char *key, double value)
{
    put_key(sink, key);
    farout_put_json_real(sink, value);
}

static void put_item(struct sink *sink, char before, size_t value)
{
    sink_char(sink, before);
    farout_put_integer(sink, (int64_t)value);
}

/* Each is [number, name, the clusters that have it]. */
static farout_status put_columns(const farout_result *result, struct sink *sink,
                                 farout_error *error)
{
    const struct subspace_content *content = result->content;
    size_t *uses;
    FAROUT_TRY(FAROUT_ALLOCATE(result->job.budget, uses, content->columns, error));
    for (size_t i = 0; i < content->found.cluster_count; i++)
        for (size_t j = 0; j < content->found.clusters[i].width; j++)
            uses[content->found.clusters[i].columns[j]]++;
    put_key(sink, "columns");
    for (size_t j = 0; j < content->columns; j++) {
        sink_char(sink, j == 0 ? '[' : ',');
        put_item(sink, '[', content->dims[j]);
        sink_char(sink, ',');
        farout_put_json_text(sink, content->names.items[j], strlen(content->names.items[j]));
        put_item(sink, ',', uses[j]);
        sink_char(sink, ']');
    }
    sink_char(sink, ']');
    farout_release(uses);
    return FAROUT_OK;
}

/* Each is [columns, rows, the clusters with just so many]. */
static void put_shapes(const struct subspaces *found, const struct scored_row *by_size,
                       struct sink *sink)
{
    put_key(sink, "shapes");
    sink_char(sink, '[');
    for (size_t start = 0, end = 0; start < found->cluster_count; start = end) {
        while (end < found->cluster_count && by_size[end].score == by_size[start].score)
            end++;
        sink_text(sink, start == 0 ? "" : ",");
        put_item(sink, '[', found->clusters[by_size[start].row].width);
        put_item(sink, ',', found->clusters[by_size[start].row].size);
        put_item(sink, ',', end - start);
        sink_char(sink, ']');
    }
    sink_char(sink, ']');
}

/* [its number, its size, its columns, its first rows, the first id of each of those]. */
static farout_status put_cluster(const farout_result *result, size_t index, struct sink *sink,
                                 farout_error *error)
{
    const struct subspace_content *content = result->content;
    const struct unit_group *cluster = &content->found.clusters[index];
    size_t shown = min_size(cluster->size, MOST_ROWS);
    put_item(sink, '[', index);
    put_item(sink, ',', cluster->size);
    sink_char(sink, ',');
    for (size_t j = 0; j < cluster->width; j++)
        put_item(sink, j == 0 ? '[' : ',', cluster->columns[j]);
    sink_text(sink, "],");
    for (size_t i = 0; i < shown; i++)
        put_item(sink, i == 0 ? '[' : ',', (size_t)content->found.numbers[cluster->rows[i]]);
    for (size_t i = 0; result->ids[0] && i < shown; i++) {
        const union datum *id;
        FAROUT_TRY(
            farout_ids_read(result->ids[0], content->starts[index] + (int64_t)i, &id, error));
        sink_text(sink, i == 0 ? "],[" : ",");
        farout_put_json_text(sink, id->text, id->length);
    }
    sink_text(sink, "]]");
    return FAROUT_OK;
}

/* The largest clusters, in the order of the output. It spoils `by_size`. */
static farout_status put_largest(const farout_result *result, struct scored_row *by_size,
                                 struct sink *sink, farout_error *error)
{
    const struct subspaces *found = &((const struct subspace_content *)result->content)->found;
    size_t count = 0, most = min_size(found->cluster_count, MOST_CLUSTERS);
    for (size_t numbers = 0; count < most && numbers < MOST_NUMBERS; count++) {
        const struct unit_group *cluster = &found->clusters[by_size[count].row];
        numbers += cluster->width + min_size(cluster->size, MOST_ROWS);
        by_size[count].score = 0;
    }
    farout_order_sort(by_size, count);
    put_key(sink, "listed");
    sink_char(sink, '[');
    for (size_t i = 0; i < count; i++) {
        sink_text(sink, i == 0 ? "" : ",");
        FAROUT_TRY(put_cluster(result, (size_t)by_size[i].row, sink, error));
    }
    sink_char(sink, ']');
    return FAROUT_OK;
}

static farout_status put_clusters(const farout_result *result, struct sink *sink,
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
    put_shapes(found, by_size, sink);
    farout_status status = put_largest(result, by_size, sink, error);
    farout_release(by_size);
    return status;
}

static farout_status put_content(const farout_result *result, struct sink *sink,
                                 struct monitor *monitor, farout_error *error)
{
    const struct subspace_content *content = result->content;
    sink_text(sink, content->divided ? "{\"dbscan\":true" : "{\"dbscan\":false");
    put_number(sink, "epsilon", content->epsilon);
    put_number(sink, "radius", content->radius);
    put_number(sink, "tau", (double)content->tau);
    put_number(sink, "minDims", (double)content->min_dims);
    put_number(sink, "units", content->found.units);
    put_number(sink, "subspaces", (double)content->found.subspace_count);
    put_number(sink, "clusters", (double)content->found.cluster_count);
    FAROUT_TRY(put_columns(result, sink, error));
    FAROUT_TRY(farout_monitor_check(monitor, error));
    FAROUT_TRY(put_clusters(result, sink, error));
    sink_char(sink, '}');
    return FAROUT_OK;
}

farout_status farout_subspaces_page(const farout_result *result, struct sink *sink,
                                    struct monitor *monitor, farout_error *error)
{
    const struct page page = {"Subspace clusters", farout_subspaces_html, farout_subspaces_css,
                              farout_subspaces_js, put_content};
    return farout_page_write(&page, result, sink, monitor, error);
}
