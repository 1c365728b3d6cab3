/* DROIDg, and DROIDc on the CPU (Algorithms 11 to 13 of the thesis): Diskaware's two phases, made
 * robust to a poor threshold.
 *
 * A batch is compared with only some of the candidates (stage 1), and then with the rows that
 * follow it (stage 2). What is left of it waits in the staging buffer until those rows have been in
 * a batch themselves, so that no pair is compared twice. When the buffer fills, a pass scores the
 * candidates with the highest upper bounds, which raises the threshold and so prunes many of the
 * others.
 *
 * Here rows stay staged until all the S neighbour batches that they met have had their turn, and
 * a pruning pass scores more than H batches if the ranking needs more to fill. On the CPU stage
 * 1 counts its pairs twice, as diskaware.c does. */
#include "outlier/baselines/lists.h"

enum { BUFFER_ROWS = 800000, CANDIDATE_BATCHES = 10, SAMPLE_BATCHES = 10, RANKED_BATCHES = 3 };

struct droid {
    struct baseline_context *baseline;
    struct list_plan plan;
    size_t candidate_batches;
    size_t delay;   /* the batches that hold one batch's following rows */
    size_t *staged; /* the rows of each staged batch, by its number modulo delay + 1 */
};

/* The threshold cannot rise until the ranking is full. */
static farout_status prune_candidates(const struct droid *droid, farout_error *error)
{
    struct baseline_context *baseline = droid->baseline;
    const struct outlier_request *request = baseline->request;
    size_t vacant = (size_t)(request->keep - farout_ranking_count(request->ranking));
    size_t ranked = droid->plan.ranked_batches * baseline->batches.batch_rows;
    return baseline->lists->classify_best(baseline, max_size(ranked, vacant), error);
}

/* Makes candidates of the first `count` staged rows. */
static farout_status unstage(const struct droid *droid, size_t count, farout_error *error)
{
    struct baseline_context *baseline = droid->baseline;
    for (size_t moved; count > 0; count -= moved) {
        moved = min_size(count, baseline->buffer_rows);
        while (moved > buffer_room(baseline))
            FAROUT_TRY(prune_candidates(droid, error));
        FAROUT_TRY(baseline->lists->move(baseline, LIST_STAGING, moved, LIST_BUFFER, error));
    }
    return FAROUT_OK;
}

static farout_status phase_1(const struct droid *droid, farout_error *error)
{
    struct baseline_context *baseline = droid->baseline;
    const struct list_ops *lists = baseline->lists;
    for (size_t batch = 0; batches_left(&baseline->batches); batch++) {
        size_t *staged = &droid->staged[batch % (droid->delay + 1)];
        FAROUT_TRY(unstage(droid, *staged, error));
        FAROUT_TRY(lists->next_batch(baseline, error));
        FAROUT_TRY(lists->meet_candidates(
            baseline, droid->candidate_batches * baseline->neighbor_rows, error));
        FAROUT_TRY(lists->meet_following(baseline, error));
        size_t before = lists->count(baseline, LIST_STAGING);
        FAROUT_TRY(farout_lists_save_batch(baseline, LIST_STAGING, error));
        *staged = lists->count(baseline, LIST_STAGING) - before;
        farout_lists_advance(baseline);
    }
    return unstage(droid, lists->count(baseline, LIST_STAGING), error);
}

static farout_status phase_2(const struct droid *droid, farout_error *error)
{
    farout_monitor_phase(droid->baseline->job.monitor, "raising the threshold", "rows", 0);
    FAROUT_TRY(prune_candidates(droid, error));
    return farout_lists_classify_buffer(droid->baseline, error);
}

farout_status farout_schedule_droid(struct baseline_context *baseline, farout_error *error)
{
    const struct tuning *tuning = baseline->tuning;
    struct droid droid = {
        baseline,
        {.host = {{USUAL_BATCH_ROWS, 128}, {USUAL_NEIGHBOR_ROWS, 64}, {BUFFER_ROWS, 4}},
         .gpu = {{32768, 128}, {USUAL_NEIGHBOR_ROWS, 128}, {BUFFER_ROWS, 4}},
         .stages = true,
         .sample_batches = tuning_size(tuning->sample_batches, SAMPLE_BATCHES),
         .ranked_batches = tuning_size(tuning->ranked_batches, RANKED_BATCHES)},
        .candidate_batches = tuning_size(tuning->candidate_batches, CANDIDATE_BATCHES)};
    FAROUT_TRY(farout_lists_open(baseline, &droid.plan, error));
    droid.delay = divide_up(baseline->batches.ahead, baseline->batches.batch_rows);
    FAROUT_TRY(FAROUT_ALLOCATE(baseline->job.budget, droid.staged, droid.delay + 1, error));
    farout_status status = phase_1(&droid, error);
    farout_release(droid.staged);
    return status == FAROUT_OK ? phase_2(&droid, error) : status;
}
