/* The public descriptions of where rows come from. */
#include "job/input.h"

#include <inttypes.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

farout_status farout_texts_add(struct texts *texts, const char *text, farout_error *error)
{
    if (texts->count == texts->capacity) {
        size_t capacity = 2 * texts->capacity + 4;
        char **items = reallocarray(texts->items, capacity, sizeof *items);
        if (!items)
            return FAROUT_FAIL_MEMORY(error);
        texts->items = items;
        texts->capacity = capacity;
    }
    char *copy = strdup(text);
    if (!copy)
        return FAROUT_FAIL_MEMORY(error);
    texts->items[texts->count++] = copy;
    return FAROUT_OK;
}

void farout_texts_free(struct texts *texts)
{
    for (size_t i = 0; i < texts->count; i++)
        free(texts->items[i]);
    free(texts->items);
    *texts = (struct texts){0};
}

static farout_status keep_if_whole(farout_input **input, farout_status status)
{
    if (status != FAROUT_OK) {
        farout_input_free(*input);
        *input = NULL;
    }
    return status;
}

static farout_status new_input(farout_input model, const char *const *paths, size_t count,
                               farout_input **input, farout_error *error)
{
    *input = malloc(sizeof **input);
    if (!*input)
        return FAROUT_FAIL_MEMORY(error);
    **input = model;
    (*input)->paths = (*input)->protected_files = (struct texts){0};
    farout_status status = FAROUT_OK;
    for (size_t i = 0; i < count && status == FAROUT_OK; i++)
        status = farout_texts_add(&(*input)->paths, paths[i], error);
    return keep_if_whole(input, status);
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

farout_status farout_input_arrow(farout_arrow_fn *open, void *context, farout_input **input,
                                 farout_error *error)
{
    *input = NULL;
    if (!open)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "the callback is NULL");
    return new_input((farout_input){.arrow = open, .context = context}, NULL, 0, input, error);
}

farout_status farout_input_frame(farout_arrow_fn *open, void *context, farout_input **input,
                                 farout_error *error)
{
    FAROUT_TRY(farout_input_arrow(open, context, input, error));
    (*input)->is_frame = true;
    return FAROUT_OK;
}

farout_status farout_input_protect(farout_input *input, const char *path, farout_error *error)
{
    if (!input || !path)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "farout_input_protect was given NULL");
    return farout_texts_add(&input->protected_files, path, error);
}

/* A line starts with "START-END" in hexadecimal, and ends with the path if there is one. */
static bool maps_any(const char *line, const void *const *addresses, size_t count)
{
    enum { HEXADECIMAL = 16 };
    char *dash;
    uintptr_t start = strtoull(line, &dash, HEXADECIMAL);
    uintptr_t end = strtoull(dash + 1, NULL, HEXADECIMAL);
    for (size_t i = 0; i < count; i++)
        if (start <= (uintptr_t)addresses[i] && (uintptr_t)addresses[i] < end)
            return true;
    return false;
}

farout_status farout_list_mapped(const void *const *addresses, size_t count, struct texts *files,
                                 farout_error *error)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return FAROUT_OK;
    farout_status status = FAROUT_OK;
    for (char line[2 * PATH_MAX]; status == FAROUT_OK && fgets(line, sizeof line, maps);) {
        line[strcspn(line, "\n")] = '\0';
        const char *path = strchr(line, '/');
        if (path && maps_any(line, addresses, count))
            status = farout_texts_add(files, path, error);
    }
    fclose(maps);
    return status;
}

farout_status farout_input_protect_mapped(farout_input *input, const void *const *addresses,
                                          size_t count, farout_error *error)
{
    if (!input || (!addresses && count > 0))
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "farout_input_protect_mapped was given NULL");
    return farout_list_mapped(addresses, count, &input->protected_files, error);
}

farout_status farout_input_copy(const farout_input *input, farout_input **copy, farout_error *error)
{
    FAROUT_TRY(new_input(*input, (const char *const *)input->paths.items, input->paths.count, copy,
                         error));
    farout_status status = FAROUT_OK;
    for (size_t i = 0; i < input->protected_files.count && status == FAROUT_OK; i++)
        status = farout_input_protect(*copy, input->protected_files.items[i], error);
    return keep_if_whole(copy, status);
}

farout_status farout_input_append(farout_input **input, const char *path, farout_error *error)
{
    if (*input && (*input)->paths.count > 0)
        return farout_texts_add(&(*input)->paths, path, error);
    farout_input *files;
    FAROUT_TRY(farout_input_files(&path, 1, &files, error));
    farout_input_free(*input);
    *input = files;
    return FAROUT_OK;
}

void farout_input_free(farout_input *input)
{
    if (!input)
        return;
    farout_texts_free(&input->paths);
    farout_texts_free(&input->protected_files);
    free(input);
}
