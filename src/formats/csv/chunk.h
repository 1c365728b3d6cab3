/* A stretch of whole records of delimited text, and the cells parsed from it. */
#ifndef FAROUT_FORMATS_CSV_CHUNK_H
#define FAROUT_FORMATS_CSV_CHUNK_H

#include "formats/csv/marks.h"
#include "formats/csv/totals.h"
#include "io/spill/spill_buffer.h"

/* The settings that all the chunks of a file share. */
struct parsing {
    struct dialect dialect;
    bool declared;      /* a header declares the columns, so bare delimiters are a row of gaps */
    bool series;        /* bare delimiters, and empty lines between rows, are rows of gaps */
    bool first_reading; /* rows are read for the search */
    bool first_is_used; /* the first column's numbers count, so a word in it is no id */
    bool notes_marks;   /* the notation is not settled, so the cells' marks are noted */
    const char *file;
    const struct column *columns;
    const uint8_t *wanted;
    uint8_t *parsed;                 /* what is wanted, and the numbers that totals need */
    size_t number_count, text_count; /* of the columns parsed as each */
    struct budget *budget;
};

/* How a lane reads one column. Only a cell that could show something new about the notation leaves
 * the fast path, so noting the marks costs almost nothing. */
struct column_state {
    bool fast_path;      /* a plain number is converted where it stands */
    bool only_ambiguous; /* the fast path takes only numbers like 1.234 */
    char mark;           /* the decimal mark that it may have */
    uint8_t marks;       /* of the cells so far */
};

/* What a lane has found in all of its chunks. */
struct lane_findings {
    struct mark_example examples[EXAMPLE_KINDS];
    bool decisive;            /* a wanted column has shown its notation */
    bool used_other_notation; /* a cell was read in the other notation */
};

struct chunk {
    struct buffer text;
    size_t size, held, lines; /* the text goes on to `held`, with the start of the next line */
    int64_t first_line;
    size_t number; /* among the file's chunks */
    bool is_last;

    struct buffer numbers, texts;
    struct buffer starts; /* each row's offset in the text, as a uint32_t, with ENDS_BLOCK */
    struct cells *cells;  /* one for each column */
    size_t rows, capacity;
    bool escaped;                          /* a text has "" or \" for a quote */
    struct line_tally skipped[SKIP_KINDS]; /* its lines that are not rows */

    struct buffer totals; /* the offsets of the records that are totals, in order */
    size_t totals_count;

    struct column_state *states; /* one for each column */
    struct lane_findings findings;
};

#define ENDS_BLOCK ((uint32_t)1 << 30)
#define GAP_ROW ((uint32_t)1 << 31) /* a start for a row that has no record */

/* A chunk other than the last is cut where this much text follows it. */
enum { LOOKAHEAD_BYTES = 16 };

/* Sets the states of a lane's columns before its first chunk. */
void farout_chunk_start(const struct parsing *parsing, struct chunk *chunk);

/* Parses the records that are not listed as totals. It leaves the text as it is, and so can be
 * called again. */
farout_status farout_chunk_parse(const struct parsing *parsing, struct chunk *chunk,
                                 farout_error *error);

farout_status farout_chunk_list_totals(const struct parsing *parsing, struct chunk *chunk,
                                       uint32_t offset, farout_error *error);

/* Completes the cells, which changes the text. */
struct batch farout_chunk_finish(const struct parsing *parsing, struct chunk *chunk);

/* ---- One record (record.c) ---- */

struct parser {
    const struct parsing *parsing;
    struct chunk *chunk;
    const char *end;
    farout_error *error;
    bool wrong_width; /* a record was refused for its width */

    /* The last place whose line was asked for, so that each line feed is counted once. */
    const char *counted;
    int64_t line;
};

int64_t farout_parser_line(struct parser *parser, const char *at);

/* Adds the record at `*next`, which may reach as far as `end`, as a row, and moves past it. */
farout_status farout_record_parse(struct parser *parser, const char **next, const char *end);

#endif
