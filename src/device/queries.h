/* Rows whose neighbours are being searched for, as plain records that can be copied to a device or
 * a file as they are. */
#ifndef FAROUT_DEVICE_QUERIES_H
#define FAROUT_DEVICE_QUERIES_H

#include "metric/score.h"

/* The head of a record. The row's values follow, then the heap of its k nearest distances and, if
 * they are wanted, the rows at those distances. */
struct query {
    int64_t row;
    double score; /* an upper bound; exact once every row has been seen */
    int64_t due;  /* for the caller's use, such as the step at which the query is finished */
};

/* The row of an entry of a heap that no row has taken yet. */
#define EMPTY_ENTRY INT64_MAX

/* A view of consecutive records. */
struct queries {
    char *records;
    size_t count, columns, k;
    bool with_rows; /* neighbours are then ordered by (distance, row), so ties cost more */
};

FAROUT_INLINE size_t query_bytes(const struct queries *queries)
{
    return sizeof(struct query) + (queries->columns + queries->k) * sizeof(double) +
           (queries->with_rows ? queries->k * sizeof(int64_t) : 0);
}

FAROUT_INLINE struct query *query_at(const struct queries *queries, size_t index)
{
    return (struct query *)(queries->records + index * query_bytes(queries));
}

FAROUT_INLINE double *query_values(const struct queries *queries, size_t index)
{
    return (double *)(query_at(queries, index) + 1);
}

FAROUT_INLINE double *query_heap(const struct queries *queries, size_t index)
{
    return query_values(queries, index) + queries->columns;
}

/* NULL without `with_rows`. */
FAROUT_INLINE int64_t *query_neighbors(const struct queries *queries, size_t index)
{
    return queries->with_rows ? (int64_t *)(query_heap(queries, index) + queries->k) : NULL;
}

FAROUT_INLINE struct queries queries_slice(const struct queries *queries, size_t first,
                                           size_t count)
{
    struct queries slice = *queries;
    slice.records = (char *)query_at(queries, first);
    slice.count = count;
    return slice;
}

/* Fills the heap with `distance`, which must be at least the true k-th distance. Only nearer rows
 * enter a heap, or as near with a lower number, so the search still ends with the true neighbours,
 * and it may meet again the rows that it has already seen. */
FAROUT_INLINE void query_restart(const struct queries *queries, size_t index, double distance)
{
    double *heap = query_heap(queries, index);
    int64_t *rows = query_neighbors(queries, index);
    for (size_t i = 0; i < queries->k; i++) {
        heap[i] = distance;
        if (rows)
            rows[i] = EMPTY_ENTRY;
    }
}

/* The records from `first` on. */
FAROUT_INLINE struct queries queries_from(const struct queries *queries, size_t first)
{
    return queries_slice(queries, first, queries->count - first);
}

/* For a loop that removes records: moves the one at `index`, which lies at or past the end of
 * `kept`, to that end. */
static inline void queries_keep(struct queries *kept, size_t index)
{
    if (kept->count < index)
        memcpy(query_at(kept, kept->count), query_at(kept, index), query_bytes(kept));
    kept->count++;
}

/* Copies all of a record but its values. */
FAROUT_INLINE void query_copy_result(const struct queries *to, size_t to_index,
                                     const struct queries *from, size_t from_index)
{
    *query_at(to, to_index) = *query_at(from, from_index);
    for (size_t i = 0; i < to->k; i++) {
        query_heap(to, to_index)[i] = query_heap(from, from_index)[i];
        if (to->with_rows)
            query_neighbors(to, to_index)[i] = query_neighbors(from, from_index)[i];
    }
}

/* Sorts the heap, farthest first. */
FAROUT_INLINE void query_sort(const struct queries *queries, size_t index)
{
    heap_sort(query_heap(queries, index), query_neighbors(queries, index), queries->k);
}

/* Sets up a record whose values are in place. */
FAROUT_INLINE void query_start(const struct queries *queries, size_t index, int64_t row)
{
    struct query fresh = {row, INFINITY, 0};
    *query_at(queries, index) = fresh;
    query_restart(queries, index, INFINITY);
}

/* How far a query whose k-th distance is `kth` must still look; negative if it needs no more. */
FAROUT_INLINE double query_bound(const struct queries *queries, double kth, double radius)
{
    if (kth < radius || (kth == 0 && !queries->with_rows))
        return -1;
    /* Without rows a tie changes nothing. In a discrete metric that spares many pairs. */
    return queries->with_rows || kth < 0x1p-1000 ? kth : kth * (1 - 0x1p-53);
}

/* The same for the query at `index`, which also needs no more once it loses a tie with the
 * threshold. `radius` is the goal's. */
FAROUT_INLINE double query_goal_bound(const struct queries *queries, size_t index, double kth,
                                      const struct goal *goal, double radius)
{
    bool loses_tie = kth == radius && query_at(queries, index)->row > goal_last_tied_row(goal);
    return loses_tie ? -1 : query_bound(queries, kth, radius);
}

/* How many rows of a cell of equal rows must be compared, given that the lowest k + 1 are first. */
FAROUT_INLINE size_t equal_rows_needed(const struct queries *queries, const struct goal *goal)
{
    return queries->with_rows && goal->zone > 0 ? SIZE_MAX : goal_rows_needed(goal);
}

/* Lowers the score to what the heap shows, and says whether more rows could matter to the goal. */
FAROUT_INLINE bool query_rescore(const struct queries *queries, size_t index,
                                 const struct goal *goal)
{
    struct query *query = query_at(queries, index);
    double *heap = query_heap(queries, index);
    if (goal->score != SCORE_KTH)
        query_sort(queries, index);
    query->score = min_real(query->score, score_of(heap, queries->k, goal->score));
    return query_bound(queries, heap[0], 0) >= 0 && goal_admits(goal, query->score, query->row);
}

#endif
