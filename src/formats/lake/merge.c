/* Joins the columns of the files by name, in the order in which they first appear or in that of a
 * log. The elements of a vector stay together, as one field. */
#include "formats/lake/merge.h"

#include "base/text/number_scan.h"
#include "formats/registry.h"
#include "io/remote.h"
#include "job/settings/columns.h"
#include "job/settings/format.h"

/* A column, or the columns of a vector. */
struct field {
    struct text name;
    struct column *columns;
    size_t count;
    size_t first_file, last_file, files; /* that have it */
    bool is_ragged;                      /* its length differs between the files */
};

/* One file's columns, which a worker fetches. */
struct header {
    struct schema schema;
    bool is_fetched, is_other; /* in its format */
};

struct merger {
    struct lake *lake;
    struct job *job;
    struct header *headers; /* of the files from `first` on */
    size_t header_count, first;

    struct schema names; /* owns the names of the fields' columns */
    struct field *fields;
    size_t count, capacity;
    size_t files; /* those with any column */
    bool differ, has_other_format;
};

/* ---- Fetching ---- */

static farout_status copy_columns(const struct merger *merger, struct stream *stream,
                                  struct header *header, farout_error *error)
{
    struct job *job = merger->job;
    const struct format *format = &farout_parquet_format; /* as a log's files must be */
    if (!merger->lake->has_schema)
        FAROUT_TRY(farout_format_choose(stream, job->format->format, &format, error));
    header->is_other = format != &farout_parquet_format && format != &farout_arrow_format;
    if (header->is_other)
        return FAROUT_OK;
    struct reader *reader = NULL;
    farout_status status = format->open(stream, job, &reader, error);
    for (size_t c = 0; status == FAROUT_OK && c < reader->column_count; c++)
        status = farout_schema_add_copy(&header->schema, &reader->columns[c], error);
    if (reader)
        reader->methods->close(reader);
    return status;
}

static farout_status fetch(struct merger *merger, size_t index, farout_error *error)
{
    struct header *header = &merger->headers[index];
    const char *path = merger->lake->paths.items[merger->first + index];
    farout_schema_end(&header->schema);
    *header = (struct header){.schema = farout_schema_start(path, merger->job->budget)};
    struct lake_file *file = &merger->lake->files[merger->first + index];
    if (!file->identity.st_mode)
        FAROUT_TRY(farout_path_stat(path, &file->identity, error));
    header->is_fetched = file->identity.st_size == 0 && !merger->lake->has_schema;
    if (header->is_fetched)
        return FAROUT_OK;
    struct stream *stream;
    FAROUT_TRY(farout_stream_open(path, merger->job, &stream, error));
    farout_status status = copy_columns(merger, stream, header, error);
    farout_stream_close(stream);
    header->is_fetched = status == FAROUT_OK;
    return status;
}

/* A file that fails, as it may for want of memory beside the others, is tried again alone. */
static farout_status try_fetch(void *context, size_t index, size_t worker, farout_error *error)
{
    (void)worker, (void)error;
    fetch(context, index, &(farout_error){0});
    return FAROUT_OK;
}

/* ---- Joining ---- */

/* The name up to its first index, as in flux[3]. */
static struct text field_name(const struct column *column)
{
    const char *name = column->name ? column->name : "", *end = name;
    while (*end && !(*end == '[' && is_digit(end[1])))
        end++;
    return (struct text){name, (size_t)(end - name)};
}

static bool same_text(struct text a, struct text b)
{
    return a.length == b.length && memcmp(a.bytes, b.bytes, a.length) == 0;
}

static struct field field_at(const struct schema *schema, size_t first)
{
    struct field field = {field_name(&schema->columns[first]), &schema->columns[first], .count = 1};
    while (field.name.bytes[field.name.length] && first + field.count < schema->count &&
           same_text(field_name(&field.columns[field.count]), field.name))
        field.count++;
    return field;
}

static bool same_shape(const struct field *a, const struct field *b)
{
    const char *x = a->columns[a->count - 1].name, *y = b->columns[b->count - 1].name;
    return a->count == b->count && strcmp(x ? x : "", y ? y : "") == 0;
}

