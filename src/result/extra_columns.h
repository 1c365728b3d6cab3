/* The columns that explanations add to a result, in scratch space. */
#ifndef FAROUT_RESULT_EXTRA_COLUMNS_H
#define FAROUT_RESULT_EXTRA_COLUMNS_H

#include "explain/contributions.h"

/* The fields of one cause. The last two are there only if the table has categories. */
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
    size_t caption;       /* its id in the table, or NOT_QUOTED */
    struct field *fields; /* the names are owned, and may repeat */
    size_t width;
    int64_t lines; /* the causes found, counting at least one for each entry */

    struct spill_buffer cells, texts; /* a cell of text holds its offset and length */
    union datum *entry;               /* the one being added */
    size_t filled;
    struct buffer text; /* that entry's, or what was read last */
    size_t text_bytes;
};

static inline size_t annex_width(const struct extra_columns *annex)
{
    return annex ? annex->width : 0;
}

/* For the options "explain" and "top-column". Free `*annex` whether or not this succeeds. */
farout_status farout_extra_columns_new(struct job *job, struct tables tables,
                                       struct extra_columns **annex, farout_error *error);
void farout_extra_columns_free(struct extra_columns *annex);

farout_status farout_extra_columns_add(struct extra_columns *annex, struct finding *finding,
                                       farout_error *error);

/* Gives `count` fields of an entry. Text lasts until text is next read. Numbers alone may be read
 * by any number of threads. */
farout_status farout_extra_columns_read(struct extra_columns *annex, int64_t entry, size_t field,
                                        size_t count, union datum *data, farout_error *error);

#endif
