/* Writes a Mapper network as JSON and as GraphML. */
#include "base/text/escape.h"
#include "result/ids.h"
#include "result/network_formats.h"

#include <inttypes.h>

enum { ENTRIES_PER_CHECK = 4096 };

/* Writes a JSON string. */
typedef void quote_fn(struct sink *sink, const char *text, size_t length);

struct document {
    const farout_result *result;
    const struct network *network;
    struct sink *sink;
    struct monitor *monitor;
    quote_fn *quote;
};

/* ---- What both formats say of a node ---- */

typedef farout_status part_fn(const struct document *document, const struct vertex *node,
                              farout_error *error);

static farout_status put_rows(const struct document *document, const struct vertex *node,
                              farout_error *error)
{
    for (size_t i = 0; i < node->count; i++) {
        sink_char(document->sink, i ? ',' : '[');
        farout_put_integer(document->sink, document->network->rows[node->first + i]);
    }
    sink_char(document->sink, ']');
    farout_monitor_advance(document->monitor, (int64_t)node->count);
    return farout_monitor_check(document->monitor, error);
}

static farout_status put_ids(const struct document *document, const struct vertex *node,
                             farout_error *error)
{
    const farout_result *result = document->result;
    const struct field *fields = result->fields + result->kind->width;
    struct sink *sink = document->sink;
    for (size_t i = 0; i < node->count; i++) {
        const union datum *ids;
        FAROUT_TRY(farout_ids_read(result->ids[0], (int64_t)(node->first + i), &ids, error));
        sink_char(sink, i ? ',' : '[');
        for (size_t id = 0; id < farout_ids_columns(result->ids[0]); id++) {
            sink_char(sink, id ? ',' : '{');
            document->quote(sink, fields[id].name, strlen(fields[id].name));
            sink_char(sink, ':');
            document->quote(sink, ids[id].text, ids[id].length);
        }
        sink_char(sink, '}');
        if (i % ENTRIES_PER_CHECK == 0)
            FAROUT_TRY(farout_monitor_check(document->monitor, error));
    }
    sink_char(sink, ']');
    return FAROUT_OK;
}

/* ---- JSON ---- */

void farout_network_put_bin(struct sink *sink, const struct network *network,
                            const struct vertex *node)
{
    for (size_t i = 0; i < network->lenses.count; i++) {
        struct interval side = network->cover.bins[node->bin].sides[i];
        sink_text(sink, i ? ",[" : "[[");
        farout_put_json_real(sink, side.low);
        sink_char(sink, ',');
        farout_put_json_real(sink, side.high);
        sink_char(sink, ']');
    }
    sink_char(sink, ']');
}

void farout_network_put_settings(struct sink *sink, const struct network *network)
{
    for (size_t i = 0; i < network->lenses.count; i++) {
        const char *name = network->lenses.each[i].name;
        sink_text(sink, i ? "," : "{\"lens\":[");
        farout_put_json_text(sink, name, strlen(name));
    }
    sink_text(sink, "],\"cover\":");
    sink_text(sink, network->cover_kind == COVER_UNIFORM ? "\"uniform\"" : "\"equal-count\"");
    sink_text(sink, ",\"intervals\":");
    farout_put_integer(sink, (int64_t)network->intervals);
    sink_text(sink, ",\"overlap\":");
    farout_put_json_real(sink, network->overlap);
    sink_text(sink, ",\"epsilon\":");
    farout_put_json_real(sink, network->crowding.epsilon);
    sink_text(sink, ",\"min_points\":");
    farout_put_integer(sink, (int64_t)network->crowding.min_points);
    sink_char(sink, '}');
}

static void put_name(struct sink *sink, const struct vertex *node)
{
    farout_put_json_text(sink, node->name, strlen(node->name));
}

static farout_status put_targets(const struct document *document, const struct vertex *node,
                                 farout_error *error)
{
    const struct network *network = document->network;
    for (size_t i = 0; i < node->link_count; i++) {
        sink_char(document->sink, i ? ',' : '[');
        put_name(document->sink, &network->nodes[network->links[node->first_link + i].target]);
    }
    sink_char(document->sink, ']');
    return farout_monitor_check(document->monitor, error);
}

static farout_status put_bin(const struct document *document, const struct vertex *node,
                             farout_error *error)
{
    (void)error;
    farout_network_put_bin(document->sink, document->network, node);
    return FAROUT_OK;
}

