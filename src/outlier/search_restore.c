/* Puts a search back in its saved state.
 *
 * If the table is now cut into other blocks, a query's heap is of no use, because a row must not
 * enter it twice. Its bounds still hold, so it starts a new round of the blocks.
 * Rows that get screened a second time do no harm, since the journal says which were taken. */
#include "outlier/saved_search.h"
#include "table/state.h"

#include <stdlib.h>

#define SLOW_PARSE_BYTES ((int64_t)(4 * GIB))

/* ---- The journal ---- */

static farout_status replay_taken(struct search_saver *saver, struct saved *journal, size_t count,
                                  farout_error *error)
{
    int64_t rows[ENTRY_ITEMS], limit = farout_table_input_rows(saver->request->table);
    FAROUT_TRY(farout_saved_read(journal, rows, count * sizeof *rows, error));
    /* The bits go in a file and take nothing of the budget, so the blocks are as large as
     * before. */
    if (!saver->taken.items)
        FAROUT_TRY(farout_mapped_array_open(&saver->taken, saver->request->job,
                                            (size_t)limit / 8 + 1, 1, 0, error));
    uint8_t *bits = saver->taken.items;
    for (size_t i = 0; i < count; i++) {
        if (rows[i] < 0 || rows[i] >= limit)
            return farout_checkpoint_damaged(journal->path, error);
        bits[rows[i] / 8] |= (uint8_t)(1U << rows[i] % 8);
    }
    farout_mapped_array_evict(&saver->taken);
    return FAROUT_OK;
}

