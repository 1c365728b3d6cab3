/* Saves in the job's checkpoint how many groups have been searched, and the outliers that they
 * gave. Without a checkpoint these functions do nothing.
 * docs/internals/checkpoint-format.md gives the format. */
#ifndef FAROUT_OUTLIER_GROUPS_SAVER_H
#define FAROUT_OUTLIER_GROUPS_SAVER_H

#include "io/checkpoint/journal.h"
#include "outlier/ranking.h"

struct group_saver {
    struct checkpoint *checkpoint;
    struct journal journal;
    int64_t total, done; /* groups */
    struct spill_buffer unsaved;
};

/* Gives the ranking what was saved, and sets `done`. Close the saver whether or not this
 * succeeds. */
farout_status farout_group_saver_resume(struct group_saver *saver, struct job *job, int64_t total,
                                        struct ranking *ranking, farout_error *error);
void farout_group_saver_close(struct group_saver *saver);

/* Logs what farout_ranking_add_group was given. */
farout_status farout_group_saver_log(struct group_saver *saver, struct group_outliers outliers,
                                     farout_error *error);
/* Says that all the outliers of the first `done` groups have been logged. */
farout_status farout_group_saver_save_if_due(struct group_saver *saver, int64_t done,
                                             farout_error *error);

#endif
