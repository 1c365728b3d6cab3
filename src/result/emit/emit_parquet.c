/* --emit as Parquet. Record batches of Parquet and Arrow pass through as they are, whatever their
 * types; the cells of any other input are made into such batches. */
#include "formats/arrow/arrow_host.h"
#include "io/file.h"
#include "io/module.h"
#include "job/settings/columns.h"
#include "result/emit/added_columns.h"
#include "result/emit/arrow_builder.h"

struct parquet_output {
    struct emitter *emitter;
    const struct arrow_module *module;
    struct arrow_host host;
    struct parquet_writer *writer;
    farout_error cause;

    /* The part that is open, when batches pass through. */
    struct stream *stream;
    struct arrow_origin *origin;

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

static void close_part(struct parquet_output *output)
{
    if (output->origin)
        farout_arrow_close(output->origin);
    farout_stream_close(output->stream);
    output->origin = NULL;
    output->stream = NULL;
}

static farout_status open_part(struct parquet_output *output, const struct part *part,
                               farout_error *error)
{
    struct rereader *rereader = &output->emitter->rereader;
    close_part(output);
    if (!part->path)
        return farout_arrow_input_open(rereader->source->input, &output->origin, error);
    FAROUT_TRY(farout_rereader_open(rereader, part, &output->stream, error));
    return farout_arrow_file_open(output->stream, &rereader->quiet,
                                  strcmp(part->format, "parquet") == 0, &output->origin, error);
}

static bool same_text(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "") == 0;
}

bool farout_source_is_arrow(const struct source *source)
{
    for (const struct part *part = source->parts; part < source->parts + source->part_count; part++)
        if (part->rows > 0 && !same_text(part->format, "parquet") &&
            !same_text(part->format, "arrow"))
            return false;
    return true;
}

/* Names count only in a struct, since writers differ in what they call a list's elements. */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by the library's limit on nesting */
static bool same_type(const struct ArrowSchema *a, const struct ArrowSchema *b)
{
    if (!same_text(a->format, b->format) || a->n_children != b->n_children ||
        !a->dictionary != !b->dictionary)
        return false;
    for (int64_t i = 0; i < a->n_children; i++)
        if (!same_type(a->children[i], b->children[i]) ||
            (same_text(a->format, "+s") && !same_text(a->children[i]->name, b->children[i]->name)))
            return false;
    return !a->dictionary || same_type(a->dictionary, b->dictionary);
}

/* A field may hold nulls if it may in any of the files. */
/* NOLINTNEXTLINE(misc-no-recursion): likewise */
static void allow_nulls_of(struct ArrowSchema *schema, const struct ArrowSchema *other)
{
    schema->flags |= other->flags & ARROW_FLAG_NULLABLE;
    for (int64_t i = 0; i < schema->n_children; i++)
        allow_nulls_of(schema->children[i], other->children[i]);
}

/* Releases `schema` if the part's own differs from it. */
static farout_status compare_schema(struct parquet_output *output, const struct part *part,
                                    struct ArrowSchema *schema, farout_error *error)
{
    FAROUT_TRY(open_part(output, part, error));
    struct ArrowArrayStream *stream = &output->origin->stream;
    struct ArrowSchema own;
    FAROUT_TRY(farout_arrow_check(output->origin, stream->get_schema(stream, &own), error));
    if (!schema->release) {
        *schema = own;
        return FAROUT_OK;
    }
    if (same_type(schema, &own))
        allow_nulls_of(schema, &own);
    else
        schema->release(schema);
    own.release(&own);
    return FAROUT_OK;
}

/* Leaves `schema` released unless all of the parts are Parquet or Arrow, and have that one. */
static farout_status find_schema(struct parquet_output *output, struct ArrowSchema *schema,
                                 farout_error *error)
{
    const struct source *source = output->emitter->source;
    const struct part *end = source->parts + source->part_count;
    if (!farout_source_is_arrow(source))
        return FAROUT_OK;
    for (const struct part *part = source->parts; part < end; part++) {
        if (part->rows == 0)
            continue;
        FAROUT_TRY(compare_schema(output, part, schema, error));
        if (schema->release)
            continue;
        farout_monitor_notice(source->job->monitor,
                              "%s and %s differ in the types or order of their columns, so --emit "
                              "writes plain numbers and text",
                              source->first_file, part->name);
        break;
    }
    close_part(output);
    return FAROUT_OK;
}

static farout_status copy_part(struct parquet_output *output, const struct part *part,
                               farout_error *error)
{
    FAROUT_TRY(open_part(output, part, error));
    struct ArrowArrayStream *stream = &output->origin->stream;
    for (int64_t done = 0;;) {
        struct ArrowArray batch = {0};
        FAROUT_TRY(farout_arrow_check(output->origin, stream->get_next(stream, &batch), error));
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
    FAROUT_TRY(create(output, &whole, error));
    farout_monitor_phase(source->job->monitor, "writing rows", "rows", source->positions);
    for (size_t i = 0; i < source->part_count; i++) {
        if (source->parts[i].rows == 0)
            continue;
        if (output->origin)
            FAROUT_TRY(module_status(
                output, output->module->release_batches(output->writer, &output->cause), error));
        FAROUT_TRY(copy_part(output, &source->parts[i], error));
    }
    return FAROUT_OK;
}

/* ---- Batches made of cells ---- */

static farout_status put_batch(void *context, const struct input_batch *batch, farout_error *error)
{
    struct parquet_output *output = context;
    struct ArrowArray array;
    FAROUT_TRY(farout_arrow_builder_batch(&output->builder, batch, &array, error));
    return append(output, &array, batch->rows, error);
}

static farout_status write_cells(struct parquet_output *output, farout_error *error)
{
    FAROUT_TRY(farout_emitter_infer_types(output->emitter, error));
    struct ArrowSchema schema, whole;
    FAROUT_TRY(farout_arrow_builder_start(&output->builder, output->emitter, &schema, error));
    FAROUT_TRY(farout_added_schema(output->emitter, &schema, &whole, error));
    FAROUT_TRY(create(output, &whole, error));
    return farout_emitter_read(output->emitter, "writing rows", WANT_NUMBERS | WANT_TEXTS,
                               put_batch, output, error);
}

/* ---- The file ---- */

static farout_status write_file(struct parquet_output *output, struct ArrowSchema *schema,
                                farout_error *error)
{
    FAROUT_TRY(find_schema(output, schema, error));
    FAROUT_TRY(schema->release ? pass_through(output, schema, error) : write_cells(output, error));
    return module_status(output, output->module->finish(output->writer, &output->cause), error);
}

farout_status farout_emit_parquet(struct emitter *emitter, farout_error *error)
{
    const void *module;
    FAROUT_TRY(farout_emit_parquet_load(emitter->target->name, &module, error));
    struct parquet_output output = {.emitter = emitter, .module = module, .host.job = emitter->job};
    struct ArrowSchema schema = {0};
    farout_status status = write_file(&output, &schema, error);
    output.module->destroy(output.writer);
    if (schema.release)
        schema.release(&schema);
    close_part(&output);
    farout_arrow_builder_end(&output.builder);
    return status;
}
