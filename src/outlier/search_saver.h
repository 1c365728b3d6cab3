/* Saves a search in the job's checkpoint, and restores it. Without a checkpoint the saver is NULL,
 * which every function accepts. Under MPI those that resume, save, compare or finish are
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

/* What a run must set up as it was before it resumes. All zeros if no search has been saved. */
struct saved_layout {
    int64_t positions; /* of the reference */
    size_t leaves;     /* of the partition that the search still needs, or 0 */
};
farout_status farout_saver_saved_layout(struct checkpoint *checkpoint, struct saved_layout *layout,
                                        farout_error *error);

/* Creates the saver, and puts a search that has just been set up in the state that was saved last,
 * if there is one. `candidates` and `attempt` are NULL with --against. Free the saver whether or
 * not this succeeds. */
farout_status farout_saver_resume(const struct outlier_request *request,
                                  const struct search_view *view, struct candidates *candidates,
                                  struct attempt *attempt, struct search_saver **saver,
                                  farout_error *error);
void farout_saver_free(struct search_saver *saver);

/* Every row that has been taken as a candidate must still be one, or be ranked or ruled out, and
 * the cursor must be up to date. */
farout_status farout_saver_save_if_due(struct search_saver *saver, farout_error *error);
/* Saves that the ranking is complete. */
farout_status farout_saver_finish(struct search_saver *saver, farout_error *error);
/* Forgets what was logged, for a search that starts again, perhaps with other blocks. */
void farout_saver_reset(struct search_saver *saver, const struct search_view *view);

/* Logs that the queries from `first` on were taken as candidates. It first removes those that an
 * earlier run had taken. */
farout_status farout_saver_log_taken(struct search_saver *saver, size_t first, farout_error *error);
/* Logs rows that enter the ranking. */
farout_status farout_saver_log_ranked(struct search_saver *saver, const struct scored_row *rows,
                                      size_t count, farout_error *error);

/* How many of `wanted` queries to tighten next, so that the next save is not late. */
size_t farout_saver_chunk(struct search_saver *saver, size_t wanted);

/* Tightens the queries from the cursor on against the current block, in chunks, and saves between
 * chunks when that is due. `ring` is NULL unless they are to see the other ranks' blocks too. A
 * partial probe restarts the heaps, unless the cursor is `probing`. */
farout_status farout_saver_compare(struct search_saver *saver, const struct search_view *view,
                                   struct ring *ring, size_t reach, farout_error *error);

#endif
