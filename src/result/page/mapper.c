/* The content of the Mapper page. Its size is bounded: it has the largest nodes, and of each the
 * most outlying rows. Every figure of a node is nevertheless of all its rows. */
#include "result/network_formats.h"

#include "base/text/escape.h"
#include "base/text/number.h"
#include "device/arena.h"
#include "result/ids.h"
#include "result/page/page.h"
#include "search/order.h"

enum {
    MOST_NODES = 3000,
    MOST_LISTED_ROWS = 150000,
    MOST_CLASSES = 10, /* as many as have a colour */
    LONGEST_CLASS = 80,
    DIGITS = 5
};

extern const char farout_mapper_html[], farout_mapper_css[], farout_mapper_js[];

/* An id column. One with few texts gives classes, and one of numbers gives means. */
struct label {
    struct group {
        char text[LONGEST_CLASS];
        size_t length;
        size_t rows; /* in the node at hand */
    } classes[MOST_CLASSES];
    size_t class_count;
    bool varied, wordy; /* too many texts for classes; some text that is no number */

    double mean, numbers; /* in the node at hand */
};

struct content {
    const farout_result *result;
    const struct network *network;
    struct sink *sink;
    struct label *labels;
    size_t label_count;

    struct scored_row *ranked;   /* room for all the nodes, or the rows of one */
    struct scored_row last_node; /* the smallest that is shown, by size and index */
    size_t listed_rows;          /* the most of one node */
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
    return (struct scored_row){network->profile.scores ? network->profile.scores[row] : 0, row};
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
    struct group *group = label->classes, *end = group + label->class_count;
    while (group < end &&
           (group->length != text.length || memcmp(group->text, text.bytes, text.length) != 0))
        group++;
    if (group == end) {
        label->varied = label->class_count == MOST_CLASSES || text.length > LONGEST_CLASS;
        if (label->varied)
            return;
        memcpy(group->text, text.bytes, group->length = text.length);
        label->class_count++;
    }
    group->rows++;
}

static void count_id(struct label *label, struct text text, enum notation notation)
{
    if (!label->varied)
        count_class(label, text);
    double number;
    enum cell_kind kind = label->wordy ? CELL_WORD : farout_cell_parse(text, notation, &number);
    label->wordy = kind == CELL_WORD;
    if (kind == CELL_NUMBER)
        label->mean += (number - label->mean) / ++label->numbers;
}

/* For each id [mean, rows of each class so far]. It starts the counts anew. */
static void put_tallies(const struct content *content)
{
    struct sink *sink = content->sink;
    sink_text(sink, ",\"tallies\":[");
    for (size_t id = 0; id < content->label_count; id++) {
        struct label *label = &content->labels[id];
        sink_text(sink, id ? ",[" : "[");
        farout_put_rounded(sink, label->numbers ? label->mean : NAN, 2 * DIGITS);
        label->mean = label->numbers = 0;
        for (size_t i = 0; !label->varied && i < label->class_count; i++) {
            sink_char(sink, ',');
            farout_put_integer(sink, (int64_t)label->classes[i].rows);
            label->classes[i].rows = 0;
        }
        sink_char(sink, ']');
    }
    sink_char(sink, ']');
}

static void put_labels(const struct content *content)
{
    struct sink *sink = content->sink;
    sink_text(sink, ",\n\"ids\":[");
    for (size_t id = 0; id < content->label_count; id++) {
        const struct label *label = &content->labels[id];
        const char *name = content->result->fields[content->result->kind->width + id].name;
        sink_text(sink, id ? ",{\"name\":" : "{\"name\":");
        farout_put_json_text(sink, name, strlen(name));
        sink_text(sink, label->wordy ? ",\"numeric\":false" : ",\"numeric\":true");
        sink_text(sink, ",\"classes\":[");
        for (size_t i = 0; !label->varied && i < label->class_count; i++) {
            sink_text(sink, i ? "," : "");
            farout_put_json_text(sink, label->classes[i].text, label->classes[i].length);
        }
        sink_text(sink, "]}");
    }
    sink_char(sink, ']');
}

/* ---- Nodes ---- */

/* [row, score, ids...] */
static void put_row(const struct content *content, struct scored_row row, const union datum *ids)
{
    sink_char(content->sink, '[');
    farout_put_integer(content->sink, row.row);
    sink_char(content->sink, ',');
    farout_put_rounded(content->sink, row.score, DIGITS);
    for (size_t id = 0; id < content->label_count; id++) {
        sink_char(content->sink, ',');
        farout_put_json_text(content->sink, ids[id].text, ids[id].length);
    }
    sink_char(content->sink, ']');
}

static farout_status put_rows(const struct content *content, const struct vertex *node,
                              farout_error *error)
{
    struct sink *sink = content->sink;
    double mean = 0;
    for (size_t i = 0; i < node->count; i++) {
        content->ranked[i] = row_rank(content->network, node->first + i);
        mean += content->ranked[i].score / (double)node->count;
    }
    struct scored_row last = last_of_best(content->ranked, node->count, content->listed_rows);
    sink_text(sink, ",\"score\":");
    farout_put_rounded(sink, mean, DIGITS);
    const char *separator = ",\"rows\":[";
    for (size_t entry = node->first; entry < node->first + node->count; entry++) {
        const union datum *ids = NULL;
        if (content->label_count > 0)
            FAROUT_TRY(farout_ids_read(content->result->ids[0], (int64_t)entry, &ids, error));
        for (size_t id = 0; id < content->label_count; id++)
            count_id(&content->labels[id], (struct text){ids[id].text, ids[id].length},
                     farout_ids_notation(content->result->ids[0], id));
        if (ranks_before(last, row_rank(content->network, entry)))
            continue;
        sink_text(sink, separator);
        separator = ",";
        put_row(content, row_rank(content->network, entry), ids);
    }
    sink_char(sink, ']');
    return FAROUT_OK;
}

