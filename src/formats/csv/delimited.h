/* What the reader of delimited text reports to the source, which settles one notation for all the
 * files of a table. */
#ifndef FAROUT_FORMATS_CSV_DELIMITED_H
#define FAROUT_FORMATS_CSV_DELIMITED_H

#include "formats/csv/marks.h"

/* Flags for the notations and delimiters with which cells were read. */
enum {
    READ_WITH_POINT = 1 << 0, /* points or commas were met, and read in this notation */
    READ_WITH_COMMA = 1 << 1,
    READ_COMMA_DELIMITED = 1 << 2,
    READ_SEMICOLON_DELIMITED = 1 << 3,
    READ_BLANK_DELIMITED = 1 << 4,
    READ_SINGLE_COLUMN = 1 << 5,
    READ_OTHERWISE_DELIMITED = 1 << 6,
    READ_NOT_COMMA_DELIMITED = READ_SEMICOLON_DELIMITED | READ_BLANK_DELIMITED |
                               READ_SINGLE_COLUMN | READ_OTHERWISE_DELIMITED
};

/* What was found in one file, or in several together. */
struct text_findings {
    unsigned circumstances;
    struct mark_example examples[EXAMPLE_KINDS];
    struct line_tally skipped[SKIP_KINDS];
    struct line_tally called_total; /* rows that were kept in spite of their labels */
};

/* These are for a reader of farout_delimited_format. */

/* Before `start`: says that the rows are being read for the search, and whether the cells' marks
 * are to be noted. Returns whether the first lines have shown the notation. */
bool farout_delimited_note_marks(struct reader *reader, bool notes_marks);

/* After the last batch. */
struct text_findings farout_delimited_findings(const struct reader *reader);
uint8_t farout_delimited_marks(const struct reader *reader, size_t column);

/* ---- For ECSV ---- */

/* Delimited text whose header another format has read and consumed. */
struct declared_text {
    const struct column *columns; /* must outlive the reader */
    size_t column_count;
    char delimiter;     /* ' ' stands for runs of blanks */
    int64_t first_line; /* the number, from 1, of the line at the stream's position */
};

/* Follows the rules of a format's `open`. */
farout_status farout_delimited_open_declared(struct stream *stream, struct job *job,
                                             const struct declared_text *declared,
                                             struct reader **reader, farout_error *error);

#endif