static farout_status replay_ranked(struct search_saver *saver, struct saved *journal, size_t count,
                                   farout_error *error)
{
    struct scored_row rows[ENTRY_ITEMS];
    FAROUT_TRY(farout_saved_read(journal, rows, count * sizeof *rows, error));
    return farout_ranking_add_all(saver->request->ranking, rows, count, error);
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

/* Reads queries into a block's queue. If `afresh`, they are to meet every block from this step
 * on. */
static farout_status read_queue(struct search_saver *saver, struct saved *saved, size_t count,
                                size_t block, bool afresh, farout_error *error)
{
    struct dispatcher *dispatcher = &saver->candidates->dispatcher;
    size_t due = saver->view.cursor->step + dispatcher->queues.blocks - 1;
    for (struct queries page = dispatcher->page; count > 0; count -= page.count) {
        page.count = min_size(page.count, count);
        FAROUT_TRY(farout_monitor_check(saver->request->job->monitor, error));
        FAROUT_TRY(read_queries(saved, &page, error));
        for (size_t i = 0; afresh && i < page.count; i++) {
            query_restart(&page, i, query_heap(&page, i)[0]);
            query_at(&page, i)->due = (int64_t)due;
        }
        FAROUT_TRY(farout_queues_push(&dispatcher->queues, block, page, error));
    }
    return FAROUT_OK;
}

static size_t current_block(const struct search_saver *saver)
{
    const struct search_cursor *cursor = saver->view.cursor;
    return (cursor->start + cursor->step) % farout_loader_blocks(saver->view.loader);
}

/* The stack of version 1 becomes the queue of the current block. This cuts it down to `count`. */
static farout_status cut_stack(struct search_saver *saver, size_t count, farout_error *error)
{
    struct dispatcher *dispatcher = &saver->candidates->dispatcher;
    while (dispatcher->queues.waiting > count) {
        struct queries discarded = queries_slice(&dispatcher->page, 0, 0);
        FAROUT_TRY(farout_queues_pop(
            &dispatcher->queues, current_block(saver), &discarded,
            min_size(dispatcher->page.count, dispatcher->queues.waiting - count), error));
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
static farout_status replay_entry(struct search_saver *saver, struct saved *journal, bool done,
                                  farout_error *error)
{
    struct entry entry;
    FAROUT_TRY(farout_saved_read(journal, &entry, sizeof entry, error));
    size_t count = (size_t)entry.count;
    if (entry.kind == ENTRY_RANKED && count <= ENTRY_ITEMS)
        return replay_ranked(saver, journal, count, error);
    if (entry.kind == ENTRY_TAKEN && count <= ENTRY_ITEMS)
        return done ? skip(journal, count, sizeof(int64_t), error)
                    : replay_taken(saver, journal, count, error);
    if (entry.kind != ENTRY_SPILLED || !saver->candidates)
        return farout_checkpoint_damaged(journal->path, error);
    if (done)
        return skip(journal, count, query_bytes(saver->view.queries), error);
    FAROUT_TRY(cut_stack(saver, (size_t)entry.place, error));
    return read_queue(saver, journal, count, current_block(saver), true, error);
}

static farout_status replay(struct search_saver *saver, bool done, farout_error *error)
{
    struct monitor *monitor = saver->request->job->monitor;
    struct saved journal;
    farout_journal_view(&saver->journal, &journal);
    farout_monitor_phase(monitor, "reading the checkpoint", "bytes", (int64_t)journal.left);
    while (journal.left > 0) {
        int64_t before = journal.offset;
        FAROUT_TRY(farout_monitor_check(monitor, error));
        FAROUT_TRY(replay_entry(saver, &journal, done, error));
        farout_monitor_advance(monitor, journal.offset - before);
    }
    return FAROUT_OK;
}

/* ---- The schedule ---- */

/* Counts as screened the blocks that lie wholly in the screened range. */
static void find_screened(const struct block_loader *loader, const struct search_header *header,
                          struct search_cursor *cursor)
{
    size_t blocks = farout_loader_blocks(loader), positions = (size_t)header->positions;
    size_t first = (size_t)header->screened_first, count = (size_t)header->screened_count;
    while (cursor->start < blocks && farout_loader_block(loader, cursor->start).first < first)
        cursor->start++;
    cursor->start %= blocks;
    size_t reached =
        (farout_loader_block(loader, cursor->start).first + positions - first) % positions;
    while (cursor->step < blocks &&
           (reached +=
            farout_loader_block(loader, (cursor->start + cursor->step) % blocks).count) <= count)
        cursor->step++;
}

static struct search_cursor saved_cursor(const struct search_header *header)
{
    return (struct search_cursor){.stage = (enum stage)header->stage,
                                  .start = (size_t)header->start,
                                  .step = (size_t)header->step,
                                  .compared = (size_t)header->compared,
                                  .seeds = (size_t)header->seeds,
                                  .rank = (size_t)header->rank,
                                  .probing = header->probing,
                                  .first = (size_t)header->first,
                                  .end = (size_t)header->end};
}

/* For a table that is now cut into other blocks. A guess, or a batch of --against, starts again. */
static struct search_cursor reblocked_cursor(const struct search_saver *saver,
                                             const struct search_header *header, bool same_order)
{
    if (header->stage != STAGE_SCORING)
        return (struct search_cursor){0};
    struct search_cursor cursor = {
        .stage = STAGE_SCORING, .first = (size_t)header->first, .end = (size_t)header->first};
    if (!saver->candidates)
        return cursor;
    /* Ranks must agree on the step, so they go on screening from the first block. */
    if (header->step >= header->blocks)
        cursor.step = farout_loader_blocks(saver->view.loader);
    else if (comm_ranks(saver->comm) == 1 && same_order)
        find_screened(saver->view.loader, header, &cursor);
    return cursor;
}

static farout_status restore_queues(struct search_saver *saver, struct saved *saved,
                                    const struct search_header *header, bool reblocked,
                                    farout_error *error)
{
    while (saved->left > 0) {
        int64_t head[2];
        FAROUT_TRY(farout_saved_read(saved, head, sizeof head, error));
        if ((size_t)head[0] >= (size_t)header->blocks)
            return farout_checkpoint_damaged(saved->path, error);
        FAROUT_TRY(read_queue(saver, saved, (size_t)head[1],
                              reblocked ? current_block(saver) : (size_t)head[0], reblocked,
                              error));
    }
    return FAROUT_OK;
}

static farout_status restore_queries(struct search_saver *saver, struct saved *saved,
                                     const struct search_header *header, bool reblocked,
                                     farout_error *error)
{
    struct queries *live = saver->view.queries;
    if (!reblocked) {
        live->count = (size_t)header->live;
        FAROUT_TRY(read_queries(saved, live, error));
    }
    if (!saver->candidates || saver->view.cursor->stage != STAGE_SCORING)
        return FAROUT_OK;
    if (saved->version == 1)
        FAROUT_TRY(cut_stack(saver, (size_t)header->queued, error));
    if (reblocked) {
        FAROUT_TRY(skip(saved, (size_t)header->seeds, query_bytes(live), error));
        FAROUT_TRY(read_queue(saver, saved, (size_t)(header->live - header->seeds),
                              current_block(saver), true, error));
    }
    return restore_queues(saver, saved, header, reblocked, error);
}

static farout_status restore(struct search_saver *saver, struct saved *saved,
                             const struct search_header *header, const struct search_header *now,
                             farout_error *error)
{
    const struct job *job = saver->request->job;
    bool done = header->stage == STAGE_DONE;
    farout_monitor_notice(job->monitor,
                          done ? "the checkpoint in %s holds the finished search"
                               : "resuming the search from the checkpoint in %s",
                          job->checkpoint_dir);
    saver->view.goal->threshold = header->threshold;
    if (saver->candidates) {
        saver->attempt->hinted = header->hinted;
        saver->attempt->safety_factor = header->safety_factor;
        saver->request->stats->restarts = header->restarts;
    }
    if (done) {
        saver->view.cursor->stage = STAGE_DONE;
        return replay(saver, true, error);
    }
    bool same_order = header->leaves == now->leaves && header->order == now->order;
    bool reblocked = !same_order || header->blocks != now->blocks || header->cuts != now->cuts ||
                     (size_t)header->live > saver->view.capacity ||
                     (size_t)header->seeds > saver->view.capacity / 2 ||
                     (size_t)header->rank > saver->view.capacity / 2; /* see farout_ring_select */
    FAROUT_TRY(farout_comm_any(saver->comm, &reblocked, error));
    if (reblocked)
        farout_monitor_notice(job->monitor,
                              "the device, threads or memory differ from the checkpoint's, so up "
                              "to one pass is repeated");
    *saver->view.cursor =
        reblocked ? reblocked_cursor(saver, header, same_order) : saved_cursor(header);
    FAROUT_TRY(replay(saver, false, error));
    return restore_queries(saver, saved, header, reblocked, error);
}

static bool is_consistent(const struct search_header *header, size_t records)
{
    size_t padded =
        max_size((size_t)header->positions, (size_t)header->blocks); /* as the loader pads */
    return header->stage > STAGE_FRESH && header->stage <= STAGE_DONE &&
           (size_t)header->live <= records && (size_t)header->compared <= (size_t)header->live &&
           (size_t)header->seeds <= (size_t)header->live &&
           (size_t)header->start < (size_t)header->blocks &&
           (size_t)header->first <= (size_t)header->end &&
           (size_t)header->screened_count <= padded &&
           (size_t)header->journal.first <= (size_t)header->journal.end;
}

static farout_status read_header(struct saved *saved, struct search_header *header,
                                 farout_error *error)
{
    return farout_saved_read(
        saved, header, saved->version == 1 ? offsetof(struct search_header, seeds) : sizeof *header,
        error);
}

farout_status farout_saver_saved_layout(struct checkpoint *checkpoint, struct saved_layout *layout,
                                        farout_error *error)
{
    struct search_header header = {0};
    struct saved saved;
    farout_status status = farout_checkpoint_find(checkpoint, SEARCH_FILE, &saved, error);
    if (status == FAROUT_OK && saved.file >= 0)
        status = read_header(&saved, &header, error);
    farout_saved_close(&saved);
    *layout = (struct saved_layout){header.positions,
                                    header.stage == STAGE_DONE ? 0 : (size_t)header.leaves};
    return status;
}

static farout_status restore_from(struct search_saver *saver, struct saved *saved,
                                  farout_error *error)
{
    struct table *table = saver->request->table;
    struct search_header header = {0}, now = farout_saver_layout(saver);
    if (saved->file < 0)
        return farout_journal_open(&saver->journal, saver->checkpoint, JOURNAL_FILE, header.journal,
                                   error);
    FAROUT_TRY(read_header(saved, &header, error));
    /* The earlier run met a missing value, and so would this one. */
    if (header.scanned && !now.scanned) {
        table->needs_revision = true;
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s has a missing value",
                           farout_table_name(table));
    }
    saver->serial = header.serial;
    FAROUT_TRY(farout_journal_open(&saver->journal, saver->checkpoint, JOURNAL_FILE, header.journal,
                                   error));
    /* A missing value has turned up since the save, so the search starts over. */
    if (now.scanned && !header.scanned) {
        farout_journal_clear(&saver->journal);
        return FAROUT_OK;
    }
    if (header.positions != now.positions || header.rows != now.rows ||
        header.columns != now.columns)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "%s is for other data: %s now has other rows or columns", saved->path,
                           farout_table_name(table));
    if (!is_consistent(&header, saved->left / query_bytes(saver->view.queries)))
        return farout_checkpoint_damaged(saved->path, error);
    return restore(saver, saved, &header, &now, error);
}

static void notice_slow_parsing(const struct job *job, const struct table *table)
{
    if (farout_table_spilled_bytes(table) > SLOW_PARSE_BYTES)
        farout_monitor_notice(job->monitor,
                              "a checkpoint does not hold the parsed rows of %s, so each resumed "
                              "run parses them again; `farout prepare` makes that work permanent",
                              farout_table_name(table));
}

farout_status farout_saver_resume(const struct outlier_request *request,
                                  const struct search_view *view, struct candidates *candidates,
                                  struct attempt *attempt, struct search_saver **saver,
                                  farout_error *error)
{
    struct checkpoint *checkpoint = request->job->checkpoint;
    if (!checkpoint)
        return FAROUT_OK;
    *saver = malloc(sizeof **saver);
    if (!*saver)
        return FAROUT_FAIL_MEMORY(error);
    **saver = (struct search_saver){.request = request,
                                    .checkpoint = checkpoint,
                                    .comm = candidates ? request->job->comm : NULL,
                                    .view = *view,
                                    .candidates = candidates,
                                    .attempt = attempt,
                                    .saved_at = farout_clock(),
                                    .journal.file = -1};
    notice_slow_parsing(request->job, request->table);
    if (request->queries != request->table)
        notice_slow_parsing(request->job, request->queries);
    struct saved saved;
    farout_status status =
        farout_checkpoint_find_together(checkpoint, (*saver)->comm, SEARCH_FILE, &saved, error);
    if (status == FAROUT_OK)
        status = restore_from(*saver, &saved, error);
    farout_saved_close(&saved);
    return status;
}