/* An object with a line for each node. As in KeplerMapper, none has an empty list of links. */
static farout_status put_by_node(const struct document *document, const char *key, part_fn *put,
                                 farout_error *error)
{
    const struct network *network = document->network;
    struct sink *sink = document->sink;
    const char *separator = "\n    ";
    sink_text(sink, "  \"");
    sink_text(sink, key);
    sink_text(sink, "\": {");
    for (size_t i = 0; i < network->node_count; i++) {
        if (put == put_targets && network->nodes[i].link_count == 0)
            continue;
        sink_text(sink, separator);
        separator = ",\n    ";
        put_name(sink, &network->nodes[i]);
        sink_text(sink, ": ");
        FAROUT_TRY(put(document, &network->nodes[i], error));
    }
    sink_text(sink, "\n  },\n");
    return FAROUT_OK;
}

farout_status farout_network_json(const farout_result *result, struct sink *sink,
                                  struct monitor *monitor, farout_error *error)
{
    struct document document = {result, result->content, sink, monitor, farout_put_json_text};
    farout_monitor_phase(monitor, "writing", "rows", farout_result_count(result));
    sink_text(sink, "{\n");
    FAROUT_TRY(put_by_node(&document, "nodes", put_rows, error));
    FAROUT_TRY(put_by_node(&document, "links", put_targets, error));
    if (result->ids[0])
        FAROUT_TRY(put_by_node(&document, "ids", put_ids, error));
    FAROUT_TRY(put_by_node(&document, "bins", put_bin, error));
    sink_text(sink, "  \"settings\": ");
    farout_network_put_settings(sink, document.network);
    sink_text(sink, "\n}\n");
    return FAROUT_OK;
}

/* ---- GraphML ---- */

/* XML has no way to hold most control characters, so JSON's escapes stand for those, and for all
 * that XML would take as markup. */
static void quote_within_xml(struct sink *sink, const char *text, size_t length)
{
    sink_char(sink, '"');
    for (const char *end = text + length; text < end;) {
        const char *start = text;
        uint32_t code = farout_next_character(&text, end);
        bool plain = text - start == 1 ? code >= ' ' && code <= '~' && !strchr("\"\\<>&", *start)
                                       : code != 0xfffe && code != 0xffff;
        char escape[16];
        if (plain)
            farout_sink_bytes(sink, start, (size_t)(text - start));
        else if (snprintf(escape, sizeof escape, "\\u%04" PRIx32, code) > 0)
            sink_text(sink, escape);
    }
    sink_char(sink, '"');
}

static farout_status put_datum(const struct document *document, const char *key, part_fn *put,
                               const struct vertex *node, farout_error *error)
{
    sink_text(document->sink, "<data key=\"");
    sink_text(document->sink, key);
    sink_text(document->sink, "\">");
    FAROUT_TRY(put(document, node, error));
    sink_text(document->sink, "</data>");
    return FAROUT_OK;
}

static farout_status put_node(const struct document *document, const struct vertex *node,
                              farout_error *error)
{
    struct sink *sink = document->sink;
    sink_text(sink, "    <node id=");
    put_name(sink, node);
    sink_text(sink, "><data key=\"size\">");
    farout_put_integer(sink, (int64_t)node->count);
    sink_text(sink, "</data>");
    FAROUT_TRY(put_datum(document, "bin", put_bin, node, error));
    FAROUT_TRY(put_datum(document, "rows", put_rows, node, error));
    if (document->result->ids[0])
        FAROUT_TRY(put_datum(document, "ids", put_ids, node, error));
    sink_text(sink, "</node>\n");
    return FAROUT_OK;
}

static void put_edges(struct sink *sink, const struct network *network, const struct vertex *node)
{
    for (size_t i = node->first_link; i < node->first_link + node->link_count; i++) {
        sink_text(sink, "    <edge source=");
        put_name(sink, node);
        sink_text(sink, " target=");
        put_name(sink, &network->nodes[network->links[i].target]);
        sink_text(sink, "><data key=\"weight\">");
        farout_put_integer(sink, (int64_t)network->links[i].shared);
        sink_text(sink, "</data></edge>\n");
    }
}

farout_status farout_network_graphml(const farout_result *result, struct sink *sink,
                                     struct monitor *monitor, farout_error *error)
{
    const struct network *network = result->content;
    struct document document = {result, network, sink, monitor, quote_within_xml};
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
        put_edges(sink, network, &network->nodes[i]);
    sink_text(sink, "  </graph>\n</graphml>\n");
    return FAROUT_OK;
}
