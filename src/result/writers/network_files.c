/* Writes a Mapper network as JSON and as GraphML. */
#include "base/text/escape.h"
#include "result/network_formats.h"

struct document {
    const farout_result *result;
    const struct network *network;
    struct json *json;
    struct monitor *monitor;
};

/* ---- The attributes of a node, which are JSON in both formats ---- */

typedef farout_status attribute_fn(const struct document *document, const char *key,
                                   const struct vertex *node, farout_error *error);

static farout_status put_rows(const struct document *document, const char *key,
                              const struct vertex *node, farout_error *error)
{
    struct json *json = document->json;
    farout_json_array(json, key);
    for (size_t i = 0; i < node->count; i++)
        farout_json_integer(json, NULL, document->network->rows[node->first + i]);
    farout_json_end(json);
    farout_monitor_advance(document->monitor, (int64_t)node->count);
    return farout_monitor_check(document->monitor, error);
}

static farout_status put_ids(const struct document *document, const char *key,
                             const struct vertex *node, farout_error *error)
{
    return farout_result_put_ids(document->result, (int64_t)node->first, node->count,
                                 document->json, key, document->monitor, error);
}

void farout_network_put_bin(struct json *json, const char *key, const struct network *network,
                            const struct vertex *node)
{
    farout_json_array(json, key);
    for (size_t i = 0; i < network->lenses.count; i++) {
        struct interval side = network->cover.bins[node->bin].sides[i];
        farout_json_array(json, NULL);
        farout_json_real(json, NULL, side.low);
        farout_json_real(json, NULL, side.high);
        farout_json_end(json);
    }
    farout_json_end(json);
}

static farout_status put_bin(const struct document *document, const char *key,
                             const struct vertex *node, farout_error *error)
{
    (void)error;
    farout_network_put_bin(document->json, key, document->network, node);
    return FAROUT_OK;
}

/* ---- JSON ---- */

void farout_network_put_settings(struct json *json, const struct network *network)
{
    farout_json_object(json, "settings");
    farout_json_array(json, "lens");
    for (size_t i = 0; i < network->lenses.count; i++)
        farout_json_string(json, NULL, network->lenses.each[i].name);
    farout_json_end(json);
    farout_json_string(json, "cover",
                       network->cover_kind == COVER_UNIFORM ? "uniform" : "equal-count");
    farout_json_integer(json, "intervals", (int64_t)network->intervals);
    farout_json_real(json, "overlap", network->overlap);
    farout_json_real(json, "epsilon", network->dbscan_params.epsilon);
    farout_json_integer(json, "min_points", (int64_t)network->dbscan_params.min_points);
    farout_json_end(json);
}

/* As in KeplerMapper, a node with no links is left out. */
static farout_status put_links(const struct document *document, const char *key,
                               const struct vertex *node, farout_error *error)
{
    const struct network *network = document->network;
    struct json *json = document->json;
    if (node->link_count == 0)
        return FAROUT_OK;
    farout_json_array(json, key);
    for (size_t i = node->first_link; i < node->first_link + node->link_count; i++)
        farout_json_string(json, NULL, network->nodes[network->links[i].target].name);
    farout_json_end(json);
    return farout_monitor_check(document->monitor, error);
}

/* An object that maps each node's name to one of its attributes. */
static farout_status put_by_node(const struct document *document, const char *key,
                                 attribute_fn *put, farout_error *error)
{
    const struct network *network = document->network;
    farout_json_object(document->json, key);
    farout_json_indent(document->json);
    for (size_t i = 0; i < network->node_count; i++)
        FAROUT_TRY(put(document, network->nodes[i].name, &network->nodes[i], error));
    farout_json_end(document->json);
    return FAROUT_OK;
}

