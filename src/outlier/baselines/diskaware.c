/* Diskaware and Diskaware-GPU, for any k. In the first pass each batch and all the candidates prune
 * each other, and what is left of the batch joins them. The second pass scores the candidates. The
 * threshold never moves. */
#include "outlier/baselines/context.h"

farout_status farout_schedule_diskaware(struct baseline_context *baseline, farout_error *error)
{
    size_t batch_rows =
        farout_baseline_rows(baseline, baseline->tuning->batch_rows, USUAL_BATCH_ROWS, 32);
    size_t neighbor_rows =
        farout_baseline_rows(baseline, baseline->tuning->neighbor_rows, USUAL_NEIGHBOR_ROWS, 16);
    size_t buffer_rows =
        farout_baseline_rows(baseline, baseline->tuning->buffer_rows, USUAL_BUFFER_ROWS, 2);
    FAROUT_TRY(farout_baseline_open_list(baseline, &baseline->buffer.store, buffer_rows, error));
    FAROUT_TRY(farout_baseline_open_batches(baseline, batch_rows, 0, error));
    FAROUT_TRY(farout_baseline_open_devices(baseline, max_size(batch_rows, neighbor_rows), error));

    while (batches_left(&baseline->batches)) {
        FAROUT_TRY(farout_baseline_next_batch(baseline, error));
        FAROUT_TRY(farout_baseline_compare_buffer(baseline, SIZE_MAX, neighbor_rows, error));
        FAROUT_TRY(farout_baseline_enqueue(baseline, &baseline->buffer, error));
        farout_baseline_advance(baseline);
    }
    return farout_baseline_refine(baseline, error);
}
