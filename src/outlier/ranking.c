/* A buffer of scored rows. When it fills, it is cut back to the rows to keep if they are few, and
 * otherwise written out as a sorted run. The runs are merged in pairs, between two files. */
#include "outlier/ranking.h"

#include "io/file.h"
#include "io/spill/file.h"
#include "search/order.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ENTRY sizeof(struct scored_row)
#define LEAST_CAPACITY ((size_t)64)
#define MOST_CAPACITY ((size_t)1 << 22) /* sorting this many holds up a cancellation for 0.4 s */

struct ranking {
    const struct job *job;
    size_t keep, capacity;
    size_t count, written; /* in the buffer, and in files[0] as runs of `capacity` */
    int files[2];
    int64_t spilled_bytes;
    struct scored_row *entries;
};

farout_status farout_ranking_new(const struct job *job, int64_t keep, size_t bytes,
                                 struct ranking **out, farout_error *error)
{
    struct ranking *ranking = *out = malloc(sizeof *ranking);
    if (!ranking)
        return FAROUT_FAIL_MEMORY(error);
    size_t capacity = min_size(bytes / ENTRY, 2 * (size_t)keep);
    *ranking = (struct ranking){.job = job,
                                .keep = (size_t)keep,
                                .capacity = clamp_size(capacity, LEAST_CAPACITY, MOST_CAPACITY),
                                .files = {-1, -1}};
    return FAROUT_ALLOCATE(job->budget, ranking->entries, ranking->capacity, error);
}

void farout_ranking_free(struct ranking *ranking)
{
    if (!ranking)
        return;
    for (size_t i = 0; i < COUNT_OF(ranking->files); i++)
        if (ranking->files[i] >= 0)
            close(ranking->files[i]);
    farout_release(ranking->entries);
    free(ranking);
}

void farout_ranking_clear(struct ranking *ranking)
{
    ranking->count = ranking->written = 0;
}

static farout_status write_entries(struct ranking *ranking, size_t file, size_t first,
                                   const struct scored_row *entries, size_t count,
                                   farout_error *error)
{
    if (ranking->files[file] < 0)
        FAROUT_TRY(farout_spill_file(ranking->job, &ranking->files[file], error));
    ranking->spilled_bytes += (int64_t)(count * ENTRY);
    FAROUT_TRY(farout_monitor_check(ranking->job->monitor, error));
    return farout_file_write(ranking->files[file], TEMPORARY_FILE, (int64_t)(first * ENTRY),
                             entries, count * ENTRY, error);
}

static farout_status read_entries(const struct ranking *ranking, size_t first,
                                  struct scored_row *entries, size_t count, farout_error *error)
{
    return farout_file_read(ranking->files[0], TEMPORARY_FILE, (int64_t)(first * ENTRY), entries,
                            count * ENTRY, error);
}

static farout_status write_run(struct ranking *ranking, farout_error *error)
{
    farout_order_sort(ranking->entries, ranking->count);
    FAROUT_TRY(
        write_entries(ranking, 0, ranking->written, ranking->entries, ranking->count, error));
    ranking->written += ranking->count;
    ranking->count = 0;
    return FAROUT_OK;
}

/* Leaves the last of the rows to keep at the end. */
static void cut_back(struct ranking *ranking)
{
    farout_order_select(ranking->entries, ranking->count, ranking->keep - 1);
    ranking->count = ranking->keep;
}

farout_status farout_ranking_add(struct ranking *ranking, struct scored_row entry,
                                 farout_error *error)
{
    if (ranking->count == ranking->capacity) {
        if (ranking->keep <= ranking->capacity / 2)
            cut_back(ranking);
        else
            FAROUT_TRY(write_run(ranking, error));
    }
    ranking->entries[ranking->count++] = entry;
    return FAROUT_OK;
}

void farout_ranking_raise(struct ranking *ranking, struct scored_row *threshold)
{
    if (ranking->count < ranking->keep)
        return;
    cut_back(ranking);
    if (ranks_before(ranking->entries[ranking->keep - 1], *threshold))
        *threshold = ranking->entries[ranking->keep - 1];
}

