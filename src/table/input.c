/* The public descriptions of where rows come from. */
#include "table/input.h"

#include "table/reader.h"
#include "table/table.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DEEPEST_FOLDER = 16 };

static farout_status add_path(struct paths *paths, const char *path, farout_error *error)
{
    if (paths->count == paths->capacity) {
        size_t capacity = 2 * paths->capacity + 4;
        char **items = reallocarray(paths->items, capacity, sizeof *items);
        if (!items)
            return FAROUT_FAIL_MEMORY(error);
        paths->items = items;
        paths->capacity = capacity;
    }
    char *copy = strdup(path);
    if (!copy)
        return FAROUT_FAIL_MEMORY(error);
    paths->items[paths->count++] = copy;
    return FAROUT_OK;
}

void farout_paths_free(struct paths *paths)
{
    for (size_t i = 0; i < paths->count; i++)
        free(paths->items[i]);
    free(paths->items);
    *paths = (struct paths){0};
}

static farout_status new_input(farout_input model, const char *const *paths, size_t count,
                               farout_input **input, farout_error *error)
{
    *input = malloc(sizeof **input);
    if (!*input)
        return FAROUT_FAIL_MEMORY(error);
    **input = model;
    (*input)->paths = (struct paths){0};
    farout_status status = FAROUT_OK;
    for (size_t i = 0; i < count && status == FAROUT_OK; i++)
        status = add_path(&(*input)->paths, paths[i], error);
    if (status != FAROUT_OK) {
        farout_input_free(*input);
        *input = NULL;
    }
    return status;
}

farout_status farout_input_files(const char *const *paths, size_t count, farout_input **input,
                                 farout_error *error)
{
    *input = NULL;
    if (!paths || count == 0)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "an input needs at least one file");
    size_t standard_inputs = 0;
    for (size_t i = 0; i < count; i++) {
        if (!paths[i])
            return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "path %zu is NULL", i);
        standard_inputs += strcmp(paths[i], "-") == 0;
    }
    if (standard_inputs > 1)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "standard input can be read only once");
    return new_input((farout_input){0}, paths, count, input, error);
}

static farout_status new_matrix(farout_input model, farout_input **input, farout_error *error)
{
    *input = NULL;
    int64_t bytes;
    if (model.type != FAROUT_FLOAT32 && model.type != FAROUT_FLOAT64)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "%d is not a farout_type", (int)model.type);
    if (model.rows < 0 || model.columns < 1 || model.columns > (int64_t)MAX_COLUMNS ||
        __builtin_mul_overflow(model.rows, model.columns * (int64_t)sizeof(double), &bytes))
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "a table cannot have %" PRId64 " rows and %" PRId64
                           " columns; it has 1 to %zu columns",
                           model.rows, model.columns, MAX_COLUMNS);
    if (!model.values && !model.read && model.rows > 0)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "the array or callback is NULL");
    return new_input(model, NULL, 0, input, error);
}

farout_status farout_input_array(const void *values, farout_type type, int64_t rows,
                                 int64_t columns, farout_input **input, farout_error *error)
{
    farout_input model = {.values = values, .type = type, .rows = rows, .columns = columns};
    return new_matrix(model, input, error);
}

farout_status farout_input_callback(farout_read_fn *read, void *context, farout_type type,
                                    int64_t rows, int64_t columns, farout_input **input,
                                    farout_error *error)
{
    farout_input model = {
        .read = read, .context = context, .type = type, .rows = rows, .columns = columns};
    return new_matrix(model, input, error);
}

farout_status farout_input_copy(const farout_input *input, farout_input **copy, farout_error *error)
{
    return new_input(*input, (const char *const *)input->paths.items, input->paths.count, copy,
                     error);
}

void farout_input_free(farout_input *input)
{
    if (input)
        farout_paths_free(&input->paths);
    free(input);
}

/* ---- Folders ---- */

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
static farout_status list(const char *path, int depth, struct paths *files, farout_error *error)
{
    if (!is_folder(path))
        return add_path(files, path, error);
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

farout_status farout_input_list(const farout_input *input, struct paths *files, farout_error *error)
{
    *files = (struct paths){0};
    for (size_t i = 0; i < input->paths.count; i++) {
        size_t before = files->count;
        FAROUT_TRY(list(input->paths.items[i], 0, files, error));
        if (files->count == before)
            return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "the folder %s holds no files",
                               input->paths.items[i]);
    }
    return FAROUT_OK;
}

static bool any_is(const struct paths *paths, const char *path)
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

static bool lies_under(const struct paths *folders, const char *path)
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
    struct paths files;
    farout_input_list(input, &files, NULL); /* what cannot be listed will not be read either */
    bool found =
        any_is(&input->paths, path) || any_is(&files, path) || lies_under(&input->paths, path);
    farout_paths_free(&files);
    return found;
}
