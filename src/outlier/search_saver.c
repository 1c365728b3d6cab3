/* Saves a search: what only grows in the journal, and then the rest in a file that says how much of
 * the journal counts. */
#include "base/checksum.h"
#include "outlier/saved_search.h"
#include "table/cleaned.h"

#include <stdlib.h>

/* A first portion supposes that only so many pairs of values are compared in a second. */
#define SLOW_RATE 0x1p28
#define SLOW_PARSE_BYTES ((int64_t)(4 * GIB))

enum { LEAST_PORTION = 16, PORTION_GROWTH = 8, LONG_WAIT_INTERVALS = 6 };

static void remark_on_parsing(const struct job *job, const struct table *table)
{
    if (farout_table_spilled_bytes(table) > SLOW_PARSE_BYTES)
        farout_monitor_notice(job->monitor,
                              "a checkpoint does not hold the parsed rows of %s, so each resumed "
                              "run parses them again; `farout prepare` makes that work permanent",
                              farout_table_name(table));
}

farout_status farout_saver_resume(const struct question *question, const struct course *course,
                                  struct search *search, struct search_saver **keeper,
                                  farout_error *error)
{
    struct checkpoint *checkpoint = question->job->checkpoint;
    if (!checkpoint)
        return FAROUT_OK;
    *keeper = malloc(sizeof **keeper);
    if (!*keeper)
        return FAROUT_FAIL_MEMORY(error);
    **keeper = (struct search_saver){.question = question,
                                     .checkpoint = checkpoint,
                                     .comm = search ? question->job->comm : NULL,
                                     .course = *course,
                                     .search = search,
                                     .saved_at = farout_clock(),
                                     .journal.file = -1};
    remark_on_parsing(question->job, question->table);
    if (question->queries != question->table)
        remark_on_parsing(question->job, question->queries);
    return farout_saver_restore(*keeper, error);
}

void farout_saver_free(struct search_saver *keeper)
{
    if (!keeper)
        return;
    farout_journal_close(&keeper->journal);
    farout_mapped_array_close(&keeper->taken);
    free(keeper);
}

void farout_saver_forget(struct search_saver *keeper)
{
    if (!keeper)
        return;
    farout_journal_clear(&keeper->journal);
    farout_mapped_array_close(&keeper->taken);
    keeper->taken = (struct mapped_array){0};
}

/* ---- The journal ---- */

static farout_status note(struct search_saver *keeper, enum entry_kind kind, const void *items,
                          size_t count, size_t size, farout_error *error)
{
    for (size_t done = 0; keeper && done < count; done += ENTRY_ITEMS) {
        struct entry entry = {kind, (int64_t)min_size(count - done, ENTRY_ITEMS), 0};
        FAROUT_TRY(farout_journal_append(&keeper->journal, &entry, sizeof entry, error));
        FAROUT_TRY(farout_journal_append(&keeper->journal, (const char *)items + done * size,
                                         (size_t)entry.count * size, error));
    }
    return FAROUT_OK;
}

farout_status farout_saver_note_ranked(struct search_saver *keeper, const struct scored_row *rows,
                                       size_t count, farout_error *error)
{
    return note(keeper, ENTRY_RANKED, rows, count, sizeof *rows, error);
}

static void remove_taken(const struct search_saver *keeper, struct queries *queries, size_t first)
{
    const uint8_t *bits = keeper->taken.items;
    size_t kept = first;
    for (size_t i = first; i < queries->count; i++) {
        int64_t row = query_at(queries, i)->row;
        if (!(bits[row / 8] >> row % 8 & 1))
            memmove(query_at(queries, kept++), query_at(queries, i), query_bytes(queries));
        if (i % ENTRY_ITEMS == 0 || i + 1 == queries->count)
            farout_mapped_array_evict(&keeper->taken);
    }
    queries->count = kept;
}

