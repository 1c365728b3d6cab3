/* A table as a time series: its rows in the input's order, from which windows are made on demand.
 *
 * A window is numbered by its first row. It exists only if none of its rows was dropped, and the
 * time does not jump within it.
 *
 * If the table has a grouping, its groups follow each other instead, and rows are numbered as their
 * records are. No window spans two groups, and farout_series_part gives a group by itself. */
#ifndef FAROUT_TABLE_SERIES_H
#define FAROUT_TABLE_SERIES_H

#include "io/spill/mapped_array.h"
#include "table/spacing.h"

struct series {
    const char *name;     /* for messages; it lasts as long as the table */
    size_t length;        /* the rows in a window */
    size_t rows, columns; /* of the input, dropped rows included */
    bool normalized;
    /* Of the windows as a table. Each row of the input with room for one after it is a position. */
    struct table_shape shape;
    int64_t kept_rows;
    int64_t gapped_windows; /* those that do not exist */
    int64_t flat_windows;   /* those in which every column is constant */
    struct spacing spacing;
    struct mapped_array values; /* float64, one column after another */
    struct mapped_array marks;  /* for each row, its `enum row_mark`s */
    int64_t first;              /* where a part starts in those two */
};

/* Reads the table once, and fails if it has no window. Start the series zeroed, and close it
 * whether or not this succeeds. */
farout_status farout_series_open(struct series *series, struct job *job, struct table *table,
                                 farout_error *error);
void farout_series_close(struct series *series);

/* Some of the rows as a series, which needs no closing. It may have no window. */
struct series farout_series_part(const struct series *series, struct range rows);

static inline uint8_t series_marks(const struct series *series, int64_t row)
{
    return ((const uint8_t *)series->marks.items)[series->first + row];
}

static inline bool series_has(const struct series *series, int64_t start)
{
    return start >= 0 && start < series->shape.positions &&
           series_marks(series, start) & ROW_STARTS_WINDOW;
}

/* Writes the window's values, one column after another. Thread-safe. */
void farout_series_window(const struct series *series, int64_t start, double *window);
/* The same for many, as farout_table_read gives rows. */
void farout_series_read(const struct series *series, int64_t first, size_t count, double *values,
                        int64_t *rows);

/* See farout_mapped_array_evict. */
void farout_series_evict(const struct series *series);
int64_t farout_series_spilled_bytes(const struct series *series);

/* ---- The definition of a z-normalised window (normalize.c) ---- */

/* Gives finite values mean 0 and population deviation 1, or makes them all 0 if they are all equal.
 * The result depends on those values alone. */
void farout_normalize(const double *restrict values, size_t count, double *restrict normal);

#endif
