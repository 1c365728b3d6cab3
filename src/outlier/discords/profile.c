/* Sweeps over the windows' bounds, to pick discords and to choose the windows to score next. */
#include "outlier/discords/profile.h"

enum { WINDOWS_PER_EVICTION = 1 << 14, READ_ENTRIES = 256 };

static int64_t starts_of(const struct profile *profile)
{
    return profile->series->shape.positions;
}

static struct scored_row key_of(const struct profile *profile, int64_t start)
{
    return (struct scored_row){profile->bounds[start], start};
}

/* Every sweep calls this at each step, to evict mapped pages and to notice a cancellation. */
static farout_status poll_sweep(const struct profile *profile, int64_t step, farout_error *error)
{
    if (step % WINDOWS_PER_EVICTION != 0)
        return FAROUT_OK;
    farout_profile_evict(profile);
    return farout_monitor_check(profile->job->monitor, error);
}

/* A pick covers at most 2 * exclusion others, so all the picks are among this many of the best. */
static int64_t most_considered(const struct profile *profile)
{
    int64_t span = 2 * profile->exclusion + 1, windows = profile->series->shape.rows;
    return profile->keep > windows / span ? windows : profile->keep * span;
}

farout_status farout_profile_open(struct profile *profile, farout_error *error)
{
    const struct job *job = profile->job;
    size_t starts = (size_t)starts_of(profile), available = farout_budget_available(job->budget);
    FAROUT_TRY(farout_mapped_array_open(&profile->mapped_bounds, job, starts,
                                        sizeof *profile->bounds, available / 4, error));
    FAROUT_TRY(farout_mapped_array_open(&profile->mapped_marks, job, starts, sizeof *profile->marks,
                                        available / 32, error));
    profile->bounds = profile->mapped_bounds.items;
    profile->marks = profile->mapped_marks.items;
    for (int64_t start = 0; start < starts_of(profile); start++) {
        FAROUT_TRY(poll_sweep(profile, start, error));
        profile->bounds[start] = INFINITY;
    }
    return farout_ranking_new(job, most_considered(profile), available / 16, &profile->known,
                              error);
}

void farout_profile_close(struct profile *profile)
{
    farout_mapped_array_close(&profile->mapped_bounds);
    farout_mapped_array_close(&profile->mapped_marks);
    farout_ranking_free(profile->known);
}

/* Sorts the exact scores that the goal admits into `known`, and clears every MARK_COVERED. */
static farout_status sort_known(struct profile *profile, farout_error *error)
{
    farout_ranking_clear(profile->known);
    for (int64_t start = 0; start < starts_of(profile); start++) {
        FAROUT_TRY(poll_sweep(profile, start, error));
        if (profile->marks[start] & MARK_COVERED)
            profile->marks[start] ^= MARK_COVERED;
        if (profile->marks[start] && goal_admits(&profile->goal, profile->bounds[start], start))
            FAROUT_TRY(farout_ranking_add(profile->known, key_of(profile, start), error));
    }
    return farout_ranking_finish(profile->known, error);
}

static void cover_around(const struct profile *profile, struct scored_row pick)
{
    int64_t start = pick.row > profile->exclusion ? pick.row - profile->exclusion : 0;
    for (; start <= pick.row + profile->exclusion && start < starts_of(profile); start++)
        if (ranks_before(pick, key_of(profile, start)))
            profile->marks[start] |= MARK_COVERED;
}

farout_status farout_profile_pick(struct profile *profile, struct scored_row floor,
                                  struct ranking *picks, farout_error *error)
{
    profile->goal.threshold = floor;
    FAROUT_TRY(sort_known(profile, error));
    farout_ranking_clear(picks);
    int64_t known = farout_ranking_count(profile->known);
    for (int64_t first = 0; first < known; first += READ_ENTRIES) {
        struct scored_row entries[READ_ENTRIES];
        size_t count = min_size((size_t)(known - first), READ_ENTRIES);
        FAROUT_TRY(farout_ranking_read(profile->known, first, count, entries, error));
        FAROUT_TRY(poll_sweep(profile, 0, error));
        for (size_t i = 0; i < count; i++) {
            if (profile->marks[entries[i].row] & MARK_COVERED)
                continue;
            FAROUT_TRY(farout_ranking_add(picks, entries[i], error));
            cover_around(profile, entries[i]);
            if (farout_ranking_count(picks) == profile->keep) {
                profile->goal.threshold = entries[i];
                return FAROUT_OK;
            }
        }
    }
    return FAROUT_OK;
}

farout_status farout_profile_count_undecided(const struct profile *profile, size_t *undecided,
                                             farout_error *error)
{
    *undecided = 0;
    for (int64_t start = 0; start < starts_of(profile); start++) {
        FAROUT_TRY(poll_sweep(profile, start, error));
        *undecided += profile_is_undecided(profile, start);
    }
    return FAROUT_OK;
}

farout_status farout_profile_choose(const struct profile *profile, size_t undecided, size_t count,
                                    int64_t *starts, farout_error *error)
{
    int64_t start = 0;
    for (size_t run = 0, seen = 0; run < count; run++) {
        struct scored_row best = threshold_above(-INFINITY);
        for (size_t end = part_start(undecided, count, run + 1); seen < end; start++) {
            FAROUT_TRY(poll_sweep(profile, start, error));
            if (!profile_is_undecided(profile, start))
                continue;
            seen++;
            if (ranks_before(key_of(profile, start), best))
                best = key_of(profile, start);
        }
        starts[run] = best.row;
    }
    return FAROUT_OK;
}

void farout_profile_evict(const struct profile *profile)
{
    farout_mapped_array_evict(&profile->mapped_bounds);
    farout_mapped_array_evict(&profile->mapped_marks);
    farout_series_evict(profile->series);
}

int64_t farout_profile_spilled_bytes(const struct profile *profile)
{
    return (int64_t)(profile->mapped_bounds.file_bytes + profile->mapped_marks.file_bytes) +
           farout_ranking_spilled_bytes(profile->known);
}
