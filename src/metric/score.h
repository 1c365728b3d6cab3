/* A row's score and its place among the outliers, on the host and in CUDA kernels.
 *
 * A row's k nearest distances are kept as a max-heap that starts out full of infinities. Scores
 * only fall as entries do, so the score of an unfinished heap is an upper bound. */
#ifndef FAROUT_METRIC_SCORE_H
#define FAROUT_METRIC_SCORE_H

#include "base/numbers.h"
#include "base/options.h"

#include <float.h>
#include <math.h>

struct scored_row {
    double score;
    int64_t row;
};

/* The order of outliers: score descending, then row. */
FAROUT_INLINE bool ranks_before(struct scored_row a, struct scored_row b)
{
    return a.score > b.score || (a.score == b.score && a.row < b.row);
}

/* What a search is after: the rows that do not rank after `threshold`. Holding a row number as
 * well as a score, the threshold cuts through ties. */
struct goal {
    size_t k;
    enum score_kind score;
    struct scored_row threshold;
};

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
    double score = fmin(goal->threshold.score, DBL_MAX), k = (double)goal->k;
    if (goal->score == SCORE_KTH || goal->score == SCORE_MEDIAN)
        return fmax(score, 0.0);
    /* Leave room for the k roundings of the sum, and for one in the subnormal range. */
    double mean = score / (goal->score == SCORE_SUM ? k : 1);
    return fmax(mean * (1 - (k + 4) * DBL_EPSILON) - DBL_MIN, 0.0);
}

/* Replaces the largest of the heap's `count` entries. */
FAROUT_INLINE void heap_replace_top(volatile double *heap, size_t count, double distance)
{
    size_t hole = 0;
    for (size_t child = 1; child < count; child = 2 * hole + 1) {
        double larger = heap[child], sibling = child + 1 < count ? heap[child + 1] : larger;
        if (sibling > larger) {
            larger = sibling;
            child++;
        }
        if (larger <= distance)
            break;
        heap[hole] = larger;
        hole = child;
    }
    heap[hole] = distance;
}

/* Sorts the heap in descending order, which leaves it a heap. */
FAROUT_INLINE void heap_sort(double *heap, size_t k)
{
    for (size_t last = k - 1; last > 0; last--) {
        double top = heap[0];
        heap_replace_top(heap, last, heap[last]);
        heap[last] = top;
    }
    for (size_t low = 0, high = k - 1; low < high; low++, high--) {
        double swapped = heap[low];
        heap[low] = heap[high];
        heap[high] = swapped;
    }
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

/* The definition of each score. It may reorder the heap. */
FAROUT_INLINE double heap_score(double *heap, size_t k, enum score_kind kind)
{
    if (kind == SCORE_KTH)
        return heap[0];
    heap_sort(heap, k);
    if (kind == SCORE_MEDIAN)
        return ascending_mean(heap + (k - 1) / 2, 2 - k % 2);
    return kind == SCORE_MEAN ? ascending_mean(heap, k) : ascending_sum(heap, k, 1);
}

#endif
