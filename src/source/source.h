/* The input's rows as they are, before cleaning, at random access. Each file is one part, and each
 * part is a matrix: where it lies if it is one, and otherwise in scratch space.
 *
 * In a cluster a source has one rank's share, and positions count from the start of that. */
#ifndef FAROUT_SOURCE_SOURCE_H
#define FAROUT_SOURCE_SOURCE_H

#include "base/text/number.h"
#include "formats/reader.h"
#include "io/input_files.h"
#include "io/spill/spill_buffer.h"
#include "source/category_key.h"
#include "source/names.h"
#include "table/table.h"

#include <math.h>
#include <sys/stat.h>

/* What the options, or the file, say about a column. */
enum role {
    ROLE_CHOSEN = 1 << 0,   /* named in --columns */
    ROLE_EXCLUDED = 1 << 1, /* named in --exclude, or not in --columns */
    ROLE_ID = 1 << 2,
    ROLE_CATEGORICAL = 1 << 3,
    ROLE_ROW_LABELS = 1 << 4, /* the nameless first column that pandas and R write */
    ROLE_STORED_ID = 1 << 5,  /* as a prepared store has them */
    ROLE_STORED_CATEGORY = 1 << 6,
    ROLE_LABEL = 1 << 7,
    ROLE_QUOTED = 1 << 8, /* see quotes.h */
    ROLE_CAPTION = 1 << 9,
    ROLE_INDEX = 1 << 10,    /* of the data frame that the file was saved from */
    ROLE_UNWANTED = 1 << 11, /* named in --exclude */
    ROLES_UNUSED = ROLE_EXCLUDED | ROLE_ID | ROLE_LABEL | ROLE_ROW_LABELS
};

struct source_column {
    char *name; /* its number, if the file gives none */
    enum value_type type;
    unsigned roles;
    bool named, guessed;
    /* Whether it can be read. The values of a categorical column are the keys of its categories. */
    bool loaded;
    size_t slot;       /* its place among the loaded columns */
    uint8_t needs;     /* what the formulas want of it */
    size_t text_place; /* its place in an id record, if that has its text */
    /* What it was found to hold, by this table's scan, by the store or by the model. */
    enum meaning meaning;
    struct time_unit unit;
    enum key_rule key_rule; /* if it is categorical */

    bool tallied;     /* whether the next two were counted */
    int64_t gaps;     /* cells with no number; counted here only if it is not loaded */
    int64_t words;    /* the gaps that are not marks of a missing value */
    char *first_word; /* such as: a.csv, line 7, column x: 'abc' */
};

enum place { PLACE_FILE, PLACE_ARRAY, PLACE_CALLBACK, PLACE_SPILL };

struct part {
    const char *name, *path, *format; /* a caller's own rows have no path */
    char delimiter;                   /* these two as its reader has them */
    bool decimal_comma;
    int64_t first, rows; /* a matrix may start before the share, and end after it */

    enum place place;
    struct matrix_layout layout;
    size_t width;
    struct stat identity; /* of a file when it was first opened */
    int copy;             /* of a pipe that is to be read again, if `path` is `copy_path` */
    char copy_path[32];

    bool compact;     /* holds the loaded columns only */
    bool records;     /* each row is a record of a prepared store */
    int64_t id_index; /* where its id records are listed; -1 if the matrix holds its ids */
};

/* What one thread needs to read. */
struct lane {
    char *buffer;
    const struct part *open; /* the part that `file` belongs to */
    int file;
    bool direct;
};

/* A stretch of scratch space that was read last. */
struct window {
    struct buffer buffer;
    int64_t start, end;
};

/* Columns of another source, which a source takes in place of those that the options choose. */
struct model {
    const struct source *source; /* NULL for none; it is needed only while opening */
    const size_t *columns;
    size_t count;
};

struct source {
    struct job *job;
    struct comm *comm; /* the ranks that have the other shares; NULL if there are none */
    const farout_input *input;
    struct texts files;
    bool load_all; /* even the columns that the options leave out */
    struct model model;

    const char *first_file;        /* the one that the columns come from */
    bool is_matrix;                /* that file is an array with no columns of its own */
    struct source_column *columns; /* the files' own, and then the derived ones */
    size_t column_count, file_columns, loaded_count;
    struct computed *computed; /* NULL unless there are formulas */
    size_t *ids, id_count;     /* columns: those shown, then the label, then those quoted */
    size_t shown_ids;          /* those of --id, and then those that have a meaning */
    size_t label;              /* its place among the ids, or NO_LABEL */
    size_t *matches;           /* the column for each of the model's */
    double *gap_values;        /* the numbers among the --na marks */
    size_t gap_value_count;

    struct part *parts;
    size_t part_count;
    int64_t positions;
    int64_t origin; /* the positions in the shares before this one */

    /* Of the whole input */
    int64_t all_positions; /* 0 while the files are being read */
    int64_t rows;          /* those that pass --where */
    int64_t input_rows;    /* more than `all_positions` in a store that dropped some */
    bool parsed;           /* whether any part is compact */
    struct store *store;   /* NULL unless the input is a prepared store */

