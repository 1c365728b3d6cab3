/* Opens the next few Parquet files of a table at once. In a table of many small files, reading
 * their footers one after another would take longer than decoding their rows. */
#ifndef FAROUT_SOURCE_OPEN_AHEAD_H
#define FAROUT_SOURCE_OPEN_AHEAD_H

#include "source/load.h"

/* Start it zeroed. */
struct open_ahead {
    struct file_loader *files; /* from `first` on; one that was not opened has no reader */
    size_t first, count;
};

/* Gives `loader` its file's stream and reader if they are open, or can be opened along with those
 * of the next files. `before` is the part that was loaded last, or NULL. */
farout_status farout_open_ahead_take(struct open_ahead *ahead, const struct source *source,
                                     const struct part *before, struct file_loader *loader,
                                     farout_error *error);
void farout_open_ahead_end(struct open_ahead *ahead);

#endif