static farout_status take_columns(struct merger *merger, struct field *field,
                                  const struct field *own, farout_error *error)
{
    struct pool *pool = &merger->names.pool;
    FAROUT_TRY(POOL_TAKE(pool, field->columns, own->count, error));
    for (size_t c = 0; c < own->count; c++) {
        FAROUT_TRY(farout_schema_add_copy(&merger->names, &own->columns[c], error));
        field->columns[c] = merger->names.columns[merger->names.count - 1];
    }
    field->count = own->count;
    field->name = field_name(field->columns);
    return FAROUT_OK;
}

/* The first field of that name that the file has not yet matched, or NULL. */
static struct field *find_field(struct merger *merger, struct text name, size_t file, size_t guess)
{
    for (size_t step = 0; step < merger->count; step++) {
        struct field *field = &merger->fields[(guess + step) % merger->count];
        if (field->last_file != file && same_text(field->name, name))
            return field;
    }
    return NULL;
}

static farout_status add_field(struct merger *merger, const struct field *own, size_t file,
                               farout_error *error)
{
    struct field *fields = farout_grow(merger->job->budget, merger->fields, &merger->capacity,
                                       merger->count + 1, sizeof *fields, error);
    if (!fields)
        return FAROUT_ERROR_MEMORY;
    merger->fields = fields;
    fields[merger->count] = (struct field){.first_file = file, .last_file = file, .files = 1};
    return take_columns(merger, &fields[merger->count++], own, error);
}

static farout_status update_field(struct merger *merger, struct field *field,
                                  const struct field *own, size_t file, farout_error *error)
{
    char *const *paths = merger->lake->paths.items;
    bool had_type = !field->columns->is_untyped, has_type = !own->columns->is_untyped;
    field->last_file = file;
    field->files++;
    merger->differ |= had_type != has_type || !same_shape(field, own);
    if (has_type && !had_type) {
        field->first_file = file;
        return take_columns(merger, field, own, error);
    }
    if (!has_type || field->is_ragged || same_shape(field, own))
        return FAROUT_OK;
    field->is_ragged = true;
    farout_monitor_notice(merger->job->monitor,
                          "column %.*s is no vector, since its length differs between %s and %s",
                          (int)field->name.length, field->name.bytes, paths[field->first_file],
                          paths[file]);
    return FAROUT_OK;
}

static farout_status join_file(struct merger *merger, const struct schema *schema, size_t file,
                               farout_error *error)
{
    size_t known = merger->count, matched = 0, place = 0;
    for (size_t c = 0; c < schema->count; place++) {
        struct field own = field_at(schema, c);
        struct field *field = known > 0 ? find_field(merger, own.name, file, place) : NULL;
        matched += field != NULL;
        FAROUT_TRY(field ? update_field(merger, field, &own, file, error)
                         : add_field(merger, &own, file, error));
        c += own.count;
    }
    merger->files++;
    merger->differ |= known > 0 && (matched < known || matched < place);
    if (known == 0 || matched > 0 || merger->lake->has_schema)
        return FAROUT_OK;
    return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                       "%s has no column in common with %s; give --names to join the files by "
                       "position",
                       schema->file, merger->lake->paths.items[merger->fields->first_file]);
}

static farout_status join_header(struct merger *merger, size_t index, farout_error *error)
{
    const struct header *header = &merger->headers[index];
    if (!header->is_fetched)
        FAROUT_TRY(fetch(merger, index, error));
    if (header->is_other && merger->differ)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "%s is neither Parquet nor Arrow, so it cannot join files whose columns "
                           "differ",
                           header->schema.file);
    merger->has_other_format |= header->is_other;
    return header->schema.count > 0
               ? join_file(merger, &header->schema, merger->first + index, error)
               : FAROUT_OK;
}

/* The first file is fetched alone, since it may show that the table is of another format. */
static farout_status join_files(struct merger *merger, farout_error *error)
{
    size_t total = merger->lake->paths.count;
    for (size_t count = 1; merger->first < total && !merger->has_other_format;) {
        FAROUT_TRY(farout_workers_run(merger->job->workers, count, try_fetch, merger, error));
        for (size_t i = 0; i < count && !merger->has_other_format; i++)
            FAROUT_TRY(join_header(merger, i, error));
        farout_monitor_advance(merger->job->monitor, (int64_t)count);
        merger->first += count;
        count = min_size(total - merger->first, merger->header_count);
    }
    return FAROUT_OK;
}

