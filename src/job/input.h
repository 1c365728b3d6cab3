/* The inside of an input. */
#ifndef FAROUT_JOB_INPUT_H
#define FAROUT_JOB_INPUT_H

#include "base/error.h"

#include <stdbool.h>

#define MAX_COLUMNS ((size_t)1 << 20)

struct texts {
    char **items;
    size_t count, capacity;
};

/* Files if there are paths; otherwise `values`, `read` or `arrow` gives the rows. */
struct farout_input {
    struct texts paths;
    struct texts protected_files; /* other files that no output may replace */
    const void *values;
    farout_read_fn *read;
    farout_arrow_fn *arrow;
    bool is_frame; /* the batches of `arrow` may all be held */
    void *context;
    farout_type type;
    int64_t rows, columns;
};

/* A copy that shares nothing with `input` but a caller's array or callback. */
farout_status farout_input_copy(const farout_input *input, farout_input **copy,
                                farout_error *error);
/* Adds a file. An input that is NULL, an array or a callback is replaced. */
farout_status farout_input_append(farout_input **input, const char *path, farout_error *error);

/* Adds to `files` the path of each file that is mapped at one of the addresses. */
farout_status farout_list_mapped(const void *const *addresses, size_t count, struct texts *files,
                                 farout_error *error);

farout_status farout_texts_add(struct texts *texts, const char *text, farout_error *error);
void farout_texts_free(struct texts *texts);

#endif
