/* Diskaware and Diskaware-GPU, for any k. In the first pass each batch and all the candidates prune
 * each other, and what is left of the batch joins them. The second pass scores the candidates. The
 * threshold never moves. */
#include "outlier/baselines/context.h"

farout_status farout_schedule_diskaware(struct rig *rig, farout_error *error)
{
    size_t batch_rows = farout_rig_rows(rig, rig->tuning->batch_rows, USUAL_BATCH_ROWS, 32);
    size_t neighbor_rows =
        farout_rig_rows(rig, rig->tuning->neighbor_rows, USUAL_NEIGHBOR_ROWS, 16);
    size_t buffer_rows = farout_rig_rows(rig, rig->tuning->buffer_rows, USUAL_BUFFER_ROWS, 2);
    FAROUT_TRY(farout_rig_open_list(rig, &rig->buffer.store, buffer_rows, error));
    FAROUT_TRY(farout_rig_open_batches(rig, batch_rows, 0, error));
    FAROUT_TRY(farout_rig_open_devices(rig, max_size(batch_rows, neighbor_rows), error));

    while (batches_left(&rig->batches)) {
        FAROUT_TRY(farout_rig_next_batch(rig, error));
        FAROUT_TRY(farout_rig_exchange(rig, SIZE_MAX, neighbor_rows, error));
        FAROUT_TRY(farout_rig_save(rig, &rig->buffer, error));
        farout_rig_advance(rig);
    }
    return farout_rig_refine(rig, error);
}
