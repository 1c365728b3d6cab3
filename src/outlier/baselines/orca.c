/* Orca and Orca-GPU (Algorithm 7 of the thesis): each batch goes through the table in a random
 * order until all its rows have fallen below the threshold. Rows that reach the end raise it for
 * the batches that follow.
 *
 * Unlike the paper's, a batch starts at the block that is loaded and goes round, instead of
 * rewinding the file. */
#include "outlier/baselines/lists.h"

static const struct list_plan PLAN = {
    .host = {.batch = {USUAL_BATCH_ROWS, 8}},
    .gpu = {.batch = {16384, 16}, .neighbors = {USUAL_NEIGHBOR_ROWS, 0}}};

farout_status farout_schedule_orca(struct baseline_context *baseline, farout_error *error)
{
    FAROUT_TRY(farout_lists_open(baseline, &PLAN, error));
    const struct list_ops *lists = baseline->lists;
    while (batches_left(&baseline->batches)) {
        FAROUT_TRY(lists->next_batch(baseline, error));
        FAROUT_TRY(lists->classify_batch(baseline, error));
        farout_lists_advance(baseline);
    }
    baseline->request->stats->candidates += baseline->queries.shape.rows;
    return FAROUT_OK;
}
