/* File access that finishes short transfers and names what failed. */
#include "io/file.h"

#include <errno.h>
#include <inttypes.h>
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
