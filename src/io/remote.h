/* Objects in S3, whose paths are s3://bucket/key. */
#ifndef FAROUT_IO_REMOTE_H
#define FAROUT_IO_REMOTE_H

#include "base/budget.h"

#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

#define REMOTE_PREFIX "s3://"

static inline bool is_remote(const char *path)
{
    return strncmp(path, REMOTE_PREFIX, strlen(REMOTE_PREFIX)) == 0;
}

/* Like stat, for a file or an object. An object passes for a regular file whose time of change is
 * a hash of its version. That costs a request. */
farout_status farout_path_stat(const char *path, struct stat *status, farout_error *error);

/* Gets each file of a listing. `size` is -1 for one that is not a regular file. */
typedef farout_status file_fn(void *context, const char *path, int64_t size, farout_error *error);

/* Visits every object under the path, in no order. There may be none. */
farout_status farout_remote_list(const char *path, file_fn *visit, void *context,
                                 farout_error *error);

/* An open object. Reads give whichever version is stored at the time, so a reader compares
 * farout_path_stat from before and after them. */
struct remote;

/* `path` must outlive it. Close it whether or not this succeeds. */
farout_status farout_remote_open(const char *path, struct budget *budget, struct remote **remote,
                                 farout_error *error);
/* Accepts NULL. */
void farout_remote_close(struct remote *remote);

int64_t farout_remote_size(const struct remote *remote);

/* Several threads may call this at once, but not beside farout_remote_pull. */
farout_status farout_remote_read(const struct remote *remote, int64_t offset, void *buffer,
                                 size_t size, farout_error *error);

/* Reads in order, and ahead so that requests are few. `*got` is 0 only at the end. */
farout_status farout_remote_pull(struct remote *remote, void *buffer, size_t size, size_t *got,
                                 farout_error *error);

#endif
