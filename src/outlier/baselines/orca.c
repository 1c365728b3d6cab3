/* Orca and Orca-GPU: each batch goes through the table in a random order until all its rows have
 * fallen below the threshold. Rows that reach the end raise it for the batches that follow. */
#include "outlier/baselines/context.h"

#include <string.h>

enum { GPU_BATCH_ROWS = 16384 };

farout_status farout_schedule_orca(struct baseline_context *baseline, farout_error *error)
{
    /* Brute force on a GPU is the same two loops over batches and tiles, with no row dropped. */
    struct goal everything = baseline->goal;
    everything.threshold = threshold_above(-INFINITY);
    const struct goal *goal =
        baseline->job.outliers->algorithm == ALGORITHM_BRUTE ? &everything : &baseline->goal;
    FAROUT_TRY(farout_baseline_new_device(baseline, &baseline->table_device, error));
    bool on_cpu = strncmp(baseline->table_device->name, "cpu", strlen("cpu")) == 0;
    size_t batch_rows = farout_baseline_rows(baseline, baseline->tuning->batch_rows,
                                             on_cpu ? USUAL_BATCH_ROWS : GPU_BATCH_ROWS, 8);
    FAROUT_TRY(farout_baseline_open_batches(baseline, batch_rows, 0, error));
    FAROUT_TRY(farout_baseline_open_devices(baseline, 0, error));
    while (batches_left(&baseline->batches)) {
        FAROUT_TRY(farout_baseline_next_batch(baseline, error));
        baseline->request->stats->candidates += (int64_t)baseline->batch.live.count;
        FAROUT_TRY(farout_baseline_traverse(baseline, baseline->batch.live, goal, error));
        farout_baseline_advance(baseline);
    }
    return FAROUT_OK;
}
