/* Runs DBSCAN on each group, in its own columns. A group's rows are rearranged where they lie,
 * cluster by cluster, and the groups are cut up once all are done. */
#include "clustering/subspace/subspaces.h"

#include "clustering/dbscan/dbscan.h"
#include "clustering/subspace/unit_index.h"
#include "job/settings/clustering.h"
#include "search/order.h"

#include <stdatomic.h>

#define STARTS_CLUSTER 0x80000000U /* marks a row */

enum { GROUP_RUN = 64 };

/* Of some groups: the most in any one, and the rows in all. */
struct sizes {
    size_t rows, cells, width, all_rows;
};

struct division {
    struct job *job;
    const struct grid *grid;
    struct unit_group *groups;
    size_t count, few_rows;
    struct sizes small, large;
    atomic_size_t next;
};

struct desk {
    double *values;
    int32_t *labels;
    uint32_t *first_rows; /* of each cluster */
    struct scored_row *entries;
};

static farout_status open_desk(struct desk *desk, struct budget *budget, size_t rows, size_t cells,
                               farout_error *error)
{
    *desk = (struct desk){0};
    FAROUT_TRY(FAROUT_ALLOCATE(budget, desk->values, cells, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, desk->labels, rows, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, desk->first_rows, rows, error));
    return FAROUT_ALLOCATE(budget, desk->entries, rows, error);
}

static void close_desk(struct desk *desk)
{
    farout_release(desk->values);
    farout_release(desk->labels);
    farout_release(desk->first_rows);
    farout_release(desk->entries);
}

static double radius_of(const struct clustering_settings *settings, const struct unit_group *group)
{
    if (settings->dbscan_radius)
        return settings->dbscan_radius;
    return min_real(settings->epsilon * sqrt(group->width), DBL_MAX);
}

/* Columns past the group's own are 0, which changes no distance. */
static struct points gather(const struct grid *grid, const struct unit_group *group, size_t width,
                            double *values)
{
    for (size_t i = 0; i < group->size; i++)
        for (size_t j = 0; j < width; j++)
            values[i * width + j] =
                j < group->width ? grid_value(grid, group->rows[i], group->columns[j]) : 0;
    return (struct points){values, group->size, width};
}

/* Drops the noise, and puts the clusters in the order of their first rows. */
static void arrange(struct unit_group *group, const struct desk *desk)
{
    size_t kept = 0;
    for (size_t i = group->size; i-- > 0;)
        if (desk->labels[i] != NOISE)
            desk->first_rows[desk->labels[i]] = group->rows[i];
    for (size_t i = 0; i < group->size; i++)
        if (desk->labels[i] != NOISE)
            desk->entries[kept++] =
                (struct scored_row){-(double)desk->first_rows[desk->labels[i]], group->rows[i]};
    farout_order_sort(desk->entries, kept);
    for (size_t i = 0; i < kept; i++) {
        struct scored_row entry = desk->entries[i];
        group->rows[i] =
            (uint32_t)entry.row | ((double)entry.row == -entry.score ? STARTS_CLUSTER : 0);
    }
    group->size = (uint32_t)kept;
}

/* Large groups are divided one at a time by an index. Small ones compare every pair, but on all the
 * threads at once, so the more of those there are, the larger a group is small. */
static size_t most_small_rows(const struct job *job)
{
    return BRUTE_FORCE_ROWS * min_size((size_t)sqrt((double)job->threads), 4);
}

static bool is_large(const struct division *division, const struct unit_group *group)
{
    return group->size > division->few_rows;
}

static farout_status divide_small(void *context, size_t item, size_t worker, farout_error *error)
{
    (void)item, (void)worker;
    struct division *division = context;
    struct job *job = division->job;
    struct desk desk;
    farout_status status =
        open_desk(&desk, job->budget, division->small.rows, division->small.cells, error);
    while (status == FAROUT_OK) {
        size_t first = atomic_fetch_add(&division->next, GROUP_RUN), done = 0;
        if (first >= division->count)
            break;
        size_t end = min_size(first + GROUP_RUN, division->count);
        for (size_t i = first; i < end && status == FAROUT_OK; i++) {
            struct unit_group *group = &division->groups[i];
            if (is_large(division, group))
                continue;
            struct dbscan_params crowding = {radius_of(job->clustering, group),
                                             (size_t)job->clustering->tau + 1};
            farout_dbscan_brute_force(gather(division->grid, group, group->width, desk.values),
                                      job->metric, crowding, desk.labels);
            arrange(group, &desk);
            done++;
            status = farout_monitor_check(job->monitor, error);
        }
        farout_monitor_advance(job->monitor, (int64_t)done);
    }
    close_desk(&desk);
    return status;
}

