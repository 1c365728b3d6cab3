/* --emit as Parquet or Arrow. Record batches of those formats pass through as they are, whatever
 * their types; the cells of any other input are made into such batches. */
#include "io/file.h"
#include "job/settings/columns.h"
#include "result/arrow/file.h"
#include "result/emit/added_columns.h"
#include "result/emit/arrow_builder.h"
#include "result/emit/arrow_parts.h"
#include "result/emit/schema_metadata.h"

struct batch_writer {
    struct emitter *emitter;
    struct arrow_output file;
    struct arrow_parts parts; /* when batches pass through */
    struct arrow_builder builder;
};

static farout_status create(struct batch_writer *output, struct ArrowSchema *schema,
                            farout_error *error)
{
    return farout_arrow_output_create(&output->file, output->emitter->target->stream, schema,
                                      error);
}

static farout_status append(struct batch_writer *output, struct ArrowArray *batch,
                            const int64_t *rows, farout_error *error)
{
    struct row_choice choice;
    FAROUT_TRY(
        farout_emitter_choose_rows(output->emitter, rows, (size_t)batch->length, &choice, error));
    FAROUT_TRY(farout_added_batch(output->emitter, choice, batch, error));
    return farout_arrow_output_append(&output->file, batch, choice.keep, error);
}

/* ---- Batches that pass through ---- */

static farout_status copy_part(struct batch_writer *output, const struct part *part,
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

static farout_status pass_through(struct batch_writer *output, struct ArrowSchema *schema,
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
            FAROUT_TRY(farout_arrow_output_release_batches(&output->file, error));
        farout_status status = copy_part(output, &source->parts[i], error);
        FAROUT_TRY(farout_part_confirm(&source->parts[i], error));
        FAROUT_TRY(status);
    }
    return FAROUT_OK;
}

/* ---- Batches made of cells ---- */

static farout_status append_built(struct batch_writer *output, farout_error *error)
{
    struct ArrowArray array;
    const int64_t *rows = farout_arrow_builder_take(&output->builder, &array);
    return append(output, &array, rows, error);
}

static farout_status put_batch(void *context, const struct input_batch *batch, farout_error *error)
{
    struct batch_writer *output = context;
    FAROUT_TRY(farout_arrow_builder_add(&output->builder, batch, error));
    return farout_arrow_builder_is_full(&output->builder) ? append_built(output, error) : FAROUT_OK;
}

static farout_status write_cells(struct batch_writer *output, farout_error *error)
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

static farout_status write_file(struct batch_writer *output, farout_error *error)
{
    struct ArrowSchema *schema = &output->parts.schema;
    FAROUT_TRY(farout_arrow_parts_start(&output->parts, error));
    FAROUT_TRY(schema->release ? pass_through(output, schema, error) : write_cells(output, error));
    return farout_arrow_output_finish(&output->file, error);
}

farout_status farout_emit_arrow(struct emitter *emitter, farout_error *error)
{
    const struct emit_target *target = emitter->target;
    struct batch_writer output = {.emitter = emitter};
    farout_status status = farout_arrow_output_start(&output.file, target->format->container,
                                                     target->name, emitter->job, error);
    output.parts = (struct arrow_parts){
        .emitter = emitter, .module = output.file.module, .host = output.file.host};
    if (status == FAROUT_OK)
        status = write_file(&output, error);
    farout_arrow_output_end(&output.file);
    farout_arrow_parts_end(&output.parts);
    farout_arrow_builder_end(&output.builder);
    return status;
}
