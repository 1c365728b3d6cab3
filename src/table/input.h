/* The inside of an input, and the files that it stands for. */
#ifndef FAROUT_TABLE_INPUT_H
#define FAROUT_TABLE_INPUT_H

#include "base/error.h"

struct paths {
    char **items;
    size_t count, capacity;
};

/* Files if there are paths; otherwise `values` or `read` gives the rows. */
struct farout_input {
    struct paths paths;
    const void *values;
    farout_read_fn *read;
    void *context;
    farout_type type;
    int64_t rows, columns;
};

/* The input's paths with each folder replaced by the files under it, in order of name. Free the
 * list whether or not this succeeds. */
farout_status farout_input_list(const farout_input *input, struct paths *files,
                                farout_error *error);
void farout_paths_free(struct paths *paths);

#endif
