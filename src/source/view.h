/* A few rows of a part that lies in place, as the cells that a reader would give for them. */
#ifndef FAROUT_SOURCE_VIEW_H
#define FAROUT_SOURCE_VIEW_H

#include "base/pool.h"
#include "source/part_read.h"

struct view {
    struct source *source;
    const struct part *part;
    const uint8_t *wanted; /* for each of the files' columns */
    struct cells *cells;   /* likewise */
    int64_t *rows;         /* the numbers of the rows shown */
    char *values;
    struct pool ids;
};

/* The most rows that a view of the part shows at once. */
size_t farout_view_rows(const struct source *source, const struct part *part);

/* End the view whether or not this succeeds. A view that is zeroed may be ended too. */
farout_status farout_view_start(struct view *view, struct source *source, const struct part *part,
                                const uint8_t *wanted, farout_error *error);
void farout_view_end(struct view *view);

/* Shows positions [first, first + count). Views with different lanes may be read at once, unless
 * they want a store's ids. */
farout_status farout_view_read(struct view *view, size_t lane, int64_t first, size_t count,
                               farout_error *error);

/* Points the cells of a store's wanted ids at those of the first `count` of view->rows. */
farout_status farout_view_read_ids(struct view *view, size_t count, farout_error *error);

#endif
