/* One screen or tightening of rows with keys, and the steps that the two share. */
#ifndef FAROUT_DEVICE_KEYED_SEARCH_H
#define FAROUT_DEVICE_KEYED_SEARCH_H

#include "device/keyed/state.h"
#include "device/keyed/walk.h"
#include "metric/keys.h"

enum { LEAST_REACH = 256 };

struct keyed_search {
    struct keyed *keyed;
    struct queries queries; /* a slice of the batch */
    const struct goal *goal;
    size_t reach;
    double mismatch; /* the part of the keys, if all of them differ */
    double margin;   /* relative */
    size_t turn;
    size_t members; /* the steps of the current loop */
};

static inline struct keyed_search keyed_search_of(struct keyed *keyed, const struct goal *goal,
                                                  size_t reach)
{
    const struct keyed_block *block = &keyed->block;
    return (struct keyed_search){
        keyed, .goal = goal, .reach = reach,
        .mismatch = keys_part(block->job->metric, block->keys, NULL, NULL, block->columns),
        .margin = parts_error(block->keys, block->columns)};
}

static inline double bound_of(const struct keyed_search *search, size_t query)
{
    return limited_bound(&search->queries, query, search->goal, goal_radius(search->goal),
                         search->keyed->limits[query]);
}

/* ---- Between plain distances and those of rows that differ in every key ---- */

static inline double above(const struct keyed_search *search, double distance)
{
    return distance * (1 + search->margin) + DBL_MIN;
}

static inline double below(const struct keyed_search *search, double distance)
{
    return min_real(distance, DBL_MAX) * (1 - search->margin) - DBL_MIN;
}

static inline double whole_distance(const struct keyed_search *search, double plain)
{
    return parts_joined(search->keyed->base.job->metric, plain, search->mismatch);
}

static inline double plain_distance(const struct keyed_search *search, double whole)
{
    return part_left(search->keyed->base.job->metric, whole, search->mismatch);
}

/* A query with k plain distances at or within its threshold misses the true goal. */
static inline struct goal plain_goal(const struct keyed_search *search, size_t k)
{
    struct goal goal = *search->goal;
    double radius = plain_distance(search, below(search, goal_radius(search->goal)));
    goal.k = k;
    goal.score = SCORE_KTH;
    goal.threshold = threshold_above(radius < 0 ? -INFINITY : radius);
    goal.bound = max_real(plain_distance(search, above(search, goal.bound)), 0);
    return goal;
}

/* The plain device knows a row by its rank. A query that is not in the block gets a number that no
 * row has, unless that number must say which rows are earlier. */
static inline int64_t plain_row(const struct keyed_search *search, int64_t row)
{
    const struct keyed_block *block = &search->keyed->block;
    size_t rank = search->goal->foreign ? block->count : farout_keyed_block_rank_of(block, row);
    bool is_in_block = rank < block->count && block->rows[block->by_rank[rank]] == row;
    return (int64_t)(is_in_block || search->goal->earlier ? rank : block->count);
}

/* ---- turns.c ---- */

/* Runs the steps of the current loop on all the threads. */
typedef void keyed_step_fn(const struct keyed_search *search, size_t member,
                           struct keyed_scratch *scratch);
farout_status farout_keyed_for_each(const struct keyed_search *search, keyed_step_fn *step,
                                    farout_error *error);

struct walk farout_keyed_walk_of(const struct keyed_search *search, size_t query, double *corner);

/* Chooses the queries' turns, and takes all but the last. It sets `is_open` for the queries that
 * have left some keys for that. */
farout_status farout_keyed_take_turns(struct keyed_search search, farout_error *error);
/* Takes the last turn, for the queries that are open. */
farout_status farout_keyed_take_last_turn(struct keyed_search search, farout_error *error);

/* Lowers the queries' scores to what their heaps show. */
farout_status farout_keyed_rescore(struct keyed_search search, farout_error *error);

#endif
