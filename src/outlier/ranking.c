/* A sorter of scored rows that discards what it can. When the sorter's buffer fills, it is cut back
 * to the rows to keep if those are few, and is otherwise written out as a run. */
#include "outlier/ranking.h"

#include "io/spill/sorter.h"
#include "metric/order.h"

#include <stdlib.h>

#define LEAST_CAPACITY ((size_t)64)
#define MOST_CAPACITY ((size_t)1 << 22) /* sorting this many holds up a cancellation for 0.4 s */

enum { MARKS = 256, READ_RECORDS = 256 };

struct ranking {
    size_t keep;
    struct sorter *sorter;
    struct sort_buffer *buffer; /* the sorter's; NULL in a ranking within groups */

    /* The best of every `stride`-th row of each run. Each stands for `stride` rows at least as
     * good. */
    struct scored_row marks[2 * MARKS];
    size_t mark_count, stride;
};

/* The record of a ranking within groups. */
struct ranked_row {
    struct grouped_row order; /* the number of records before it, and the group's first row */
    struct scored_row entry;
    int64_t rank;
};

static bool precedes(const void *a, const void *b)
{
    return ranks_before(*(const struct scored_row *)a, *(const struct scored_row *)b);
}

static void sort(void *entries, size_t count)
{
    farout_order_sort(entries, count);
}

farout_status farout_ranking_new(const struct job *job, int64_t keep, size_t bytes,
                                 struct ranking **out, farout_error *error)
{
    static const struct record_order order = {sizeof(struct scored_row), precedes, sort};
    struct ranking *ranking = *out = malloc(sizeof *ranking);
    if (!ranking)
        return FAROUT_FAIL_MEMORY(error);
    *ranking = (struct ranking){.keep = (size_t)keep, .stride = (size_t)keep / MARKS + 1};
    size_t capacity = clamp_size(min_size(bytes / order.record_bytes, 2 * ranking->keep),
                                 LEAST_CAPACITY, MOST_CAPACITY);
    FAROUT_TRY(farout_sorter_new_ordered(job, &order, capacity, &ranking->sorter, error));
    ranking->buffer = farout_sorter_buffer(ranking->sorter);
    return FAROUT_OK;
}

farout_status farout_ranking_new_per_group(const struct job *job, int64_t most,
                                           struct ranking **out, farout_error *error)
{
    struct ranking *ranking = *out = malloc(sizeof *ranking);
    if (!ranking)
        return FAROUT_FAIL_MEMORY(error);
    *ranking = (struct ranking){.keep = (size_t)most};
    return farout_sorter_new_grouped(job, sizeof(struct ranked_row), most, &ranking->sorter, error);
}

void farout_ranking_free(struct ranking *ranking)
{
    if (ranking)
        farout_sorter_free(ranking->sorter);
    free(ranking);
}

void farout_ranking_clear(struct ranking *ranking)
{
    farout_sorter_clear(ranking->sorter);
    ranking->mark_count = 0;
}

/* Leaves only the best `keep` rows in the buffer, and returns the last of them. */
static struct scored_row cut_back(struct ranking *ranking)
{
    struct scored_row *entries = ranking->buffer->records;
    farout_order_select(entries, ranking->buffer->count, ranking->keep - 1);
    ranking->buffer->count = ranking->keep;
    return entries[ranking->keep - 1];
}

/* Leaves only the MARKS best marks, and returns the last of them. */
static struct scored_row cut_marks(struct ranking *ranking)
{
    farout_order_select(ranking->marks, ranking->mark_count, MARKS - 1);
    ranking->mark_count = MARKS;
    return ranking->marks[MARKS - 1];
}

static farout_status write_run(struct ranking *ranking, farout_error *error)
{
    struct scored_row *entries = ranking->buffer->records;
    FAROUT_TRY(farout_sorter_flush(ranking->sorter, error));
    for (size_t i = ranking->stride - 1; i < ranking->buffer->capacity; i += ranking->stride) {
        if (ranking->mark_count == COUNT_OF(ranking->marks))
            cut_marks(ranking);
        ranking->marks[ranking->mark_count++] = entries[i];
    }
    return FAROUT_OK;
}