farout_status farout_network_json(const farout_result *result, struct sink *sink,
                                  struct monitor *monitor, farout_error *error)
{
    struct json *json = &(struct json){.sink = sink};
    struct document document = {result, result->content, json, monitor};
    farout_monitor_phase(monitor, "writing", "rows", farout_result_count(result));
    farout_json_object(json, NULL);
    farout_json_indent(json);
    FAROUT_TRY(put_by_node(&document, "nodes", put_rows, error));
    FAROUT_TRY(put_by_node(&document, "links", put_links, error));
    if (result->ids[0])
        FAROUT_TRY(put_by_node(&document, "ids", put_ids, error));
    FAROUT_TRY(put_by_node(&document, "bins", put_bin, error));
    farout_network_put_settings(json, document.network);
    farout_json_end(json);
    sink_char(sink, '\n');
    return FAROUT_OK;
}

/* ---- GraphML ---- */

static farout_status put_data_element(const struct document *document, const char *key,
                                      attribute_fn *put, const struct vertex *node,
                                      farout_error *error)
{
    sink_text(document->json->sink, "<data key=\"");
    sink_text(document->json->sink, key);
    sink_text(document->json->sink, "\">");
    FAROUT_TRY(put(document, NULL, node, error));
    sink_text(document->json->sink, "</data>");
    return FAROUT_OK;
}

static farout_status put_node(const struct document *document, const struct vertex *node,
                              farout_error *error)
{
    struct sink *sink = document->json->sink;
    sink_text(sink, "    <node id=");
    farout_json_string(document->json, NULL, node->name);
    sink_text(sink, "><data key=\"size\">");
    farout_put_integer(sink, (int64_t)node->count);
    sink_text(sink, "</data>");
    FAROUT_TRY(put_data_element(document, "bin", put_bin, node, error));
    FAROUT_TRY(put_data_element(document, "rows", put_rows, node, error));
    if (document->result->ids[0])
        FAROUT_TRY(put_data_element(document, "ids", put_ids, node, error));
    sink_text(sink, "</node>\n");
    return FAROUT_OK;
}

static void put_edges(struct json *json, const struct network *network, const struct vertex *node)
{
    struct sink *sink = json->sink;
    for (size_t i = node->first_link; i < node->first_link + node->link_count; i++) {
        sink_text(sink, "    <edge source=");
        farout_json_string(json, NULL, node->name);
        sink_text(sink, " target=");
        farout_json_string(json, NULL, network->nodes[network->links[i].target].name);
        sink_text(sink, "><data key=\"weight\">");
        farout_put_integer(sink, (int64_t)network->links[i].shared);
        sink_text(sink, "</data></edge>\n");
    }
}

farout_status farout_network_graphml(const farout_result *result, struct sink *sink,
                                     struct monitor *monitor, farout_error *error)
{
    const struct network *network = result->content;
    struct json json = {.sink = sink, .in_xml = true};
    struct document document = {result, network, &json, monitor};
    farout_monitor_phase(monitor, "writing", "rows", farout_result_count(result));
    sink_text(sink, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                    "<graphml xmlns=\"http://graphml.graphdrawing.org/xmlns\">\n"
                    "  <key id=\"size\" for=\"node\" attr.name=\"size\" attr.type=\"long\"/>\n"
                    "  <key id=\"bin\" for=\"node\" attr.name=\"bin\" attr.type=\"string\"/>\n"
                    "  <key id=\"rows\" for=\"node\" attr.name=\"rows\" attr.type=\"string\"/>\n"
                    "  <key id=\"ids\" for=\"node\" attr.name=\"ids\" attr.type=\"string\"/>\n"
                    "  <key id=\"weight\" for=\"edge\" attr.name=\"weight\" attr.type=\"long\"/>\n"
                    "  <graph edgedefault=\"undirected\">\n");
    for (size_t i = 0; i < network->node_count; i++)
        FAROUT_TRY(put_node(&document, &network->nodes[i], error));
    for (size_t i = 0; i < network->node_count; i++)
        put_edges(&json, network, &network->nodes[i]);
    sink_text(sink, "  </graph>\n</graphml>\n");
    return FAROUT_OK;
}