    /* An id record is its size and then each id's length and text; sizes and lengths take 32 bits.
     * The index holds each row's record's offset in 64. */
    struct spill_buffer values, id_index, id_records;
    struct window index_window, record_window;
    char id_text[NUMBER_TEXT_SIZE];

    struct lane *lanes; /* one for each of the job's threads */
    char *lane_memory;
    size_t lane_bytes;
    int64_t bytes_read;
};

/* Whether the id records have its text. */
static inline bool has_text(const struct source_column *column)
{
    return column->roles & (ROLE_ID | ROLE_QUOTED | ROLE_STORED_ID);
}

/* A store of farout 0.1 has the keys of its categories, and not their text. */
static inline bool has_only_keys(const struct source_column *column)
{
    return column->roles & ROLE_STORED_CATEGORY && !has_text(column);
}

/* Whether it is a table whose columns are to be chosen by their meaning. */
static inline bool has_own_columns(const struct source *source)
{
    return !source->is_matrix && !source->store && !source->job->first_defaults;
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

static inline struct range held_range(const struct source *source, int64_t first, int64_t count)
{
    return overlap((struct range){0, source->positions}, first, count);
}

/* Reads the headers, and all of each file that is not a matrix. Close the source whether or not
 * this succeeds. */
farout_status farout_source_open(struct source *source, const farout_input *input, struct job *job,
                                 bool load_all, struct model model, farout_error *error);
void farout_source_close(struct source *source);

/* ---- Reading (part.c) ---- */

/* Where the numbers of some loaded columns go: row i starts at values[i * width]. */
struct target {
    const size_t *columns;
    size_t column_count;
    void *values;
    farout_type type;
    size_t width;
};

static inline size_t type_size(farout_type type)
{
    return type == FAROUT_FLOAT32 ? sizeof(float) : sizeof(double);
}

/* The same target, `rows` further on. */
static inline struct target target_after(struct target target, size_t rows)
{
    target.values = (char *)target.values + rows * target.width * type_size(target.type);
    return target;
}

static inline void blank_row(struct target row)
{
    for (size_t j = 0; j < row.column_count; j++) {
        if (row.type == FAROUT_FLOAT32)
            ((float *)row.values)[j] = NAN;
        else
            ((double *)row.values)[j] = NAN;
    }
}

farout_status farout_lanes_start(struct source *source, farout_error *error);
void farout_lanes_end(struct source *source);

/* Reads positions [first, first + count) and their row numbers. A gap is not finite. A row that
 * does not pass --where has NO_ROW and NaNs. Derived columns need a target of float64. */
farout_status farout_source_read(struct source *source, size_t lane, int64_t first, size_t count,
                                 struct target target, int64_t *rows, farout_error *error);

/* How many rows of `row_bytes` to read at a time, to work on them while they are in cache. */
size_t farout_source_stride(const struct source *source, size_t row_bytes);

const struct part *farout_source_part(const struct source *source, int64_t position);

/* For messages, such as "row 7". While the files are being read, a rank other than the first knows
 * only where the row is in its file. */
struct row_name {
    char text[48];
};
struct row_name farout_row_name(const struct source *source, const struct part *part,
                                int64_t position);

/* Fails unless `now` describes the part's file as it was when first opened. */
farout_status farout_part_check(const struct part *part, const struct stat *now,
                                farout_error *error);

/* The same for whatever file now has the part's path. It follows reading by other means than lanes.
 */
farout_status farout_part_confirm(const struct part *part, farout_error *error);

/* The bytes that one row takes in its part. */
size_t farout_part_row_bytes(const struct part *part);

/* Copies positions of one part as they are, at most lane_bytes in all: whole rows, or if the part
 * is column-major, `count` values of each column, of which only the `wanted` are filled. */
farout_status farout_part_copy(struct source *source, size_t lane, int64_t first, size_t count,
                               const uint8_t *wanted, char *to, farout_error *error);

/* Puts one value of a loaded column, or of a matrix, as text, into source->id_text. */
farout_status farout_part_format(struct source *source, const struct part *part, int64_t position,
                                 size_t column, size_t *length, farout_error *error);

/* ---- Ids (ids.c) ---- */

/* Appends the record of one row of a batch to `buffer`. `cells` has an entry for each id. */
farout_status farout_ids_pack(const struct source *source, const struct cells *cells, size_t row,
                              struct buffer *buffer, size_t *used, farout_error *error);

/* Adds the columns that have a meaning to the ids that are shown, once all records are packed. */
void farout_ids_show_meanings(struct source *source);

/* As farout_table_id, for any column that is loaded or has its text in the id records. */
farout_status farout_source_text(struct source *source, int64_t row, size_t column,
                                 struct text *text, farout_error *error);

/* How to read that text as a number. */
enum notation farout_source_notation(const struct source *source, int64_t row, size_t column);

#endif
