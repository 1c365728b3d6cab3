/* farout_inspect: what a table holds, and what cleaning would do to it. */
#include "result/table_description.h"

#include "base/numbers.h"
#include "base/text/decimal.h"
#include "base/text/escape.h"
#include "result/writers/writer.h"
#include "source/columns.h"
#include "source/formula/computed.h"
#include "source/store.h"
#include "table/meanings.h"
#include "table/scaling.h"

#include <inttypes.h>
#include <math.h>

static const char *const fates[] = {[FATE_USED] = "used",
                                    [FATE_CATEGORICAL] = "categorical",
                                    [FATE_ID] = "id",
                                    [FATE_EXCLUDED] = "excluded",
                                    [FATE_ROW_LABELS] = "row-labels",
                                    [FATE_TEXT] = "text",
                                    [FATE_OTHER] = "unsupported",
                                    [FATE_SPARSE] = "too-many-missing",
                                    [FATE_REFUSED] = "error",
                                    [FATE_BESIDE_VECTOR] = "beside-vector"};

/* One column. A number that is not known is NaN. */
struct entry {
    const char *name, *type, *fate;
    const char *first_word; /* where the fate is an error */
    double min, max, missing;
};

static struct entry entry_of(const struct table *table, size_t index)
{
    const struct source_column *column = &table->source.columns[index];
    const struct verdict *verdict = &table->verdicts[index];
    int64_t rows = table->source.rows;
    bool category = column->roles & ROLE_CATEGORICAL;
    bool text = column->guessed
                    ? verdict->fate == FATE_TEXT || 2 * column->words > rows - verdict->missing ||
                          (category && column->type == VALUE_TEXT)
                    : column->type == VALUE_TEXT;
    struct entry entry = {.name = column->name,
                          .type = text              ? "text"
                                  : column->guessed ? "number"
                                                    : farout_value_type_name(column->type),
                          .fate = column->meaning ? farout_meaning_name(column->meaning)
                                                  : fates[verdict->fate],
                          .first_word = verdict->fate == FATE_REFUSED ? column->first_word : NULL,
                          .min = text || category ? NAN : verdict->min,
                          .max = text || category ? NAN : verdict->max,
                          .missing = (double)verdict->missing / (double)rows};
    if (!column->loaded && !column->tallied)
        entry.missing = NAN;
    return entry;
}

/* The format of the files, if they share one. */
static const char *format_of(const struct source *source)
{
    for (size_t i = 1; i < source->part_count; i++)
        if (source->parts[i].format != source->parts[0].format)
            return "mixed";
    return source->parts[0].format;
}

/* ---- JSON ---- */

static void put_text_member(struct sink *sink, const char *before, const char *text)
{
    sink_text(sink, before);
    farout_put_json_text(sink, text, strlen(text));
}

static void put_number_member(struct sink *sink, const char *before, double value)
{
    sink_text(sink, before);
    farout_put_json_real(sink, value);
}

static void put_texts_member(struct sink *sink, const char *before, const struct texts *texts)
{
    sink_text(sink, before);
    sink_char(sink, '[');
    for (size_t i = 0; i < texts->count; i++)
        put_text_member(sink, i > 0 ? ", " : "", texts->items[i]);
    sink_char(sink, ']');
}

static void put_json(struct sink *sink, const struct table *table)
{
    const struct source *source = &table->source;
    put_text_member(sink, "{\n  \"format\": ", format_of(source));
    put_number_member(sink, ",\n  \"files\": ", (double)source->files.count);
    put_number_member(sink, ",\n  \"rows\": ", (double)source->input_rows);
    if (has_conditions(source))
        put_number_member(sink,
                          ",\n  \"rows_rejected\": ", (double)(source->positions - source->rows));
    put_number_member(sink, ",\n  \"rows_kept\": ", (double)table->shape.rows);
    put_text_member(sink, ",\n  \"scale\": ", farout_scale_name(table->scaling.kind));
    put_number_member(sink, ",\n  \"clip\": ", table->scaling.clip > 0 ? table->scaling.clip : NAN);
    if (source->store) {
        put_texts_member(sink, ",\n  \"derive\": ", &source->store->definitions);
        put_texts_member(sink, ",\n  \"where\": ", &source->store->conditions);
    }
    sink_text(sink, ",\n  \"columns\": [");
    for (size_t c = 0; c < source->column_count; c++) {
        struct entry entry = entry_of(table, c);
        put_text_member(sink, c > 0 ? ",\n    {\"name\": " : "\n    {\"name\": ", entry.name);
        put_text_member(sink, ", \"type\": ", entry.type);
        put_number_member(sink, ", \"min\": ", entry.min);
        put_number_member(sink, ", \"max\": ", entry.max);
        put_number_member(sink, ", \"missing\": ", entry.missing);
        put_text_member(sink, ", \"fate\": ", entry.fate);
        if (entry.first_word)
            put_text_member(sink, ", \"not_a_number\": ", entry.first_word);
        sink_char(sink, '}');
    }
    sink_text(sink, "\n  ]\n}\n");
}

static void put_cleaning(struct sink *sink, const char *before, const struct table *table)
{
    sink_text(sink, before);
    put_text_member(sink, "{\"name\": ", farout_table_name(table));
    put_text_member(sink, ", \"scale\": ", farout_scale_name(table->scaling.kind));
    put_number_member(sink, ", \"clip\": ", table->scaling.clip);
    sink_text(sink, table->gaps == GAPS_FILL ? ", \"filled\": true" : ", \"filled\": false");
    sink_text(sink, ", \"description\": ");
    put_json(sink, table);
    sink_char(sink, '}');
}

