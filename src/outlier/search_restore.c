/* Puts a search back in its saved state.
 *
 * If the table is now cut into other blocks, a query's heap is of no use, for it must not meet a
 * row twice. Its bounds still hold, so it is treated as a spilled one, and sees every block. Rows
 * that get screened a second time do no harm, since the journal says which were taken. */
#include "outlier/saved_search.h"
#include "table/cleaned.h"

/* ---- The journal ---- */

static farout_status replay_taken(struct search_saver *keeper, struct saved *journal, size_t count,
                                  farout_error *error)
{
    int64_t rows[ENTRY_ITEMS], limit = farout_table_input_rows(keeper->question->table);
    FAROUT_TRY(farout_saved_read(journal, rows, count * sizeof *rows, error));
    /* Its place is a file, so that the blocks get the same memory as before. */
    if (!keeper->taken.items)
        FAROUT_TRY(farout_mapped_array_open(&keeper->taken, keeper->question->job,
                                            (size_t)limit / 8 + 1, 1, 0, error));
    uint8_t *bits = keeper->taken.items;
    for (size_t i = 0; i < count; i++) {
        if (rows[i] < 0 || rows[i] >= limit)
            return farout_checkpoint_damaged(journal->path, error);
        bits[rows[i] / 8] |= (uint8_t)(1U << rows[i] % 8);
    }
    farout_mapped_array_evict(&keeper->taken);
    return FAROUT_OK;
}

static farout_status replay_ranked(struct search_saver *keeper, struct saved *journal, size_t count,
                                   farout_error *error)
{
    struct scored_row rows[ENTRY_ITEMS];
    FAROUT_TRY(farout_saved_read(journal, rows, count * sizeof *rows, error));
    for (size_t i = 0; i < count; i++)
        FAROUT_TRY(farout_ranking_add(keeper->question->ranking, rows[i], error));
    return FAROUT_OK;
}

/* Sorted heaps suit any device. */
static farout_status read_queries(struct saved *saved, const struct queries *queries,
                                  farout_error *error)
{
    FAROUT_TRY(
        farout_saved_read(saved, queries->records, queries->count * query_bytes(queries), error));
    for (size_t i = 0; i < queries->count; i++)
        query_sort(queries, i);
    return FAROUT_OK;
}

static farout_status spill_saved(struct search *search, struct saved *saved, size_t count,
                                 farout_error *error)
{
    while (count > 0) {
        struct queries added = farout_candidates_extend(&search->candidates, count);
        FAROUT_TRY(farout_monitor_check(search->question->job->monitor, error));
        FAROUT_TRY(read_queries(saved, &added, error));
        FAROUT_TRY(farout_candidates_spill(&search->candidates, 0, error));
        count -= added.count;
    }
    return FAROUT_OK;
}

static farout_status skip(struct saved *journal, size_t count, size_t size, farout_error *error)
{
    if (count > journal->left / size)
        return farout_checkpoint_damaged(journal->path, error);
    journal->offset += (int64_t)(count * size);
    journal->left -= count * size;
    return FAROUT_OK;
}

/* A search that is done needs only its ranking. */
static farout_status replay_entry(struct search_saver *keeper, struct saved *journal, bool done,
                                  farout_error *error)
{
    struct search *search = keeper->search;
    struct entry entry;
    FAROUT_TRY(farout_saved_read(journal, &entry, sizeof entry, error));
    size_t count = (size_t)entry.count;
    if (entry.kind == ENTRY_RANKED && count <= ENTRY_ITEMS)
        return replay_ranked(keeper, journal, count, error);
    if (entry.kind == ENTRY_TAKEN && count <= ENTRY_ITEMS)
        return done ? skip(journal, count, sizeof(int64_t), error)
                    : replay_taken(keeper, journal, count, error);
    if (entry.kind != ENTRY_SPILLED || !search)
        return farout_checkpoint_damaged(journal->path, error);
    if (done)
        return skip(journal, count, query_bytes(keeper->course.queries), error);
    search->candidates.spilled = (size_t)entry.place;
    return spill_saved(search, journal, count, error);
}

static farout_status replay(struct search_saver *keeper, bool done, farout_error *error)
{
    struct monitor *monitor = keeper->question->job->monitor;
    struct saved journal;
    farout_journal_view(&keeper->journal, &journal);
    farout_monitor_phase(monitor, "reading the checkpoint", "bytes", (int64_t)journal.left);
    while (journal.left > 0) {
        int64_t before = journal.offset;
        FAROUT_TRY(farout_monitor_check(monitor, error));
        FAROUT_TRY(replay_entry(keeper, &journal, done, error));
        farout_monitor_advance(monitor, journal.offset - before);
    }
    return FAROUT_OK;
}

/* ---- The schedule ---- */

/* Counts as screened the blocks that lie wholly in the screened range. */
static void find_screened(const struct block_loader *feed, const struct kept *kept,
                          struct search_cursor *at)
{
    size_t blocks = farout_loader_blocks(feed), positions = (size_t)kept->positions;
    size_t first = (size_t)kept->screened_first, count = (size_t)kept->screened_count;
    while (at->start < blocks && farout_loader_block(feed, at->start).first < first)
        at->start++;
    at->start %= blocks;
    size_t reached = (farout_loader_block(feed, at->start).first + positions - first) % positions;
    while (at->step < blocks &&
           (reached += farout_loader_block(feed, (at->start + at->step) % blocks).count) <= count)
        at->step++;
}

