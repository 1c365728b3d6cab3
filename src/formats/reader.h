/* What each file format implements. A reader reads one file; the source layer joins files into a
 * table and chooses its columns.
 *
 * A reader either points at a matrix of plain numbers, which is then read in place at random, or
 * gives batches of rows: once and in order, unless it has row groups. A lane is one thread's slot
 * in a reader that decodes in parallel. */
#ifndef FAROUT_FORMATS_READER_H
#define FAROUT_FORMATS_READER_H

#include "formats/row_groups.h"
#include "formats/values.h"
#include "io/stream.h"
#include "job/input.h"

/* With MAX_COLUMNS, these are the documented limits. A reader refuses a file that exceeds one. */
#define MAX_LINE_BYTES ((size_t)64 << 20)
#define MAX_HEADER_BYTES ((size_t)16 << 20)

/* What a column of times or durations counts. It is all 0 for any other column. */
struct time_unit {
    double nanoseconds;
    double origin; /* in seconds since 1970; 0 for a duration */
};

struct column {
    const char *name; /* NULL when the file gives none */
    enum value_type type;
    bool is_index;     /* the file records it as the index of a data frame */
    bool is_partition; /* the names of folders, or a log, give its value for each file */
    bool is_untyped;   /* the file has only gaps in it, and does not show its type or length */
    bool shares_field; /* it is stored with the column before it, as a vector's elements are */
    struct time_unit unit;
    const char *format; /* its type in the Arrow C interface if `type` does not tell it; or NULL */
};

/* What is wanted of a column: a set of these flags, and 0 for nothing. */
enum {
    WANT_NUMBERS = 1, /* only of numeric columns, unless the types are guessed */
    WANT_TEXTS = 2    /* for an id or a category; never asked of VALUE_OTHER */
};

/* One column of a batch. */
struct cells {
    /* For WANT_NUMBERS. The type may be wider than the declared one, provided that the declared one
     * holds the values. NaN and infinities are missing. */
    struct numbers numbers;

    /* For WANT_TEXTS: one for each row, empty when missing. A numeric column may leave this NULL
     * and fill `numbers` in its own type, from which the text is then made exactly. */
    const struct text *texts;
    bool are_decimals; /* `texts` has their exact digits, which `numbers` may have rounded */

    /* NULL, or a byte for each row that is nonzero where the value is missing. */
    const uint8_t *missing;

    /* Text formats only: how many of `numbers` are WORD_VALUE, for cells that are neither numbers
     * nor missing, and the first of those. They are an error only if the column is used. */
    size_t words;
    struct text first_word;
    int64_t first_word_line;
};

/* The text of one cell, which is empty for a gap. `digits` is room to spell a number in. */
static inline struct text cell_text(const struct cells *cells, size_t row,
                                    char digits[NUMBER_TEXT_SIZE])
{
    bool missing = cells->missing && cells->missing[row];
    if (!missing && cells->texts)
        return cells->texts[row];
    bool spelled = !missing && cells->numbers.first;
    return (struct text){digits, spelled ? farout_numbers_format(cells->numbers, row, digits) : 0};
}

/* Whether the row holds a word. The cells must have `numbers`. */
bool farout_cells_have_word(const struct cells *cells, size_t row);
/* The word in a row. It is empty unless the cells have `texts`, or the word is their first. */
struct text farout_cells_word(const struct cells *cells, size_t row);

struct batch {
    size_t rows;
    const struct cells *columns; /* one for each of the file's columns; unwanted ones are ignored */
};

/* Numbers of one type that lie side by side. */
struct matrix_layout {
    enum value_type type;
    bool swapped, column_major;
    /* If not NULL, the numbers are the next bytes of this stream, and are copied to a temporary
     * store. Otherwise they start at `offset` in the input, whose stream must have a size. */
    struct stream *stream;
    int64_t offset;
};

struct reader;

/* Only `close` is called on a reader that has a matrix. */
struct reader_methods {
    /* Called before any batch. `wanted` has an entry for each column, and outlives the batches.
     * `*lanes` arrives as 1; a reader with `claim` may raise it to at most job->threads. */
    farout_status (*start)(struct reader *reader, const uint8_t *wanted, size_t *lanes,
                           farout_error *error);

    /* Optional, for decoding in parallel: assigns the next piece of the file to `lane`, or clears
     * `*found` at the end. Never called twice at once. */
    farout_status (*claim)(struct reader *reader, size_t lane, bool *found, farout_error *error);

    /* Gives a batch that stays valid until the lane's next call. Without `claim` it is the next
     * batch, and 0 rows end the file. With `claim` it is the lane's piece, which may be empty, and
     * different lanes run at once. Calls may come from any thread and must not use job->workers. */
    farout_status (*read)(struct reader *reader, size_t lane, struct batch *batch,
                          farout_error *error);

    void (*close)(struct reader *reader);
};

/* The first member of each format's own state. What it points to lasts until it is closed. */
struct reader {
    const struct reader_methods *methods;
    const struct column *columns; /* a vector column appears as name[0], name[1], ... */
    size_t column_count;
    size_t folder_columns; /* how many of them, at the end, come from the names of folders */
    int64_t rows;          /* -1 when unknown; a matrix in a file must know */
    const struct matrix_layout *matrix; /* NULL for a reader that gives batches */
    struct row_groups *groups;          /* NULL unless it can start from any row */
    bool spare_column;  /* the last column may be no more than a trailing separator */
    bool guessed;       /* the types come from a sample, not from a declaration */
    char delimiter;     /* of delimited text; otherwise 0 */
    bool decimal_comma; /* as guessed from its first lines; may be changed before `start` */
    /* May be set before `start`: the first column's numbers are wanted only to describe it. */
    bool first_is_unused;
};

/* Readers are opened one at a time, unless they have row groups, and may take a quarter of the
 * job's budget. */
struct format {
    const char *name; /* as --format takes it */

    /* Whether a file starts like this format. `head` holds its first FORMAT_HEAD_BYTES, or all of a
     * shorter file, after decompression. NULL for a format that is only ever chosen by name. */
    bool (*recognise)(const char *head, size_t size);

    /* Nothing of `stream` has been consumed; the caller closes it, after the reader. If it sets
     * `*reader`, the caller closes that too, even after a failure. Options such as `dataset` are in
     * job->format. NULL in a build that lacks the library. */
    farout_status (*open)(struct stream *stream, struct job *job, struct reader **reader,
                          farout_error *error);

    const char *package; /* what to install when `open` is NULL, such as "libhdf5-dev" */
};

enum { FORMAT_HEAD_BYTES = 4096 };

/* The reader's next batch in the file's order, on one thread. It has 0 rows at the end. */
farout_status farout_next_batch(struct reader *reader, struct batch *batch, farout_error *error);

/* Refuses a table with no columns, or with more than MAX_COLUMNS. `name` is the file's. */
farout_status farout_check_column_count(const char *name, size_t count, farout_error *error);

#endif
