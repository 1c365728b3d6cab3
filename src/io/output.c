/* Writes a file without a name, or failing that under a hidden one. Once its bytes are on the disk
 * it gets its real name, and the folder is written to the disk too. */
#include "io/output.h"

#include "base/monitor.h"
#include "base/numbers.h"
#include "io/file.h"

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
    const char *provisional;    /* NULL, or the name to remove if the output is discarded */
};

bool farout_names_descriptor(const char *path)
{
    return strcmp(path, "/dev/stdout") == 0 || strcmp(path, "/dev/stderr") == 0 ||
           strncmp(path, "/dev/fd/", 8) == 0;
}

/* On failure the static functions return false or -1, with errno set. */

/* Resolves symbolic links, so that the file behind a link is replaced or made, and the link
 * stays. */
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
        output->provisional = file >= 0 ? output->hidden : NULL;
    }
    return file;
}

static int open_file(struct output *output)
{
    struct stat old;
    bool exists = stat(output->path, &old) == 0;
    if (!exists && (errno != ENOENT || !*output->path))
        return -1;
    if (exists && (!S_ISREG(old.st_mode) || farout_names_descriptor(output->path)))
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

/* EINVAL comes from a file system that has no such call. */
static bool sync_file(int file)
{
    return fsync(file) == 0 || errno == EINVAL;
}

static bool flush_to_disk(struct output *output)
{
    errno = EIO; /* stands if the only sign is an earlier write's error flag */
    if (fflush(output->stream) != 0 || ferror(output->stream))
        return false;
    return !*output->target || sync_file(fileno(output->stream));
}

static bool link_as(struct output *output, const char *name)
{
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fileno(output->stream));
    if (linkat(AT_FDCWD, link, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0)
        output->provisional = name;
    return output->provisional;
}

/* Names a nameless file. linkat cannot replace a file, so if the target exists the file takes the
 * hidden name, to be renamed later. */
static bool link_and_close(struct output *output)
{
    if (!*output->target)
        return true;
    if (!output->provisional && !link_as(output, output->target) &&
        (errno != EEXIST || !link_as(output, output->hidden)))
        return false;
    int closed = fclose(output->stream);
    output->stream = NULL;
    return closed == 0;
}

static bool rename_hidden(struct output *output)
{
    if (output->provisional != output->hidden)
        return true;
    if (rename(output->hidden, output->target) != 0)
        return false;
    output->provisional = NULL;
    return true;
}

/* A folder that may be written but not read cannot be opened for this. */
static bool sync_folder(struct output *output)
{
    if (!*output->target)
        return true;
    int folder = open(output->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return errno == EACCES;
    bool synced = sync_file(folder);
    close(folder);
    return synced;
}

farout_status farout_output_commit_all(struct output *const *outputs, size_t count,
                                       farout_error *error)
{
    /* Every file takes each step before any takes the next, so that whatever a full disk can fail
     * comes before the first file is replaced. */
    static bool (*const steps[])(struct output *) = {flush_to_disk, link_and_close, rename_hidden,
                                                     sync_folder};
    for (size_t step = 0; step < COUNT_OF(steps); step++)
        for (size_t i = 0; i < count; i++)
            if (outputs[i] && !steps[step](outputs[i]))
                return FAROUT_FAIL_IO(error, errno, "cannot write %s", outputs[i]->path);
    for (size_t i = 0; i < count; i++)
        if (outputs[i])
            outputs[i]->provisional = NULL;
    return FAROUT_OK;
}

farout_status farout_output_commit(struct output *output, farout_error *error)
{
    return farout_output_commit_all(&output, 1, error);
}

void farout_output_close(struct output *output)
{
    if (!output)
        return;
    if (output->stream)
        fclose(output->stream);
    if (output->provisional)
        unlink(output->provisional);
    free(output);
}

bool farout_output_replaces(const struct output *output, int file)
{
    struct stat old, open;
    return *output->target && stat(output->target, &old) == 0 && fstat(file, &open) == 0 &&
           is_same_file(&old, &open);
}

bool farout_output_same(const struct output *a, const struct output *b)
{
    return (*a->target && strcmp(a->target, b->target) == 0) ||
           (!*a->target && farout_output_replaces(b, fileno(a->stream))) ||
           (!*b->target && farout_output_replaces(a, fileno(b->stream)));
}
