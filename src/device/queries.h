/* Rows whose neighbours are being searched for, as plain records that can be copied to a device or
 * a file as they are. */
#ifndef FAROUT_DEVICE_QUERIES_H
#define FAROUT_DEVICE_QUERIES_H

#include "metric/score.h"

/* Followed by the row's values and then the heap of its k nearest distances, all float64. */
struct query {
    int64_t row;
    double score; /* an upper bound; exact once every row has been seen */
    int64_t due;  /* the schedule's own */
};

/* A view of consecutive records. */
struct queries {
    char *records;
    size_t count, columns, k;
};

FAROUT_INLINE size_t query_bytes(size_t columns, size_t k)
{
    return sizeof(struct query) + (columns + k) * sizeof(double);
}

FAROUT_INLINE struct query *query_at(const struct queries *queries, size_t index)
{
    return (struct query *)(queries->records + index * query_bytes(queries->columns, queries->k));
}

FAROUT_INLINE double *query_values(const struct queries *queries, size_t index)
{
    return (double *)(query_at(queries, index) + 1);
}

FAROUT_INLINE double *query_heap(const struct queries *queries, size_t index)
{
    return query_values(queries, index) + queries->columns;
}

FAROUT_INLINE struct queries queries_slice(const struct queries *queries, size_t first,
                                           size_t count)
{
    struct queries slice = {(char *)query_at(queries, first), count, queries->columns, queries->k};
    return slice;
}

/* Fills the heap with `distance`, which must be at least the true k-th distance. Only nearer rows
 * enter a heap, so the search still ends with the true distances, and it may meet again the rows
 * that it has already seen. */
FAROUT_INLINE void query_restart(const struct queries *queries, size_t index, double distance)
{
    double *heap = query_heap(queries, index);
    for (size_t i = 0; i < queries->k; i++)
        heap[i] = distance;
}

/* Sets up a record whose values are in place. */
FAROUT_INLINE void query_start(const struct queries *queries, size_t index, int64_t row)
{
    struct query fresh = {row, INFINITY, 0};
    *query_at(queries, index) = fresh;
    query_restart(queries, index, INFINITY);
}

/* Lowers the score to what the heap shows, and says whether more rows could matter to the goal. */
FAROUT_INLINE bool query_rescore(const struct queries *queries, size_t index,
                                 const struct goal *goal)
{
    struct query *query = query_at(queries, index);
    double *heap = query_heap(queries, index);
    query->score = fmin(query->score, heap_score(heap, queries->k, goal->score));
    return heap[0] > 0 && goal_admits(goal, query->score, query->row);
}

#endif