static farout_status divide_large(const struct division *division, struct search_stats *stats,
                                  farout_error *error)
{
    struct job *job = division->job;
    struct sizes large = division->large;
    struct dbscan_plan plan = {large.width, (size_t)job->clustering->tau + 1, large.rows,
                               large.all_rows};
    struct desk desk;
    struct dbscan *dbscan = NULL;
    farout_status status =
        open_desk(&desk, job->budget, large.rows, large.rows * large.width, error);
    if (status == FAROUT_OK)
        status = farout_dbscan_open(job, plan, &dbscan, error);
    for (size_t i = 0, clusters; i < division->count && status == FAROUT_OK; i++) {
        struct unit_group *group = &division->groups[i];
        if (!is_large(division, group))
            continue;
        status =
            farout_dbscan_run(dbscan, gather(division->grid, group, large.width, desk.values),
                              radius_of(job->clustering, group), desk.labels, &clusters, error);
        if (status == FAROUT_OK)
            arrange(group, &desk);
        farout_monitor_advance(job->monitor, 1);
    }
    struct search_stats own = {0}; /* the search's device is the one to report */
    farout_dbscan_close(dbscan, &own);
    stats->peak_device_memory = max_size(stats->peak_device_memory, own.peak_device_memory);
    close_desk(&desk);
    return status;
}

static farout_status cut_groups(struct budget *budget, struct subspaces *found, farout_error *error)
{
    struct unit_group *groups = found->clusters, *end = groups + found->cluster_count, *clusters;
    size_t count = 0;
    for (const struct unit_group *group = groups; group < end; group++)
        for (size_t i = 0; i < group->size; i++)
            count += group->rows[i] >= STARTS_CLUSTER;
    FAROUT_TRY(FAROUT_ALLOCATE(budget, clusters, count, error));
    count = 0;
    for (const struct unit_group *group = groups; group < end; group++) {
        for (uint32_t *row = group->rows; row < group->rows + group->size; row++) {
            if (*row & STARTS_CLUSTER)
                clusters[count++] = (struct unit_group){group->columns, row, group->width, 0};
            *row &= ~STARTS_CLUSTER;
            clusters[count - 1].size++;
        }
    }
    farout_release(groups);
    found->clusters = clusters;
    found->cluster_count = count;
    return FAROUT_OK;
}

farout_status farout_subspaces_divide(struct job *job, const struct grid *grid,
                                      struct subspaces *found, struct search_stats *stats,
                                      farout_error *error)
{
    struct division division = {job, grid, found->clusters, found->cluster_count,
                                .few_rows = most_small_rows(job)};
    for (const struct unit_group *group = division.groups; group < division.groups + division.count;
         group++) {
        struct sizes *sizes = is_large(&division, group) ? &division.large : &division.small;
        sizes->rows = max_size(sizes->rows, group->size);
        sizes->cells = max_size(sizes->cells, (size_t)group->size * group->width);
        sizes->width = max_size(sizes->width, group->width);
        sizes->all_rows += group->size;
    }
    farout_monitor_phase(job->monitor, "clustering", "subspaces", (int64_t)division.count);
    size_t bytes = division.small.cells * sizeof(double) + division.small.rows * 32;
    size_t threads = farout_threads_within(job, bytes, divide_up(division.count, GROUP_RUN));
    FAROUT_TRY(farout_workers_run(job->workers, threads, divide_small, &division, error));
    if (division.large.rows > 0)
        FAROUT_TRY(divide_large(&division, stats, error));
    return cut_groups(job->budget, found, error);
}
