/* DROIDg, and DROIDc on the CPU: Diskaware's two phases, made robust to a poor threshold.
 *
 * A batch meets only some of the candidates (stage 1), and then the rows that follow it (stage 2).
 * What is left of it waits in the staging buffer until those rows have had their own turn, so that
 * no pair meets twice. When the buffer fills, a pass scores the candidates with the highest upper
 * bounds, which raises the threshold and so prunes many of the others. */
#include "outlier/baselines/context.h"

enum { BUFFER_ROWS = 800000, CANDIDATE_BATCHES = 10, SAMPLE_BATCHES = 10, RANKED_BATCHES = 3 };

static farout_status prune_candidates(struct rig *rig, farout_error *error)
{
    struct candidates *buffer = farout_queue_flatten(&rig->buffer);
    if (buffer->live.count == 0)
        return FAROUT_OK;
    /* The threshold cannot rise until the ranking is full. */
    const struct question *question = rig->question;
    size_t vacant = (size_t)(question->keep - farout_ranking_count(question->ranking));
    size_t ranked =
        tuning_size(rig->tuning->ranked_batches, RANKED_BATCHES) * rig->batches.batch_rows;
    FAROUT_TRY(farout_rig_classify(
        rig, farout_candidates_take_best(buffer, max_size(ranked, vacant)), error));
    farout_candidates_drop(buffer, 0, &rig->goal);
    return FAROUT_OK;
}

/* Moves to the buffer the staged rows that have met none from `position` on. */
static farout_status release_staged(struct rig *rig, int64_t position, farout_error *error)
{
    for (;;) {
        struct queries front = farout_queue_front(&rig->staging, rig->buffer.store.capacity);
        size_t due = 0;
        while (due < front.count && query_at(&front, due)->due <= position)
            due++;
        if (due == 0)
            return FAROUT_OK;
        while (due > queue_room(&rig->buffer))
            FAROUT_TRY(prune_candidates(rig, error));
        front = farout_queue_pop(&rig->staging, due);
        farout_queue_push(&rig->buffer, &front, &rig->goal);
    }
}

static farout_status meet_sample(struct rig *rig, size_t neighbor_rows, farout_error *error)
{
    struct batches *batches = &rig->batches;
    const struct queries *batch = &rig->batch.live;
    for (size_t first = batches->next; first < batches->read; first += neighbor_rows) {
        FAROUT_TRY(farout_rig_meet(rig, batch, (struct row_source){farout_batches_copy, batches},
                                   first, min_size(first + neighbor_rows, batches->read), error));
        farout_candidates_drop(&rig->batch, 0, &rig->goal);
    }
    for (size_t i = 0; i < batch->count; i++)
        query_at(batch, i)->due = (int64_t)batches->read;
    return FAROUT_OK;
}

static farout_status set_up(struct rig *rig, size_t neighbor_rows, farout_error *error)
{
    size_t positions = (size_t)rig->table.shape.positions;
    size_t batch_rows = farout_rig_rows(rig, rig->tuning->batch_rows, USUAL_BATCH_ROWS, 128);
    size_t buffer_rows = farout_rig_rows(rig, rig->tuning->buffer_rows, BUFFER_ROWS, 4);
    size_t ahead = min_size(
        tuning_size(rig->tuning->sample_batches, SAMPLE_BATCHES) * neighbor_rows, positions);
    size_t staging_rows = min_size(round_up(ahead, batch_rows) + batch_rows, positions);
    FAROUT_TRY(farout_rig_open_list(rig, &rig->buffer.store, buffer_rows, error));
    FAROUT_TRY(farout_rig_open_list(rig, &rig->staging.store, staging_rows, error));
    FAROUT_TRY(farout_rig_open_batches(rig, batch_rows, ahead, error));
    return farout_rig_open_devices(rig, max_size(batch_rows, neighbor_rows), error);
}

farout_status farout_schedule_droid(struct rig *rig, farout_error *error)
{
    size_t neighbor_rows =
        farout_rig_rows(rig, rig->tuning->neighbor_rows, USUAL_NEIGHBOR_ROWS, 64);
    size_t candidates_met =
        tuning_size(rig->tuning->candidate_batches, CANDIDATE_BATCHES) * neighbor_rows;
    FAROUT_TRY(set_up(rig, neighbor_rows, error));

    while (batches_left(&rig->batches)) {
        FAROUT_TRY(release_staged(rig, (int64_t)rig->batches.next, error));
        FAROUT_TRY(farout_rig_next_batch(rig, error));
        FAROUT_TRY(farout_rig_exchange(rig, candidates_met, neighbor_rows, error));
        FAROUT_TRY(meet_sample(rig, neighbor_rows, error));
        FAROUT_TRY(farout_rig_save(rig, &rig->staging, error));
        farout_rig_advance(rig);
    }
    FAROUT_TRY(release_staged(rig, INT64_MAX, error));
    farout_monitor_phase(rig->job.monitor, "raising the threshold", "rows", 0);
    FAROUT_TRY(prune_candidates(rig, error));
    return farout_rig_refine(rig, error);
}
