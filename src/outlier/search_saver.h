/* Keeps a search in the job's checkpoint. Without a checkpoint the keeper is NULL, and each of
 * these does only what the search needs. In a cluster, those that resume, pause or finish are
 * collective. */
#ifndef FAROUT_OUTLIER_SEARCH_SAVER_H
#define FAROUT_OUTLIER_SEARCH_SAVER_H

#include "search/search_cursor.h"

struct keeper;
struct question;
struct search;

/* Fails on the options that --checkpoint does not combine with. */
farout_status farout_keeper_check(const farout_options *options, farout_error *error);

/* Puts a search that is set up and fresh in the state that was saved last, if there is one.
 * `search` is NULL with --against. Free the keeper whether or not this succeeds. */
farout_status farout_keeper_resume(const struct question *question, const struct course *course,
                                   struct search *search, struct keeper **keeper,
                                   farout_error *error);
void farout_keeper_free(struct keeper *keeper);

/* Saves if it is time to. Every row that has been taken must be among the candidates, in the
 * ranking or ruled out, and the bookmark true. */
farout_status farout_keeper_pause(struct keeper *keeper, farout_error *error);
/* Saves that the ranking is complete. */
farout_status farout_keeper_finish(struct keeper *keeper, farout_error *error);
/* For a search that starts again. */
void farout_keeper_forget(struct keeper *keeper);

/* Notes that the candidates from `first` on are taken, and removes those that were taken before
 * the run was resumed. */
farout_status farout_keeper_take(struct keeper *keeper, size_t first, farout_error *error);
/* Notes those of `finished` that the goal admits, before they enter the ranking. */
farout_status farout_keeper_rank(struct keeper *keeper, const struct queries *finished,
                                 farout_error *error);
/* The same for rows that do enter it. */
farout_status farout_keeper_note_ranked(struct keeper *keeper, const struct scored_row *rows,
                                        size_t count, farout_error *error);

/* How many of `wanted` queries to tighten before the next pause, for it to come in good time. */
size_t farout_keeper_portion(struct keeper *keeper, size_t wanted);

/* Has the queries that have not met the current block do so, with pauses. */
farout_status farout_keeper_meet(struct keeper *keeper, const struct course *course, size_t reach,
                                 farout_error *error);

#endif
