/* Finds the files that an input stands for. */
#include "io/input_files.h"

#include "io/file.h"
#include "job/options.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static farout_status add_file(void *files, const char *path, int64_t size, farout_error *error)
{
    (void)size;
    return farout_texts_add(files, path, error);
}

farout_status farout_path_list(const char *path, enum file_order order, struct texts *files,
                               farout_error *error)
{
    int64_t size;
    return farout_is_folder(path, &size) ? farout_folder_list(path, order, add_file, files, error)
                                         : farout_texts_add(files, path, error);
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
    struct texts files = {0};
    for (size_t i = 0; i < input->paths.count; i++)
        if (!is_remote(input->paths.items[i])) /* what cannot be listed will not be read either */
            farout_path_list(input->paths.items[i], ORDER_NUMERIC, &files, NULL);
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
    if (is_remote(path))
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "S3 is only read from; write a local file, and upload that");
    if (farout_run_reads(input, options, path))
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "%s is part of the input, and will not be overwritten", path);
    return farout_output_open(path, output, error);
}
