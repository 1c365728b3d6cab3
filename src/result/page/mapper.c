/* The data of the Mapper page. To bound its size it lists only the largest nodes, and of each only
 * the most outlying rows. A node's counts and means are nevertheless over all of its rows. */
#include "result/network_formats.h"

#include "base/arena.h"
#include "base/text/number.h"
#include "metric/order.h"
#include "result/page/page.h"

enum {
    MOST_NODES = 3000,
    MOST_LISTED_ROWS = 150000,
    MOST_CLASSES = 10, /* as many as have a colour */
    LONGEST_CLASS = 80,
    DIGITS = 5
};

extern const char farout_mapper_html[], farout_mapper_css[], farout_mapper_js[];

/* A summary of one id column: counts by class if it has few distinct texts, and a mean if it holds
 * numbers. */
struct label {
    struct id_class {
        char text[LONGEST_CLASS];
        size_t length;
        size_t rows; /* in the current node */
    } classes[MOST_CLASSES];
    size_t class_count;
    bool too_many_classes, has_words;

    double mean, numbers; /* in the current node */
};

struct content {
    const farout_result *result;
    const struct network *network;
    struct json *json;
    struct label *labels;
    size_t label_count;

    struct scored_row *ranked;   /* room for all the nodes, or the rows of one */
    struct scored_row last_node; /* the smallest that is shown, by size and index */
    size_t listed_rows;          /* the most rows that are listed for one node */
};

/* ---- What is shown ---- */

static struct scored_row last_of_best(struct scored_row *ranked, size_t count, size_t most)
{
    if (count <= most)
        return (struct scored_row){-INFINITY, INT64_MAX};
    farout_order_select(ranked, count, most - 1);
    return ranked[most - 1];
}

static struct scored_row node_rank(const struct network *network, size_t index)
{
    return (struct scored_row){(double)network->nodes[index].count, (int64_t)index};
}

static struct scored_row row_rank(const struct network *network, size_t entry)
{
    int64_t row = network->rows[entry];
    const double *scores = network->profile.scores;
    return (struct scored_row){scores ? scores[index_of_row(network->numbers, row)] : 0, row};
}

static bool is_shown(const struct content *content, size_t index)
{
    return !ranks_before(content->last_node, node_rank(content->network, index));
}

static bool listing_fits(const void *context, size_t most)
{
    const struct content *content = context;
    size_t total = 0;
    for (size_t i = 0; i < content->network->node_count; i++)
        total += is_shown(content, i) ? min_size(content->network->nodes[i].count, most) : 0;
    return total <= MOST_LISTED_ROWS;
}

static void choose_nodes(struct content *content)
{
    const struct network *network = content->network;
    for (size_t i = 0; i < network->node_count; i++)
        content->ranked[i] = node_rank(network, i);
    content->last_node = last_of_best(content->ranked, network->node_count, MOST_NODES);
    content->listed_rows = largest_fitting(MOST_LISTED_ROWS, listing_fits, content);
}

/* ---- Ids ---- */

static void count_class(struct label *label, struct text text)
{
    struct id_class *class = label->classes, *end = class + label->class_count;
    while (class < end &&
           (class->length != text.length || memcmp(class->text, text.bytes, text.length) != 0))
        class ++;
    if (class == end) {
        label->too_many_classes = label->class_count == MOST_CLASSES || text.length > LONGEST_CLASS;
        if (label->too_many_classes)
            return;
        memcpy(class->text, text.bytes, class->length = text.length);
        label->class_count++;
    }
    class->rows++;
}

static void count_id(struct label *label, struct text text, enum notation notation)
{
    if (!label->too_many_classes)
        count_class(label, text);
    double number;
    enum cell_kind kind = label->has_words ? CELL_WORD : farout_cell_parse(text, notation, &number);
    label->has_words = kind == CELL_WORD;
    if (kind == CELL_NUMBER)
        label->mean += (number - label->mean) / ++label->numbers;
}