/* ---- The result ---- */

static farout_status put_field(struct schema *merged, const struct field *field,
                               farout_error *error)
{
    if (field->is_ragged) {
        const char *name = farout_pool_copy(&merged->pool, field->name, error);
        return name ? farout_schema_add(merged, name, VALUE_OTHER, error) : FAROUT_ERROR_MEMORY;
    }
    for (size_t c = 0; c < field->count; c++)
        FAROUT_TRY(farout_schema_add_copy(merged, &field->columns[c], error));
    return FAROUT_OK;
}

/* The members of a struct are fields of their own, such as point.x. */
static bool belongs_to(const struct lake *lake, const struct field *field,
                       const struct declared_column *column)
{
    const char *name = field->columns->name;
    size_t length = strlen(column->name);
    if (!name || strncmp(name, column->name, length) != 0)
        return false;
    return !name[length] ||
           (!column->format && strchr(".[", name[length]) && !farout_lake_declared(lake, name));
}

/* A file's column that the log does not declare is no part of the table. */
static farout_status put_declared(struct merger *merger, const struct declared_column *column,
                                  farout_error *error)
{
    struct schema *merged = &merger->lake->merged;
    size_t before = merged->count;
    for (size_t i = 0; i < merger->count; i++) {
        const struct field *field = &merger->fields[i];
        if (belongs_to(merger->lake, field, column) && !field->columns->is_untyped)
            FAROUT_TRY(put_field(merged, field, error));
    }
    return merged->count > before ? FAROUT_OK
                                  : farout_schema_add(merged, column->name, column->type, error);
}

static void notice_lacking(const struct merger *merger)
{
    const struct field *first = NULL;
    size_t count = 0;
    for (const struct field *field = merger->fields; field < merger->fields + merger->count;
         field++)
        if (field->files < merger->files && count++ == 0)
            first = field;
    char more[48] = "";
    if (count > 1)
        snprintf(more, sizeof more, ", and some lack %zu more", count - 1);
    if (first)
        farout_monitor_notice(
            merger->job->monitor,
            "%zu of the %zu files lack%s column %.*s%s; their rows have gaps there",
            merger->files - first->files, merger->files,
            merger->files - first->files == 1 ? "s" : "", (int)first->name.length,
            first->name.bytes, more);
}

static farout_status merge(struct merger *merger, farout_error *error)
{
    struct lake *lake = merger->lake;
    FAROUT_TRY(FAROUT_ALLOCATE(merger->job->budget, merger->headers, merger->header_count, error));
    farout_monitor_phase(merger->job->monitor, "finding columns", "files",
                         (int64_t)lake->paths.count);
    FAROUT_TRY(join_files(merger, error));
    if (merger->has_other_format)
        return FAROUT_OK;
    for (size_t i = 0; lake->has_schema && i < lake->declared_count; i++)
        FAROUT_TRY(put_declared(merger, &lake->declared[i], error));
    for (size_t i = 0; !lake->has_schema && merger->differ && i < merger->count; i++)
        FAROUT_TRY(put_field(&lake->merged, &merger->fields[i], error));
    notice_lacking(merger);
    return FAROUT_OK;
}

/* A pipe cannot be opened twice, and with --names files are joined by position. */
static bool needs_merging(const struct lake *lake, const struct job *job)
{
    for (size_t i = 0; i < lake->paths.count; i++)
        if (lake->files[i].size < 0)
            return false;
    return lake->has_schema || (lake->paths.count > 1 && !job->columns->names);
}

farout_status farout_lake_merge(struct lake *lake, struct job *job, farout_error *error)
{
    enum { HEADERS_PER_THREAD = 4 };
    if (!needs_merging(lake, job))
        return FAROUT_OK;
    struct merger merger = {.lake = lake,
                            .job = job,
                            .header_count = HEADERS_PER_THREAD * job->threads,
                            .names = farout_schema_start(lake->merged.file, job->budget)};
    farout_status status = merge(&merger, error);
    for (size_t i = 0; merger.headers && i < merger.header_count; i++)
        farout_schema_end(&merger.headers[i].schema);
    farout_release(merger.headers);
    farout_release(merger.fields);
    farout_schema_end(&merger.names);
    return status;
}
