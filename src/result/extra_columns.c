/* Names the extra columns, and stores and reads their values. */
#include "result/extra_columns.h"

#include "base/numbers.h"
#include "io/spill/spill_buffer.h"
#include "job/settings/neighbors.h"
#include "job/settings/output.h"
#include "table/state.h"

#include <stdarg.h>
#include <stdlib.h>

enum { EXPLAINED_CAUSES = 3 };

static const struct field cause_fields[CAUSE_FIELDS] = {
    {"column", FIELD_TEXT},  {"share", FIELD_REAL},    {"value", FIELD_REAL},
    {"typical", FIELD_REAL}, {"category", FIELD_TEXT}, {"typical_category", FIELD_TEXT}};

static FAROUT_PRINTF(3, 4) bool add_field(struct extra_columns *extra, enum field_type type,
                                          const char *format, ...)
{
    char *name;
    va_list arguments;
    va_start(arguments, format);
    bool named = vasprintf(&name, format, arguments) >= 0;
    va_end(arguments);
    if (named)
        extra->fields[extra->width++] = (struct field){name, type};
    return named;
}

static bool name_fields(struct extra_columns *extra, struct tables tables)
{
    bool named = true;
    for (size_t c = 1; c <= extra->causes; c++)
        for (size_t i = 0; i < extra->cause_width; i++)
            named &= add_field(extra, cause_fields[i].type, "%s_%zu", cause_fields[i].name, c);
    for (size_t n = 1; n <= extra->neighbors; n++) {
        named &= add_field(extra, FIELD_INTEGER, "neighbor_%zu", n);
        named &= add_field(extra, FIELD_REAL, "distance_%zu", n);
        for (size_t id = 0; id < farout_table_id_count(tables.reference); id++)
            named &= add_field(extra, FIELD_TEXT, "neighbor_%zu_%s", n,
                               farout_table_id_name(tables.reference, id));
    }
    if (extra->caption != NO_CAPTION)
        named &= add_field(extra, FIELD_TEXT, "%s",
                           farout_table_id_name(tables.queries, extra->caption));
    return named;
}

farout_status farout_extra_columns_start(struct extra_columns *extra, struct job *job,
                                         struct tables tables, farout_error *error)
{
    const struct output_settings *settings = job->output;
    const struct table *reference = tables.reference;
    *extra = (struct extra_columns){
        .causes = settings->explain ? min_size(reference->used_count, EXPLAINED_CAUSES) : 1,
        .cause_width = reference->categories ? CAUSE_FIELDS : CAUSE_CATEGORY,
        .neighbors = settings->explain ? (size_t)job->neighbors->k : 0,
        .neighbor_width = NEIGHBOR_FIELDS + farout_table_id_count(reference),
        .caption = settings->top_column ? farout_table_caption(tables.queries) : NO_CAPTION};
    spill_start_share(&extra->cells, job, 8);
    spill_start_share(&extra->texts, job, 32);
    size_t most = extra->causes * extra->cause_width + extra->neighbors * extra->neighbor_width + 1;
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, extra->fields, most, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, extra->entry, most, error));
    return name_fields(extra, tables) ? FAROUT_OK : FAROUT_FAIL_MEMORY(error);
}

void farout_extra_columns_end(struct extra_columns *extra)
{
    for (size_t i = 0; i < extra->width; i++)
        free((char *)extra->fields[i].name);
    farout_release(extra->fields);
    farout_release(extra->entry);
    farout_release(extra->text.bytes);
    farout_spill_end(&extra->cells);
    farout_spill_end(&extra->texts);
}

/* ---- Adding ---- */

/* The buffer grows to the most text of any entry, which is all that reading needs. */
farout_status farout_extra_columns_put_text(struct extra_columns *extra, struct text text,
                                            farout_error *error)
{
    FAROUT_TRY(farout_buffer_reserve(&extra->text, extra->texts.job->budget,
                                     extra->text.length + text.length + 1, extra->text.length,
                                     error));
    memcpy(extra->text.bytes + extra->text.length, text.bytes, text.length);
    union datum *cell = &extra->entry[extra->filled++];
    cell->integer = extra->texts.size + (int64_t)extra->text.length;
    cell->length = text.length;
    extra->text.length += text.length;
    return FAROUT_OK;
}

farout_status farout_extra_columns_end_entry(struct extra_columns *extra, farout_error *error)
{
    FAROUT_TRY(farout_spill_append(&extra->texts, extra->text.bytes, extra->text.length, error));
    extra->filled = extra->text.length = 0;
    return farout_spill_append(&extra->cells, extra->entry, extra->width * sizeof *extra->entry,
                               error);
}

/* ---- Reading ---- */

farout_status farout_extra_columns_read(struct extra_columns *extra, int64_t entry, size_t field,
                                        size_t count, union datum *data, farout_error *error)
{
    int64_t offset = (entry * (int64_t)extra->width + (int64_t)field) * (int64_t)sizeof *data;
    FAROUT_TRY(farout_spill_read(&extra->cells, offset, data, count * sizeof *data, error));
    int64_t start = -1;
    size_t bytes = 0; /* an entry's texts lie end to end */
    for (size_t i = 0; i < count; i++) {
        if (extra->fields[field + i].type != FIELD_TEXT)
            continue;
        start = start < 0 ? data[i].integer : start;
        data[i].text = extra->text.bytes + bytes;
        bytes += data[i].length;
    }
    return farout_spill_read(&extra->texts, start, extra->text.bytes, bytes, error);
}
