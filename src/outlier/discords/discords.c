/* The schedule for discords. Each round takes a batch of the windows in doubt, spread over the
 * series, searches for their neighbours, and lets those bound the windows in between. It ends when
 * no window is in doubt, by which time most have been dismissed without a search. */
#include "outlier/discords/discords.h"

#include "base/text/utf8.h"
#include "job/settings/series.h"
#include "outlier/discords/window_scan.h"
#include "outlier/search.h"

#include <inttypes.h>

enum { LEAST_BATCH_SHARE = 16, GROWTH = 4 };

struct hunt {
    const struct question *question;
    struct series series, foreign; /* the second is opened only if the goal is foreign */
    struct profile profile;
    struct anchors anchors;
    struct laps laps;
};

static farout_status refuse_k(const struct hunt *hunt, int64_t start, int64_t others,
                              farout_error *error)
{
    return FAROUT_FAIL(
        error, FAROUT_ERROR_DATA,
        "k is %zu, but %s has only %" PRId64 " window%s clear of the one at row %" PRId64
        "; lower -k, --window or --exclusion",
        hunt->profile.goal.k, hunt->series.name, others, others == 1 ? "" : "s", start);
}

/* Every window must have k that it does not overlap. */
static farout_status check_neighbors(const struct hunt *hunt, farout_error *error)
{
    const struct series *series = hunt->anchors.reference;
    int64_t k = (int64_t)hunt->profile.goal.k, zone = hunt->profile.exclusion;
    int64_t others = series->shape.rows;
    if (hunt->profile.goal.foreign && others < k)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "k is %" PRId64 ", but %s has only %" PRId64 " window%s", k,
                           series->name, others, others == 1 ? "" : "s");
    if (hunt->profile.goal.foreign || others - (2 * zone + 1) >= k)
        return FAROUT_OK;
    for (int64_t start = -zone; start < series->shape.positions; start++) {
        others += series_has(series, start - zone - 1) - series_has(series, start + zone);
        if (others < k && series_has(series, start))
            return refuse_k(hunt, start, others, error);
    }
    return FAROUT_OK;
}

static void remark(struct monitor *monitor, const struct series *series)
{
    int64_t gapped = series->shape.positions - series->shape.rows;
    struct spacing spacing = series->spacing;
    if (spacing.unreadable)
        farout_monitor_notice(monitor,
                              "%s: the times in column %s are not all written in one known way, "
                              "such as 2024-06-01 12:00, so the rows are taken as evenly spaced",
                              series->name, farout_excerpt(text_of(spacing.column)).text);
    if (spacing.jumps > 0)
        farout_monitor_notice(monitor, "%s: column %s has %" PRId64 " jump%s in time, taken as %s",
                              series->name, farout_excerpt(text_of(spacing.column)).text,
                              spacing.jumps, spacing.jumps == 1 ? "" : "s",
                              spacing.jumps == 1 ? "a gap" : "gaps");
    if (gapped > 0)
        farout_monitor_notice(monitor, "%s: left out %" PRId64 " window%s that would span a gap",
                              series->name, gapped, gapped == 1 ? "" : "s");
    if (series->normalized && series->flat_windows > 0)
        farout_monitor_notice(
            monitor, "%s has %" PRId64 " flat window%s, which normalising makes all zeros",
            series->name, series->flat_windows, series->flat_windows == 1 ? "" : "s");
}

static int64_t exclusion_of(const struct series_settings *settings, const struct series *series)
{
    int64_t exclusion = settings->exclusion < 0 ? settings->window - 1 : settings->exclusion;
    return exclusion < series->shape.positions ? exclusion : series->shape.positions;
}

