/* A part is the rows of one file, or the caller's, as a matrix. A file that is a plain matrix is
 * read in place, and one of row groups is decoded where it lies (see groups/groups.h). Any other is
 * parsed once into the source's spill buffer. */
#ifndef FAROUT_SOURCE_PART_H
#define FAROUT_SOURCE_PART_H

#include "formats/reader.h"

#include <sys/stat.h>

enum place { PLACE_FILE, PLACE_ARRAY, PLACE_CALLBACK, PLACE_SPILL, PLACE_GROUPS };

#define NO_ID_INDEX INT64_MIN

struct part {
    const char *name, *path, *format; /* a caller's own rows have no path */
    size_t file;                      /* its index among the source's files */
    char delimiter;                   /* of delimited text; otherwise 0 */
    bool decimal_comma;
    int64_t first, rows; /* its positions, which may start before the shard and end after it */

    enum place place;
    struct matrix_layout layout;
    size_t width;
    struct stat identity; /* of the file when it was first opened */
    int copy;             /* the descriptor of a pipe's temporary copy, if `path` is `copy_path` */
    char copy_path[32];

    bool compact;     /* it is parsed or decoded, and holds the loaded columns only */
    bool fits_float;  /* if so, whether float32 holds all of those but the keys of categories */
    bool records;     /* each row is a record of a prepared store */
    int64_t id_index; /* its offset in the source's id index, or NO_ID_INDEX */
};

size_t farout_part_row_bytes(const struct part *part);

/* Values of the part's matrix that have been read to `first`, and lie `stride` bytes apart. */
static inline struct numbers part_numbers(const struct part *part, const char *first, size_t stride)
{
    return (struct numbers){first, stride, part->layout.type, part->layout.swapped};
}

/* Fails unless `now` describes the part's file as it was when first opened. */
farout_status farout_part_check(const struct part *part, const struct stat *now,
                                farout_error *error);

/* The same for whatever file now has the part's path. Call it after reading other than by lanes. */
farout_status farout_part_confirm(const struct part *part, farout_error *error);

#endif
