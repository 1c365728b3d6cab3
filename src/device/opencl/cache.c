/* A cache file holds the binary, its whole key, and a checksum of the binary. */
#include "device/opencl/cache.h"

#include "base/checksum.h"
#include "io/file.h"
#include "io/output.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool path_for(const char *key, char path[PATH_MAX])
{
    const char *cache = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");
    bool named = cache && *cache == '/';
    if (!named && !(home && *home == '/'))
        return false;
    return snprintf(path, PATH_MAX, "%s%s/farout/%08x.opencl", named ? cache : home,
                    named ? "" : "/.cache", farout_checksum(0, key, strlen(key))) < PATH_MAX;
}

/* Checks the key and the checksum, as a driver may crash on a foreign or damaged binary. */
static bool is_intact(const unsigned char *content, size_t size, const char *key)
{
    uint32_t checksum = farout_checksum(0, content, size);
    return memcmp(content + size, key, strlen(key)) == 0 &&
           memcmp(content + size + strlen(key), &checksum, sizeof checksum) == 0;
}

unsigned char *farout_cache_find(const char *key, size_t *size)
{
    char path[PATH_MAX];
    int file = path_for(key, path) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        return NULL;
    struct stat status;
    size_t trailer = strlen(key) + sizeof(uint32_t);
    size_t bytes = fstat(file, &status) == 0 ? (size_t)status.st_size : 0;
    unsigned char *content = bytes > trailer ? malloc(bytes) : NULL;
    *size = bytes - trailer;
    if (content && (farout_file_read(file, path, 0, content, bytes, NULL) ||
                    !is_intact(content, *size, key))) {
        free(content);
        content = NULL;
    }
    close(file);
    return content;
}

static void make_folders(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        mkdir(path, 0700);
        *slash = '/';
    }
}

void farout_cache_keep(const char *key, const unsigned char *binary, size_t size)
{
    char path[PATH_MAX];
    struct output *output;
    if (!path_for(key, path))
        return;
    make_folders(path);
    if (farout_output_open(path, &output, NULL) != FAROUT_OK)
        return;
    FILE *stream = farout_output_stream(output);
    uint32_t checksum = farout_checksum(0, binary, size);
    if (fwrite(binary, size, 1, stream) == 1 && fputs(key, stream) >= 0 &&
        fwrite(&checksum, sizeof checksum, 1, stream) == 1)
        (void)farout_output_commit(output, NULL);
    farout_output_close(output);
}
