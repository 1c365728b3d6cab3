/* SolvingSet and GPU-SS. Every row starts out active. Each round scores the active rows with the
 * highest upper bounds against the whole table, and compares the other active rows with those few.
 * The threshold rises and the bounds fall until no row is active.
 *
 * Unlike the paper's, a candidate is dropped as soon as its bound falls. The active rows meet
 * the candidates in a step of their own, so the statistics count those pairs twice. */
#include "outlier/baselines/context.h"

enum { ROUND_ROWS = 100 };

static farout_status read_table(struct baseline_context *baseline, farout_error *error)
{
    struct candidates *active = &baseline->buffer.store;
    size_t rows = (size_t)baseline->table.shape.rows;
    size_t needed = rows * (query_bytes(&baseline->batch.live) + sizeof *active->keys);
    if (needed > farout_budget_available(baseline->job.budget))
        return FAROUT_FAIL(error, FAROUT_ERROR_MEMORY,
                           "--algorithm solving-set keeps every row's neighbours in memory, which "
                           "takes %zu MiB; raise --memory",
                           divide_up(needed, MIB));
    FAROUT_TRY(farout_baseline_open_list(baseline, active, rows, error));
    while (batches_left(&baseline->batches)) {
        FAROUT_TRY(farout_batches_next(&baseline->batches, active, error));
        farout_monitor_advance(baseline->job.monitor,
                               (int64_t)(baseline->batches.next - baseline->batches.first));
    }
    return FAROUT_OK;
}

/* At first no row has a bound, and the last ones in the scan order are a random choice. */
static struct queries choose(struct candidates *active, size_t count, bool first_round)
{
    if (!first_round)
        return farout_candidates_take_best(active, count);
    count = min_size(count, active->live.count);
    active->live.count -= count;
    return queries_slice(&active->live, active->live.count, count);
}

farout_status farout_schedule_solving_set(struct baseline_context *baseline, farout_error *error)
{
    struct candidates *active = &baseline->buffer.store;
    size_t round_rows = farout_baseline_rows(baseline, baseline->tuning->batch_rows, ROUND_ROWS, 1);
    FAROUT_TRY(farout_baseline_open_batches(
        baseline, farout_baseline_rows(baseline, -1, 16 * USUAL_BATCH_ROWS, 64), 0, error));
    FAROUT_TRY(read_table(baseline, error));
    FAROUT_TRY(farout_baseline_open_devices(baseline, round_rows, error));

    farout_monitor_phase(baseline->job.monitor, "ruling out", "rows", baseline->table.shape.rows);
    for (size_t round = 0; active->live.count > 0; round++) {
        size_t before = active->live.count;
        struct queries chosen = choose(active, round_rows, round == 0);
        baseline->request->stats->candidates += (int64_t)chosen.count;
        FAROUT_TRY(farout_baseline_compare_list(baseline, &active->live, chosen, error));
        FAROUT_TRY(farout_baseline_classify(baseline, chosen, error));
        farout_queries_drop(&active->live, 0, &baseline->goal);
        farout_monitor_advance(baseline->job.monitor, (int64_t)(before - active->live.count));
    }
    return FAROUT_OK;
}
