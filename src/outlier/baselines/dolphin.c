/* Dolphin: Diskaware's two passes, with the buffer searched through an index, nearest rows first
 * and distant ones not at all. A share of the candidates that turn out to be inliers stay in it,
 * since they are the likeliest neighbours of the inliers to come. */
#include "outlier/baselines/context.h"

#include <string.h>

#define USUAL_INLIER_SHARE 0.05

/* Chance decides once for each row, so an inlier that is retained stays so. */
static bool retained(const struct rig *rig, int64_t row, double share)
{
    return (double)(random_bits(rig->table.seed ^ (uint64_t)row) >> 11) * 0x1p-53 < share;
}

static void thin_inliers(struct rig *rig, double share)
{
    struct queries *index = &rig->buffer.store.live;
    size_t kept = 0;
    for (size_t i = 0; i < index->count; i++) {
        const struct query *query = query_at(index, i);
        if (goal_admits(&rig->goal, query->score, query->row) || retained(rig, query->row, share))
            memmove(query_at(index, kept++), query, query_bytes(index));
    }
    index->count = kept;
}

static farout_status insert_batch(struct rig *rig, double share, farout_error *error)
{
    const struct queries *index = &rig->buffer.store.live;
    FAROUT_TRY(farout_rig_meet_list(rig, &rig->batch.live, *index, error));
    FAROUT_TRY(farout_rig_meet_list(rig, index, rig->batch.live, error));
    farout_candidates_drop(&rig->batch, 0, &rig->goal);
    thin_inliers(rig, share);
    if (rig->batch.live.count > queue_room(&rig->buffer))
        thin_inliers(rig, 0);
    return farout_rig_save(rig, &rig->buffer, error);
}

farout_status farout_schedule_dolphin(struct rig *rig, farout_error *error)
{
    double share = rig->tuning->inlier_share >= 0 ? rig->tuning->inlier_share : USUAL_INLIER_SHARE;
    size_t batch_rows = farout_rig_rows(rig, rig->tuning->batch_rows, USUAL_BATCH_ROWS, 32);
    size_t buffer_rows = farout_rig_rows(rig, rig->tuning->buffer_rows, USUAL_BUFFER_ROWS, 2);
    rig->indexed = true;
    FAROUT_TRY(farout_rig_open_list(rig, &rig->buffer.store, buffer_rows, error));
    FAROUT_TRY(farout_rig_open_batches(rig, batch_rows, 0, error));
    FAROUT_TRY(farout_rig_open_devices(rig, max_size(batch_rows, buffer_rows), error));

    while (batches_left(&rig->batches)) {
        FAROUT_TRY(farout_rig_next_batch(rig, error));
        FAROUT_TRY(insert_batch(rig, share, error));
        farout_rig_advance(rig);
    }
    thin_inliers(rig, 0);
    return farout_rig_refine(rig, error);
}
