/* The first lines of a text file, from which its dialect is sniffed. */
#ifndef FAROUT_FORMATS_CSV_SAMPLE_H
#define FAROUT_FORMATS_CSV_SAMPLE_H

#include "formats/csv/dialect.h"
#include "io/spill/spill_buffer.h"

enum { SAMPLE_RECORDS = 200 };

struct sample_record {
    const char *start, *end;
    size_t fields;
    size_t filled;  /* fields that are not empty */
    size_t numbers; /* fields that are numbers in some notation */
    bool ends_empty, after_gap;
};

struct text_sample {
    struct buffer copy;
    const char *start, *end; /* whole lines */
    bool whole;              /* they are the rest of the file */
    bool hash_rows;          /* every row starts with #, so those are not comments */

    /* Set by farout_sample_split: the records, without blank lines and comments, and their usual
     * number of fields. */
    struct sample_record records[SAMPLE_RECORDS];
    size_t count, width;
};

/* Consumes `skip` lines, and copies the next ones without consuming them. */
farout_status farout_sample_take(struct stream *stream, struct job *job, int64_t skip,
                                 struct text_sample *sample, farout_error *error);
void farout_sample_split(struct text_sample *sample, char delimiter);
/* Leaves the sample split by the delimiter that makes the most of it a table of numbers.
 * `*or_tabs` says that it is the comma, but that tabs fit too if the commas are within numbers. */
char farout_sample_find_delimiter(struct text_sample *sample, bool *or_tabs);

#endif
