/* --emit as Parquet. Record batches of Parquet and Arrow pass through as they are, whatever their
 * types; the cells of any other input are made into such batches. */
#include "formats/arrow/arrow_host.h"
#include "io/file.h"
#include "io/module.h"
#include "job/settings/columns.h"
#include "result/emit/added_columns.h"
#include "result/emit/arrow_builder.h"
#include "result/emit/arrow_parts.h"
#include "result/emit/schema_metadata.h"

#include <inttypes.h>

/* What the library holds about each column of the file, besides its values. */
enum { COLUMN_BYTES = 5 * KIB };

struct parquet_output {
    struct emitter *emitter;
    const struct arrow_module *module;
    struct arrow_host host;
    struct parquet_writer *writer;
    size_t charged; /* for the writer's columns */
    farout_error cause;

    struct arrow_parts parts; /* when batches pass through */
    struct arrow_builder builder;
};

farout_status farout_emit_parquet_load(const char *name, const void **module, farout_error *error)
{
    return farout_module_load(MODULE_ARROW, name, "to be Parquet", module, error);
}

/* Gives a failed call of the module its message. */
static farout_status module_status(const struct parquet_output *output, farout_status status,
                                   farout_error *error)
{
    if (status == FAROUT_OK)
        return FAROUT_OK;
    bool refused = output->host.refusal != FAROUT_OK;
    const char *cause = refused ? output->host.reason.message : output->cause.message;
    return FAROUT_FAIL(error, refused ? output->host.refusal : status, "cannot write %s: %.*s",
                       output->emitter->target->name, (int)strcspn(cause, "\n"), cause);
}

static farout_status create(struct parquet_output *output, struct ArrowSchema *schema,
                            farout_error *error)
{
    struct emitter *emitter = output->emitter;
    size_t bytes = (size_t)schema->n_children * COLUMN_BYTES;
    if (farout_budget_charge(emitter->job->budget, bytes, &output->cause) != FAROUT_OK)
        return FAROUT_FAIL(error, FAROUT_ERROR_MEMORY, "cannot write %" PRId64 " columns to %s: %s",
                           schema->n_children, emitter->target->name, output->cause.message);
    output->charged = bytes;
    struct arrow_request request = farout_arrow_request(&output->host);
    request.decoder_bytes = farout_budget_limit(emitter->job->budget) / 8;
    return module_status(output,
                         output->module->create(&request, emitter->target->stream, schema,
                                                &output->writer, &output->cause),
                         error);
}

static farout_status append(struct parquet_output *output, struct ArrowArray *batch,
                            const int64_t *rows, farout_error *error)
{
    struct row_choice choice;
    FAROUT_TRY(
        farout_emitter_choose_rows(output->emitter, rows, (size_t)batch->length, &choice, error));
    FAROUT_TRY(farout_added_batch(output->emitter, choice, batch, error));
    return module_status(
        output, output->module->append(output->writer, batch, choice.keep, &output->cause), error);
}

/* ---- Batches that pass through ---- */

static farout_status copy_part(struct parquet_output *output, const struct part *part,
                               farout_error *error)
{
    FAROUT_TRY(farout_arrow_parts_open(&output->parts, part, error));
    struct ArrowArrayStream *stream = &output->parts.origin->stream;
    for (int64_t done = 0;;) {
        struct ArrowArray batch = {0};
        FAROUT_TRY(
            farout_arrow_check(output->parts.origin, stream->get_next(stream, &batch), error));
        if (!batch.release)
            return done == part->rows ? FAROUT_OK : refuse_change(part->name, error);
        const int64_t *rows;
        farout_status status = farout_rereader_rows(&output->emitter->rereader, part, done,
                                                    (size_t)batch.length, &rows, error);
        done += batch.length;
        if (status == FAROUT_OK)
            status = append(output, &batch, rows, error);
        if (batch.release)
            batch.release(&batch);
        FAROUT_TRY(status);
    }
}

