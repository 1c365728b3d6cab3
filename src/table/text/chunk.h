/* A stretch of whole records of delimited text, and the cells parsed from it. */
#ifndef FAROUT_TABLE_TEXT_CHUNK_H
#define FAROUT_TABLE_TEXT_CHUNK_H

#include "table/scratch.h"
#include "table/text/dialect.h"

/* What is the same for every chunk of a file. */
struct parsing {
    struct dialect dialect;
    bool declared; /* by a header, so that a line of bare delimiters is a row of gaps */
    const char *file;
    const struct column *columns;
    const uint8_t *wanted;
    size_t number_count, text_count; /* of the columns wanted as each */
    struct budget *budget;
};

struct chunk {
    struct buffer text;
    size_t size, lines;
    int64_t first_line;

    struct buffer numbers, texts;
    struct cells *cells; /* one for each column */

    /* Over all of the lane's chunks: the first line of bare delimiters, and the last row's; or 0.
     */
    int64_t bare_line, last_row_line;
};

farout_status farout_chunk_parse(const struct parsing *parsing, struct chunk *chunk,
                                 struct batch *batch, farout_error *error);

#endif