farout_status farout_ranking_add(struct ranking *ranking, struct scored_row entry,
                                 farout_error *error)
{
    struct sort_buffer *buffer = ranking->buffer;
    if (buffer->count == buffer->capacity) {
        if (ranking->keep <= buffer->capacity / 2)
            cut_back(ranking);
        else
            FAROUT_TRY(write_run(ranking, error));
    }
    ((struct scored_row *)buffer->records)[buffer->count++] = entry;
    return FAROUT_OK;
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

farout_status farout_ranking_add_group(struct ranking *ranking, struct group_outliers outliers,
                                       farout_error *error)
{
    if (ranking->buffer)
        return farout_ranking_add_all(ranking, outliers.rows, outliers.count, error);
    for (size_t i = 0; i < outliers.count; i++) {
        struct ranked_row record = {
            {farout_sorter_count(ranking->sorter), (uint64_t)outliers.first_row},
            outliers.rows[i],
            outliers.first_rank + (int64_t)i};
        FAROUT_TRY(farout_sorter_add_one(ranking->sorter, &record, error));
    }
    return FAROUT_OK;
}

void farout_ranking_raise(struct ranking *ranking, struct scored_row *threshold)
{
    if (!ranking->buffer || (ranking->buffer->count < ranking->keep && ranking->mark_count < MARKS))
        return;
    struct scored_row last =
        ranking->buffer->count >= ranking->keep ? cut_back(ranking) : cut_marks(ranking);
    if (ranks_before(last, *threshold))
        *threshold = last;
}

farout_status farout_ranking_finish(struct ranking *ranking, farout_error *error)
{
    return farout_sorter_finish(ranking->sorter, error);
}

void farout_ranking_truncate(struct ranking *ranking, int64_t keep)
{
    ranking->keep = min_size(ranking->keep, (size_t)keep);
}

int64_t farout_ranking_count(const struct ranking *ranking)
{
    return (int64_t)min_size((size_t)farout_sorter_count(ranking->sorter), ranking->keep);
}

/* Either of `entries` and `ranks` may be NULL. */
static farout_status read_ranked(const struct ranking *ranking, int64_t first, size_t count,
                                 struct scored_row *entries, int64_t *ranks, farout_error *error)
{
    struct ranked_row records[READ_RECORDS];
    for (size_t i = 0; i < count; i++) {
        if (i % READ_RECORDS == 0)
            FAROUT_TRY(farout_sorter_read(ranking->sorter, first + (int64_t)i,
                                          min_size(count - i, READ_RECORDS), records, error));
        if (entries)
            entries[i] = records[i % READ_RECORDS].entry;
        if (ranks)
            ranks[i] = records[i % READ_RECORDS].rank;
    }
    return FAROUT_OK;
}

farout_status farout_ranking_read(const struct ranking *ranking, int64_t first, size_t count,
                                  struct scored_row *entries, farout_error *error)
{
    return ranking->buffer ? farout_sorter_read(ranking->sorter, first, count, entries, error)
                           : read_ranked(ranking, first, count, entries, NULL, error);
}

farout_status farout_ranking_read_ranks(const struct ranking *ranking, int64_t first, size_t count,
                                        int64_t *ranks, farout_error *error)
{
    if (!ranking->buffer)
        return read_ranked(ranking, first, count, NULL, ranks, error);
    for (size_t i = 0; i < count; i++)
        ranks[i] = first + (int64_t)i;
    return FAROUT_OK;
}

/* Counts the entries of the groups that start before `row`. */
static farout_status count_before(const struct ranking *ranking, int64_t row, int64_t *count,
                                  farout_error *error)
{
    *count = 0;
    for (int64_t end = farout_ranking_count(ranking); *count < end;) {
        int64_t middle = *count + (end - *count) / 2;
        struct grouped_row start;
        FAROUT_TRY(farout_sorter_read_starts(ranking->sorter, middle, 1, &start, error));
        if (start.group < (uint64_t)row)
            *count = middle + 1;
        else
            end = middle;
    }
    return FAROUT_OK;
}

farout_status farout_ranking_find_group(const struct ranking *ranking, int64_t first_row,
                                        struct range *entries, farout_error *error)
{
    FAROUT_TRY(count_before(ranking, first_row, &entries->first, error));
    return count_before(ranking, first_row + 1, &entries->end, error);
}

int64_t farout_ranking_spilled_bytes(const struct ranking *ranking)
{
    return farout_sorter_spilled_bytes(ranking->sorter);
}
