/* Finds the nodes that share rows, by way of a list of each row's nodes. */
#include "clustering/mapper/network.h"

#include <stdlib.h>

struct linking {
    struct network *network;
    size_t *starts, *owners; /* the nodes of row r are owners[starts[r]] to owners[starts[r + 1]] */
    size_t *shared, *partners; /* of one node: by later node, and the nodes that is not 0 for */
};

static void list_owners(const struct linking *linking, size_t row_count)
{
    struct network *network = linking->network;
    size_t *starts = linking->starts;
    for (size_t i = 0; i < network->entries; i++)
        network->placed_rows += starts[network->rows[i]]++ == 0;
    for (size_t row = 0; row < row_count; row++)
        starts[row + 1] += starts[row];
    for (size_t index = 0; index < network->node_count; index++) {
        const struct vertex *node = &network->nodes[index];
        for (size_t i = node->first; i < node->first + node->count; i++)
            linking->owners[--starts[network->rows[i]]] = index;
    }
}

/* A row's nodes are in descending order, and this one is among them. */
static size_t find_partners(const struct linking *linking, size_t index)
{
    const struct vertex *node = &linking->network->nodes[index];
    const int64_t *rows = linking->network->rows + node->first;
    size_t count = 0;
    for (size_t i = 0; i < node->count; i++)
        for (const size_t *owner = linking->owners + linking->starts[rows[i]]; *owner > index;
             owner++)
            if (linking->shared[*owner]++ == 0)
                linking->partners[count++] = *owner;
    return count;
}

static int compare_sizes(const void *a, const void *b)
{
    size_t left = *(const size_t *)a, right = *(const size_t *)b;
    return (left > right) - (left < right);
}

/* Until there is room for the links it only counts them. */
static farout_status add_links(const struct linking *linking, struct monitor *monitor,
                               farout_error *error)
{
    struct network *network = linking->network;
    network->link_count = 0;
    for (size_t index = 0; index < network->node_count; index++) {
        struct vertex *node = &network->nodes[index];
        node->first_link = network->link_count;
        node->link_count = find_partners(linking, index);
        qsort(linking->partners, node->link_count, sizeof *linking->partners, compare_sizes);
        for (size_t i = 0; i < node->link_count; i++, network->link_count++) {
            size_t partner = linking->partners[i];
            if (network->links)
                network->links[network->link_count] =
                    (struct link){partner, linking->shared[partner]};
            linking->shared[partner] = 0;
        }
        farout_monitor_advance(monitor, (int64_t)node->count);
        FAROUT_TRY(farout_monitor_check(monitor, error));
    }
    return FAROUT_OK;
}

static farout_status link_nodes(const struct linking *linking, struct job *job, farout_error *error)
{
    struct network *network = linking->network;
    farout_monitor_phase(job->monitor, "linking", "rows", 2 * (int64_t)network->entries);
    FAROUT_TRY(add_links(linking, job->monitor, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, network->links, network->link_count, error));
    return add_links(linking, job->monitor, error);
}

farout_status farout_network_link(struct job *job, struct network *network, size_t row_count,
                                  farout_error *error)
{
    struct linking linking = {.network = network};
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, linking.starts,
                               row_count + 1 + network->entries + 2 * network->node_count, error));
    linking.owners = linking.starts + row_count + 1;
    linking.shared = linking.owners + network->entries;
    linking.partners = linking.shared + network->node_count;
    list_owners(&linking, row_count);
    farout_status status = link_nodes(&linking, job, error);
    farout_release(linking.starts);
    return status;
}