static farout_status pass_through(struct parquet_output *output, struct ArrowSchema *schema,
                                  farout_error *error)
{
    const struct source *source = output->emitter->source;
    struct ArrowSchema whole;
    FAROUT_TRY(farout_added_schema(output->emitter, schema, &whole, error));
    if (source->job->columns->names && (size_t)schema->n_children == source->file_columns) {
        for (size_t c = 0; c < source->file_columns; c++)
            whole.children[c]->name = source->columns[c].name;
        whole.metadata = NULL; /* pandas describes the columns there, by name */
    }
    if (output->emitter->added_width > 0 || output->parts.must_conform)
        FAROUT_TRY(farout_schema_metadata_update(output->emitter, &whole, error));
    FAROUT_TRY(create(output, &whole, error));
    farout_monitor_phase(source->job->monitor, "writing rows", "rows", source->positions);
    for (size_t i = 0; i < source->part_count; i++) {
        if (source->parts[i].rows == 0)
            continue;
        if (output->parts.origin)
            FAROUT_TRY(module_status(
                output, output->module->release_batches(output->writer, &output->cause), error));
        farout_status status = copy_part(output, &source->parts[i], error);
        FAROUT_TRY(farout_part_confirm(&source->parts[i], error));
        FAROUT_TRY(status);
    }
    return FAROUT_OK;
}

/* ---- Batches made of cells ---- */

static farout_status append_built(struct parquet_output *output, farout_error *error)
{
    struct ArrowArray array;
    const int64_t *rows = farout_arrow_builder_take(&output->builder, &array);
    return append(output, &array, rows, error);
}

static farout_status put_batch(void *context, const struct input_batch *batch, farout_error *error)
{
    struct parquet_output *output = context;
    FAROUT_TRY(farout_arrow_builder_add(&output->builder, batch, error));
    return farout_arrow_builder_is_full(&output->builder) ? append_built(output, error) : FAROUT_OK;
}

static farout_status write_cells(struct parquet_output *output, farout_error *error)
{
    FAROUT_TRY(farout_emitter_infer_types(output->emitter, error));
    for (size_t j = 0; j < output->emitter->width; j++)
        if (output->emitter->columns[j].has_long_decimal)
            output->emitter->columns[j].type = VALUE_TEXT;
    struct ArrowSchema schema, whole;
    FAROUT_TRY(farout_arrow_builder_start(&output->builder, output->emitter, &schema, error));
    FAROUT_TRY(farout_added_schema(output->emitter, &schema, &whole, error));
    FAROUT_TRY(create(output, &whole, error));
    FAROUT_TRY(farout_emitter_read(output->emitter, "writing rows", WANT_NUMBERS | WANT_TEXTS,
                                   put_batch, output, error));
    return output->builder.count > 0 ? append_built(output, error) : FAROUT_OK;
}

/* ---- The file ---- */

static farout_status write_file(struct parquet_output *output, farout_error *error)
{
    struct ArrowSchema *schema = &output->parts.schema;
    FAROUT_TRY(farout_arrow_parts_start(&output->parts, error));
    FAROUT_TRY(schema->release ? pass_through(output, schema, error) : write_cells(output, error));
    return module_status(output, output->module->finish(output->writer, &output->cause), error);
}

farout_status farout_emit_parquet(struct emitter *emitter, farout_error *error)
{
    const void *module;
    FAROUT_TRY(farout_emit_parquet_load(emitter->target->name, &module, error));
    struct parquet_output output = {
        .emitter = emitter, .module = module, .host = {.job = emitter->job, .uses_workers = true}};
    output.parts = (struct arrow_parts){.emitter = emitter, .module = module, .host = output.host};
    farout_status status = write_file(&output, error);
    output.module->destroy(output.writer);
    farout_budget_refund_heap(emitter->job->budget, output.charged);
    farout_arrow_parts_end(&output.parts);
    farout_arrow_builder_end(&output.builder);
    return status;
}
