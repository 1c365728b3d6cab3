/* Saves a search. The state that only grows is appended to the journal. The rest replaces a file,
 * which also says how much of the journal is valid.
 *
 * A save comes between blocks, or between chunks of a block's candidates. Each chunk is sized from
 * the time of the last one to take half an interval, so an interruption loses little of either. */
#include "base/checksum.h"
#include "outlier/saved_search.h"
#include "table/state.h"

#include <stdlib.h>

/* The first chunk is sized as if only this many pairs of values were compared in a second. */
#define SLOW_RATE 0x1p28

enum { LEAST_CHUNK = 16, CHUNK_GROWTH = 8, LONG_WAIT_INTERVALS = 6 };

void farout_saver_free(struct search_saver *saver)
{
    if (!saver)
        return;
    farout_journal_close(&saver->journal);
    farout_mapped_array_close(&saver->taken);
    free(saver);
}

void farout_saver_reset(struct search_saver *saver, const struct search_view *view)
{
    if (!saver)
        return;
    saver->view = *view;
    farout_journal_clear(&saver->journal);
    farout_mapped_array_close(&saver->taken);
    saver->taken = (struct mapped_array){0};
}

/* ---- The journal ---- */

static farout_status log_items(struct search_saver *saver, enum entry_kind kind, const void *items,
                               size_t count, size_t size, farout_error *error)
{
    for (size_t done = 0; saver && done < count; done += ENTRY_ITEMS) {
        struct entry entry = {kind, (int64_t)min_size(count - done, ENTRY_ITEMS), 0};
        FAROUT_TRY(farout_journal_append(&saver->journal, &entry, sizeof entry, error));
        FAROUT_TRY(farout_journal_append(&saver->journal, (const char *)items + done * size,
                                         (size_t)entry.count * size, error));
    }
    return FAROUT_OK;
}

farout_status farout_saver_log_ranked(struct search_saver *saver, const struct scored_row *rows,
                                      size_t count, farout_error *error)
{
    return log_items(saver, ENTRY_RANKED, rows, count, sizeof *rows, error);
}

static void remove_taken(const struct search_saver *saver, struct queries *queries, size_t first)
{
    const uint8_t *bits = saver->taken.items;
    size_t kept = first;
    for (size_t i = first; i < queries->count; i++) {
        int64_t row = query_at(queries, i)->row;
        if (!(bits[row / 8] >> row % 8 & 1))
            memmove(query_at(queries, kept++), query_at(queries, i), query_bytes(queries));
        if (i % ENTRY_ITEMS == 0 || i + 1 == queries->count)
            farout_mapped_array_evict(&saver->taken);
    }
    queries->count = kept;
}

farout_status farout_saver_log_taken(struct search_saver *saver, size_t first, farout_error *error)
{
    if (!saver)
        return FAROUT_OK;
    struct queries *queries = saver->view.queries;
    if (saver->taken.items)
        remove_taken(saver, queries, first);
    while (first < queries->count) {
        int64_t rows[ENTRY_ITEMS];
        size_t count = 0;
        while (first < queries->count && count < ENTRY_ITEMS)
            rows[count++] = query_at(queries, first++)->row;
        FAROUT_TRY(log_items(saver, ENTRY_TAKEN, rows, count, sizeof *rows, error));
    }
    return FAROUT_OK;
}

/* ---- Saving ---- */

struct search_header farout_saver_layout(const struct search_saver *saver)
{
    const struct outlier_request *request = saver->request;
    size_t blocks = farout_loader_blocks(saver->view.loader);
    uint32_t cuts = 0;
    for (size_t i = 0; i < blocks; i++) {
        uint64_t first = farout_loader_block(saver->view.loader, i).first;
        cuts = farout_checksum(cuts, &first, sizeof first);
    }
    const struct partition *partition =
        saver->candidates ? saver->candidates->dispatcher.partition : NULL;
    return (struct search_header){.scanned = request->table->scanned,
                                  .positions = request->shape.positions,
                                  .rows = request->shape.rows,
                                  .columns = (int64_t)request->shape.columns,
                                  .blocks = (int64_t)blocks,
                                  .cuts = cuts,
                                  .leaves =
                                      partition ? (int64_t)farout_partition_leaves(partition) : 0,
                                  .order = partition ? farout_partition_checksum(partition) : 0};
}

static void describe_search(const struct search_saver *saver, struct search_header *header)
{
    const struct search_cursor *cursor = saver->view.cursor;
    const struct block_loader *loader = saver->view.loader;
    header->hinted = saver->attempt->hinted;
    header->safety_factor = saver->attempt->safety_factor;
    header->restarts = saver->request->stats->restarts;
    header->queued = (int64_t)saver->candidates->dispatcher.queues.waiting;
    header->seeds = (int64_t)cursor->seeds;
    header->probing = cursor->probing;
    if (cursor->stage != STAGE_SCORING)
        return;
    size_t blocks = farout_loader_blocks(loader);
    header->screened_first = (int64_t)farout_loader_block(loader, cursor->start).first;
    for (size_t step = 0; step < min_size(cursor->step, blocks); step++)
        header->screened_count +=
            (int64_t)farout_loader_block(loader, (cursor->start + step) % blocks).count;
}

/* Smaller blocks are advised and not imposed, because they can make a search several times
 * slower. */
static void notice_long_wait(struct search_saver *saver)
{
    double now = farout_clock(), interval = farout_checkpoint_interval(saver->checkpoint);
    if (isinf(saver->saved_at))
        return;
    double wait = now - saver->saved_at;
    saver->saved_at = now;
    if (interval == 0 || wait <= LONG_WAIT_INTERVALS * interval)
        return;
    saver->saved_at = INFINITY;
    farout_monitor_notice(
        saver->request->job->monitor,
        "the search could not be saved for %.0f s, which an interruption would have "
        "lost; a lower --memory or --device-memory makes smaller blocks",
        ceil(wait));
}