farout_status farout_cleaning_json(struct tables tables, char **json, farout_error *error)
{
    size_t size;
    struct sink sink = {.stream = open_memstream(json, &size)};
    if (!sink.stream)
        return FAROUT_FAIL_MEMORY(error);
    put_cleaning(&sink, "[", tables.queries);
    if (tables_differ(tables))
        put_cleaning(&sink, ", ", tables.reference);
    sink_char(&sink, ']');
    farout_sink_flush(&sink);
    bool whole = fclose(sink.stream) == 0 && !sink.failure && *json;
    return whole ? FAROUT_OK : FAROUT_FAIL_MEMORY(error);
}

/* ---- For people ---- */

static const struct field fields[] = {
    {"column", FIELD_INTEGER}, {"name", FIELD_TEXT},    {"type", FIELD_TEXT}, {"min", FIELD_TEXT},
    {"max", FIELD_TEXT},       {"missing", FIELD_TEXT}, {"fate", FIELD_TEXT}};

struct listing {
    const struct table *table;
    char min[NUMBER_TEXT_SIZE], max[NUMBER_TEXT_SIZE], missing[NUMBER_TEXT_SIZE + 1];
};

static farout_status read_entry(void *context, int64_t row, union datum *data, farout_error *error)
{
    (void)error;
    struct listing *listing = context;
    struct entry entry = entry_of(listing->table, (size_t)row);
    const struct source_column *column = &listing->table->source.columns[row];
    farout_column_spell(column, entry.min, listing->min);
    farout_column_spell(column, entry.max, listing->max);
    /* Rounded up, so that only a column with no gap shows 0%. */
    double percent = ceil(entry.missing * 1e4 - 1e-9) / 100;
    size_t length = farout_numbers_format((struct numbers){&percent, 0, VALUE_FLOAT64, false}, 0,
                                          listing->missing);
    if (length > 0)
        memcpy(listing->missing + length, "%", sizeof "%");
    data[0].integer = row;
    data[1] = text_datum(entry.name);
    data[2] = text_datum(entry.type);
    data[3] = text_datum(listing->min);
    data[4] = text_datum(listing->max);
    data[5] = text_datum(listing->missing);
    data[6] = text_datum(entry.fate);
    return FAROUT_OK;
}

static void put_lines(struct sink *sink, const char *heading, const struct texts *texts)
{
    for (size_t i = 0; i < texts->count; i++) {
        sink_text(sink, heading);
        farout_put_visible(sink, texts->items[i], strlen(texts->items[i]));
        sink_char(sink, '\n');
    }
}

static void put_summary(struct sink *sink, const struct table *table)
{
    const struct source *source = &table->source;
    char line[256], clip[DECIMAL_SIZE];
    snprintf(line, sizeof line,
             "format   %s\nfiles    %zu\nrows     %" PRId64 ", of which %" PRId64
             " kept\ncolumns  %zu, of which %zu used\n",
             format_of(source), source->files.count, source->input_rows, table->shape.rows,
             source->column_count, table->used_count);
    sink_text(sink, line);
    if (has_conditions(source)) {
        snprintf(line, sizeof line, "passing  %" PRId64 " rows\n", source->rows);
        sink_text(sink, line);
    }
    if (source->store) {
        put_lines(sink, "derive   ", &source->store->definitions);
        put_lines(sink, "where    ", &source->store->conditions);
    }
    bool clipped = table->scaling.clip > 0;
    farout_decimal_real(table->scaling.clip, clip);
    snprintf(line, sizeof line, "scale    %s%s%s\n", farout_scale_name(table->scaling.kind),
             clipped ? ", clipped at " : "", clipped ? clip : "");
    sink_text(sink, line);
    for (size_t c = 0; c < source->column_count; c++) {
        const char *word = entry_of(table, c).first_word;
        if (!word)
            continue;
        sink_text(sink, "error    ");
        farout_put_visible(sink, word, strlen(word));
        sink_text(sink, " is not a number\n");
    }
    sink_char(sink, '\n');
}

static farout_status print(const struct table *table, FILE *stream, bool json, farout_error *error)
{
    struct sink sink = {.stream = stream};
    if (json)
        put_json(&sink, table);
    else
        put_summary(&sink, table);
    farout_sink_flush(&sink);
    FAROUT_TRY(farout_sink_check(&sink, "the description", error));
    if (json)
        return FAROUT_OK;

    struct listing listing = {.table = table};
    struct frame frame = {.rows = (int64_t)table->source.column_count,
                          .width = COUNT_OF(fields),
                          .fields = fields,
                          .read = read_entry,
                          .context = &listing};
    struct callbacks silent = {0}; /* progress would land among the lines */
    struct destination destination = {.stream = stream, .name = "the description"};
    const struct writer *writer;
    FAROUT_TRY(farout_writer_named(NULL, "table", &writer, error));
    FAROUT_TRY(farout_monitor_new(&silent, &destination.monitor, error));
    farout_status status = farout_write_frame(writer, &frame, &destination, error);
    farout_monitor_free(destination.monitor);
    return status;
}

farout_status farout_inspect(const farout_input *input, const farout_options *options, FILE *stream,
                             const char *format, farout_error *error)
{
    if (!input || !options || !stream || !format)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "farout_inspect needs an input, options, a stream and a format");
    bool json = strcmp(format, "json") == 0;
    if (!json && strcmp(format, "table") != 0)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "a table is described as table or json, not as '%s'", format);
    struct job job;
    struct table *table = NULL;
    farout_status status = farout_job_start(&job, options, error);
    job.given_ids_only = true;
    if (status == FAROUT_OK)
        status = farout_table_open_scanned(input, &job, true, &table, error);
    if (status == FAROUT_OK)
        status = print(table, stream, json, error);
    farout_table_close(table);
    farout_job_end(&job);
    return status;
}
