/* Saves a visitor's state between the waves of a scan. */
#include "table/scan_checkpoint.h"

#include <inttypes.h>

#define WORTH_KEEPING 0.1 /* of the interval between saves */
#define COPY_BYTES (16 * KIB)

/* The start of the file, which the state follows. */
struct progress {
    int64_t stretches;
    struct journal_extent trail;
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

static farout_status recall_trail(struct memo *memo, struct journal_extent extent,
                                  farout_error *error)
{
    FAROUT_TRY(
        farout_journal_open(&memo->journal, memo->checkpoint, memo->journal_name, extent, error));
    struct saved view;
    farout_journal_view(&memo->journal, &view);
    while (view.left > 0) {
        char bytes[COPY_BYTES];
        size_t size = min_size(view.left, sizeof bytes);
        FAROUT_TRY(farout_saved_read(&view, bytes, size, error));
        FAROUT_TRY(farout_spill_append(memo->visitor->trail, bytes, size, error));
    }
    return FAROUT_OK;
}

static farout_status recall(struct memo *memo, struct saved *saved, size_t *stretches,
                            farout_error *error)
{
    const struct visitor *visitor = memo->visitor;
    struct progress progress;
    FAROUT_TRY(farout_saved_read(saved, &progress, sizeof progress, error));
    FAROUT_TRY(farout_saved_read(saved, visitor->state, visitor->state_bytes, error));
    *stretches = (size_t)progress.stretches;
    return visitor->trail && progress.trail.end > 0 ? recall_trail(memo, progress.trail, error)
                                                    : FAROUT_OK;
}

farout_status farout_memo_open(struct memo *memo, const struct table *table, struct range range,
                               const struct visitor *visitor, size_t *stretches,
                               farout_error *error)
{
    *memo = (struct memo){.checkpoint = visitor->state ? table->job->checkpoint : NULL,
                          .visitor = visitor,
                          .journal.file = -1,
                          .started = farout_clock()};
    if (!memo->checkpoint)
        return FAROUT_OK;
    snprintf(memo->name, sizeof memo->name, "scan-%016" PRIx64, digest_of(table, range, visitor));
    snprintf(memo->journal_name, sizeof memo->journal_name, "%s.journal", memo->name);
    struct saved saved;
    farout_status status = farout_checkpoint_find(memo->checkpoint, memo->name, &saved, error);
    memo->exists = saved.file >= 0;
    if (status == FAROUT_OK && memo->exists)
        status = recall(memo, &saved, stretches, error);
    farout_saved_close(&saved);
    return status;
}

static farout_status save_trail(struct memo *memo, farout_error *error)
{
    const struct spill_buffer *trail = memo->visitor->trail;
    struct journal *journal = &memo->journal;
    if (journal->file < 0)
        FAROUT_TRY(farout_journal_open(journal, memo->checkpoint, memo->journal_name,
                                       journal->extent, error));
    while (journal->extent.end < trail->size) {
        char bytes[COPY_BYTES];
        size_t size = min_size((size_t)(trail->size - journal->extent.end), sizeof bytes);
        FAROUT_TRY(farout_spill_read(trail, journal->extent.end, bytes, size, error));
        FAROUT_TRY(farout_journal_append(journal, bytes, size, error));
    }
    return farout_journal_sync(journal, error);
}

/* A quick scan leaves nothing, so a run that then fails on its options does not claim the folder.
 */
static bool is_worth_keeping(const struct memo *memo)
{
    return memo->exists || farout_clock() - memo->started >=
                               WORTH_KEEPING * farout_checkpoint_interval(memo->checkpoint);
}

farout_status farout_memo_pause(struct memo *memo, size_t stretches, bool last, farout_error *error)
{
    const struct visitor *visitor = memo->visitor;
    if (!memo->checkpoint ||
        !(farout_checkpoint_is_due(memo->checkpoint) || (last && is_worth_keeping(memo))))
        return FAROUT_OK;
    if (visitor->trail && visitor->trail->size > 0)
        FAROUT_TRY(save_trail(memo, error));
    struct progress progress = {(int64_t)stretches, memo->journal.extent};
    struct bytes parts[] = {{&progress, sizeof progress}, {visitor->state, visitor->state_bytes}};
    memo->exists = true;
    return farout_checkpoint_save(memo->checkpoint, memo->name, parts, COUNT_OF(parts), error);
}

void farout_memo_close(struct memo *memo)
{
    farout_journal_close(&memo->journal);
}
