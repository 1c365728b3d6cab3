/* The schedule for discords. Each round takes a batch of the undecided windows, spread over the
 * series, searches for their neighbours, and lets those bound the windows in between. It ends when
 * no window is undecided, by which time most have been ruled out without a search.
 *
 * The windows are made again in each round, a block at a time. In the statistics, `passes` counts
 * how often they were made, and `candidates` counts the searches. Pure noise with k above 1 is the
 * worst case, in which about half of the windows are searched. */
#include "outlier/discords/discords.h"

#include "base/text/utf8.h"
#include "job/settings/series.h"
#include "outlier/discords/window_scan.h"

#include <inttypes.h>

enum { LEAST_BATCH_DIVISOR = 16, GROWTH = 4 };

struct discord_search {
    const struct outlier_request *request;
    struct profile profile;
    struct anchors anchors;
    struct window_scan scan;
};

static int64_t exclusion_of(const struct series_settings *settings, const struct series *series)
{
    int64_t exclusion = settings->exclusion < 0 ? settings->window - 1 : settings->exclusion;
    return exclusion < series->shape.positions ? exclusion : series->shape.positions;
}

/* ---- Opening the series ---- */

farout_status farout_discords_check(const struct outlier_request *request,
                                    const struct series *reference, farout_error *error)
{
    int64_t k = (int64_t)request->goal.k, zone = exclusion_of(request->job->series, reference);
    int64_t others = reference->shape.rows;
    if (request->goal.foreign && others < k)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "k is %" PRId64 ", but %s has only %" PRId64 " window%s", k,
                           reference->name, others, others == 1 ? "" : "s");
    if (request->goal.foreign || others - (2 * zone + 1) >= k)
        return FAROUT_OK;
    for (int64_t start = -zone; start < reference->shape.positions; start++) {
        others += series_has(reference, start - zone - 1) - series_has(reference, start + zone);
        if (others < k && series_has(reference, start))
            return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                               "k is %" PRId64 ", but %s has only %" PRId64
                               " window%s clear of the "
                               "one at row %" PRId64 "; lower -k, --window or --exclusion",
                               k, reference->name, others, others == 1 ? "" : "s", start);
    }
    return FAROUT_OK;
}

static void give_notices(struct monitor *monitor, const struct series *series)
{
    int64_t gapped = series->gapped_windows;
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

farout_status farout_discords_open(const struct outlier_request *request, struct series_pair *pair,
                                   farout_error *error)
{
    struct job *job = request->job;
    FAROUT_TRY(farout_series_open(&pair->queries, job, request->queries, error));
    if (request->goal.foreign) {
        FAROUT_TRY(farout_series_open(&pair->foreign, job, request->table, error));
        give_notices(job->monitor, &pair->foreign);
    }
    give_notices(job->monitor, &pair->queries);
    request->stats->spilled_bytes +=
        farout_series_spilled_bytes(&pair->queries) + farout_series_spilled_bytes(&pair->foreign);
    return FAROUT_OK;
}

void farout_discords_close(struct series_pair *pair)
{
    farout_series_close(&pair->foreign);
    farout_series_close(&pair->queries);
}

/* ---- Searching them ---- */

static farout_status set_up(struct discord_search *search, const struct series_pair *pair,
                            farout_error *error)
{
    const struct outlier_request *request = search->request;
    struct job *job = request->job;
    search->profile = (struct profile){.job = job,
                                       .series = &pair->queries,
                                       .exclusion = exclusion_of(job->series, &pair->queries),
                                       .keep = request->keep,
                                       .goal = request->goal};
    search->profile.goal.zone = request->goal.foreign ? 0 : search->profile.exclusion;
    search->anchors.profile = &search->profile;
    search->anchors.reference = reference_series(request, pair);
    search->scan =
        (struct window_scan){.job = job, .anchors = &search->anchors, .stats = request->stats};
    FAROUT_TRY(farout_profile_open(&search->profile, error));
    return farout_window_scan_open(&search->scan, error);
}

/* Small batches spare searches, as each raises the threshold and rules out its surroundings for the
 * next. But making and grouping the windows for a pass costs about as much as `least` searches. */
static size_t batch_size(const struct discord_search *search, size_t undecided)
{
    size_t least = search->scan.device->batch_rows / LEAST_BATCH_DIVISOR,
           last = search->anchors.count;
    size_t wanted = max_size(min_size(GROWTH * last, undecided / GROWTH), least);
    if (last == 0)
        wanted = clamp_size(2 * (size_t)search->profile.keep, least / 2, 2 * least);
    else if (undecided <= 2 * least)
        wanted = undecided;
    return min_size(min_size(wanted, undecided), search->scan.capacity);
}

/* Finds the discords that do not rank after `floor`. */
static farout_status find_above(struct discord_search *search, struct scored_row floor,
                                farout_error *error)
{
    struct profile *profile = &search->profile;
    struct ranking *picks = search->request->ranking;
    for (;;) {
        size_t undecided;
        FAROUT_TRY(farout_profile_pick(profile, floor, picks, error));
        FAROUT_TRY(farout_profile_count_undecided(profile, &undecided, error));
        if (undecided == 0)
            return FAROUT_OK;
        search->anchors.count = batch_size(search, undecided);
        FAROUT_TRY(farout_profile_choose(profile, undecided, search->anchors.count,
                                         search->anchors.starts, error));
        FAROUT_TRY(farout_window_scan_run(&search->scan, error));
        /* A higher threshold leaves fewer windows to bound. */
        FAROUT_TRY(farout_profile_pick(profile, floor, picks, error));
        FAROUT_TRY(farout_anchors_propagate(&search->anchors, error));
    }
}

/* A hint is proved by enough discords that reach it. The last to keep matters only if it ties with
 * the one before, and a hint lets every tie through. If it fails, the bounds found still hold. */
static farout_status find_discords(struct discord_search *search, farout_error *error)
{
    const struct outlier_request *request = search->request;
    if (request->hint && request_is_top_n(request)) {
        FAROUT_TRY(find_above(search, (struct scored_row){*request->hint, INT64_MAX}, error));
        if (farout_ranking_count(request->ranking) >= request->keep - 1)
            return FAROUT_OK;
        request->stats->restarts++;
    }
    return find_above(search, request->goal.threshold, error);
}

farout_status farout_discords_find(const struct outlier_request *request,
                                   const struct series_pair *pair, farout_error *error)
{
    struct discord_search search = {.request = request};
    farout_status status = set_up(&search, pair, error);
    if (status == FAROUT_OK)
        status = find_discords(&search, error);
    if (status == FAROUT_OK) {
        request->stats->pairs += search.anchors.pairs;
        request->stats->spilled_bytes += farout_profile_spilled_bytes(&search.profile);
    }
    farout_window_scan_close(&search.scan);
    farout_anchors_close(&search.anchors);
    farout_profile_close(&search.profile);
    return status;
}

farout_status farout_search_discords(const struct outlier_request *request, farout_error *error)
{
    struct series_pair pair = {0};
    farout_status status = farout_discords_open(request, &pair, error);
    if (status == FAROUT_OK)
        status = farout_discords_check(request, reference_series(request, &pair), error);
    if (status == FAROUT_OK)
        status = farout_discords_find(request, &pair, error);
    farout_discords_close(&pair);
    return status;
}
