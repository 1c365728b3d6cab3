/* The journal has an entry for each run of a group's outliers. The small file that is replaced at
 * each save says how much of the journal counts. */
#include "outlier/groups/saver.h"

#include <inttypes.h>

#define GROUPS_FILE "groups"
#define GROUPS_JOURNAL "groups-journal"

enum { ENTRY_ROWS = 256, UNSAVED_SHARE = 64 };

struct saved_groups {
    int64_t total, done;
    struct journal_extent journal;
};

/* `count` scored rows follow it. */
struct entry {
    int64_t first_row, first_rank, count;
};

static farout_status replay(const struct group_saver *saver, struct monitor *monitor,
                            struct ranking *ranking, farout_error *error)
{
    struct saved journal;
    farout_journal_view(&saver->journal, &journal);
    while (journal.left > 0) {
        struct entry entry;
        struct scored_row rows[ENTRY_ROWS];
        FAROUT_TRY(farout_monitor_check(monitor, error));
        FAROUT_TRY(farout_saved_read(&journal, &entry, sizeof entry, error));
        if (entry.count < 0 || entry.count > ENTRY_ROWS)
            return farout_checkpoint_damaged(journal.path, error);
        struct group_outliers outliers = {entry.first_row, entry.first_rank, rows,
                                          (size_t)entry.count};
        FAROUT_TRY(farout_saved_read(&journal, rows, outliers.count * sizeof *rows, error));
        FAROUT_TRY(farout_ranking_add_group(ranking, outliers, error));
    }
    return FAROUT_OK;
}

static farout_status read_saved(const struct group_saver *saver, struct saved_groups *groups,
                                farout_error *error)
{
    struct saved saved;
    farout_status status = farout_checkpoint_find(saver->checkpoint, GROUPS_FILE, &saved, error);
    if (status == FAROUT_OK && saved.file >= 0)
        status = farout_saved_read(&saved, groups, sizeof *groups, error);
    if (status == FAROUT_OK &&
        (groups->total != saver->total || groups->done < 0 || groups->done > groups->total))
        status = farout_checkpoint_damaged(saved.path, error);
    farout_saved_close(&saved);
    return status;
}

farout_status farout_group_saver_resume(struct group_saver *saver, struct job *job, int64_t total,
                                        struct ranking *ranking, farout_error *error)
{
    *saver = (struct group_saver){job->checkpoint, .journal.file = -1, .total = total};
    if (!saver->checkpoint)
        return FAROUT_OK;
    spill_start_share(&saver->unsaved, job, UNSAVED_SHARE);
    struct saved_groups groups = {.total = total};
    FAROUT_TRY(read_saved(saver, &groups, error));
    FAROUT_TRY(farout_journal_open(&saver->journal, saver->checkpoint, GROUPS_JOURNAL,
                                   groups.journal, error));
    saver->done = groups.done;
    if (saver->done > 0)
        farout_monitor_notice(job->monitor,
                              "resuming from the checkpoint in %s, after %" PRId64 " of %" PRId64
                              " groups",
                              job->checkpoint_dir, saver->done, total);
    return replay(saver, job->monitor, ranking, error);
}

void farout_group_saver_close(struct group_saver *saver)
{
    farout_journal_close(&saver->journal);
    farout_spill_end(&saver->unsaved);
}

farout_status farout_group_saver_log(struct group_saver *saver, struct group_outliers outliers,
                                     farout_error *error)
{
    for (size_t done = 0; saver->checkpoint && done < outliers.count; done += ENTRY_ROWS) {
        size_t count = min_size(outliers.count - done, ENTRY_ROWS);
        struct entry entry = {outliers.first_row, outliers.first_rank + (int64_t)done,
                              (int64_t)count};
        FAROUT_TRY(farout_spill_append(&saver->unsaved, &entry, sizeof entry, error));
        FAROUT_TRY(farout_spill_append(&saver->unsaved, outliers.rows + done,
                                       count * sizeof *outliers.rows, error));
    }
    return FAROUT_OK;
}

static farout_status write_groups(void *context, struct draft *draft, farout_error *error)
{
    const struct group_saver *saver = context;
    struct saved_groups groups = {saver->total, saver->done, saver->journal.extent};
    return farout_draft_append(draft, &groups, sizeof groups, error);
}

farout_status farout_group_saver_save_if_due(struct group_saver *saver, int64_t done,
                                             farout_error *error)
{
    if (!saver->checkpoint || (done < saver->total && !farout_checkpoint_is_due(saver->checkpoint)))
        return FAROUT_OK;
    FAROUT_TRY(farout_journal_copy(&saver->journal, &saver->unsaved, 0, (size_t)saver->unsaved.size,
                                   error));
    spill_truncate(&saver->unsaved, 0);
    FAROUT_TRY(farout_journal_sync(&saver->journal, error));
    saver->done = done;
    return farout_checkpoint_save(saver->checkpoint, NULL, GROUPS_FILE, write_groups, saver, error);
}
