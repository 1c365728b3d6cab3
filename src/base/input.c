/* The public descriptions of where rows come from. */
#include "base/input.h"

#include <inttypes.h>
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

static farout_status new_input(farout_input model, const char *const *paths, size_t count,
                               farout_input **input, farout_error *error)
{
    *input = malloc(sizeof **input);
    if (!*input)
        return FAROUT_FAIL_MEMORY(error);
    **input = model;
    (*input)->paths = (struct texts){0};
    farout_status status = FAROUT_OK;
    for (size_t i = 0; i < count && status == FAROUT_OK; i++)
        status = farout_texts_add(&(*input)->paths, paths[i], error);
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

farout_status farout_input_arrow(farout_arrow_fn *open, void *context, farout_input **input,
                                 farout_error *error)
{
    *input = NULL;
    if (!open)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "the callback is NULL");
    return new_input((farout_input){.arrow = open, .context = context}, NULL, 0, input, error);
}

farout_status farout_input_copy(const farout_input *input, farout_input **copy, farout_error *error)
{
    return new_input(*input, (const char *const *)input->paths.items, input->paths.count, copy,
                     error);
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
    if (input)
        farout_texts_free(&input->paths);
    free(input);
}