static farout_status set_up(struct hunt *hunt, farout_error *error)
{
    const struct question *question = hunt->question;
    struct job *job = question->job;
    bool foreign = question->goal.foreign;
    FAROUT_TRY(farout_series_open(&hunt->series, job, question->queries, error));
    if (foreign) {
        FAROUT_TRY(farout_series_open(&hunt->foreign, job, question->table, error));
        remark(job->monitor, &hunt->foreign);
    }
    remark(job->monitor, &hunt->series);

    hunt->profile = (struct profile){.job = job,
                                     .series = &hunt->series,
                                     .exclusion = exclusion_of(job->series, &hunt->series),
                                     .keep = question->keep,
                                     .goal = question->goal};
    hunt->profile.goal.zone = foreign ? 0 : hunt->profile.exclusion;
    hunt->anchors.profile = &hunt->profile;
    hunt->anchors.reference = foreign ? &hunt->foreign : &hunt->series;
    hunt->laps = (struct laps){.job = job, .anchors = &hunt->anchors, .stats = question->stats};
    FAROUT_TRY(check_neighbors(hunt, error));
    FAROUT_TRY(farout_profile_open(&hunt->profile, error));
    return farout_laps_open(&hunt->laps, error);
}

/* Small batches spare searches, as each raises the threshold and clears its surroundings for the
 * next. But making and grouping the windows costs a lap about as much as `least` searches. */
static size_t batch_size(const struct hunt *hunt, size_t doubts)
{
    size_t least = hunt->laps.device->batch_rows / LEAST_BATCH_SHARE, last = hunt->anchors.count;
    size_t wanted = max_size(min_size(GROWTH * last, doubts / GROWTH), least);
    if (last == 0)
        wanted = clamp_size(2 * (size_t)hunt->profile.keep, least / 2, 2 * least);
    else if (doubts <= 2 * least)
        wanted = doubts;
    return min_size(min_size(wanted, doubts), hunt->laps.capacity);
}

/* Finds the discords that do not rank after `floor`. */
static farout_status settle(struct hunt *hunt, struct scored_row floor, farout_error *error)
{
    struct profile *profile = &hunt->profile;
    struct ranking *picks = hunt->question->ranking;
    for (;;) {
        size_t doubts;
        FAROUT_TRY(farout_profile_pick(profile, floor, picks, error));
        FAROUT_TRY(farout_profile_count_doubts(profile, &doubts, error));
        if (doubts == 0)
            return FAROUT_OK;
        hunt->anchors.count = batch_size(hunt, doubts);
        FAROUT_TRY(farout_profile_choose(profile, doubts, hunt->anchors.count, hunt->anchors.starts,
                                         error));
        FAROUT_TRY(farout_laps_run(&hunt->laps, error));
        /* A higher threshold leaves fewer windows to bound. */
        FAROUT_TRY(farout_profile_pick(profile, floor, picks, error));
        FAROUT_TRY(farout_anchors_spread(&hunt->anchors, error));
    }
}

/* A hint is proved by enough discords that reach it. The last to keep matters only if it ties with
 * the one before, and a hint lets every tie through. If it fails, the bounds found still hold. */
static farout_status search(struct hunt *hunt, farout_error *error)
{
    const struct question *question = hunt->question;
    if (question->hint && question_is_top_n(question)) {
        FAROUT_TRY(settle(hunt, (struct scored_row){*question->hint, INT64_MAX}, error));
        if (farout_ranking_count(question->ranking) >= question->keep - 1)
            return FAROUT_OK;
        question->stats->restarts++;
    }
    return settle(hunt, question->goal.threshold, error);
}

farout_status farout_search_discords(const struct question *question, farout_error *error)
{
    struct hunt hunt = {.question = question};
    farout_status status = set_up(&hunt, error);
    if (status == FAROUT_OK)
        status = search(&hunt, error);
    if (status == FAROUT_OK) {
        question->stats->pairs += hunt.anchors.pairs;
        question->stats->spilled_bytes += farout_profile_spilled_bytes(&hunt.profile) +
                                          farout_series_spilled_bytes(&hunt.series) +
                                          farout_series_spilled_bytes(&hunt.foreign);
    }
    farout_laps_close(&hunt.laps);
    farout_anchors_close(&hunt.anchors);
    farout_profile_close(&hunt.profile);
    farout_series_close(&hunt.foreign);
    farout_series_close(&hunt.series);
    return status;
}
