/* The files that make a table, and the columns that it has beyond those of its first file: those
 * that folders such as year=2024 name, those that later files add, and those of a Delta log. */
#ifndef FAROUT_FORMATS_LAKE_LAKE_H
#define FAROUT_FORMATS_LAKE_LAKE_H

#include "formats/schema.h"

#include <sys/stat.h>

/* A column that folders' names or a log declare. The files need not hold it. */
struct declared_column {
    const char *name;
    enum value_type type;
    const char *format; /* its type in the Arrow C interface; NULL if it is nested */
    bool is_partition;
};

/* The value that a declared column has in all the rows of a file. */
struct partition_value {
    size_t column;
    const char *text; /* NULL for a gap */
};

struct lake_file {
    int64_t size;         /* -1 if it is not a regular file */
    struct stat identity; /* from before its columns were looked at; all 0 if they were not */
    struct partition_value *values;
    size_t value_count;
};

struct lake {
    struct pool pool;
    struct texts paths;
    struct lake_file *files; /* one for each path */
    size_t file_capacity;

    struct declared_column *declared;
    size_t declared_count, declared_capacity;
    bool has_schema; /* the declared columns are all of the table's, in their order */

    struct schema merged; /* the columns of all the files; empty if the first file's serve */
};

/* ---- Opening (open.c) ---- */

/* Finds the input's files. Close the lake whether or not this succeeds. */
farout_status farout_lake_open(struct lake *lake, const farout_input *input, struct job *job,
                               farout_error *error);
void farout_lake_close(struct lake *lake);

/* ---- Reading (reader.c) ---- */

/* Replaces the reader of a file, if need be, by one that has the table's columns. The caller closes
 * whichever it then has. Several threads may call this at once. */
farout_status farout_lake_adapt(const struct lake *lake, size_t file, struct job *job,
                                struct reader **reader, farout_error *error);

/* The reader that was replaced, or else the one given. */
struct reader *farout_lake_inner(struct reader *reader);

/* ---- Building and looking up (lake.c) ---- */

/* Adds a file with room for so many partition values, which are not yet counted. */
farout_status farout_lake_add_file(struct lake *lake, const char *path, int64_t size, size_t values,
                                   farout_error *error);

/* Gives the index of the declared column of that name, which is added unless there is one. */
farout_status farout_lake_declare(struct lake *lake, struct declared_column column, size_t *index,
                                  farout_error *error);

/* NULL if there is none. */
const struct declared_column *farout_lake_declared(const struct lake *lake, const char *name);

/* The text of a declared column in a file; NULL for a gap. */
const char *farout_lake_value(const struct lake *lake, size_t file,
                              const struct declared_column *column);

/* Copies text with each %XX undone, or gives NULL with a message for FAROUT_ERROR_MEMORY. */
char *farout_unescape_path(struct pool *pool, struct text text, farout_error *error);

#endif
