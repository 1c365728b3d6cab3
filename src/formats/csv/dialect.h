/* How a file of delimited text is written, worked out from its first lines. */
#ifndef FAROUT_FORMATS_CSV_DIALECT_H
#define FAROUT_FORMATS_CSV_DIALECT_H

#include "base/text/number.h"
#include "formats/csv/fields.h"
#include "formats/csv/skipped.h"
#include "formats/reader.h"

struct dialect {
    char delimiter;
    enum notation notation;
    bool notation_known;     /* from the first lines or from --decimal */
    size_t width;            /* 0 for a file with no table */
    bool spare_column;       /* a row may lack its last field */
    bool hash_rows;          /* every row starts with # */
    bool starts_with_totals; /* as far as the first lines show */
    bool *numeric;           /* for each column: it starts with no more words than numbers */
    bool *addresses;         /* for each column: it starts mostly with IP addresses */
    const char *na;          /* more marks of a missing value, as --na lists them */
    int64_t first_line;      /* of the data, from 1 */
    struct line_tally skipped[SKIP_KINDS]; /* above that line */
};

/* Consumes what lies above the first data row. `*columns` gets dialect->width entries. Whether or
 * not this succeeds, release that array and the dialect's two, and free each name. The caller may
 * replace the notation that it finds. */
farout_status farout_dialect_sniff(struct stream *stream, struct job *job, struct dialect *dialect,
                                   struct column **columns, farout_error *error);

#endif
