/* How a file of delimited text is written, worked out from its first lines. */
#ifndef FAROUT_TABLE_TEXT_DIALECT_H
#define FAROUT_TABLE_TEXT_DIALECT_H

#include "table/number.h"
#include "table/reader.h"
#include "table/text/fields.h"

struct dialect {
    char delimiter;
    enum notation notation;
    size_t width;       /* 0 for a file with no table */
    bool spare_column;  /* a row may lack its last field */
    bool labelled;      /* the first column is text, which may start with # */
    bool hash_rows;     /* every row does */
    const char *na;     /* more marks of a missing value, as --na lists them */
    int64_t first_line; /* of the data, from 1 */
};

/* Consumes what lies above the first data row. `*columns` gets dialect->width entries; release it,
 * and free each name, whether or not this succeeds. */
farout_status farout_dialect_guess(struct stream *stream, struct job *job, struct dialect *dialect,
                                   struct column **columns, farout_error *error);

/* farout_cell_parse with the dialect's notation and marks. */
enum cell_kind farout_dialect_cell(const struct dialect *dialect, struct text cell, double *value);

/* Whether a line below the header that starts with # is a row after all, as #N/A,1,2 is. */
bool farout_dialect_hash_is_row(const struct dialect *dialect, const char *line, const char *end);

#endif