/* A run in files[0], read through part of the buffer. */
struct run {
    size_t next, end;
    struct scored_row *window;
    size_t used, filled;
};

static farout_status top_up(const struct ranking *ranking, struct run *run, size_t window,
                            farout_error *error)
{
    if (run->used < run->filled || run->next == run->end)
        return FAROUT_OK;
    run->used = 0;
    run->filled = min_size(window, run->end - run->next);
    run->next += run->filled;
    return read_entries(ranking, run->next - run->filled, run->window, run->filled, error);
}

static farout_status merge(struct ranking *ranking, size_t first, size_t middle, size_t end,
                           farout_error *error)
{
    size_t window = ranking->capacity / 3;
    struct run left = {first, middle, ranking->entries, 0, 0};
    struct run right = {middle, end, ranking->entries + window, 0, 0};
    struct scored_row *merged = ranking->entries + 2 * window;
    for (; first < end; first += window) {
        size_t count = min_size(window, end - first);
        for (size_t i = 0; i < count; i++) {
            FAROUT_TRY(top_up(ranking, &left, window, error));
            FAROUT_TRY(top_up(ranking, &right, window, error));
            bool from_left = right.used == right.filled ||
                             (left.used < left.filled &&
                              ranks_before(left.window[left.used], right.window[right.used]));
            merged[i] = from_left ? left.window[left.used++] : right.window[right.used++];
        }
        FAROUT_TRY(write_entries(ranking, 1, first, merged, count, error));
    }
    return FAROUT_OK;
}

farout_status farout_ranking_finish(struct ranking *ranking, farout_error *error)
{
    if (ranking->written == 0) {
        farout_order_sort(ranking->entries, ranking->count);
        return FAROUT_OK;
    }
    FAROUT_TRY(write_run(ranking, error));
    size_t total = ranking->written;
    for (size_t length = ranking->capacity; length < total; length *= 2) {
        for (size_t first = 0; first < total; first += 2 * length)
            FAROUT_TRY(merge(ranking, first, min_size(first + length, total),
                             min_size(first + 2 * length, total), error));
        int merged = ranking->files[1];
        ranking->files[1] = ranking->files[0];
        ranking->files[0] = merged;
    }
    return FAROUT_OK;
}

void farout_ranking_truncate(struct ranking *ranking, int64_t keep)
{
    ranking->keep = min_size(ranking->keep, (size_t)keep);
}

int64_t farout_ranking_count(const struct ranking *ranking)
{
    return (int64_t)min_size(ranking->count + ranking->written, ranking->keep);
}

farout_status farout_ranking_read(const struct ranking *ranking, int64_t first, size_t count,
                                  struct scored_row *entries, farout_error *error)
{
    if (ranking->written > 0)
        return read_entries(ranking, (size_t)first, entries, count, error);
    memcpy(entries, ranking->entries + first, count * ENTRY);
    return FAROUT_OK;
}

int64_t farout_ranking_spilled_bytes(const struct ranking *ranking)
{
    return ranking->spilled_bytes;
}

farout_status farout_ranking_add_all(struct ranking *ranking, const struct scored_row *entries,
                                     size_t count, farout_error *error)
{
    for (size_t i = 0; i < count; i++)
        FAROUT_TRY(farout_ranking_add(ranking, entries[i], error));
    return FAROUT_OK;
}

farout_status farout_ranking_add_queries(struct ranking *ranking, const struct queries *finished,
                                         struct goal *goal, farout_error *error)
{
    for (size_t i = 0; i < finished->count; i++) {
        const struct query *query = query_at(finished, i);
        if (goal_admits(goal, query->score, query->row))
            FAROUT_TRY(
                farout_ranking_add(ranking, (struct scored_row){query->score, query->row}, error));
    }
    farout_ranking_raise(ranking, &goal->threshold);
    return FAROUT_OK;
}
