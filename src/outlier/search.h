/* The state of the default search, its two schedules, and the steps that they share. */
#ifndef FAROUT_OUTLIER_SEARCH_H
#define FAROUT_OUTLIER_SEARCH_H

#include "outlier/search_saver.h"

/* Under MPI every rank runs the schedule on its shard, in step with the others. Each has its own
 * candidates, and all have the same goal and the same ranking. */
struct search {
    const struct outlier_request *request;
    struct device *device;
    struct partition *partition; /* NULL while the blocks are the table's own */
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

/* ---- guess.c: the guess from the current block ---- */

/* The rank, in a sample that should hold `expected` of the wanted rows, whose score is the
 * guess. */
size_t farout_guess_rank(const struct search *search, double expected);
/* Screens the current block at a guessed threshold that about `keep` of its rows should pass. */
farout_status farout_guess_and_screen(struct search *search, struct goal *goal, double keep,
                                      farout_error *error);
/* Leaves as the candidates the `wanted` top outliers of the current block, with their exact scores
 * within it. There may be fewer. */
farout_status farout_guess_block_outliers(struct search *search, size_t wanted,
                                          farout_error *error);
/* Raises the threshold to the `rank`-th best of the candidates, whose scores must be exact, and
 * empties the buffer. */
farout_status farout_guess_adopt(struct search *search, size_t rank, struct goal *goal,
                                 farout_error *error);

/* This process's part of a sample of `count` items, when it has `own` of the `total`. */
static inline size_t own_part(size_t count, size_t own, size_t total)
{
    return (size_t)((__uint128_t)count * own / max_size(total, 1));
}

/* ---- seeds.c: the guess for a table of several blocks ---- */

/* Chooses the seeds from a sample, and sets the cursor. In STAGE_SCORING the threshold has been
 * raised to a prediction. In STAGE_GUESSING there is none. If the table is too small for a guess,
 * the stage stays STAGE_FRESH. */
farout_status farout_seeds_choose(struct search *search, farout_error *error);
/* Compares the seeds with the current block. If that shows the prediction to be too high, the
 * search goes back to STAGE_GUESSING. After the last block the seeds give way to their guess. */
farout_status farout_seeds_check(struct search *search, farout_error *error);
/* Lowers a prediction that the seeds will not check, because the search moves to a partition. */
void farout_seeds_discard(struct search *search, double slope);
/* Finishes STAGE_GUESSING: scores the seeds in a pass of their own, and raises the threshold to
 * their guess. It ends with the last block current. */
farout_status farout_seeds_score(struct search *search, farout_error *error);

/* ---- blocks.c ---- */

/* Opens the device and its loader. */
farout_status farout_search_open_blocks(struct search *search, farout_error *error);
/* Called when a block has been screened. If the search would be quicker on a partition of the
 * table, this makes one, starts STAGE_SCORING again on its blocks, and sets `*done`. */
farout_status farout_search_partition_if_needed(struct search *search, bool *done,
                                                farout_error *error);

/* ---- search.c: the steps that all share ---- */

/* Forgets the candidates and the ranking, and puts the cursor at the start of a stage. */
void farout_search_clear(struct search *search, enum stage stage);

/* Starts reporting the progress of a pass. `done` blocks are finished already in a resumed run. */
void farout_search_start_phase(const struct search *search, const char *phase, size_t done,
                               size_t later_passes);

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
 * block, or at least the nearest cell. */
size_t farout_search_probe_rows(const struct search *search, double fraction);
/* Lowers the queries' bounds by a partial probe. They may meet the block again later. `ring` is as
 * for farout_ring_tighten. */
farout_status farout_search_probe(struct search *search, struct ring *ring, struct queries queries,
                                  const struct goal *goal, double fraction, farout_error *error);
#define PARTIAL_PROBE_FRACTION (1.0 / 64)

/* How steeply the distance to these queries' j-th neighbour grows: about as j to the power of the
 * slope, which is 1 over the rows' dimension near them. It is 0 if k is 1. Collective. */
farout_status farout_search_slope(const struct search *search, struct queries queries,
                                  double *slope, farout_error *error);

/* The parts of the search that a checkpoint saves and restores. */
struct search_view farout_search_view(struct search *search);

/* Tightens the candidates from cursor.compared on against the current block, and advances that. */
farout_status farout_search_compare(struct search *search, size_t reach, farout_error *error);
/* Ranks every rank's queries that are due by `step` and that the goal admits, and raises its
 * threshold. Collective. */
farout_status farout_search_rank(struct search *search, const struct queries *queries, int64_t step,
                                 farout_error *error);

#endif
