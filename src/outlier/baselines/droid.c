/* DROIDg, and DROIDc on the CPU: Diskaware's two phases, made robust to a poor threshold.
 *
 * A batch is compared with only some of the candidates (stage 1), and then with the rows that
 * follow it (stage 2). What is left of it waits in the staging buffer until those rows have been in
 * a batch themselves, so that no pair is compared twice. When the buffer fills, a pass scores the
 * candidates with the highest upper bounds, which raises the threshold and so prunes many of the
 * others. */
#include "outlier/baselines/context.h"

enum { BUFFER_ROWS = 800000, CANDIDATE_BATCHES = 10, SAMPLE_BATCHES = 10, RANKED_BATCHES = 3 };

static farout_status prune_candidates(struct baseline_context *baseline, farout_error *error)
{
    struct candidates *buffer = farout_queue_flatten(&baseline->buffer);
    if (buffer->live.count == 0)
        return FAROUT_OK;
    /* The threshold cannot rise until the ranking is full. */
    const struct outlier_request *request = baseline->request;
    size_t vacant = (size_t)(request->keep - farout_ranking_count(request->ranking));
    size_t ranked = tuning_size(baseline->tuning->ranked_batches, RANKED_BATCHES) *
                    baseline->batches.batch_rows;
    FAROUT_TRY(farout_baseline_classify(
        baseline, farout_candidates_take_best(buffer, max_size(ranked, vacant)), error));
    farout_queries_drop(&buffer->live, 0, &baseline->goal);
    return FAROUT_OK;
}

/* Moves to the buffer the staged rows that have seen no row from `position` on. */
static farout_status release_staged(struct baseline_context *baseline, int64_t position,
                                    farout_error *error)
{
    for (;;) {
        struct queries front =
            farout_queue_front(&baseline->staging, baseline->buffer.store.capacity);
        size_t due = 0;
        while (due < front.count && query_at(&front, due)->due <= position)
            due++;
        if (due == 0)
            return FAROUT_OK;
        while (due > queue_room(&baseline->buffer))
            FAROUT_TRY(prune_candidates(baseline, error));
        front = farout_queue_pop(&baseline->staging, due);
        farout_queue_push(&baseline->buffer, &front, &baseline->goal);
    }
}

static farout_status compare_sample(struct baseline_context *baseline, size_t neighbor_rows,
                                    farout_error *error)
{
    struct batches *batches = &baseline->batches;
    const struct queries *batch = &baseline->batch.live;
    for (size_t first = batches->next; first < batches->read; first += neighbor_rows) {
        FAROUT_TRY(farout_baseline_compare(
            baseline, batch, (struct row_source){.read = farout_batches_copy, .context = batches},
            first, min_size(first + neighbor_rows, batches->read), error));
        farout_queries_drop(&baseline->batch.live, 0, &baseline->goal);
    }
    for (size_t i = 0; i < batch->count; i++)
        query_at(batch, i)->due = (int64_t)batches->read;
    return FAROUT_OK;
}

static farout_status set_up(struct baseline_context *baseline, size_t neighbor_rows,
                            farout_error *error)
{
    size_t positions = (size_t)baseline->table.shape.positions;
    size_t batch_rows =
        farout_baseline_rows(baseline, baseline->tuning->batch_rows, USUAL_BATCH_ROWS, 128);
    size_t buffer_rows =
        farout_baseline_rows(baseline, baseline->tuning->buffer_rows, BUFFER_ROWS, 4);
    size_t ahead = min_size(
        tuning_size(baseline->tuning->sample_batches, SAMPLE_BATCHES) * neighbor_rows, positions);
    size_t staging_rows = min_size(round_up(ahead, batch_rows) + batch_rows, positions);
    FAROUT_TRY(farout_baseline_open_list(baseline, &baseline->buffer.store, buffer_rows, error));
    FAROUT_TRY(farout_baseline_open_list(baseline, &baseline->staging.store, staging_rows, error));
    FAROUT_TRY(farout_baseline_open_batches(baseline, batch_rows, ahead, error));
    return farout_baseline_open_devices(baseline, max_size(batch_rows, neighbor_rows), error);
}

farout_status farout_schedule_droid(struct baseline_context *baseline, farout_error *error)
{
    size_t neighbor_rows =
        farout_baseline_rows(baseline, baseline->tuning->neighbor_rows, USUAL_NEIGHBOR_ROWS, 64);
    size_t most_candidates =
        tuning_size(baseline->tuning->candidate_batches, CANDIDATE_BATCHES) * neighbor_rows;
    FAROUT_TRY(set_up(baseline, neighbor_rows, error));

    while (batches_left(&baseline->batches)) {
        FAROUT_TRY(release_staged(baseline, (int64_t)baseline->batches.next, error));
        FAROUT_TRY(farout_baseline_next_batch(baseline, error));
        FAROUT_TRY(farout_baseline_compare_buffer(baseline, most_candidates, neighbor_rows, error));
        FAROUT_TRY(compare_sample(baseline, neighbor_rows, error));
        FAROUT_TRY(farout_baseline_enqueue(baseline, &baseline->staging, error));
        farout_baseline_advance(baseline);
    }
    FAROUT_TRY(release_staged(baseline, INT64_MAX, error));
    farout_monitor_phase(baseline->job.monitor, "raising the threshold", "rows", 0);
    FAROUT_TRY(prune_candidates(baseline, error));
    return farout_baseline_refine(baseline, error);
}
