/* Calls the module's writer, charges the budget for it, and words its failures. */
#include "result/arrow/file.h"

#include "io/module.h"

#include <inttypes.h>

/* What the library holds about each column of the file, besides its values. */
enum { COLUMN_BYTES = 5 * KIB };

static farout_status load(enum arrow_container container, const char *name, const void **module,
                          farout_error *error)
{
    const char *kind = container == CONTAINER_PARQUET ? "to be Parquet" : "to be Arrow";
    return farout_module_load(MODULE_ARROW, name, kind, module, error);
}

farout_status farout_arrow_output_check(enum arrow_container container, const char *name,
                                        farout_error *error)
{
    return load(container, name, &(const void *){NULL}, error);
}

farout_status farout_arrow_output_start(struct arrow_output *output, enum arrow_container container,
                                        const char *name, struct job *job, farout_error *error)
{
    const void *module = NULL;
    farout_status status = load(container, name, &module, error);
    *output =
        (struct arrow_output){module, container, name, .host = {.job = job, .uses_workers = true}};
    return status;
}

void farout_arrow_output_end(struct arrow_output *output)
{
    if (output->writer)
        output->module->destroy(output->writer);
    farout_budget_refund_heap(output->host.job->budget, output->charged);
}

/* Gives a failed call of the module its message. */
static farout_status module_status(const struct arrow_output *output, farout_status status,
                                   farout_error *error)
{
    if (status == FAROUT_OK)
        return FAROUT_OK;
    bool refused = output->host.refusal != FAROUT_OK;
    const char *cause = refused ? output->host.reason.message : output->cause.message;
    return FAROUT_FAIL(error, refused ? output->host.refusal : status, "cannot write %s: %.*s",
                       output->name, (int)strcspn(cause, "\n"), cause);
}

farout_status farout_arrow_output_create(struct arrow_output *output, FILE *stream,
                                         struct ArrowSchema *schema, farout_error *error)
{
    struct budget *budget = output->host.job->budget;
    size_t bytes = (size_t)schema->n_children * COLUMN_BYTES;
    if (farout_budget_charge(budget, bytes, &output->cause) != FAROUT_OK)
        return FAROUT_FAIL(error, FAROUT_ERROR_MEMORY, "cannot write %" PRId64 " columns to %s: %s",
                           schema->n_children, output->name, output->cause.message);
    output->charged = bytes;
    struct arrow_request request = farout_arrow_request(&output->host);
    request.container = output->container;
    request.decoder_bytes = farout_budget_limit(budget) / 8;
    return module_status(
        output, output->module->create(&request, stream, schema, &output->writer, &output->cause),
        error);
}

farout_status farout_arrow_output_append(struct arrow_output *output, struct ArrowArray *batch,
                                         const uint8_t *keep, farout_error *error)
{
    return module_status(
        output, output->module->append(output->writer, batch, keep, &output->cause), error);
}

farout_status farout_arrow_output_release_batches(struct arrow_output *output, farout_error *error)
{
    return module_status(output, output->module->release_batches(output->writer, &output->cause),
                         error);
}

farout_status farout_arrow_output_finish(struct arrow_output *output, farout_error *error)
{
    return module_status(output, output->module->finish(output->writer, &output->cause), error);
}
