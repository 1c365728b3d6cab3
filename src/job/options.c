/* The public functions that make, change and free a set of options. */
#include "job/option_value.h"

#include <stdlib.h>
#include <string.h>

const struct option_record *farout_option_find(const char *name)
{
    for (const struct option_record *option = farout_option_table; option->name; option++)
        if (option->type != OPTION_SHELL && strcmp(option->name, name) == 0)
            return option;
    return NULL;
}

static void reset_all(farout_options *options)
{
    for (const struct option_record *option = farout_option_table; option->name; option++)
        if (option->type != OPTION_SHELL)
            farout_option_reset(options, option);
}

farout_status farout_options_new(farout_options **options, farout_error *error)
{
    *options = calloc(1, sizeof **options);
    if (!*options)
        return FAROUT_FAIL_MEMORY(error);
    reset_all(*options);
    return FAROUT_OK;
}

void farout_options_free(farout_options *options)
{
    if (options)
        reset_all(options);
    free(options);
}

static farout_status check_one_selection(const farout_options *options,
                                         const struct option_record *option, farout_error *error)
{
    for (const struct option_record *other = farout_option_table; other->name; other++)
        if (other != option && other->selection && other->selection == options->outliers.selection)
            return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                               "%s%s and %s%s both say which rows to report: give only one",
                               option_dashes(other), other->name, option_dashes(option),
                               option->name);
    return FAROUT_OK;
}

farout_status farout_options_set(farout_options *options, const char *key, const char *value,
                                 farout_error *error)
{
    if (!options || !key || !value)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "farout_options_set was given NULL");
    const struct option_record *option = farout_option_find(key);
    if (!option)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "unknown option '%s'", key);
    if (option->selection)
        FAROUT_TRY(check_one_selection(options, option, error));
    FAROUT_TRY(farout_option_parse(options, option, value, error));
    if (option->selection)
        options->outliers.selection = option->selection;
    if (option->given)
        *(bool *)((char *)options + option->given) = true;
    return FAROUT_OK;
}

farout_status farout_options_set_reference(farout_options *options, const farout_input *reference,
                                           farout_error *error)
{
    if (!options)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "farout_options_set_reference needs options");
    farout_input *copy = NULL;
    if (reference)
        FAROUT_TRY(farout_input_copy(reference, &copy, error));
    farout_input_free(options->reference);
    options->reference = copy;
    return FAROUT_OK;
}

void farout_options_on_progress(farout_options *options, farout_progress_fn *callback,
                                void *context)
{
    options->callbacks.progress = callback;
    options->callbacks.progress_context = context;
}

void farout_options_on_time_left(farout_options *options, farout_time_left_fn *callback,
                                 void *context)
{
    options->callbacks.time_left = callback;
    options->callbacks.time_left_context = context;
}

void farout_options_on_notice(farout_options *options, farout_notice_fn *callback, void *context)
{
    options->callbacks.notice = callback;
    options->callbacks.notice_context = context;
}

void farout_options_on_cancel(farout_options *options, farout_cancel_fn *callback, void *context)
{
    options->callbacks.cancel = callback;
    options->callbacks.cancel_context = context;
}
