/* Finds the schema that holds all of the parts, and has the module convert each to it. */
#include "result/emit/arrow_parts.h"

#include "formats/arrow/arrow_unowned.h"
#include "job/settings/columns.h"
#include "source/part_reader.h"

/* ---- One part ---- */

static void close_part(struct arrow_parts *parts)
{
    if (parts->origin)
        farout_arrow_close(parts->origin);
    farout_stream_close(parts->stream);
    parts->origin = NULL;
    parts->stream = NULL;
}

static farout_status open_stored(struct arrow_parts *parts, const struct part *part,
                                 farout_error *error)
{
    struct rereader *rereader = &parts->emitter->rereader;
    close_part(parts);
    if (!part->path)
        return farout_arrow_input_open(rereader->source->input, &parts->origin, error);
    FAROUT_TRY(farout_part_stream_open(part, &rereader->quiet, &parts->stream, error));
    return farout_arrow_file_open(parts->stream, &rereader->quiet,
                                  strcmp(part->format, "parquet") == 0, &parts->origin, error);
}

farout_status farout_arrow_parts_open(struct arrow_parts *parts, const struct part *part,
                                      farout_error *error)
{
    FAROUT_TRY(open_stored(parts, part, error));
    if (!parts->must_conform)
        return FAROUT_OK;
    const struct lake *lake = &parts->emitter->source->lake;
    struct ArrowSchema schema = parts->schema;
    for (int64_t i = 0; i < schema.n_children; i++) {
        const struct declared_column *column = farout_lake_declared(lake, schema.children[i]->name);
        parts->values[i] = column ? farout_lake_value(lake, part->file, column) : NULL;
    }
    struct arrow_request request = farout_arrow_request(&parts->host);
    farout_error cause;
    parts->casts = false;
    if (parts->module->conform(&request, &parts->origin->stream, &schema, parts->values,
                               &parts->casts, &cause) != FAROUT_OK)
        return parts->origin->fail(parts->origin, cause.message, error);
    return FAROUT_OK;
}

/* ---- What the files hold ---- */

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

/* Releases `parts->stored` if it cannot be made to hold the part's fields too. */
static farout_status add_stored(struct arrow_parts *parts, const struct part *part,
                                farout_error *error)
{
    const struct source *source = parts->emitter->source;
    FAROUT_TRY(open_stored(parts, part, error));
    struct ArrowArrayStream *stream = &parts->origin->stream;
    struct ArrowSchema own, *stored = &parts->stored;
    FAROUT_TRY(farout_arrow_check(parts->origin, stream->get_schema(stream, &own), error));
    if (!stored->release) {
        *stored = own;
        return FAROUT_OK;
    }
    if (same_type(stored, &own)) {
        allow_nulls_of(stored, &own);
    } else if (source->job->columns->names && !source->lake.has_schema) { /* joined by position */
        stored->release(stored);
    } else {
        parts->must_conform = true;
        parts->module->unify(stored, &own);
    }
    if (own.release)
        own.release(&own);
    return FAROUT_OK;
}

/* ---- The table's schema ---- */

static struct ArrowSchema *stored_field(const struct arrow_parts *parts, const char *name)
{
    for (int64_t i = 0; i < parts->stored.n_children; i++)
        if (same_text(parts->stored.children[i]->name, name))
            return parts->stored.children[i];
    return NULL;
}

/* A log's plain types count. Those that the names of folders suggest yield to a file's own. */
static farout_status add_declared(struct arrow_parts *parts, const struct declared_column *column,
                                  farout_error *error)
{
    struct ArrowSchema *stored = stored_field(parts, column->name), *field;
    if (stored && !parts->emitter->source->lake.has_schema)
        return FAROUT_OK;
    FAROUT_TRY(POOL_TAKE(&parts->emitter->pool, field, 1, error));
    *field = (struct ArrowSchema){.format = column->format ? column->format : "n",
                                  .name = column->name,
                                  .flags = ARROW_FLAG_NULLABLE,
                                  .release = release_unowned_schema};
    parts->schema.children[parts->schema.n_children++] = stored && !column->format ? stored : field;
    parts->must_conform = true;
    return FAROUT_OK;
}

static farout_status make_schema(struct arrow_parts *parts, farout_error *error)
{
    const struct lake *lake = &parts->emitter->source->lake;
    struct ArrowSchema *schema = &parts->schema;
    size_t most = (size_t)parts->stored.n_children + lake->declared_count;
    *schema = parts->stored;
    schema->release = release_unowned_schema;
    schema->n_children = lake->has_schema ? 0 : parts->stored.n_children;
    parts->must_conform |= lake->has_schema;
    FAROUT_TRY(POOL_TAKE(&parts->emitter->pool, schema->children, most, error));
    FAROUT_TRY(POOL_TAKE(&parts->emitter->pool, parts->values, most, error));
    for (int64_t i = 0; i < schema->n_children; i++)
        schema->children[i] = parts->stored.children[i];
    for (size_t i = 0; i < lake->declared_count; i++)
        FAROUT_TRY(add_declared(parts, &lake->declared[i], error));
    return FAROUT_OK;
}

/* A wider type may still not hold every value, as float64 does not those of int64. A fault of
 * another kind will be met again, and reported, when the part is read as cells. */
static bool converts(struct arrow_parts *parts, const struct part *part)
{
    farout_error ignored;
    if (farout_arrow_parts_open(parts, part, &ignored) != FAROUT_OK)
        return false;
    for (struct ArrowArrayStream *stream = &parts->origin->stream; parts->casts;) {
        struct ArrowArray batch = {0};
        if (farout_monitor_check(parts->host.job->monitor, &ignored) != FAROUT_OK ||
            stream->get_next(stream, &batch) != 0)
            return false;
        if (!batch.release)
            break;
        batch.release(&batch);
    }
    return true;
}

static farout_status give_up(struct arrow_parts *parts, const struct part *part,
                             farout_error *error)
{
    struct monitor *monitor = parts->host.job->monitor;
    parts->schema.release = NULL;
    FAROUT_TRY(farout_monitor_check(monitor, error));
    farout_monitor_notice(
        monitor,
        "%s differs from the other files in the types or order of its columns, so "
        "--emit writes plain numbers and text",
        part->name);
    return FAROUT_OK;
}

static farout_status find_schema(struct arrow_parts *parts, farout_error *error)
{
    const struct source *source = parts->emitter->source;
    const struct part *end = source->parts + source->part_count;
    for (const struct part *part = source->parts; part < end; part++) {
        if (part->rows == 0)
            continue;
        FAROUT_TRY(add_stored(parts, part, error));
        if (!parts->stored.release)
            return give_up(parts, part, error);
    }
    FAROUT_TRY(make_schema(parts, error));
    for (const struct part *part = source->parts; parts->must_conform && part < end; part++)
        if (part->rows > 0 && !converts(parts, part))
            return give_up(parts, part, error);
    return FAROUT_OK;
}

farout_status farout_arrow_parts_start(struct arrow_parts *parts, farout_error *error)
{
    if (farout_source_is_arrow(parts->emitter->source))
        FAROUT_TRY(find_schema(parts, error));
    close_part(parts);
    return FAROUT_OK;
}

void farout_arrow_parts_end(struct arrow_parts *parts)
{
    if (parts->stored.release)
        parts->stored.release(&parts->stored);
    close_part(parts);
}
