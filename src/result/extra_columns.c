/* Names the fields of an explanation, and fills and reads them. */
#include "result/extra_columns.h"

#include "base/numbers.h"
#include "job/settings/neighbors.h"
#include "job/settings/output.h"
#include "result/spill_share.h"
#include "source/quotes.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

enum { EXPLAINED_CAUSES = 3 };

static const struct field cause_fields[CAUSE_FIELDS] = {
    {"column", FIELD_TEXT},  {"share", FIELD_REAL},    {"value", FIELD_REAL},
    {"typical", FIELD_REAL}, {"category", FIELD_TEXT}, {"typical_category", FIELD_TEXT}};

static FAROUT_PRINTF(3, 4) bool add_field(struct extra_columns *annex, enum field_type type,
                                          const char *format, ...)
{
    char *name;
    va_list arguments;
    va_start(arguments, format);
    bool named = vasprintf(&name, format, arguments) >= 0;
    va_end(arguments);
    if (named)
        annex->fields[annex->width++] = (struct field){name, type};
    return named;
}

static bool name_fields(struct extra_columns *annex, struct tables tables)
{
    bool named = true;
    for (size_t c = 1; c <= annex->causes; c++)
        for (size_t i = 0; i < annex->cause_width; i++)
            named &= add_field(annex, cause_fields[i].type, "%s_%zu", cause_fields[i].name, c);
    for (size_t n = 1; n <= annex->neighbors; n++) {
        named &= add_field(annex, FIELD_INTEGER, "neighbor_%zu", n);
        named &= add_field(annex, FIELD_REAL, "distance_%zu", n);
        for (size_t id = 0; id < farout_table_id_count(tables.reference); id++)
            named &= add_field(annex, FIELD_TEXT, "neighbor_%zu_%s", n,
                               farout_table_id_name(tables.reference, id));
    }
    if (annex->caption != NOT_QUOTED)
        named &= add_field(annex, FIELD_TEXT, "%s",
                           farout_table_id_name(tables.queries, annex->caption));
    return named;
}

farout_status farout_extra_columns_new(struct job *job, struct tables tables,
                                       struct extra_columns **out, farout_error *error)
{
    const struct output_settings *settings = job->output;
    const struct table *reference = tables.reference;
    struct extra_columns *annex = *out = malloc(sizeof *annex);
    if (!annex)
        return FAROUT_FAIL_MEMORY(error);
    *annex = (struct extra_columns){
        .causes = settings->explain ? min_size(reference->used_count, EXPLAINED_CAUSES) : 1,
        .cause_width = reference->categories ? CAUSE_FIELDS : CAUSE_CATEGORY,
        .neighbors = settings->explain ? (size_t)job->neighbors->k : 0,
        .neighbor_width = NEIGHBOR_FIELDS + farout_table_id_count(reference),
        .caption = settings->top_column ? farout_caption(tables.queries) : NOT_QUOTED};
    shelf_start(&annex->cells, job, 8);
    shelf_start(&annex->texts, job, 32);
    size_t most = annex->causes * annex->cause_width + annex->neighbors * annex->neighbor_width + 1;
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, annex->fields, most, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, annex->entry, most, error));
    return name_fields(annex, tables) ? FAROUT_OK : FAROUT_FAIL_MEMORY(error);
}

void farout_extra_columns_free(struct extra_columns *annex)
{
    if (!annex)
        return;
    for (size_t i = 0; i < annex->width; i++)
        free((char *)annex->fields[i].name);
    farout_release(annex->fields);
    farout_release(annex->entry);
    farout_release(annex->text.bytes);
    farout_spill_end(&annex->cells);
    farout_spill_end(&annex->texts);
    free(annex);
}

/* ---- Adding ---- */

static void add_real(struct extra_columns *annex, double value)
{
    annex->entry[annex->filled++] = (union datum){.real = value};
}

