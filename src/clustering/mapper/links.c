/* Finds the nodes that share rows, through an inverted index from each row to its nodes. */
#include "clustering/mapper/network.h"

#include <stdlib.h>

struct linker {
    struct network *network;
    size_t *starts, *row_nodes; /* row r's nodes are row_nodes[starts[r], starts[r + 1]) */
    size_t *shared;             /* by later node: how many rows it shares with the current node */
    size_t *linked;             /* the nodes that share any */
};

static void index_nodes_by_row(const struct linker *linker, size_t row_count)
{
    struct network *network = linker->network;
    size_t *starts = linker->starts;
    for (size_t i = 0; i < network->entries; i++)
        network->placed_rows += starts[network->rows[i]]++ == 0;
    for (size_t row = 0; row < row_count; row++)
        starts[row + 1] += starts[row];
    for (size_t index = 0; index < network->node_count; index++) {
        const struct vertex *node = &network->nodes[index];
        for (size_t i = node->first; i < node->first + node->count; i++)
            linker->row_nodes[--starts[network->rows[i]]] = index;
    }
}

/* Lists the later nodes that share rows with a node. Each row's nodes are in descending order and
 * include this node, which ends the inner loop. */
static size_t find_linked_nodes(const struct linker *linker, size_t index)
{
    const struct vertex *node = &linker->network->nodes[index];
    const int64_t *rows = linker->network->rows + node->first;
    size_t count = 0;
    for (size_t i = 0; i < node->count; i++)
        for (const size_t *other = linker->row_nodes + linker->starts[rows[i]]; *other > index;
             other++)
            if (linker->shared[*other]++ == 0)
                linker->linked[count++] = *other;
    return count;
}

static int compare_sizes(const void *a, const void *b)
{
    size_t left = *(const size_t *)a, right = *(const size_t *)b;
    return (left > right) - (left < right);
}

/* Fills the network's `links` or, while that is NULL, only counts them. */
static farout_status add_links(const struct linker *linker, struct monitor *monitor,
                               farout_error *error)
{
    struct network *network = linker->network;
    network->link_count = 0;
    for (size_t index = 0; index < network->node_count; index++) {
        struct vertex *node = &network->nodes[index];
        node->first_link = network->link_count;
        node->link_count = find_linked_nodes(linker, index);
        qsort(linker->linked, node->link_count, sizeof *linker->linked, compare_sizes);
        for (size_t i = 0; i < node->link_count; i++, network->link_count++) {
            size_t target = linker->linked[i];
            if (network->links)
                network->links[network->link_count] = (struct link){target, linker->shared[target]};
            linker->shared[target] = 0;
        }
        farout_monitor_advance(monitor, (int64_t)node->count);
        FAROUT_TRY(farout_monitor_check(monitor, error));
    }
    return FAROUT_OK;
}

farout_status farout_network_link(struct job *job, struct network *network, size_t row_count,
                                  farout_error *error)
{
    struct linker linker = {.network = network};
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, linker.starts,
                               row_count + 1 + network->entries + 2 * network->node_count, error));
    linker.row_nodes = linker.starts + row_count + 1;
    linker.shared = linker.row_nodes + network->entries;
    linker.linked = linker.shared + network->node_count;
    index_nodes_by_row(&linker, row_count);
    farout_monitor_phase(job->monitor, "linking", "rows", 2 * (int64_t)network->entries);
    farout_status status = add_links(&linker, job->monitor, error);
    if (status == FAROUT_OK)
        status = FAROUT_ALLOCATE(job->budget, network->links, network->link_count, error);
    if (status == FAROUT_OK)
        status = add_links(&linker, job->monitor, error);
    farout_release(linker.starts);
    return status;
}