farout_status farout_saver_take(struct search_saver *keeper, size_t first, farout_error *error)
{
    if (!keeper)
        return FAROUT_OK;
    struct queries *queries = keeper->course.queries;
    if (keeper->taken.items)
        remove_taken(keeper, queries, first);
    while (first < queries->count) {
        int64_t rows[ENTRY_ITEMS];
        size_t count = 0;
        while (first < queries->count && count < ENTRY_ITEMS)
            rows[count++] = query_at(queries, first++)->row;
        FAROUT_TRY(note(keeper, ENTRY_TAKEN, rows, count, sizeof *rows, error));
    }
    return FAROUT_OK;
}

farout_status farout_saver_rank(struct search_saver *keeper, const struct queries *finished,
                                farout_error *error)
{
    for (size_t i = 0; keeper && i < finished->count;) {
        struct scored_row rows[ENTRY_ITEMS];
        size_t count = 0;
        for (; i < finished->count && count < ENTRY_ITEMS; i++) {
            const struct query *query = query_at(finished, i);
            if (goal_admits(keeper->course.goal, query->score, query->row))
                rows[count++] = (struct scored_row){query->score, query->row};
        }
        FAROUT_TRY(farout_saver_note_ranked(keeper, rows, count, error));
    }
    return FAROUT_OK;
}

static farout_status note_spilled(struct search_saver *keeper, struct candidates *candidates,
                                  farout_error *error)
{
    size_t first = candidates->journaled, end = candidates->spilled;
    size_t each = query_bytes(&candidates->live);
    if (first == end)
        return FAROUT_OK;
    struct entry entry = {ENTRY_SPILLED, (int64_t)(end - first), (int64_t)first};
    candidates->journaled = end;
    FAROUT_TRY(farout_journal_append(&keeper->journal, &entry, sizeof entry, error));
    return farout_journal_copy(&keeper->journal, candidates->file, first * each, end * each, error);
}

/* ---- Saving ---- */

struct kept farout_kept_layout(const struct search_saver *keeper)
{
    const struct question *question = keeper->question;
    size_t blocks = farout_loader_blocks(keeper->course.feed);
    uint32_t cuts = 0;
    for (size_t i = 0; i < blocks; i++) {
        uint64_t first = farout_loader_block(keeper->course.feed, i).first;
        cuts = farout_checksum(cuts, &first, sizeof first);
    }
    return (struct kept){.scanned = question->table->scanned,
                         .positions = question->shape.positions,
                         .rows = question->shape.rows,
                         .columns = (int64_t)question->shape.columns,
                         .blocks = (int64_t)blocks,
                         .cuts = cuts};
}

static void describe_search(const struct search *search, struct kept *kept)
{
    const struct search_cursor *at = &search->at;
    kept->hinted = search->hinted;
    kept->caution = search->caution;
    kept->restarts = search->question->stats->restarts;
    kept->spilled = (int64_t)search->candidates.spilled;
    if (at->stage != STAGE_SCORING)
        return;
    size_t blocks = farout_loader_blocks(search->feed);
    kept->screened_first = (int64_t)farout_loader_block(search->feed, at->start).first;
    for (size_t step = 0; step < min_size(at->step, blocks); step++)
        kept->screened_count +=
            (int64_t)farout_loader_block(search->feed, (at->start + step) % blocks).count;
}

/* Smaller blocks are not simply imposed, because they can make a search several times slower. */
static void remark_on_waiting(struct search_saver *keeper)
{
    double now = farout_clock(), interval = farout_checkpoint_interval(keeper->checkpoint);
    if (isinf(keeper->saved_at))
        return;
    double wait = now - keeper->saved_at;
    keeper->saved_at = now;
    if (interval == 0 || wait <= LONG_WAIT_INTERVALS * interval)
        return;
    keeper->saved_at = INFINITY;
    farout_monitor_notice(
        keeper->question->job->monitor,
        "the search could not be saved for %.0f s, which an interruption would have "
        "lost; a lower --memory or --device-memory makes smaller blocks",
        ceil(wait));
}