/* As offsets from the table's means, which keeps their digits far from the origin. */
static void put_means(const struct content *content, const struct vertex *node)
{
    const struct profile *profile = &content->network->profile;
    const double *means = profile->means[node->bin] + node->cluster * profile->trait_count;
    sink_text(content->sink, ",\"offsets\":[");
    for (size_t j = 0; j < profile->trait_count; j++) {
        const struct trait *trait = &profile->traits[j];
        sink_text(content->sink, j ? "," : "");
        farout_put_rounded(content->sink, (means[j] - trait->mean) * trait->unit, DIGITS + 2);
    }
    sink_char(content->sink, ']');
}

/* [target, shared rows] */
static void put_links(const struct content *content, const struct vertex *node)
{
    const char *separator = "[";
    sink_text(content->sink, ",\"links\":[");
    for (size_t i = node->first_link; i < node->first_link + node->link_count; i++) {
        struct link link = content->network->links[i];
        if (!is_shown(content, link.target))
            continue;
        sink_text(content->sink, separator);
        separator = ",[";
        farout_put_integer(content->sink, (int64_t)link.target);
        sink_char(content->sink, ',');
        farout_put_integer(content->sink, (int64_t)link.shared);
        sink_char(content->sink, ']');
    }
    sink_char(content->sink, ']');
}

static void put_count(struct sink *sink, const char *before, size_t count)
{
    sink_text(sink, before);
    farout_put_integer(sink, (int64_t)count);
}

static farout_status put_node(const struct content *content, size_t index, farout_error *error)
{
    const struct vertex *node = &content->network->nodes[index];
    struct sink *sink = content->sink;
    sink_text(sink, "{\"name\":");
    farout_put_json_text(sink, node->name, strlen(node->name));
    put_count(sink, ",\"index\":", index);
    put_count(sink, ",\"size\":", node->count);
    sink_text(sink, ",\"bin\":");
    farout_network_put_bin(sink, content->network, node);
    put_links(content, node);
    put_means(content, node);
    FAROUT_TRY(put_rows(content, node, error));
    put_tallies(content);
    sink_char(sink, '}');
    return FAROUT_OK;
}

/* ---- The whole ---- */

static void put_columns(struct sink *sink, const struct profile *profile)
{
    sink_text(sink, profile->unit_rows ? ",\"units\":\"unit\""
                    : profile->clipped ? ",\"units\":\"clipped\""
                                       : ",\"units\":\"input\"");
    sink_text(sink, ",\n\"columns\":[");
    for (size_t j = 0; j < profile->trait_count; j++) {
        const struct trait *trait = &profile->traits[j];
        sink_text(sink, j ? ",{\"name\":" : "{\"name\":");
        farout_put_json_text(sink, trait->name, strlen(trait->name));
        sink_text(sink, ",\"mean\":");
        farout_put_json_real(sink, trait->origin + trait->mean * trait->unit);
        sink_text(sink, ",\"deviation\":");
        farout_put_rounded(sink, sqrt(trait->squares / (double)profile->rows) * trait->unit,
                           DIGITS);
        sink_char(sink, '}');
    }
    sink_char(sink, ']');
}

static farout_status put_all(struct content *content, struct monitor *monitor, farout_error *error)
{
    const struct network *network = content->network;
    struct sink *sink = content->sink;
    sink_text(sink, "{\"settings\":");
    farout_network_put_settings(sink, network);
    put_count(sink, ",\"keptRows\":", network->kept_rows);
    put_count(sink, ",\"placedRows\":", network->placed_rows);
    put_count(sink, ",\"nodeCount\":", network->node_count);
    put_count(sink, ",\"linkCount\":", network->link_count);
    put_count(sink, ",\"k\":", network->profile.k);
    put_columns(sink, &network->profile);
    choose_nodes(content);
    sink_text(sink, ",\n\"nodes\":[");
    for (size_t i = 0, shown = 0; i < network->node_count; i++) {
        if (!is_shown(content, i))
            continue;
        sink_text(sink, shown++ ? ",\n" : "\n");
        FAROUT_TRY(put_node(content, i, error));
        FAROUT_TRY(farout_monitor_check(monitor, error));
    }
    sink_char(sink, ']');
    put_labels(content);
    sink_char(sink, '}');
    return FAROUT_OK;
}

static farout_status put_content(const farout_result *result, struct sink *sink,
                                 struct monitor *monitor, farout_error *error)
{
    const struct network *network = result->content;
    struct budget *budget = result->job.budget;
    struct content content = {.result = result,
                              .network = network,
                              .sink = sink,
                              .label_count = farout_ids_columns(result->ids[0])};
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

farout_status farout_network_page(const farout_result *result, struct sink *sink,
                                  struct monitor *monitor, farout_error *error)
{
    struct page page = {"Mapper network", farout_mapper_html, farout_mapper_css, farout_mapper_js,
                        put_content};
    return farout_page_write(&page, result, sink, monitor, error);
}
