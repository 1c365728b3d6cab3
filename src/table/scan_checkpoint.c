/* Saves a visitor's state between the rounds of a scan. */
#include "table/scan_checkpoint.h"

#include <inttypes.h>

#define WORTH_KEEPING 0.1 /* of the interval between saves */
#define COPY_BYTES (16 * KIB)

/* The start of the file, which the state follows. */
struct progress {
    int64_t chunks;
    struct journal_extent log;
};

static uint64_t digest_of(const struct table *table, struct range range,
                          const struct visitor *visitor)
{
    uint64_t terms[] = {table->source.reference.source != NULL,
                        (uint64_t)range.first,
                        (uint64_t)range.end,
                        table->gaps,
                        table->categorical_count,
                        visitor->state_bytes};
    uint64_t digest = visitor->digest;
    for (size_t i = 0; i < COUNT_OF(terms); i++)
        digest = digest_add(digest, terms[i]);
    for (size_t j = 0; j < table->used_count; j++) {
        digest = digest_add(digest, table->used[j]);
        if (table->gaps == GAPS_FILL)
            digest = digest_add(digest, double_bits(table->fills[j]));
    }
    return digest;
}

static farout_status restore_log(struct scan_saver *saver, struct journal_extent extent,
                                 farout_error *error)
{
    FAROUT_TRY(farout_journal_open(&saver->journal, saver->checkpoint, saver->journal_name, extent,
                                   error));
    struct saved view;
    farout_journal_view(&saver->journal, &view);
    while (view.left > 0) {
        char bytes[COPY_BYTES];
        size_t size = min_size(view.left, sizeof bytes);
        FAROUT_TRY(farout_saved_read(&view, bytes, size, error));
        FAROUT_TRY(farout_spill_append(saver->visitor->log, bytes, size, error));
    }
    return FAROUT_OK;
}

static farout_status restore(struct scan_saver *saver, struct saved *saved, size_t *chunks,
                             farout_error *error)
{
    const struct visitor *visitor = saver->visitor;
    struct progress progress;
    FAROUT_TRY(farout_saved_read(saved, &progress, sizeof progress, error));
    FAROUT_TRY(farout_saved_read(saved, visitor->state, visitor->state_bytes, error));
    *chunks = (size_t)progress.chunks;
    return visitor->log && progress.log.end > 0 ? restore_log(saver, progress.log, error)
                                                : FAROUT_OK;
}

farout_status farout_scan_saver_open(struct scan_saver *saver, const struct table *table,
                                     struct range range, const struct visitor *visitor,
                                     size_t *chunks, farout_error *error)
{
    *saver = (struct scan_saver){.checkpoint = visitor->state ? table->job->checkpoint : NULL,
                                 .visitor = visitor,
                                 .journal.file = -1,
                                 .started = farout_clock()};
    if (!saver->checkpoint)
        return FAROUT_OK;
    snprintf(saver->name, sizeof saver->name, "scan-%016" PRIx64, digest_of(table, range, visitor));
    snprintf(saver->journal_name, sizeof saver->journal_name, "%s.journal", saver->name);
    struct saved saved;
    farout_status status = farout_checkpoint_find(saver->checkpoint, saver->name, &saved, error);
    saver->exists = saved.file >= 0;
    if (status == FAROUT_OK && saver->exists)
        status = restore(saver, &saved, chunks, error);
    farout_saved_close(&saved);
    return status;
}

static farout_status save_log(struct scan_saver *saver, farout_error *error)
{
    const struct spill_buffer *log = saver->visitor->log;
    struct journal *journal = &saver->journal;
    if (journal->file < 0)
        FAROUT_TRY(farout_journal_open(journal, saver->checkpoint, saver->journal_name,
                                       journal->extent, error));
    FAROUT_TRY(
        farout_journal_copy(journal, log, (size_t)journal->extent.end, (size_t)log->size, error));
    return farout_journal_sync(journal, error);
}

/* A quick scan is not saved, so that a run that then fails on its options leaves the checkpoint
 * folder free for another command. */
static bool is_worth_keeping(const struct scan_saver *saver)
{
    return saver->exists || farout_clock() - saver->started >=
                                WORTH_KEEPING * farout_checkpoint_interval(saver->checkpoint);
}

struct scan_state {
    struct progress progress;
    const struct visitor *visitor;
};

static farout_status write_state(void *context, struct draft *draft, farout_error *error)
{
    const struct scan_state *state = context;
    FAROUT_TRY(farout_draft_append(draft, &state->progress, sizeof state->progress, error));
    return farout_draft_append(draft, state->visitor->state, state->visitor->state_bytes, error);
}

farout_status farout_scan_saver_save(struct scan_saver *saver, size_t chunks, bool last,
                                     farout_error *error)
{
    const struct visitor *visitor = saver->visitor;
    if (!saver->checkpoint ||
        !(farout_checkpoint_is_due(saver->checkpoint) || (last && is_worth_keeping(saver))))
        return FAROUT_OK;
    if (visitor->log && visitor->log->size > 0)
        FAROUT_TRY(save_log(saver, error));
    struct scan_state state = {{(int64_t)chunks, saver->journal.extent}, visitor};
    saver->exists = true;
    return farout_checkpoint_save(saver->checkpoint, NULL, saver->name, write_state, &state, error);
}
