/* Runs a published algorithm from its first threshold, and again from lower ones until the rows
 * that it finds prove that the threshold was not too high. */
#include "job/settings/device.h"
#include "job/settings/outliers.h"
#include "outlier/baselines/context.h"

#define LOWERING_STEP 0.1

static const struct {
    const char *name;
    schedule_fn *schedule;
} baselines[] = {
    [ALGORITHM_BRUTE] = {"brute", farout_schedule_tiled},
    [ALGORITHM_ORCA] = {"orca", farout_schedule_orca},
    [ALGORITHM_DISKAWARE] = {"diskaware", farout_schedule_diskaware},
    [ALGORITHM_DOLPHIN] = {"dolphin", farout_schedule_dolphin},
    [ALGORITHM_DROID] = {"droid", farout_schedule_droid},
    [ALGORITHM_DIODE] = {"diode", farout_schedule_diode},
    [ALGORITHM_RBRP] = {"rbrp", farout_schedule_diode},
    [ALGORITHM_RAMASWAMY] = {"ramaswamy", farout_schedule_diode},
    [ALGORITHM_SOLVING_SET] = {"solving-set", farout_schedule_solving_set},
};

/* Ranks the rows that score at least `threshold`, which is NaN for none. */
static farout_status attempt(const struct question *question, double threshold, bool *proved,
                             farout_error *error)
{
    enum algorithm algorithm = question->job->outliers->algorithm;
    struct goal goal = question->goal;
    if (!isnan(threshold))
        goal.threshold = (struct scored_row){threshold, INT64_MAX};
    struct rig rig;
    farout_ranking_clear(question->ranking);
    farout_rig_start(&rig, question, goal);
    question->stats->algorithm = baselines[algorithm].name;
    farout_status status = baselines[algorithm].schedule(&rig, error);
    farout_rig_end(&rig);
    /* The last row to keep is wanted only if it ties with the one before, and ties pass. */
    *proved = isnan(threshold) || farout_ranking_count(question->ranking) >= question->keep - 1;
    return status;
}

static farout_status search_until_proved(const struct question *question, farout_error *error)
{
    bool proved = false;
    if (!question_is_top_n(question) || question->job->outliers->algorithm == ALGORITHM_BRUTE)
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
    struct device_settings device = *question->job->device;
    if (algorithm_needs_cpu(question->job->outliers->algorithm))
        device.kind = DEVICE_CPU;
    struct job job = *question->job;
    job.device = &device;
    struct question restricted = *question;
    restricted.job = &job;
    return search_until_proved(&restricted, error);
}
