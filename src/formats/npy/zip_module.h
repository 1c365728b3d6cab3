/* What the module around libzip offers: the members of an archive as streams of bytes. Its
 * messages give the cause alone, without the file's name. */
#ifndef FAROUT_FORMATS_NPY_ZIP_MODULE_H
#define FAROUT_FORMATS_NPY_ZIP_MODULE_H

#include "base/error.h"

struct zip_module {
    farout_status (*open)(const char *path, void **archive, int64_t *members, farout_error *error);
    void (*close)(void *archive);
    /* Valid until the archive is closed; NULL if the member has no readable name. */
    const char *(*name)(void *archive, int64_t index);

    farout_status (*open_member)(void *archive, int64_t index, void **member, farout_error *error);
    /* `*got` is 0 only at the end. The read that gives the last byte also tests the checksum. */
    farout_status (*read)(void *member, void *buffer, size_t size, size_t *got,
                          farout_error *error);
    void (*close_member)(void *member);
};

#endif