static farout_status save(struct search_saver *keeper, farout_error *error)
{
    const struct queries *queries = keeper->course.queries;
    const struct search_cursor *at = keeper->course.at;
    struct kept kept = farout_kept_layout(keeper);
    remark_on_waiting(keeper);
    kept.serial = ++keeper->serial;
    kept.stage = at->stage;
    kept.threshold = keeper->course.goal->threshold;
    kept.start = (int64_t)at->start;
    kept.step = (int64_t)at->step;
    kept.met = (int64_t)min_size(at->met, queries->count);
    kept.rank = (int64_t)at->rank;
    kept.first = (int64_t)at->first;
    kept.end = (int64_t)at->end;
    kept.live = (int64_t)queries->count;
    if (keeper->search) {
        describe_search(keeper->search, &kept);
        FAROUT_TRY(note_spilled(keeper, &keeper->search->candidates, error));
    }
    kept.journal = keeper->journal.extent;
    FAROUT_TRY(farout_journal_sync(&keeper->journal, error));
    struct bytes parts[] = {{&kept, sizeof kept},
                            {queries->records, queries->count * query_bytes(queries)}};
    return farout_checkpoint_save_together(keeper->checkpoint, keeper->comm, SEARCH_FILE, parts,
                                           COUNT_OF(parts), error);
}

farout_status farout_saver_finish(struct search_saver *keeper, farout_error *error)
{
    if (!keeper || keeper->course.at->stage == STAGE_DONE)
        return FAROUT_OK;
    *keeper->course.at = (struct search_cursor){.stage = STAGE_DONE};
    return save(keeper, error);
}

/* ---- Pacing ---- */

static size_t affordable(const struct search_saver *keeper, double queries_per_second, size_t most)
{
    double count = queries_per_second * farout_checkpoint_interval(keeper->checkpoint) / 2;
    most = min_size(most, keeper->course.device->batch_rows);
    return max_size(count < (double)most ? (size_t)count : most, LEAST_PORTION);
}

size_t farout_saver_portion(struct search_saver *keeper, size_t wanted)
{
    if (!keeper)
        return wanted;
    const struct device *device = keeper->course.device;
    double values = (double)max_size(device->block_rows, 1) * (double)device->columns;
    if (keeper->portion == 0)
        keeper->portion = affordable(keeper, SLOW_RATE / values, SIZE_MAX);
    keeper->given = min_size(wanted, keeper->portion);
    keeper->given_at = farout_clock();
    return keeper->given;
}

/* The next queries may cost more than the last, so portions start small again. */
static void slow_down(struct search_saver *keeper)
{
    if (keeper)
        keeper->portion = keeper->given = 0;
}

farout_status farout_saver_pause(struct search_saver *keeper, farout_error *error)
{
    if (!keeper)
        return FAROUT_OK;
    if (keeper->given > 0) {
        double seconds = max_real(farout_clock() - keeper->given_at, 1e-9);
        keeper->portion = affordable(keeper, (double)keeper->given / seconds,
                                     max_size(keeper->portion, PORTION_GROWTH * keeper->given));
        keeper->given = 0;
    }
    bool due = farout_checkpoint_is_due(keeper->checkpoint);
    FAROUT_TRY(farout_comm_any(keeper->comm, &due, error));
    return due ? save(keeper, error) : FAROUT_OK;
}

farout_status farout_saver_meet(struct search_saver *keeper, const struct course *course,
                                size_t reach, farout_error *error)
{
    struct device *device = course->device;
    struct search_cursor *at = course->at;
    slow_down(keeper);
    FAROUT_TRY(farout_saver_pause(keeper, error));
    for (;;) {
        size_t first = min_size(at->met, course->queries->count);
        bool more = first < course->queries->count;
        FAROUT_TRY(farout_comm_any(course->ring ? course->ring->comm : NULL, &more, error));
        if (!more)
            break;
        size_t count = farout_saver_portion(keeper, course->queries->count - first);
        struct queries some = queries_slice(course->queries, first, count);
        FAROUT_TRY(farout_ring_tighten(course->ring, device, &some, course->goal, reach, error));
        at->met += count;
        FAROUT_TRY(farout_saver_pause(keeper, error));
    }
    slow_down(keeper);
    return FAROUT_OK;
}
