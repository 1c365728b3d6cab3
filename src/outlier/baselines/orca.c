/* Orca and Orca-GPU: each batch goes through the table in a random order until all its rows have
 * fallen below the threshold. Rows that reach the end raise it for the batches that follow. */
#include "outlier/baselines/context.h"

#include <string.h>

enum { GPU_BATCH_ROWS = 16384 };

farout_status farout_schedule_nested(struct rig *rig, const struct goal *goal, farout_error *error)
{
    FAROUT_TRY(farout_rig_new_device(rig, &rig->table_device, error));
    bool on_cpu = strncmp(rig->table_device->name, "cpu", strlen("cpu")) == 0;
    size_t batch_rows = farout_rig_rows(rig, rig->tuning->batch_rows,
                                        on_cpu ? USUAL_BATCH_ROWS : GPU_BATCH_ROWS, 8);
    FAROUT_TRY(farout_rig_open_batches(rig, batch_rows, 0, error));
    FAROUT_TRY(farout_rig_open_devices(rig, 0, error));
    while (batches_left(&rig->batches)) {
        FAROUT_TRY(farout_rig_next_batch(rig, error));
        rig->question->stats->candidates += (int64_t)rig->batch.live.count;
        FAROUT_TRY(farout_rig_traverse(rig, rig->batch.live, goal, error));
        farout_rig_advance(rig);
    }
    return FAROUT_OK;
}

farout_status farout_schedule_orca(struct rig *rig, farout_error *error)
{
    return farout_schedule_nested(rig, &rig->goal, error);
}
