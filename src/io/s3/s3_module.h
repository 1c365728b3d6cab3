/* What the module around Arrow's S3 file system offers. Any thread may call it. */
#ifndef FAROUT_IO_S3_S3_MODULE_H
#define FAROUT_IO_S3_S3_MODULE_H

#include "base/error.h"

struct s3_object;

struct s3_status {
    int64_t size;
    char version[256]; /* its ETag and the time of its last change */
};

typedef farout_status s3_visit_fn(void *context, const char *path, int64_t size,
                                  farout_error *error);

/* A path is bucket/key. A message gives the cause alone, without the path. */
struct s3_module {
    /* Visits every object under the path, in no order. There may be none. */
    farout_status (*list)(const char *path, s3_visit_fn *visit, void *context, farout_error *error);

    farout_status (*open)(const char *path, struct s3_object **object, struct s3_status *status,
                          farout_error *error);
    /* Fails unless it gets all of the bytes. They are of whichever version is now stored. */
    farout_status (*read)(struct s3_object *object, int64_t offset, void *buffer, size_t size,
                          farout_error *error);
    void (*close)(struct s3_object *object);
};

#endif