static farout_status write_queries(void *draft, const struct queries *queries, farout_error *error)
{
    return farout_draft_append(draft, queries->records, queries->count * query_bytes(queries),
                               error);
}

static farout_status write_queues(const struct dispatcher *dispatcher, struct draft *draft,
                                  farout_error *error)
{
    const struct block_queues *queues = &dispatcher->queues;
    for (size_t block = 0; block < queues->blocks; block++) {
        int64_t head[] = {(int64_t)block, (int64_t)dispatcher_waiting_for(dispatcher, block)};
        if (head[1] > 0)
            FAROUT_TRY(farout_draft_append(draft, head, sizeof head, error));
        FAROUT_TRY(
            farout_queues_read(queues, block, dispatcher->page, write_queries, draft, error));
    }
    return FAROUT_OK;
}

static farout_status write_search(void *context, struct draft *draft, farout_error *error)
{
    const struct search_saver *saver = context;
    const struct queries *queries = saver->view.queries;
    const struct search_cursor *cursor = saver->view.cursor;
    struct search_header header = farout_saver_layout(saver);
    header.serial = saver->serial;
    header.stage = cursor->stage;
    header.threshold = saver->view.goal->threshold;
    header.start = (int64_t)cursor->start;
    header.step = (int64_t)cursor->step;
    header.compared = (int64_t)min_size(cursor->compared, queries->count);
    header.rank = (int64_t)cursor->rank;
    header.first = (int64_t)cursor->first;
    header.end = (int64_t)cursor->end;
    header.live = (int64_t)queries->count;
    header.journal = saver->journal.extent;
    if (saver->candidates)
        describe_search(saver, &header);
    FAROUT_TRY(farout_draft_append(draft, &header, sizeof header, error));
    FAROUT_TRY(write_queries(draft, queries, error));
    return saver->candidates ? write_queues(&saver->candidates->dispatcher, draft, error)
                             : FAROUT_OK;
}

static farout_status save(struct search_saver *saver, farout_error *error)
{
    notice_long_wait(saver);
    saver->serial++;
    FAROUT_TRY(farout_journal_sync(&saver->journal, error));
    return farout_checkpoint_save(saver->checkpoint, saver->comm, SEARCH_FILE, write_search, saver,
                                  error);
}

farout_status farout_saver_finish(struct search_saver *saver, farout_error *error)
{
    if (!saver || saver->view.cursor->stage == STAGE_DONE)
        return FAROUT_OK;
    *saver->view.cursor = (struct search_cursor){.stage = STAGE_DONE};
    return save(saver, error);
}

/* ---- Pacing ---- */

static size_t affordable(const struct search_saver *saver, double queries_per_second, size_t most)
{
    double count = queries_per_second * farout_checkpoint_interval(saver->checkpoint) / 2;
    most = min_size(most, saver->view.device->batch_rows);
    return max_size(count < (double)most ? (size_t)count : most, LEAST_CHUNK);
}

size_t farout_saver_chunk(struct search_saver *saver, size_t wanted)
{
    if (!saver)
        return wanted;
    const struct device *device = saver->view.device;
    double values = (double)max_size(device->block_rows, 1) * (double)device->columns;
    if (saver->chunk_rows == 0)
        saver->chunk_rows = affordable(saver, SLOW_RATE / values, SIZE_MAX);
    saver->timed_rows = min_size(wanted, saver->chunk_rows);
    saver->timed_since = farout_clock();
    return saver->timed_rows;
}

/* The next queries may cost more than the last, so chunks start small again. */
static void reset_chunks(struct search_saver *saver)
{
    if (saver)
        saver->chunk_rows = saver->timed_rows = 0;
}

farout_status farout_saver_save_if_due(struct search_saver *saver, farout_error *error)
{
    if (!saver)
        return FAROUT_OK;
    if (saver->timed_rows > 0) {
        double seconds = max_real(farout_clock() - saver->timed_since, 1e-9);
        saver->chunk_rows =
            affordable(saver, (double)saver->timed_rows / seconds,
                       max_size(saver->chunk_rows, CHUNK_GROWTH * saver->timed_rows));
        saver->timed_rows = 0;
    }
    bool due = farout_checkpoint_is_due(saver->checkpoint);
    FAROUT_TRY(farout_comm_any(saver->comm, &due, error));
    return due ? save(saver, error) : FAROUT_OK;
}

farout_status farout_saver_compare(struct search_saver *saver, const struct search_view *view,
                                   struct ring *ring, size_t reach, farout_error *error)
{
    struct device *device = view->device;
    struct search_cursor *cursor = view->cursor;
    reset_chunks(saver);
    FAROUT_TRY(farout_saver_save_if_due(saver, error));
    for (;;) {
        size_t first = min_size(cursor->compared, view->queries->count);
        bool more = first < view->queries->count;
        FAROUT_TRY(farout_comm_any(ring ? ring->comm : NULL, &more, error));
        if (!more)
            break;
        size_t count = farout_saver_chunk(saver, view->queries->count - first);
        struct queries some = queries_slice(view->queries, first, count);
        FAROUT_TRY(farout_ring_tighten(ring, device, &some, view->goal, reach, error));
        if (reach != ALL_ROWS && !cursor->probing)
            farout_queries_restart(some);
        cursor->compared += count;
        FAROUT_TRY(farout_saver_save_if_due(saver, error));
    }
    reset_chunks(saver);
    return FAROUT_OK;
}