/* [mean, rows of each class so far] for each id. It resets the counts for the next node. */
static void put_tallies(const struct content *content)
{
    struct json *json = content->json;
    farout_json_array(json, "tallies");
    for (size_t id = 0; id < content->label_count; id++) {
        struct label *label = &content->labels[id];
        farout_json_array(json, NULL);
        farout_json_rounded(json, NULL, label->numbers ? label->mean : NAN, 2 * DIGITS);
        label->mean = label->numbers = 0;
        for (size_t i = 0; !label->too_many_classes && i < label->class_count; i++) {
            farout_json_integer(json, NULL, (int64_t)label->classes[i].rows);
            label->classes[i].rows = 0;
        }
        farout_json_end(json);
    }
    farout_json_end(json);
}

static void put_labels(const struct content *content)
{
    struct json *json = content->json;
    farout_json_newline(json);
    farout_json_array(json, "ids");
    for (size_t id = 0; id < content->label_count; id++) {
        const struct label *label = &content->labels[id];
        farout_json_object(json, NULL);
        farout_json_string(json, "name",
                           content->result->fields[content->result->kind.width + id].name);
        farout_json_bool(json, "numeric", !label->has_words);
        farout_json_array(json, "classes");
        for (size_t i = 0; !label->too_many_classes && i < label->class_count; i++)
            farout_json_text(json, NULL,
                             (struct text){label->classes[i].text, label->classes[i].length});
        farout_json_end(json);
        farout_json_end(json);
    }
    farout_json_end(json);
}

/* ---- Nodes ---- */

/* [row, score, ids...] */
static void put_row(struct json *json, struct scored_row row, const struct ids *ids)
{
    farout_json_array(json, NULL);
    farout_json_integer(json, NULL, row.row);
    farout_json_rounded(json, NULL, row.score, DIGITS);
    for (size_t id = 0; ids && id < ids->columns; id++)
        farout_json_text(json, NULL, datum_text(ids->data[id]));
    farout_json_end(json);
}

static farout_status put_rows(const struct content *content, const struct vertex *node,
                              farout_error *error)
{
    struct json *json = content->json;
    struct ids *ids = content->result->ids[0];
    double mean = 0;
    for (size_t i = 0; i < node->count; i++) {
        content->ranked[i] = row_rank(content->network, node->first + i);
        mean += content->ranked[i].score / (double)node->count;
    }
    struct scored_row last = last_of_best(content->ranked, node->count, content->listed_rows);
    farout_json_rounded(json, "score", mean, DIGITS);
    farout_json_array(json, "rows");
    for (size_t entry = node->first; entry < node->first + node->count; entry++) {
        if (ids)
            FAROUT_TRY(farout_ids_read(ids, (int64_t)entry, error));
        for (size_t id = 0; ids && id < ids->columns; id++)
            count_id(&content->labels[id], datum_text(ids->data[id]), ids->notations[id]);
        if (!ranks_before(last, row_rank(content->network, entry)))
            put_row(json, row_rank(content->network, entry), ids);
    }
    farout_json_end(json);
    return FAROUT_OK;
}

/* The means are written as offsets from the table's, so that large values lose no digits. */
static void put_means(struct json *json, const struct profile *profile, const struct vertex *node)
{
    const double *means = profile->means[node->bin] + node->cluster * profile->column_count;
    farout_json_array(json, "offsets");
    for (size_t j = 0; j < profile->column_count; j++) {
        const struct column_profile *column_profile = &profile->columns[j];
        farout_json_rounded(json, NULL, (means[j] - column_profile->mean) * column_profile->unit,
                            DIGITS + 2);
    }
    farout_json_end(json);
}