/* The buffer thus grows to the most text of any entry, which is all that reading needs. */
static farout_status add_text(struct extra_columns *annex, union datum text, farout_error *error)
{
    FAROUT_TRY(farout_buffer_reserve(&annex->text, annex->texts.job->budget,
                                     annex->text_bytes + text.length + 1, annex->text_bytes,
                                     error));
    memcpy(annex->text.bytes + annex->text_bytes, text.text, text.length);
    union datum *cell = &annex->entry[annex->filled++];
    cell->integer = annex->texts.size + (int64_t)annex->text_bytes;
    cell->length = text.length;
    annex->text_bytes += text.length;
    return FAROUT_OK;
}

/* `cause` is NULL where too few columns differ from the neighbours' at all. */
static farout_status add_cause(struct extra_columns *annex, struct finding *finding,
                               const struct cause *cause, farout_error *error)
{
    const struct table *table = finding->evidence->tables.reference;
    const char *name = cause ? table->source.columns[table->used[cause->column]].name : "";
    FAROUT_TRY(add_text(annex, text_datum(name), error));
    add_real(annex, cause ? cause->share : 0);
    add_real(annex, cause && !cause->categorical ? cause->values[0] : NAN);
    add_real(annex, cause ? cause->typical : NAN);
    for (size_t i = CAUSE_CATEGORY; i < annex->cause_width; i++) {
        union datum text = text_datum("");
        if (cause && cause->categorical)
            FAROUT_TRY(farout_finding_category(
                finding, cause, i == CAUSE_CATEGORY ? 0 : cause->unlike, &text, error));
        FAROUT_TRY(add_text(annex, text, error));
    }
    return FAROUT_OK;
}

static farout_status add_id(struct extra_columns *annex, const struct finding *finding, size_t lead,
                            size_t id, farout_error *error)
{
    union datum text;
    FAROUT_TRY(farout_finding_id(finding, lead, id, &text, error));
    return add_text(annex, text, error);
}

farout_status farout_extra_columns_add(struct extra_columns *annex, struct finding *finding,
                                       farout_error *error)
{
    annex->filled = annex->text_bytes = 0;
    annex->lines += (int64_t)clamp_size(finding->cause_count, 1, annex->causes);
    for (size_t c = 0; c < annex->causes; c++)
        FAROUT_TRY(add_cause(annex, finding, c < finding->cause_count ? &finding->causes[c] : NULL,
                             error));
    for (size_t lead = 1; lead <= annex->neighbors; lead++) {
        annex->entry[annex->filled++] = (union datum){.integer = finding->leads[lead].row};
        add_real(annex, finding->leads[lead].distance);
        for (size_t id = 0; id < annex->neighbor_width - NEIGHBOR_FIELDS; id++)
            FAROUT_TRY(add_id(annex, finding, lead, id, error));
    }
    if (annex->caption != NOT_QUOTED)
        FAROUT_TRY(add_id(annex, finding, 0, annex->caption, error));
    FAROUT_TRY(farout_spill_append(&annex->texts, annex->text.bytes, annex->text_bytes, error));
    return farout_spill_append(&annex->cells, annex->entry, annex->width * sizeof *annex->entry,
                               error);
}

/* ---- Reading ---- */

farout_status farout_extra_columns_read(struct extra_columns *annex, int64_t entry, size_t field,
                                        size_t count, union datum *data, farout_error *error)
{
    int64_t offset = (entry * (int64_t)annex->width + (int64_t)field) * (int64_t)sizeof *data;
    FAROUT_TRY(farout_spill_read(&annex->cells, offset, data, count * sizeof *data, error));
    int64_t start = -1;
    size_t bytes = 0; /* an entry's texts lie end to end */
    for (size_t i = 0; i < count; i++) {
        if (annex->fields[field + i].type != FIELD_TEXT)
            continue;
        start = start < 0 ? data[i].integer : start;
        data[i].text = annex->text.bytes + bytes;
        bytes += data[i].length;
    }
    return farout_spill_read(&annex->texts, start, annex->text.bytes, bytes, error);
}
