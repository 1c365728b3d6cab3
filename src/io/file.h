/* Whole reads and writes at an offset. `name` is for messages. */
#ifndef FAROUT_IO_FILE_H
#define FAROUT_IO_FILE_H

#include "base/error.h"

#include <stdbool.h>
#include <sys/stat.h>

/* Fails if the file ends before `bytes` are read. */
farout_status farout_file_read(int file, const char *name, int64_t offset, void *buffer,
                               size_t bytes, farout_error *error);
farout_status farout_file_write(int file, const char *name, int64_t offset, const void *buffer,
                                size_t bytes, farout_error *error);

/* Whether both describe one regular file or folder. */
static inline bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino &&
           (S_ISREG(a->st_mode) || S_ISDIR(a->st_mode));
}

/* The error for an input that no longer holds what it held. */
static inline farout_status refuse_change(const char *name, farout_error *error)
{
    return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s changed while it was being read", name);
}

#endif
