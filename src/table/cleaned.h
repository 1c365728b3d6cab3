/* The inside of a table, shared by the files that plan its cleaning, read it and store it. */
#ifndef FAROUT_TABLE_CLEANED_H
#define FAROUT_TABLE_CLEANED_H

#include "base/text/number.h"
#include "job/settings/table.h"
#include "source/source.h"
#include "table/table.h"

enum fate {
    FATE_USED,
    FATE_CATEGORICAL,
    FATE_ID,
    FATE_EXCLUDED,
    FATE_ROW_LABELS,
    FATE_TEXT,
    FATE_OTHER,          /* neither numbers nor text */
    FATE_SPARSE,         /* too much of it is missing */
    FATE_BESIDE_VECTOR,  /* an embedding is used alone */
    FATE_NO_MEASUREMENT, /* the column's meaning says what it is */
    FATE_REFUSED         /* it would be used, but has a stray word */
};

/* What is known of one of the source's columns, over all rows. */
struct verdict {
    enum fate fate;
    int64_t missing;
    double min, max; /* NaN unless it was scanned and has numbers */
};

/* What reading does with a gap. */
enum gaps {
    GAPS_UNEXPECTED, /* fail */
    GAPS_KEEP,
    GAPS_DROP,
    GAPS_FILL
};

/* For each used column: x becomes (x * prescale - centre) / spread. The prescale is a power of two
 * that keeps the arithmetic within range, and is 1 for all but extreme columns. */
struct scaling {
    enum scale_kind kind;
    double clip; /* 0 for none */
    double *prescale, *centre, *spread;
};

static inline double standardised(const struct scaling *scaling, size_t j, double value)
{
    return (value * scaling->prescale[j] - scaling->centre[j]) / scaling->spread[j];
}

static inline double clipped(double value, double limit)
{
    value = value < limit ? value : limit;
    return value > -limit ? value : -limit;
}

/* Scales and clips columns [first, end) of a row. */
static inline void scale_row(double *restrict values, const struct scaling *scaling, size_t first,
                             size_t end)
{
    if (scaling->kind != SCALE_NONE)
        for (size_t j = first; j < end; j++)
            values[j] = standardised(scaling, j, values[j]);
    if (scaling->clip > 0)
        for (size_t j = first; j < end; j++)
            values[j] = clipped(values[j], scaling->clip);
}

/* Sees the rows that farout_table_read has gathered, before they are scaled, on the thread that
 * reads them. */
struct tap {
    farout_status (*see)(void *context, int64_t first, size_t count, struct target gathered,
                         const int64_t *rows, farout_error *error);
    void *context;
};

struct table {
    struct job *job;
    struct source source;
    bool inspecting; /* describe what cannot be used instead of refusing it */
    struct verdict *verdicts;

    /* The source's columns that are read: first the categorical ones, then the numeric. */
    size_t *used, used_count, categorical_count;
    enum gaps gaps;
    double *fills; /* for each used column */
    struct scaling scaling;
    struct categories *categories; /* NULL if there are no categorical columns */

    farout_type gathered_type; /* the narrowest that holds the values before scaling */
    struct table_shape shape;
    bool scanned, hinted;
    atomic_bool needs_revision;
    int64_t scanned_bytes;
    struct tap tap; /* zeroed for none */
};

static inline bool uses_derived_column(const struct table *table)
{
    for (size_t j = 0; j < table->used_count; j++)
        if (is_derived(&table->source, table->used[j]))
            return true;
    return false;
}

/* farout_table_open that always scans. If `inspecting`, it settles only the fates, the rows and the
 * kind of scaling. */
farout_status farout_table_open_scanned(const farout_input *input, struct job *job, bool inspecting,
                                        struct table **table, farout_error *error);

/* Reads the used columns, unscaled, and applies table->gaps. A dropped row has NO_ROW and NaNs. */
farout_status farout_table_gather(struct table *table, size_t lane, int64_t first, size_t count,
                                  struct target target, int64_t *rows, farout_error *error);

/* ---- Planning (plan.c) ---- */

/* Chooses the columns without reading them, and says whether that is enough to start. */
bool farout_plan_presume(struct table *table);
/* Scans the table, and settles its columns, gaps and scaling. */
farout_status farout_plan_scan(struct table *table, farout_error *error);
/* Scans a table whose source follows the scanned `reference`, and cleans it in the same way. */
farout_status farout_plan_like(struct table *table, struct table *reference, farout_error *error);

/* How to read the text of an id as a number. */
enum notation farout_table_id_notation(const struct table *table, int64_t row, size_t id);

#endif
