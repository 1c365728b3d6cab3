/* The state of the default search, its two schedules, and the steps that they share. */
#ifndef FAROUT_OUTLIER_SEARCH_H
#define FAROUT_OUTLIER_SEARCH_H

#include "outlier/search_saver.h"

/* Under MPI every rank runs the schedule on its shard, in step with the others. Each has its own
 * candidates, and all have the same goal and the same ranking. */
struct search {
    const struct outlier_request *request;
    struct device *device;
    struct block_loader *loader;
    struct candidates candidates;
    struct ring ring;
    struct goal goal; /* its threshold may be a guess */
    struct attempt attempt;
    struct search_cursor cursor;
    struct search_saver *saver;
};

/* The schedules rank the rows that the goal admits, and raise its threshold as they go. The first
 * is for a table that is a single block. */
farout_status farout_search_in_core(struct search *search, farout_error *error);
farout_status farout_search_out_of_core(struct search *search, farout_error *error);

/* Screens the current block at a guessed threshold that about `keep` of its rows should pass. */
farout_status farout_guess_and_screen(struct search *search, struct goal *goal, double keep,
                                      farout_error *error);
/* Raises the search's threshold to a guess for the whole table. It costs a pass, and ends with the
 * last block current. */
farout_status farout_guess_by_pass(struct search *search, farout_error *error);

/* Starts reporting the progress of a pass. `done` blocks are finished already in a resumed run. */
void farout_search_start_phase(const struct search *search, const char *phase, size_t done);

/* Sums over the current blocks of all the ranks. */
struct block_totals {
    size_t rows, suspects;
};
farout_status farout_search_totals(const struct search *search, struct block_totals *totals,
                                   farout_error *error);
/* Sets `*holds` to whether the condition holds on any rank. */
farout_status farout_search_on_any_rank(const struct search *search, bool condition, bool *holds,
                                        farout_error *error);

/* Adds to the candidates as many suspects as there is room for. They are the members from `first`
 * on of an even sample of `sample` suspects. */
farout_status farout_search_fetch(struct search *search, size_t sample, size_t first,
                                  struct queries *added, farout_error *error);
/* The reach of a partial probe, which compares a query with only the nearest `fraction` of the
 * block, or at least the nearest cell. That lowers its bound, and it may see the block again
 * later. */
size_t farout_search_probe_rows(const struct search *search, double fraction);
#define PARTIAL_PROBE_FRACTION (1.0 / 64)

/* The parts of the search that a checkpoint saves and restores. */
struct search_view farout_search_view(struct search *search);

/* Tightens the candidates from cursor.compared on against the current block, and advances that. */
farout_status farout_search_compare(struct search *search, size_t reach, farout_error *error);
/* Ranks every rank's finished queries that the goal admits, and raises its threshold.
 * Collective. */
farout_status farout_search_rank(struct search *search, const struct queries *finished,
                                 farout_error *error);

#endif
