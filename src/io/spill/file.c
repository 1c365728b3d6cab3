/* Creates a temporary file without a name, by O_TMPFILE where the file system has it. */
#include "io/spill/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

static const char *spill_directory(const struct job *job)
{
    if (job->temp_dir)
        return job->temp_dir;
    const char *directory = getenv("TMPDIR");
    if (directory && *directory)
        return directory;
    return access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

farout_status farout_spill_file(const struct job *job, int *file, farout_error *error)
{
    const char *directory = spill_directory(job);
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

double farout_spill_room(const struct job *job)
{
    struct statvfs disk;
    const char *directory = spill_directory(job);
    return access(directory, W_OK) == 0 && statvfs(directory, &disk) == 0
               ? (double)disk.f_bavail * (double)disk.f_frsize
               : 0;
}
