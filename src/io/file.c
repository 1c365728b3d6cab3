/* File access that finishes short transfers and names what failed. */
#include "io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

farout_status farout_file_read(int file, const char *name, int64_t offset, void *buffer,
                               size_t bytes, farout_error *error)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t got = pread(file, (char *)buffer + done, bytes - done, offset + (int64_t)done);
        if (got == 0)
            return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s ends early, before byte %" PRId64,
                               name, offset + (int64_t)bytes);
        if (got < 0 && errno != EINTR)
            return FAROUT_FAIL_IO(error, errno, "cannot read %s", name);
        done += got > 0 ? (size_t)got : 0;
    }
    return FAROUT_OK;
}

farout_status farout_file_write(int file, const char *name, int64_t offset, const void *buffer,
                                size_t bytes, farout_error *error)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t put =
            pwrite(file, (const char *)buffer + done, bytes - done, offset + (int64_t)done);
        if (put < 0 && errno != EINTR)
            return FAROUT_FAIL_IO(error, errno, "cannot write %s", name);
        done += put > 0 ? (size_t)put : 0;
    }
    return FAROUT_OK;
}

static const char *default_directory(void)
{
    const char *directory = getenv("TMPDIR");
    if (directory && *directory)
        return directory;
    return access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

farout_status farout_file_temporary(const char *directory, int *file, farout_error *error)
{
    if (!directory)
        directory = default_directory();
#ifdef O_TMPFILE
    *file = open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (*file >= 0)
        return FAROUT_OK;
#endif
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/farout-XXXXXX", directory);
    *file = mkostemp(path, O_CLOEXEC);
    if (*file < 0)
        return FAROUT_FAIL_IO(error, errno, "cannot create a temporary file in %s (see --temp-dir)",
                              directory);
    unlink(path);
    return FAROUT_OK;
}
