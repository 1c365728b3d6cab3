/* farout_neighbors: presents a graph as a result, with an entry for each edge. */
#include "job/settings/neighbors.h"
#include "base/numbers.h"
#include "commands/stats.h"
#include "neighbors/graph.h"

#include <stdlib.h>

static const struct field fields[] = {{"row", FIELD_INTEGER},
                                      {"rank", FIELD_INTEGER},
                                      {"neighbor", FIELD_INTEGER},
                                      {"distance", FIELD_REAL}};

struct graph {
    struct sorter *nodes;
    int64_t k;
};

static farout_status answer(struct job *job, struct tables tables, void **content,
                            struct search_stats *stats, farout_error *error)
{
    struct graph *graph = *content = calloc(1, sizeof *graph);
    if (!graph)
        return FAROUT_FAIL_MEMORY(error);
    graph->k = job->neighbors->k;
    return farout_graph_build(job, tables, &graph->nodes, stats, error);
}

static void free_graph(void *content)
{
    struct graph *graph = content;
    farout_sorter_free(graph->nodes);
    free(graph);
}

static int64_t count_edges(const void *content)
{
    const struct graph *graph = content;
    return farout_sorter_count(graph->nodes) * graph->k;
}

static int64_t edge_offset(const struct graph *graph, int64_t edge)
{
    return (edge / graph->k + 1) * (int64_t)sizeof(struct node) +
           edge * (int64_t)sizeof(struct edge);
}

/* A node may have more edges than are read at once, so this takes only the stretch from the first
 * edge to the last, and the first one's row apart. */
static farout_status read_edges(const void *content, int64_t first, size_t count, union datum *data,
                                farout_error *error)
{
    const struct graph *graph = content;
    char stretch[MOST_ENTRIES * (sizeof(struct node) + sizeof(struct edge))];
    int64_t start = edge_offset(graph, first),
            last = edge_offset(graph, first + (int64_t)count - 1);
    int64_t row, rank = first % graph->k;
    FAROUT_TRY(farout_sorter_read_bytes(graph->nodes, start - (int64_t)node_bytes((size_t)rank),
                                        sizeof row, &row, error));
    FAROUT_TRY(farout_sorter_read_bytes(
        graph->nodes, start, (size_t)(last - start) + sizeof(struct edge), stretch, error));
    for (const char *next = stretch; count > 0; count--, data += COUNT_OF(fields)) {
        if (rank == graph->k) {
            memcpy(&row, next, sizeof row);
            next += sizeof(struct node);
            rank = 0;
        }
        struct edge edge;
        memcpy(&edge, next, sizeof edge);
        next += sizeof edge;
        data[0].integer = row;
        data[1].integer = ++rank;
        data[2].integer = edge.neighbor;
        data[3].real = edge.distance;
    }
    return FAROUT_OK;
}

static const struct result_kind edges = {
    .function = "farout_neighbors",
    .scales = true,
    .fields = fields,
    .width = COUNT_OF(fields),
    .answer = answer,
    .free = free_graph,
    .count = count_edges,
    .read = read_edges,
    .describe = farout_stats_k,
};

farout_status farout_neighbors(const farout_input *input, const farout_options *options,
                               farout_result **result, farout_error *error)
{
    return farout_run(&edges, input, options, result, error);
}
