/* Runs the steps of Mapper in order: lenses, cover, clusters, nodes and links. */
#include "clustering/mapper/network.h"

#include "job/settings/output.h"

enum { DEFAULT_MIN_POINTS = 3 }; /* KeplerMapper's */

/* Appends the nodes of a bin, and their rows. */
static void add_nodes(struct network *network, size_t index)
{
    const int32_t *labels = network->cover.labels;
    const struct bin *bin = &network->cover.bins[index];
    struct vertex *nodes = network->nodes + network->node_count;
    for (size_t i = bin->first; i < bin->first + bin->count; i++)
        if (labels[i] != NOISE)
            nodes[labels[i]].count++;
    for (size_t cluster = 0; cluster < bin->clusters; cluster++) {
        size_t count = nodes[cluster].count;
        nodes[cluster] =
            (struct vertex){.bin = index, .cluster = cluster, .first = network->entries};
        snprintf(nodes[cluster].name, sizeof nodes->name, "cube%zu_cluster%u", index,
                 (unsigned)cluster);
        network->entries += count;
    }
    for (size_t i = bin->first; i < bin->first + bin->count; i++)
        if (labels[i] != NOISE)
            network->rows[nodes[labels[i]].first + nodes[labels[i]].count++] =
                network->cover.rows[i];
    network->node_count += bin->clusters;
}

static farout_status make_nodes(struct row_scan *scan, struct network *network, farout_error *error)
{
    struct job *job = scan->job;
    struct cover *cover = &network->cover;
    FAROUT_TRY(farout_bins_cluster(scan, network, error));
    size_t nodes = 0;
    for (size_t bin = 0; bin < cover->bin_count; bin++)
        nodes += cover->bins[bin].clusters;
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, network->nodes, nodes, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, network->rows, cover->entries, error));
    for (size_t bin = 0; bin < cover->bin_count; bin++)
        add_nodes(network, bin);
    farout_release(cover->rows);
    farout_release(cover->labels);
    cover->rows = NULL;
    cover->labels = NULL;
    return FAROUT_OK;
}

/* Does everything that needs the lenses' values, and releases those to make room for the bins. */
static farout_status build_cover(struct row_scan *scan, struct network *network,
                                 farout_error *error)
{
    struct lenses *lenses = &network->lenses;
    FAROUT_TRY(farout_lenses_parse(scan->job->clustering->lens, lenses, error));
    FAROUT_TRY(farout_lenses_compute(scan, lenses, error));
    if (scan->job->clustering->epsilon == 0)
        FAROUT_TRY(farout_epsilon_choose(scan, lenses->each, network->dbscan_params.min_points,
                                         &network->dbscan_params.epsilon, error));
    FAROUT_TRY(farout_cover_build(scan, lenses, &network->cover, error));
    if (scan->job->output->report)
        FAROUT_TRY(
            farout_profile_start(&network->profile, scan, lenses, network->cover.bin_count, error));
    for (size_t i = 0; i < lenses->count; i++) {
        farout_release(lenses->each[i].values);
        lenses->each[i].values = NULL;
    }
    return FAROUT_OK;
}

/* The network keeps the scan's list of numbers, through which the report finds a row's score. */
static void number_rows(struct row_scan *scan, struct network *network)
{
    network->numbers = scan->numbers;
    scan->numbers = (struct row_numbers){0};
    for (size_t i = 0; i < network->entries; i++)
        network->rows[i] = number_of_row(network->numbers, (size_t)network->rows[i]);
}

static void notice_noise(struct monitor *monitor, const struct network *network)
{
    size_t noise = network->kept_rows - network->placed_rows;
    if (noise > 0)
        farout_monitor_notice(monitor, "%zu of %zu rows %s noise, and in no node%s", noise,
                              network->kept_rows, noise == 1 ? "is" : "are",
                              2 * noise > network->kept_rows
                                  ? "; try a larger --epsilon, or fewer --intervals or --min-points"
                                  : "");
}

farout_status farout_network_build(struct job *job, struct table *table, struct network *network,
                                   struct search_stats *stats, farout_error *error)
{
    const struct clustering_settings *settings = job->clustering;
    size_t min_points = settings->min_points ? (size_t)settings->min_points : DEFAULT_MIN_POINTS;
    *network = (struct network){.cover_kind = settings->cover,
                                .intervals = (size_t)settings->intervals,
                                .overlap = settings->overlap,
                                .dbscan_params = {settings->epsilon, min_points},
                                .kept_rows = (size_t)farout_table_shape(table).rows};
    FAROUT_TRY(farout_tables_check((struct tables){table, table}, 0, error));
    struct row_scan scan;
    farout_status status = farout_row_scan_open(&scan, job, table, stats, error);
    if (status == FAROUT_OK)
        status = build_cover(&scan, network, error);
    if (status == FAROUT_OK)
        status = make_nodes(&scan, network, error);
    if (status == FAROUT_OK)
        status = farout_network_link(job, network, scan.reader.count, error);
    if (status == FAROUT_OK) {
        number_rows(&scan, network);
        notice_noise(job->monitor, network);
    }
    farout_row_scan_close(&scan);
    return status;
}

void farout_network_free(struct network *network)
{
    farout_lenses_free(&network->lenses);
    farout_cover_free(&network->cover);
    farout_profile_free(&network->profile);
    farout_release(network->nodes);
    farout_release(network->links);
    farout_release(network->rows);
    farout_release(network->numbers.by_index);
}
