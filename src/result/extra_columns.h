/* The columns that --explain adds to a result. Their values are kept in spill buffers. */
#ifndef FAROUT_RESULT_EXTRA_COLUMNS_H
#define FAROUT_RESULT_EXTRA_COLUMNS_H

#include "io/spill/spill_buffer.h"
#include "result/frame.h"
#include "search/tables.h"

/* The fields of one cause: a column that contributes to an outlier's distance. The last two are
 * there only if the table has categories. */
enum cause_field {
    CAUSE_COLUMN,
    CAUSE_SHARE,
    CAUSE_VALUE,
    CAUSE_TYPICAL,
    CAUSE_CATEGORY,
    CAUSE_TYPICAL_CATEGORY,
    CAUSE_FIELDS
};

/* The fields of one neighbour. Its ids follow. */
enum { NEIGHBOR_ROW, NEIGHBOR_DISTANCE, NEIGHBOR_FIELDS };

/* An entry has the causes, then the neighbours, and then the caption if there is one. */
struct extra_columns {
    size_t causes, cause_width, neighbors, neighbor_width;
    size_t caption;       /* its id in the table, or NO_CAPTION */
    struct field *fields; /* the names are owned, and may repeat */
    size_t width;
    int64_t lines; /* of the aligned table: one for each cause, and at least one for each entry */

    struct spill_buffer cells, texts; /* a cell of text holds its offset and length */
    union datum *entry;               /* the one being added */
    size_t filled;
    struct buffer text; /* that entry's texts, or those that were read last */
};

static inline size_t extra_columns_width(const struct extra_columns *extra)
{
    return extra ? extra->width : 0;
}

/* For the options "explain" and "top-column". End `extra` whether or not this succeeds. */
farout_status farout_extra_columns_start(struct extra_columns *extra, struct job *job,
                                         struct tables tables, farout_error *error);
/* Accepts columns that are all zeros. */
void farout_extra_columns_end(struct extra_columns *extra);

/* An entry is added by putting each of its fields in order, and then ending it. */
static inline void extra_columns_put_number(struct extra_columns *extra, union datum number)
{
    extra->entry[extra->filled++] = number;
}

farout_status farout_extra_columns_put_text(struct extra_columns *extra, struct text text,
                                            farout_error *error);
farout_status farout_extra_columns_end_entry(struct extra_columns *extra, farout_error *error);

/* Gives `count` fields of an entry. Text lasts until text is next read. Numbers alone may be read
 * by any number of threads. */
farout_status farout_extra_columns_read(struct extra_columns *extra, int64_t entry, size_t field,
                                        size_t count, union datum *data, farout_error *error);

#endif
