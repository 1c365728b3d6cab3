/* Each pass over the table gathers the rows of as many consecutive bins as there is room for. The
 * small ones are then clustered side by side, and the others in turn on the one device. */
#include "clustering/mapper/bins.h"

#include "base/numbers.h"

#include <string.h>

struct clustering {
    struct reading *reading;
    struct cover *cover;
    struct dbscan_params crowding;
    int32_t *labels;
    struct profile *profile;
    struct dbscan *dbscan;

    double *values; /* room for `capacity` rows */
    size_t capacity;
    size_t first, end; /* the bins that it is for */
    size_t *gathered;  /* by bin: its rows so far */
    struct strip strip;
};

static double *values_of(const struct clustering *clustering, const struct bin *bin)
{
    size_t offset = bin->first - clustering->cover->bins[clustering->first].first;
    return clustering->values + offset * clustering->reading->columns;
}

static struct points points_of(const struct clustering *clustering, const struct bin *bin)
{
    return (struct points){values_of(clustering, bin), bin->count, clustering->reading->columns};
}

/* The place of a row that the strip has. Without dropped rows the first guess is right. */
static size_t place_in(struct strip strip, int64_t row)
{
    size_t low = 0, high = min_size((size_t)(row - strip.rows[0]), strip.count - 1);
    while (strip.rows[high] != row) {
        size_t middle = low + (high - low) / 2;
        if (strip.rows[middle] < row)
            low = middle + 1;
        else
            high = middle;
    }
    return high;
}

static farout_status gather_bin(void *context, size_t item, size_t worker, farout_error *error)
{
    (void)worker, (void)error;
    const struct clustering *clustering = context;
    struct strip strip = clustering->strip;
    size_t index = clustering->first + item, columns = clustering->reading->columns;
    const struct bin *bin = &clustering->cover->bins[index];
    const int64_t *rows = clustering->cover->rows + bin->first;
    double *values = values_of(clustering, bin);
    size_t i = clustering->gathered[index];
    for (; i < bin->count && rows[i] <= strip.rows[strip.count - 1]; i++)
        memcpy(values + i * columns, strip.values + place_in(strip, rows[i]) * columns,
               columns * sizeof *values);
    clustering->gathered[index] = i;
    return FAROUT_OK;
}

static farout_status gather_strip(void *context, struct strip strip, farout_error *error)
{
    struct clustering *clustering = context;
    clustering->strip = strip;
    if (clustering->profile && clustering->first == 0)
        farout_profile_add_rows(clustering->profile, strip);
    return farout_workers_run(clustering->reading->job->workers,
                              clustering->end - clustering->first, gather_bin, clustering, error);
}

static farout_status cluster_small(void *context, size_t item, size_t worker, farout_error *error)
{
    (void)worker, (void)error;
    const struct clustering *clustering = context;
    struct bin *bin = &clustering->cover->bins[clustering->first + item];
    if (bin->count <= BRUTE_FORCE_ROWS)
        bin->clusters =
            farout_dbscan_brute_force(points_of(clustering, bin), clustering->reading->job->metric,
                                      clustering->crowding, clustering->labels + bin->first);
    return FAROUT_OK;
}

static farout_status cluster_gathered(struct clustering *clustering, farout_error *error)
{
    const struct job *job = clustering->reading->job;
    FAROUT_TRY(farout_workers_run(job->workers, clustering->end - clustering->first, cluster_small,
                                  clustering, error));
    for (size_t index = clustering->first; index < clustering->end; index++) {
        struct bin *bin = &clustering->cover->bins[index];
        struct points points = points_of(clustering, bin);
        int32_t *labels = clustering->labels + bin->first;
        if (bin->count > BRUTE_FORCE_ROWS)
            FAROUT_TRY(farout_dbscan_run(clustering->dbscan, points, clustering->crowding.epsilon,
                                         labels, &bin->clusters, error));
        if (clustering->profile)
            FAROUT_TRY(farout_profile_add_bin(clustering->profile, index, points, labels,
                                              bin->clusters, error));
        farout_monitor_advance(job->monitor, (int64_t)bin->count);
    }
    return FAROUT_OK;
}

static farout_status cluster_all(struct clustering *clustering, farout_error *error)
{
    const struct cover *cover = clustering->cover;
    farout_monitor_phase(clustering->reading->job->monitor, "clustering", "rows",
                         (int64_t)cover->entries);
    for (; clustering->first < cover->bin_count; clustering->first = clustering->end) {
        size_t room = clustering->capacity;
        while (clustering->end < cover->bin_count && cover->bins[clustering->end].count <= room)
            room -= cover->bins[clustering->end++].count;
        FAROUT_TRY(farout_reading_pass(clustering->reading, NULL, gather_strip, clustering, error));
        FAROUT_TRY(cluster_gathered(clustering, error));
    }
    return FAROUT_OK;
}

static farout_status set_up(struct clustering *clustering, farout_error *error)
{
    struct job *job = clustering->reading->job;
    const struct cover *cover = clustering->cover;
    size_t columns = clustering->reading->columns;
    size_t bytes = farout_budget_available(job->budget) / 3;
    clustering->capacity =
        clamp_size(bytes / (columns * sizeof(double)), cover->most_rows, cover->entries);
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, clustering->gathered, cover->bin_count, error));
    FAROUT_TRY(
        FAROUT_ALLOCATE(job->budget, clustering->values, clustering->capacity * columns, error));

    /* The device would otherwise leave the profile nothing. */
    size_t held = clustering->profile ? min_size(farout_budget_available(job->budget) / 4,
                                                 clustering->capacity * columns * sizeof(double))
                                      : 0;
    FAROUT_TRY(farout_budget_charge(job->budget, held, error));
    struct dbscan_plan plan = {columns, clustering->crowding.min_points, cover->most_rows,
                               cover->entries};
    farout_status status = farout_dbscan_open(job, plan, &clustering->dbscan, error);
    farout_budget_refund(job->budget, held);
    return status;
}

farout_status farout_bins_cluster(struct reading *reading, struct cover *cover,
                                  struct dbscan_params crowding, int32_t *labels,
                                  struct profile *profile, farout_error *error)
{
    struct clustering clustering = {.reading = reading,
                                    .cover = cover,
                                    .crowding = crowding,
                                    .labels = labels,
                                    .profile = profile};
    farout_status status = set_up(&clustering, error);
    if (status == FAROUT_OK)
        status = cluster_all(&clustering, error);
    farout_dbscan_close(clustering.dbscan, reading->stats);
    farout_release(clustering.values);
    farout_release(clustering.gathered);
    return status;
}