static farout_status restore_in_place(struct search_saver *keeper, struct saved *saved,
                                      const struct kept *kept, farout_error *error)
{
    *keeper->course.at = (struct search_cursor){.stage = (enum stage)kept->stage,
                                                .start = (size_t)kept->start,
                                                .step = (size_t)kept->step,
                                                .met = (size_t)kept->met,
                                                .rank = (size_t)kept->rank,
                                                .first = (size_t)kept->first,
                                                .end = (size_t)kept->end};
    keeper->course.queries->count = (size_t)kept->live;
    return read_queries(saved, keeper->course.queries, error);
}

/* A guess, or a batch of a second table's rows, simply starts again. */
static farout_status restore_recut(struct search_saver *keeper, struct saved *saved,
                                   const struct kept *kept, farout_error *error)
{
    struct search_cursor *at = keeper->course.at;
    farout_monitor_notice(keeper->question->job->monitor,
                          "the device, threads or memory differ from the checkpoint's, so up to "
                          "one pass is repeated");
    if (kept->stage != STAGE_SCORING)
        return FAROUT_OK;
    at->stage = STAGE_SCORING;
    at->first = at->end = (size_t)kept->first;
    if (!keeper->search)
        return FAROUT_OK;
    /* Ranks must agree on the step, so they go on screening from the first block. */
    bool screening = kept->step < kept->blocks;
    if (!screening)
        at->step = farout_loader_blocks(keeper->course.feed);
    else if (comm_ranks(keeper->comm) == 1)
        find_screened(keeper->course.feed, kept, at);
    return spill_saved(keeper->search, saved, (size_t)kept->live, error);
}

static farout_status restore(struct search_saver *keeper, struct saved *saved,
                             const struct kept *kept, const struct kept *now, farout_error *error)
{
    const struct job *job = keeper->question->job;
    bool done = kept->stage == STAGE_DONE;
    farout_monitor_notice(job->monitor,
                          done ? "the checkpoint in %s holds the finished search"
                               : "resuming the search from the checkpoint in %s",
                          job->checkpoint_dir);
    FAROUT_TRY(replay(keeper, done, error));
    keeper->course.goal->threshold = kept->threshold;
    struct search *search = keeper->search;
    if (search) {
        search->hinted = kept->hinted;
        search->caution = kept->caution;
        search->question->stats->restarts = kept->restarts;
        search->candidates.journaled = search->candidates.spilled = (size_t)kept->spilled;
    }
    if (done) {
        keeper->course.at->stage = STAGE_DONE;
        return FAROUT_OK;
    }
    bool recut = kept->blocks != now->blocks || kept->cuts != now->cuts ||
                 (size_t)kept->live > keeper->course.capacity ||
                 (size_t)kept->rank > keeper->course.capacity / 2; /* see farout_ring_key */
    FAROUT_TRY(farout_comm_any(keeper->comm, &recut, error));
    return (recut ? restore_recut : restore_in_place)(keeper, saved, kept, error);
}

static bool is_sound(const struct kept *kept, size_t records)
{
    size_t padded = max_size((size_t)kept->positions, (size_t)kept->blocks); /* as by the feed */
    return kept->stage > STAGE_FRESH && kept->stage <= STAGE_DONE &&
           (size_t)kept->live == records && (size_t)kept->met <= records &&
           (size_t)kept->start < (size_t)kept->blocks && (size_t)kept->first <= (size_t)kept->end &&
           (size_t)kept->screened_count <= padded &&
           (size_t)kept->journal.first <= (size_t)kept->journal.end;
}

static farout_status restore_from(struct search_saver *keeper, struct saved *saved,
                                  farout_error *error)
{
    struct table *table = keeper->question->table;
    struct kept kept = {0}, now = farout_kept_layout(keeper);
    if (saved->file < 0)
        return farout_journal_open(&keeper->journal, keeper->checkpoint, JOURNAL_FILE, kept.journal,
                                   error);
    FAROUT_TRY(farout_saved_read(saved, &kept, sizeof kept, error));
    if (kept.scanned && !now.scanned) { /* the earlier run met a gap, and so would this one */
        table->needs_revision = true;
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s has a missing value",
                           farout_table_name(table));
    }
    keeper->serial = kept.serial;
    FAROUT_TRY(farout_journal_open(&keeper->journal, keeper->checkpoint, JOURNAL_FILE, kept.journal,
                                   error));
    if (now.scanned && !kept.scanned) { /* a gap has turned up since, and the search starts over */
        farout_journal_clear(&keeper->journal);
        return FAROUT_OK;
    }
    if (kept.positions != now.positions || kept.rows != now.rows || kept.columns != now.columns)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "%s is for other data: %s now has other rows or columns", saved->path,
                           farout_table_name(table));
    if (!is_sound(&kept, saved->left / query_bytes(keeper->course.queries)))
        return farout_checkpoint_damaged(saved->path, error);
    return restore(keeper, saved, &kept, &now, error);
}

farout_status farout_saver_restore(struct search_saver *keeper, farout_error *error)
{
    struct saved saved;
    farout_status status = farout_checkpoint_find_together(keeper->checkpoint, keeper->comm,
                                                           SEARCH_FILE, &saved, error);
    if (status == FAROUT_OK)
        status = restore_from(keeper, &saved, error);
    farout_saved_close(&saved);
    return status;
}
