/* Diskaware and Diskaware-GPU (Algorithms 9 and 10 of the thesis), for any k. In the first pass
 * each batch and all the candidates prune each other, and what is left of the batch joins them. The
 * second pass scores the candidates. The threshold never moves.
 *
 * The original has k = 1 and takes a row at a time, as --batch-rows 1 -k 1 does. This uses the
 * GPU version's two-way update on the CPU too. There each way computes its own distances, so the
 * statistics count those pairs twice. */
#include "outlier/baselines/lists.h"

static const struct list_plan PLAN = {
    .host = {{USUAL_BATCH_ROWS, 32}, {USUAL_NEIGHBOR_ROWS, 16}, {USUAL_BUFFER_ROWS, 2}},
    .gpu = {{16384, 32}, {16384, 16}, {USUAL_BUFFER_ROWS, 2}}};

farout_status farout_schedule_diskaware(struct baseline_context *baseline, farout_error *error)
{
    FAROUT_TRY(farout_lists_open(baseline, &PLAN, error));
    const struct list_ops *lists = baseline->lists;
    while (batches_left(&baseline->batches)) {
        FAROUT_TRY(lists->next_batch(baseline, error));
        FAROUT_TRY(lists->meet_candidates(baseline, SIZE_MAX, error));
        FAROUT_TRY(farout_lists_save_batch(baseline, LIST_BUFFER, error));
        farout_lists_advance(baseline);
    }
    return farout_lists_classify_buffer(baseline, error);
}
