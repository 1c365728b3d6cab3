/* A reader over a file that holds several datasets: those chosen, side by side. */
#ifndef FAROUT_FORMATS_ARCHIVE_H
#define FAROUT_FORMATS_ARCHIVE_H

#include "formats/dataset.h"
#include "formats/reader.h"

struct archive;

struct archive_methods {
    farout_status (*list)(struct archive *archive, struct datasets *datasets, farout_error *error);

    /* Follows the rules of a format's `open`. The dataset is one of `parts`, whose readers together
     * get one reader's memory. Where there are several, a matrix must have a stream and lie row by
     * row. */
    farout_status (*open)(struct archive *archive, const struct dataset *dataset, size_t parts,
                          struct reader **reader, farout_error *error);

    /* Called after its readers have been closed. */
    void (*close)(struct archive *archive);
};

/* The first member of the state of each format that holds datasets. */
struct archive {
    const struct archive_methods *methods;
    const char *name;
    struct job *job;
};

/* Follows the rules of a format's `open`. It owns `archive` from here on, even if it fails. */
farout_status farout_archive_open(struct archive *archive, struct reader **reader,
                                  farout_error *error);

#endif
