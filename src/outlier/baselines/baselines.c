/* Runs a baseline, which is one of the published algorithms, from its first threshold, and again
 * from lower ones until the rows that it finds prove that the threshold was not too high.
 *
 * Chapters and algorithms are numbered as in F. Mussel's thesis, Towards Terabyte-Scale Outlier
 * Detection Using GPUs (UFMG, 2017). Each algorithm's file says where it departs from its paper.
 * All of them depart in these ways:
 *
 * - Low precision only bounds a distance, and the answer is the float64 one. No distance matrix
 *   is written or sorted.
 * - Rows are searched in batches on the CPU too, on all its threads. A row is dropped after the
 *   round of tiles in which its bound falls, not after that very pair.
 * - The file need not be shuffled; see scan_order.h. A table that fits the device is loaded once
 *   for all the full searches.
 * - On a GPU, a batch that has shrunk meets more of the table's rows at a time.
 * - The papers leave a threshold that is too high to the user, or guess anew. Here a hint gives
 *   way to the estimate, and an estimate is lowered by 10%, then by 20% and so on. */
#include "outlier/baselines/partitions.h"

#define LOWERING_STEP 0.1

static const struct {
    const char *name;
    schedule_fn *schedule;
} baselines[] = {
    [ALGORITHM_BRUTE] = {"brute", farout_schedule_orca},
    [ALGORITHM_ORCA] = {"orca", farout_schedule_orca},
    [ALGORITHM_DISKAWARE] = {"diskaware", farout_schedule_diskaware},
    [ALGORITHM_DOLPHIN] = {"dolphin", farout_schedule_dolphin},
    [ALGORITHM_DROID] = {"droid", farout_schedule_droid},
    [ALGORITHM_DIODE] = {"diode", farout_schedule_diode},
    [ALGORITHM_RBRP] = {"rbrp", farout_schedule_rbrp},
    [ALGORITHM_RAMASWAMY] = {"ramaswamy", farout_schedule_ramaswamy},
    [ALGORITHM_SOLVING_SET] = {"solving-set", farout_schedule_solving_set},
};

/* Adds the baseline's work to the statistics, and frees what it holds. */
static void close_baseline(struct baseline_context *baseline)
{
    struct search_stats *stats = baseline->request->stats;
    if (baseline->loader)
        stats->blocks = (int64_t)farout_loader_blocks(baseline->loader);
    farout_loader_free(baseline->loader);
    stats->passes +=
        (double)baseline->table.positions_read / (double)baseline->table.shape.positions;
    if (baseline->table_device && baseline->list_device)
        baseline->table_device->peak_memory += baseline->list_device->peak_memory;
    farout_loader_close(NULL, baseline->list_device, stats);
    farout_loader_close(NULL, baseline->table_device, stats);
    farout_release(baseline->resident_lists);
    farout_batches_close(&baseline->batches);
    farout_candidates_close(&baseline->batch);
    farout_candidates_close(&baseline->buffer.store);
    farout_candidates_close(&baseline->staging.store);
}

/* Ranks the rows that score at least `threshold`, which is NaN for none. */
static farout_status attempt(const struct outlier_request *request, double threshold, bool *proved,
                             farout_error *error)
{
    enum algorithm algorithm = request->job->outliers->algorithm;
    struct baseline_context baseline = {.request = request,
                                        .tuning = &request->job->outliers->tuning,
                                        .goal = request->goal,
                                        .job = *request->job,
                                        .device_settings = *request->job->device,
                                        .block = SIZE_MAX};
    baseline.job.device = &baseline.device_settings;
    if (!isnan(threshold))
        baseline.goal.threshold = (struct scored_row){threshold, INT64_MAX};
    farout_scan_order_start(&baseline.table, request->table, tuning_seed(baseline.tuning));
    farout_scan_order_start(&baseline.queries, request->queries, tuning_seed(baseline.tuning));
    farout_ranking_clear(request->ranking);
    request->stats->algorithm = baselines[algorithm].name;
    farout_status status = baselines[algorithm].schedule(&baseline, error);
    close_baseline(&baseline);
    /* The last row to keep is wanted only if it ties with the one before, and ties pass. */
    *proved = isnan(threshold) || farout_ranking_count(request->ranking) >= request->keep - 1;
    return status;
}

static farout_status search_until_proved(const struct outlier_request *request, farout_error *error)
{
    bool proved = false;
    if (!request_is_top_n(request) || request->job->outliers->algorithm == ALGORITHM_BRUTE)
        return attempt(request, NAN, &proved, error);
    if (request->hint) {
        FAROUT_TRY(attempt(request, *request->hint, &proved, error));
        if (proved)
            return FAROUT_OK;
        request->stats->restarts++;
    }
    double threshold;
    FAROUT_TRY(farout_estimate(request, &threshold, error));
    /* Each step down is longer, and the tenth reaches 0, which every row passes. */
    for (int step = 1;; step++, request->stats->restarts++) {
        FAROUT_TRY(attempt(request, threshold, &proved, error));
        if (proved)
            return FAROUT_OK;
        threshold *= max_real(1 - LOWERING_STEP * step, 0);
    }
}

farout_status farout_search_baseline(const struct outlier_request *request, farout_error *error)
{
    struct device_settings device = *request->job->device;
    if (algorithm_needs_cpu(request->job->outliers->algorithm))
        device.kind = DEVICE_CPU;
    struct job job = *request->job;
    job.device = &device;
    struct outlier_request restricted = *request;
    restricted.job = &job;
    return search_until_proved(&restricted, error);
}
