/* Dolphin: Diskaware's two passes, with the buffer searched through an index, nearest rows first
 * and distant ones not at all. A fraction of the candidates that turn out to be inliers stay in it,
 * since they are the likeliest neighbours of the inliers to come.
 *
 * Unlike the paper's, the index is the device's cells, which are made anew for each batch. The
 * second pass indexes the table's blocks and not the candidates, because it must find exact
 * scores, where the paper only counts the neighbours within a radius. That favours Dolphin. */
#include "outlier/baselines/lists.h"

#include <string.h>

#define USUAL_INLIER_FRACTION 0.05

/* The random choice depends only on the row, so an inlier that is retained stays so. */
static bool retained(const struct baseline_context *baseline, int64_t row, double fraction)
{
    return (double)(random_bits(baseline->table.seed ^ (uint64_t)row) >> 11) * 0x1p-53 < fraction;
}

static void thin_inliers(struct baseline_context *baseline, double fraction)
{
    struct queries *index = &baseline->buffer.store.live;
    size_t kept = 0;
    for (size_t i = 0; i < index->count; i++) {
        const struct query *query = query_at(index, i);
        if (goal_admits(&baseline->goal, query->score, query->row) ||
            retained(baseline, query->row, fraction))
            memmove(query_at(index, kept++), query, query_bytes(index));
    }
    index->count = kept;
}

static farout_status insert_batch(struct baseline_context *baseline, double fraction,
                                  farout_error *error)
{
    const struct queries *index = &baseline->buffer.store.live;
    FAROUT_TRY(farout_baseline_compare_list(baseline, &baseline->batch.live, *index, error));
    FAROUT_TRY(farout_baseline_compare_list(baseline, index, baseline->batch.live, error));
    farout_queries_drop(&baseline->batch.live, 0, &baseline->goal);
    thin_inliers(baseline, fraction);
    if (baseline->batch.live.count > queue_room(&baseline->buffer))
        thin_inliers(baseline, 0);
    return farout_lists_save_batch(baseline, LIST_BUFFER, error);
}

farout_status farout_schedule_dolphin(struct baseline_context *baseline, farout_error *error)
{
    double fraction = baseline->tuning->inlier_share >= 0 ? baseline->tuning->inlier_share
                                                          : USUAL_INLIER_FRACTION;
    size_t batch_rows =
        farout_baseline_rows(baseline, baseline->tuning->batch_rows, USUAL_BATCH_ROWS, 32);
    size_t buffer_rows =
        farout_baseline_rows(baseline, baseline->tuning->buffer_rows, USUAL_BUFFER_ROWS, 2);
    baseline->indexed = true;
    baseline->lists = &farout_host_lists;
    baseline->buffer_rows = buffer_rows;
    FAROUT_TRY(farout_baseline_open_list(baseline, &baseline->buffer.store, buffer_rows, error));
    FAROUT_TRY(farout_baseline_open_batches(baseline, batch_rows, 0, error));
    FAROUT_TRY(farout_baseline_open_devices(baseline, max_size(batch_rows, buffer_rows), error));

    while (batches_left(&baseline->batches)) {
        FAROUT_TRY(farout_baseline_next_batch(baseline, error));
        FAROUT_TRY(insert_batch(baseline, fraction, error));
        farout_lists_advance(baseline);
    }
    thin_inliers(baseline, 0);
    return farout_lists_classify_buffer(baseline, error);
}
