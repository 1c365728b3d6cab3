/* Runs a published algorithm from its first threshold, and again from lower ones until the rows
 * that it finds prove that the threshold was not too high. */
#include "outlier/baselines/context.h"

#define LOWERING_STEP 0.1

static schedule_fn *const schedules[] = {
    [ALGORITHM_BRUTE] = farout_schedule_tiled,
    [ALGORITHM_ORCA] = farout_schedule_orca,
    [ALGORITHM_DISKAWARE] = farout_schedule_diskaware,
    [ALGORITHM_DOLPHIN] = farout_schedule_dolphin,
    [ALGORITHM_DROID] = farout_schedule_droid,
    [ALGORITHM_DIODE] = farout_schedule_diode,
    [ALGORITHM_RBRP] = farout_schedule_diode,
    [ALGORITHM_RAMASWAMY] = farout_schedule_diode,
    [ALGORITHM_SOLVING_SET] = farout_schedule_solving_set,
};

/* Ranks the rows that score at least `threshold`, which is NaN for none. */
static farout_status attempt(const struct question *question, double threshold, bool *proved,
                             farout_error *error)
{
    enum algorithm algorithm = question->job->options->tuning.algorithm;
    struct goal goal = question->goal;
    if (!isnan(threshold))
        goal.threshold = (struct scored_row){threshold, INT64_MAX};
    struct rig rig;
    farout_ranking_clear(question->ranking);
    farout_rig_start(&rig, question, goal);
    farout_status status = schedules[algorithm](&rig, error);
    farout_rig_end(&rig);
    question->stats->algorithm = farout_algorithm_name(algorithm);
    /* The last row to keep is wanted only if it ties with the one before, and ties pass. */
    *proved = isnan(threshold) || farout_ranking_count(question->ranking) >= question->keep - 1;
    return status;
}

static farout_status search_until_proved(const struct question *question, farout_error *error)
{
    bool proved = false;
    if (!question_is_top_n(question) || question->job->options->tuning.algorithm == ALGORITHM_BRUTE)
        return attempt(question, NAN, &proved, error);
    if (question->hint) {
        FAROUT_TRY(attempt(question, *question->hint, &proved, error));
        if (proved)
            return FAROUT_OK;
        question->stats->restarts++;
    }
    double threshold;
    FAROUT_TRY(farout_estimate(question, &threshold, error));
    /* Each step down is longer, and the tenth reaches 0, which every row passes. */
    for (int step = 1;; step++, question->stats->restarts++) {
        FAROUT_TRY(attempt(question, threshold, &proved, error));
        if (proved)
            return FAROUT_OK;
        threshold *= max_real(1 - LOWERING_STEP * step, 0);
    }
}

farout_status farout_search_published(const struct question *question, farout_error *error)
{
    farout_options options = *question->job->options;
    if (farout_algorithm_needs_cpu(options.tuning.algorithm))
        options.device = DEVICE_CPU;
    struct job job = *question->job;
    job.options = &options;
    struct question restricted = *question;
    restricted.job = &job;
    return search_until_proved(&restricted, error);
}
