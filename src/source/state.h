/* The data of an open source, which the files of this layer share.
 *
 * Under MPI a source has one rank's shard of the rows, and positions count from its start. */
#ifndef FAROUT_SOURCE_STATE_H
#define FAROUT_SOURCE_STATE_H

#include "base/rows.h"
#include "base/text/number.h"
#include "formats/lake/lake.h"
#include "io/spill/spill_buffer.h"
#include "source/column.h"
#include "source/part.h"

/* The columns that a reference table uses. A source that is compared with that table takes them in
 * place of those that the options choose. */
struct reference_columns {
    const struct source *source; /* NULL for none; it must last only while opening */
    const size_t *columns;
    size_t count;
};

/* The bytes of a spill buffer's file that were read last. */
struct read_cache {
    struct buffer buffer;
    int64_t start, end;
};

struct source {
    struct job *job;
    struct comm *comm; /* the ranks that have the other shards; NULL if there are none */
    const farout_input *input;
    struct arrow_frame *frame; /* its batches, if it is a data frame */
    struct lake lake;
    struct texts files; /* the lake's paths */
    bool load_all;      /* even the columns that the options leave out */
    struct reference_columns reference;

    const char *first_file;        /* the one that the columns come from */
    bool is_matrix;                /* that file is an array with no columns of its own */
    struct source_column *columns; /* the files' own, and then the derived ones */
    size_t column_count, file_columns, loaded_count;
    size_t folder_columns;     /* the last of the files' columns, from the names of folders */
    struct computed *computed; /* NULL unless there are formulas */
    size_t *ids, id_count;     /* columns: those shown, then the label, then other kept texts */
    size_t shown_ids;          /* those of --by, of --id, and then those with a semantic type */
    size_t group_ids;          /* those of --by */
    size_t label;              /* its index among the ids, or NO_COLUMN */
    size_t *matches;           /* the column for each of the reference's */
    double *gap_values;        /* the numbers among the --na marks */
    size_t gap_value_count;

    struct part *parts;
    size_t part_count;
    struct groups *groups; /* NULL unless a part has row groups */
    int64_t positions;
    int64_t origin; /* the positions in the shards before this one */

    /* Of all the shards together */
    int64_t all_positions; /* 0 while the files are being read */
    int64_t rows;          /* those that pass --where */
    int64_t input_rows;    /* more than `all_positions` in a store that dropped some */
    bool parsed;           /* whether any part is compact */
    struct store *store;   /* NULL unless the input is a prepared store */

    /* An id record is its size and then each id's length and text; sizes and lengths take 32 bits.
     * The index has the 64-bit offset of each row's record. */
    struct spill_buffer values, id_index, id_records;
    struct read_cache index_cache, record_cache;
    struct read_cache cell_cache; /* of `cached_part`, for the ids that lie among its numbers */
    const struct part *cached_part;
    char id_text[NUMBER_TEXT_SIZE];
    struct spill_buffer computed_records; /* what the formulas gave */

    struct lane *lanes; /* one for each of the job's threads */
    char *lane_memory;
    size_t lane_bytes;
    int64_t bytes_read;
};

/* Whether the job compares two tables, and this is the reference. */
static inline bool is_reference(const struct source *source)
{
    return source->job->reference && !source->reference.source;
}

/* Whether the source is a table in which columns that are no measurements are to be found. */
static inline bool has_own_columns(const struct source *source)
{
    return !source->is_matrix && !source->store && !source->job->legacy_defaults;
}

/* For messages about the whole table: its folder, or else its first file. */
static inline const char *source_name(const struct source *source)
{
    const struct texts *paths = &source->input->paths;
    return paths->count == 1 ? farout_input_name(paths->items[0]) : source->first_file;
}

/* The columns that the files themselves hold. */
static inline size_t stored_columns(const struct source *source)
{
    return source->file_columns - source->folder_columns;
}

static inline bool is_derived(const struct source *source, size_t column)
{
    return column >= source->file_columns;
}

/* A mark such as 99.9 matches its float32 rounding too, as a file of float32 holds it. */
static inline bool is_gap_value(const struct source *source, size_t column, double value)
{
    for (size_t i = 0; i < source->gap_value_count; i++) {
        double mark = source->gap_values[i];
        if (value == mark ||
            (value == (float)mark && source->columns[column].type == VALUE_FLOAT32))
            return true;
    }
    return false;
}

/* Those of positions [first, first + count) that are in this shard. */
static inline struct range held_range(const struct source *source, int64_t first, int64_t count)
{
    return overlap((struct range){0, source->positions}, first, count);
}

const struct part *farout_source_part(const struct source *source, int64_t position);

/* For messages, such as "row 7". While the files are being read, a rank other than the first knows
 * only where the row is in its file. */
struct row_name {
    char text[48];
};
struct row_name farout_row_name(const struct source *source, const struct part *part,
                                int64_t position);

/* Start and end the spill buffers of parsed values, of ids and of the formulas' results. */
void farout_source_start_spills(struct source *source);
void farout_source_end_spills(struct source *source);

#endif
