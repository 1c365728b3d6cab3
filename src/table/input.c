/* Finds the files that an input stands for. */
#include "table/input.h"

#include "table/table.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DEEPEST_FOLDER = 16 };

static bool is_folder(const char *path)
{
    struct stat status;
    return strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* Writers of partitioned tables leave files such as _SUCCESS and .part-0.crc beside the parts. */
static int is_part(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && entry->d_name[0] != '_';
}

static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by DEEPEST_FOLDER */
static farout_status list(const char *path, int depth, struct texts *files, farout_error *error)
{
    if (!is_folder(path))
        return farout_texts_add(files, path, error);
    if (depth == DEEPEST_FOLDER)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s: folders nest more than %d deep", path,
                           DEEPEST_FOLDER);
    struct dirent **entries;
    int count = scandir(path, &entries, is_part, by_name);
    if (count < 0)
        return FAROUT_FAIL_IO(error, errno, "cannot list %s", path);

    farout_status status = FAROUT_OK;
    const char *slash = path[strlen(path) - 1] == '/' ? "" : "/";
    for (int i = 0; i < count; i++) {
        char child[PATH_MAX + NAME_MAX + 2];
        snprintf(child, sizeof child, "%s%s%s", path, slash, entries[i]->d_name);
        if (status == FAROUT_OK)
            status = list(child, depth + 1, files, error);
        free(entries[i]);
    }
    free(entries);
    return status;
}

farout_status farout_input_list(const farout_input *input, struct texts *files, farout_error *error)
{
    *files = (struct texts){0};
    for (size_t i = 0; i < input->paths.count; i++) {
        size_t before = files->count;
        FAROUT_TRY(list(input->paths.items[i], 0, files, error));
        if (files->count == before)
            return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "the folder %s holds no files",
                               input->paths.items[i]);
    }
    return FAROUT_OK;
}

static bool any_is(const struct texts *paths, const char *path)
{
    struct stat wanted, status;
    if (stat(path, &wanted) != 0)
        return false;
    for (size_t i = 0; i < paths->count; i++) {
        const char *item = paths->items[i];
        int failed = strcmp(item, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(item, &status);
        if (!failed && status.st_dev == wanted.st_dev && status.st_ino == wanted.st_ino &&
            (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
            return true;
    }
    return false;
}

static bool lies_under(const struct texts *folders, const char *path)
{
    char parent[PATH_MAX], real[PATH_MAX];
    const char *last = strrchr(path, '/');
    snprintf(parent, sizeof parent, "%.*s.", last ? (int)(last - path) + 1 : 0, path);
    if (!realpath(parent, real))
        return false;
    for (char *end = real + strlen(real); end; end = strrchr(real, '/')) {
        *end = '\0';
        if (any_is(folders, real))
            return true;
    }
    return false;
}

bool farout_input_contains(const farout_input *input, const char *path)
{
    struct texts files;
    farout_input_list(input, &files, NULL); /* what cannot be listed will not be read either */
    bool found =
        any_is(&input->paths, path) || any_is(&files, path) || lies_under(&input->paths, path);
    farout_texts_free(&files);
    return found;
}