/* [target, shared rows] for each link. */
static void put_links(const struct content *content, const struct vertex *node)
{
    struct json *json = content->json;
    farout_json_array(json, "links");
    for (size_t i = node->first_link; i < node->first_link + node->link_count; i++) {
        struct link link = content->network->links[i];
        if (!is_shown(content, link.target))
            continue;
        farout_json_array(json, NULL);
        farout_json_integer(json, NULL, (int64_t)link.target);
        farout_json_integer(json, NULL, (int64_t)link.shared);
        farout_json_end(json);
    }
    farout_json_end(json);
}

static farout_status put_node(const struct content *content, size_t index, farout_error *error)
{
    const struct vertex *node = &content->network->nodes[index];
    struct json *json = content->json;
    farout_json_newline(json);
    farout_json_object(json, NULL);
    farout_json_string(json, "name", node->name);
    farout_json_integer(json, "index", (int64_t)index);
    farout_json_integer(json, "size", (int64_t)node->count);
    farout_network_put_bin(json, "bin", content->network, node);
    put_links(content, node);
    put_means(json, &content->network->profile, node);
    FAROUT_TRY(put_rows(content, node, error));
    put_tallies(content);
    farout_json_end(json);
    return FAROUT_OK;
}

/* ---- The network ---- */

static void put_columns(struct json *json, const struct profile *profile)
{
    farout_json_string(json, "units",
                       profile->unit_rows ? "unit"
                       : profile->clipped ? "clipped"
                                          : "input");
    farout_json_newline(json);
    farout_json_array(json, "columns");
    for (size_t j = 0; j < profile->column_count; j++) {
        const struct column_profile *column_profile = &profile->columns[j];
        farout_json_object(json, NULL);
        farout_json_string(json, "name", column_profile->name);
        farout_json_real(json, "mean",
                         column_profile->origin + column_profile->mean * column_profile->unit);
        farout_json_rounded(
            json, "deviation",
            sqrt(column_profile->squares / (double)profile->rows) * column_profile->unit, DIGITS);
        farout_json_end(json);
    }
    farout_json_end(json);
}

static farout_status put_all(struct content *content, struct monitor *monitor, farout_error *error)
{
    const struct network *network = content->network;
    struct json *json = content->json;
    farout_json_object(json, NULL);
    farout_network_put_settings(json, network);
    farout_json_integer(json, "keptRows", (int64_t)network->kept_rows);
    farout_json_integer(json, "placedRows", (int64_t)network->placed_rows);
    farout_json_integer(json, "nodeCount", (int64_t)network->node_count);
    farout_json_integer(json, "linkCount", (int64_t)network->link_count);
    farout_json_integer(json, "k", (int64_t)network->profile.k);
    put_columns(json, &network->profile);
    choose_nodes(content);
    farout_json_newline(json);
    farout_json_array(json, "nodes");
    for (size_t i = 0; i < network->node_count; i++) {
        if (!is_shown(content, i))
            continue;
        FAROUT_TRY(put_node(content, i, error));
        FAROUT_TRY(farout_monitor_check(monitor, error));
    }
    farout_json_end(json);
    put_labels(content);
    farout_json_end(json);
    return FAROUT_OK;
}

static farout_status put_content(const farout_result *result, struct sink *sink,
                                 struct monitor *monitor, farout_error *error)
{
    const struct network *network = result->content;
    struct budget *budget = result->job.budget;
    struct content content = {.result = result,
                              .network = network,
                              .json = &(struct json){.sink = sink},
                              .label_count = ids_columns(result->ids[0])};
    farout_status status = FAROUT_ALLOCATE(
        budget, content.ranked, max_size(network->node_count, network->cover.most_rows), error);
    if (status == FAROUT_OK)
        status = FAROUT_ALLOCATE(budget, content.labels, content.label_count, error);
    if (status == FAROUT_OK)
        status = put_all(&content, monitor, error);
    farout_release(content.ranked);
    farout_release(content.labels);
    return status;
}

const struct page farout_network_page = {"Mapper network", farout_mapper_html, farout_mapper_css,
                                         farout_mapper_js, put_content};
