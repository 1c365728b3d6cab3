/* A row's score and its place among the outliers, on the host and in CUDA kernels.
 *
 * A row's k nearest distances are kept as a max-heap that starts out full of infinities. Scores
 * only fall as entries do, so the score of an unfinished heap is an upper bound. */
#ifndef FAROUT_METRIC_SCORE_H
#define FAROUT_METRIC_SCORE_H

#include "base/numbers.h"
#include "metric/kind.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>

struct scored_row {
    double score;
    int64_t row;
};

/* The order of outliers: score descending, then row. */
FAROUT_INLINE bool ranks_before(struct scored_row a, struct scored_row b)
{
    return a.score > b.score || (a.score == b.score && a.row < b.row);
}

/* What a search wants: the rows that do not rank after `threshold`. The threshold holds a row
 * number as well as a score, so that it can split a tie. */
struct goal {
    size_t k;
    enum score_kind score;
    struct scored_row threshold;
    bool foreign; /* the queries are not among the rows searched */
    int64_t zone; /* otherwise the rows numbered within this of a query are not its neighbours */
    bool earlier; /* only rows with a lower number are its neighbours; this needs `bounded` */
    bool bounded; /* only rows within `bound` are, so each heap starts full of that distance */
    double bound;
};

/* Whether `row` can be a neighbour of the query `self`. */
FAROUT_INLINE bool goal_pairs(const struct goal *goal, int64_t self, int64_t row)
{
    if (goal->earlier)
        return row < self;
    return goal->foreign || row > self + goal->zone || row < self - goal->zone;
}

/* Whether a query may be unable to pair with rows other than itself. */
FAROUT_INLINE bool goal_excludes_others(const struct goal *goal)
{
    return goal->zone > 0 || goal->earlier;
}

/* Among this many rows, any query has k possible neighbours, unless those must be earlier. */
FAROUT_INLINE size_t goal_rows_needed(const struct goal *goal)
{
    return goal->k + 1 + 2 * (size_t)goal->zone;
}

/* The threshold that keeps exactly the scores above `score`. */
FAROUT_INLINE struct scored_row threshold_above(double score)
{
    struct scored_row threshold = {score, -1};
    return threshold;
}

/* Whether a row whose score is at most `bound` may still be wanted. */
FAROUT_INLINE bool goal_admits(const struct goal *goal, double bound, int64_t row)
{
    struct scored_row best_case = {bound, row};
    return !ranks_before(goal->threshold, best_case);
}

/* A row with k neighbours strictly within this radius scores below the threshold. */
FAROUT_INLINE double goal_radius(const struct goal *goal)
{
    double score = min_real(goal->threshold.score, DBL_MAX), k = (double)goal->k;
    if (goal->score == SCORE_KTH || goal->score == SCORE_MEDIAN)
        return max_real(score, 0.0);
    /* Leave room for the k roundings of the sum, and for one in the subnormal range. */
    double mean = score / (goal->score == SCORE_SUM ? k : 1);
    return max_real(mean * (1 - (k + 4) * DBL_EPSILON) - DBL_MIN, 0.0);
}

/* The same for k neighbours at no more than the radius, if the row's number is above this. */
FAROUT_INLINE int64_t goal_last_tied_row(const struct goal *goal)
{
    bool at_radius =
        (goal->score == SCORE_KTH || goal->score == SCORE_MEDIAN) && goal->threshold.score >= 0;
    return at_radius ? goal->threshold.row : INT64_MAX;
}

/* Whether heap entry `index` comes after (distance, row). `rows` holds the entries' row numbers,
 * which break ties, or is NULL. */
FAROUT_INLINE bool heap_entry_beyond(const double *heap, const int64_t *rows, size_t index,
                                     double distance, int64_t row)
{
    return heap[index] > distance || (rows && heap[index] == distance && rows[index] > row);
}

/* Replaces the farthest of the heap's `count` entries. */
FAROUT_INLINE void heap_replace_top(double *heap, int64_t *rows, size_t count, double distance,
                                    int64_t row)
{
    size_t hole = 0;
    for (size_t child = 1; child < count; hole = child, child = 2 * hole + 1) {
        if (child + 1 < count)
            child += heap_entry_beyond(heap, rows, child + 1, heap[child], rows ? rows[child] : 0);
        if (!heap_entry_beyond(heap, rows, child, distance, row))
            break;
        heap[hole] = heap[child];
        if (rows)
            rows[hole] = rows[child];
    }
    heap[hole] = distance;
    if (rows)
        rows[hole] = row;
}

/* Returns whether the neighbour was near enough to enter. */
FAROUT_INLINE bool heap_offer(double *heap, int64_t *rows, size_t k, double distance, int64_t row)
{
    if (!heap_entry_beyond(heap, rows, 0, distance, row))
        return false;
    heap_replace_top(heap, rows, k, distance, row);
    return true;
}

FAROUT_INLINE void heap_swap(double *heap, int64_t *rows, size_t a, size_t b)
{
    double distance = heap[a];
    heap[a] = heap[b];
    heap[b] = distance;
    if (rows) {
        int64_t row = rows[a];
        rows[a] = rows[b];
        rows[b] = row;
    }
}

/* Sorts the heap in descending order, which leaves it a heap. */
FAROUT_INLINE void heap_sort(double *heap, int64_t *rows, size_t k)
{
    size_t sorted = 1;
    while (sorted < k &&
           !heap_entry_beyond(heap, rows, sorted, heap[sorted - 1], rows ? rows[sorted - 1] : 0))
        sorted++;
    if (sorted == k)
        return;
    for (size_t last = k - 1; last > 0; last--) {
        heap_swap(heap, rows, 0, last);
        heap_replace_top(heap, rows, last, heap[0], rows ? rows[0] : 0);
    }
    for (size_t low = 0, high = k - 1; low < high; low++, high--)
        heap_swap(heap, rows, low, high);
}

/* Adds the descending `distances`, each times `scale`, from the smallest up. */
FAROUT_INLINE double ascending_sum(const double *distances, size_t count, double scale)
{
    double sum = 0;
    for (size_t i = count; i-- > 0;)
        sum += distances[i] * scale;
    return sum;
}

FAROUT_INLINE double ascending_mean(const double *distances, size_t count)
{
    double sum = ascending_sum(distances, count, 1);
    if (sum <= DBL_MAX)
        return sum / (double)count;
    return ascending_sum(distances, count, 0x1p-64) / (double)count * 0x1p64;
}

/* The definition of each score. For any but SCORE_KTH the heap must be sorted. */
FAROUT_INLINE double score_of(const double *heap, size_t k, enum score_kind kind)
{
    if (kind == SCORE_KTH)
        return heap[0];
    if (kind == SCORE_MEDIAN)
        return ascending_mean(heap + (k - 1) / 2, 2 - k % 2);
    return kind == SCORE_MEAN ? ascending_mean(heap, k) : ascending_sum(heap, k, 1);
}

#endif
