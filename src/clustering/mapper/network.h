/* Mapper's network: a node for each cluster of each bin, and a link wherever two share a row. */
#ifndef FAROUT_CLUSTERING_MAPPER_NETWORK_H
#define FAROUT_CLUSTERING_MAPPER_NETWORK_H

#include "clustering/mapper/profile.h"
#include "job/settings/clustering.h"

struct vertex {
    char name[48]; /* KeplerMapper's: "cube3_cluster0" */
    size_t bin, cluster;
    size_t first, count;           /* in the network's `rows` */
    size_t first_link, link_count; /* to later nodes, in their order */
};

struct link {
    size_t target, shared; /* the later node, and the number of rows in both */
};

struct network {
    /* The settings, with the defaults filled in */
    struct lenses lenses; /* their values have been released */
    enum cover_kind cover_kind;
    size_t intervals;
    double overlap;
    struct dbscan_params dbscan_params;

    struct cover cover; /* its rows and labels have been released */
    struct vertex *nodes;
    struct link *links;
    int64_t *rows; /* node after node, ascending in each; indexes until the network is built */
    struct row_numbers numbers;
    size_t node_count, link_count, entries;
    size_t kept_rows, placed_rows; /* placed rows are those in at least one node */

    struct profile profile; /* zeroed without --report */
};

/* Free the network whether or not this succeeds. */
farout_status farout_network_build(struct job *job, struct table *table, struct network *network,
                                   struct search_stats *stats, farout_error *error);
void farout_network_free(struct network *network);

/* Chooses DBSCAN's radius when --epsilon is not given (epsilon.c). `lens` may be any lens: its
 * values only tell which rows were kept. */
farout_status farout_epsilon_choose(struct row_scan *scan, const struct lens *lens,
                                    size_t min_points, double *epsilon, farout_error *error);

/* Runs DBSCAN in every bin (bins.c), which fills the cover's `labels` and each bin's count of
 * clusters. The largest bin must fit in the budget, but the table need not. */
farout_status farout_bins_cluster(struct row_scan *scan, struct network *network,
                                  farout_error *error);

/* Finds the links between the nodes (links.c). `row_count` is above every row index. */
farout_status farout_network_link(struct job *job, struct network *network, size_t row_count,
                                  farout_error *error);

#endif
