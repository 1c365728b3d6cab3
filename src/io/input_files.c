/* Finds the files that an input stands for. */
#include "io/input_files.h"

#include "io/file.h"
#include "job/options.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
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

static int by_bytes(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by DEEPEST_FOLDER */
static farout_status list(const char *path, enum file_order order, int depth, struct texts *files,
                          farout_error *error)
{
    if (!is_folder(path))
        return farout_texts_add(files, path, error);
    if (depth == DEEPEST_FOLDER)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s: folders nest more than %d deep", path,
                           DEEPEST_FOLDER);
    struct dirent **entries;
    int count = scandir(path, &entries, is_part, order == ORDER_NUMERIC ? versionsort : by_bytes);
    if (count < 0)
        return FAROUT_FAIL_IO(error, errno, "cannot list %s", path);

    farout_status status = FAROUT_OK;
    const char *slash = path[strlen(path) - 1] == '/' ? "" : "/";
    for (int i = 0; i < count; i++) {
        char child[PATH_MAX + NAME_MAX + 2];
        snprintf(child, sizeof child, "%s%s%s", path, slash, entries[i]->d_name);
        if (status == FAROUT_OK)
            status = list(child, order, depth + 1, files, error);
        free(entries[i]);
    }
    free(entries);
    return status;
}

farout_status farout_input_list(const farout_input *input, enum file_order order,
                                struct texts *files, farout_error *error)
{
    *files = (struct texts){0};
    for (size_t i = 0; i < input->paths.count; i++) {
        size_t before = files->count;
        FAROUT_TRY(list(input->paths.items[i], order, 0, files, error));
        if (files->count == before)
            return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "the folder %s holds no files",
                               input->paths.items[i]);
    }
    return FAROUT_OK;
}

static bool is_file(const char *input, const struct stat *wanted)
{
    struct stat status;
    int failed = strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(input, &status);
    return !failed && is_same_file(&status, wanted);
}

static bool any_is(const struct texts *paths, const char *path)
{
    struct stat wanted;
    if (stat(path, &wanted) != 0)
        return false;
    for (size_t i = 0; i < paths->count; i++)
        if (is_file(paths->items[i], &wanted))
            return true;
    return false;
}

/* The folder that `path` is in, as a path that ends in a dot. */
static void folder_of(const char *path, char folder[PATH_MAX])
{
    const char *last = strrchr(path, '/');
    snprintf(folder, PATH_MAX, "%.*s.", last ? (int)(last - path) + 1 : 0, path);
}

static bool lies_under(const struct texts *folders, const char *path)
{
    char parent[PATH_MAX], real[PATH_MAX];
    folder_of(path, parent);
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
    farout_input_list(input, ORDER_NUMERIC, &files,
                      NULL); /* what cannot be listed will not be read either */
    if (input->values)
        farout_list_mapped(&input->values, 1, &files, NULL);
    bool found = any_is(&input->paths, path) || any_is(&files, path) ||
                 any_is(&input->protected_files, path) || lies_under(&input->paths, path);
    farout_texts_free(&files);
    return found;
}

static bool is_checkpoint_file(const char *checkpoint, const char *path)
{
    char folder[PATH_MAX];
    struct stat status;
    folder_of(path, folder);
    return fnmatch("farout-[0-9]*.*", basename(path), 0) == 0 && stat(folder, &status) == 0 &&
           is_file(checkpoint, &status);
}

bool farout_run_reads(const farout_input *input, const farout_options *options, const char *path)
{
    struct stat status;
    return farout_input_contains(input, path) ||
           (options->reference && farout_input_contains(options->reference, path)) ||
           (names_file(&options->columns) && stat(path, &status) == 0 &&
            is_file(names_file(&options->columns), &status)) ||
           (options->checkpoint && is_checkpoint_file(options->checkpoint, path));
}

farout_status farout_open_for_run(const farout_input *input, const farout_options *options,
                                  const char *path, struct output **output, farout_error *error)
{
    *output = NULL;
    if (farout_run_reads(input, options, path))
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "%s is part of the input, and will not be overwritten", path);
    return farout_output_open(path, output, error);
}
