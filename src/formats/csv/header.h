/* Where the table of a text file starts, and where its columns' names are. */
#ifndef FAROUT_FORMATS_CSV_HEADER_H
#define FAROUT_FORMATS_CSV_HEADER_H

#include "formats/csv/sample.h"

struct header_layout {
    const char *names; /* the start of the line of names; NULL if no one line has them */
    size_t row_labels; /* the first columns, for which that line has no field */
    size_t first_row;  /* among the sample's records */
    /* The comments that give the names, in `names` or else one to a line; NULL if none do. */
    const char *comments, *comments_end;
};

/* Also sets the dialect's `spare_column`. `line` is the sample's first. */
farout_status farout_header_find(const struct text_sample *sample, struct job *job,
                                 const char *file, int64_t line, struct dialect *dialect,
                                 struct header_layout *header, farout_error *error);

/* Names the columns from comments that list them one to a line (comment_names.c). */
farout_status farout_listed_names_read(const struct header_layout *header, struct column *columns,
                                       size_t width, farout_error *error);

#endif
