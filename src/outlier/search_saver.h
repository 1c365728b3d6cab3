/* Keeps a search in the job's checkpoint. Without a checkpoint the keeper is NULL, and each of
 * these does only what the search needs. In a cluster, those that resume, pause or finish are
 * collective. */
#ifndef FAROUT_OUTLIER_SEARCH_SAVER_H
#define FAROUT_OUTLIER_SEARCH_SAVER_H

#include "outlier/request.h"
#include "outlier/ring.h"
#include "search/search_cursor.h"

struct search_saver;

/* How the default search chooses its threshold in the current attempt. */
struct attempt {
    bool hinted;          /* whether the threshold is the user's hint */
    double safety_factor; /* how many times more rows than usual a guess leaves above it */
};

/* Puts a search that is set up and fresh in the state that was saved last, if there is one.
 * `search` is NULL with --against. Free the keeper whether or not this succeeds. */
farout_status farout_saver_resume(const struct outlier_request *request,
                                  const struct search_view *view, struct candidates *candidates,
                                  struct attempt *attempt, struct search_saver **saver,
                                  farout_error *error);
void farout_saver_free(struct search_saver *saver);

/* Saves if it is time to. Every row that has been taken must be among the candidates, in the
 * ranking or ruled out, and the cursor true. */
farout_status farout_saver_save_if_due(struct search_saver *saver, farout_error *error);
/* Saves that the ranking is complete. */
farout_status farout_saver_finish(struct search_saver *saver, farout_error *error);
/* For a search that starts again. */
void farout_saver_reset(struct search_saver *saver);

/* Notes that the candidates from `first` on are taken, and removes those that were taken before
 * the run was resumed. */
farout_status farout_saver_log_taken(struct search_saver *saver, size_t first, farout_error *error);
/* Notes those of `finished` that the goal admits, before they enter the ranking. */
farout_status farout_saver_log_finished(struct search_saver *saver, const struct queries *finished,
                                        farout_error *error);
/* The same for rows that do enter it. */
farout_status farout_saver_log_ranked(struct search_saver *saver, const struct scored_row *rows,
                                      size_t count, farout_error *error);

/* How many of `wanted` queries to tighten before the next pause, for it to come in good time. */
size_t farout_saver_chunk(struct search_saver *saver, size_t wanted);

/* Has the queries that have not met the current block do so, with pauses. */
farout_status farout_saver_compare(struct search_saver *saver, const struct search_view *view,
                                   struct ring *ring, size_t reach, farout_error *error);

#endif
