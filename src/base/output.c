/* Writes a file without a name, or failing that under a hidden one, and renames it into place. */
#include "base/output.h"

#include "base/monitor.h"
#include "base/numbers.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_LINKS = 40 }; /* as in Linux */

struct output {
    FILE *stream;
    char path[PATH_MAX];        /* as given, for messages */
    char folder[PATH_MAX];      /* the folder of `target` */
    char target[2 * PATH_MAX];  /* with links resolved; empty when written directly */
    char hidden[PATH_MAX + 32]; /* a name beside `target` for the unfinished file */
    bool has_hidden_name;
};

/* The helpers return false or -1, with errno set. */

static bool names_descriptor(const char *path)
{
    return strcmp(path, "/dev/stdout") == 0 || strcmp(path, "/dev/stderr") == 0 ||
           strncmp(path, "/dev/fd/", 8) == 0;
}

/* So that the file behind a link is replaced, or made, and the link stays. */
static bool follow_links(char path[PATH_MAX])
{
    for (int links = 0; links <= MOST_LINKS; links++) {
        char target[PATH_MAX];
        ssize_t length = readlink(path, target, sizeof target);
        if (length <= 0)
            return true;
        const char *slash = strrchr(path, '/');
        size_t folder = slash && *target != '/' ? (size_t)(slash + 1 - path) : 0;
        errno = ENAMETOOLONG;
        if (folder + (size_t)length >= PATH_MAX)
            return false;
        memcpy(path + folder, target, (size_t)length);
        path[folder + (size_t)length] = '\0';
    }
    errno = ELOOP;
    return false;
}

static bool resolve(struct output *output)
{
    char path[PATH_MAX];
    memcpy(path, output->path, sizeof path);
    if (!follow_links(path))
        return false;
    char *slash = strrchr(path, '/');
    if (slash)
        *slash = '\0';
    if (!realpath(slash == path ? "/" : slash ? path : ".", output->folder))
        return false;
    snprintf(output->target, sizeof output->target, "%s/%s", output->folder,
             slash ? slash + 1 : path);
    uint64_t seed = random_bits((uint64_t)getpid()) ^ (uint64_t)(farout_clock() * 1e9);
    snprintf(output->hidden, sizeof output->hidden, "%s/.farout-%016" PRIx64, output->folder,
             random_bits(seed ^ (uintptr_t)output));
    return true;
}

static int create_unfinished(struct output *output)
{
    int file = -1;
#ifdef O_TMPFILE
    if (access("/proc/self/fd", F_OK) == 0) /* the only way to name such a file later */
        file = open(output->folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
#endif
    if (file < 0) {
        file = open(output->hidden, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666);
        output->has_hidden_name = file >= 0;
    }
    return file;
}

static int open_file(struct output *output)
{
    struct stat old;
    bool exists = stat(output->path, &old) == 0;
    if (!exists && (errno != ENOENT || !*output->path))
        return -1;
    if (exists && (!S_ISREG(old.st_mode) || names_descriptor(output->path)))
        return open(output->path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if ((exists && access(output->path, W_OK) != 0) || !resolve(output))
        return -1;
    int file = create_unfinished(output);
    if (file >= 0 && exists)
        fchmod(file, old.st_mode & 0777); /* a private file stays private */
    return file;
}

farout_status farout_output_open(const char *path, struct output **output, farout_error *error)
{
    *output = NULL;
    if (strlen(path) >= PATH_MAX)
        return FAROUT_FAIL_IO(error, ENAMETOOLONG, "cannot write %.200s...", path);
    struct output *opened = calloc(1, sizeof *opened);
    if (!opened)
        return FAROUT_FAIL_MEMORY(error);
    memcpy(opened->path, path, strlen(path) + 1);
    int file = open_file(opened);
    opened->stream = file < 0 ? NULL : fdopen(file, "w");
    if (opened->stream) {
        *output = opened;
        return FAROUT_OK;
    }
    int number = errno;
    if (file >= 0)
        close(file);
    farout_output_close(opened);
    return FAROUT_FAIL_IO(error, number, "cannot write %s", path);
}

FILE *farout_output_stream(const struct output *output)
{
    return output->stream;
}

/* A link cannot replace a file, so a file without a name takes the hidden one on its way. */
static bool take_hidden_name(struct output *output)
{
    if (!output->has_hidden_name) {
        char link[32];
        snprintf(link, sizeof link, "/proc/self/fd/%d", fileno(output->stream));
        output->has_hidden_name =
            linkat(AT_FDCWD, link, AT_FDCWD, output->hidden, AT_SYMLINK_FOLLOW) == 0;
    }
    return output->has_hidden_name;
}

static bool finish(struct output *output)
{
    if (!output->stream)
        return true;
    errno = EIO; /* stands if the only sign is an earlier write's error flag */
    if (fflush(output->stream) != 0 || ferror(output->stream))
        return false;
    if (!*output->target)
        return true;
    if (!take_hidden_name(output))
        return false;
    int closed = fclose(output->stream); /* where a network file system reports a full disk */
    output->stream = NULL;
    return closed == 0;
}

farout_status farout_output_finish(struct output *output, farout_error *error)
{
    if (!finish(output))
        return FAROUT_FAIL_IO(error, errno, "cannot write %s", output->path);
    return FAROUT_OK;
}

farout_status farout_output_commit(struct output *output, farout_error *error)
{
    FAROUT_TRY(farout_output_finish(output, error));
    if (*output->target && rename(output->hidden, output->target) != 0)
        return FAROUT_FAIL_IO(error, errno, "cannot write %s", output->path);
    output->has_hidden_name = false;
    return FAROUT_OK;
}

void farout_output_close(struct output *output)
{
    if (!output)
        return;
    if (output->stream)
        fclose(output->stream);
    if (output->has_hidden_name)
        unlink(output->hidden);
    free(output);
}

bool farout_output_same(const struct output *a, const struct output *b)
{
    return *a->target && strcmp(a->target, b->target) == 0;
}
