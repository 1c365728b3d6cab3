/* Describes a table as JSON or as aligned text, from the verdict on each of its columns. */
#include "result/table_description.h"

#include "base/numbers.h"
#include "base/text/decimal.h"
#include "base/text/escape.h"
#include "base/text/json.h"
#include "job/settings/table.h"
#include "result/writers/writer.h"
#include "source/columns.h"
#include "source/formula/computed.h"
#include "source/store.h"
#include "table/grouping/grouping.h"
#include "table/scaling.h"
#include "table/semantic_types.h"

#include <inttypes.h>
#include <math.h>

static const char *const fates[] = {[FATE_USED] = "used",
                                    [FATE_CATEGORICAL] = "categorical",
                                    [FATE_ID] = "id",
                                    [FATE_EXCLUDED] = "excluded",
                                    [FATE_ROW_LABELS] = "row-labels",
                                    [FATE_PARTITION] = "partition",
                                    [FATE_TEXT] = "text",
                                    [FATE_OTHER] = "unsupported",
                                    [FATE_SPARSE] = "too-many-missing",
                                    [FATE_REFUSED] = "error",
                                    [FATE_BESIDE_VECTOR] = "beside-vector"};

/* One column. A number that is not known is NaN. */
struct column_summary {
    const char *name, *type, *fate;
    const char *first_word; /* where the fate is an error */
    double min, max, missing;
};

static struct column_summary summarise(const struct table *table, size_t index)
{
    const struct source_column *column = &table->source.columns[index];
    const struct verdict *verdict = &table->verdicts[index];
    int64_t rows = table->source.rows;
    bool category = column->roles & ROLES_KEYED;
    bool text = column->guessed
                    ? verdict->fate == FATE_TEXT || 2 * column->words > rows - verdict->missing ||
                          (category && column->type == VALUE_TEXT)
                    : column->type == VALUE_TEXT;
    struct column_summary summary = {
        .name = column->name,
        .type = text              ? "text"
                : column->guessed ? "number"
                                  : farout_value_type_name(column->type),
        .fate = column->semantic_type ? farout_semantic_type_name(column->semantic_type)
                                      : fates[verdict->fate],
        .first_word = verdict->fate == FATE_REFUSED ? column->first_word : NULL,
        .min = text || category ? NAN : verdict->min,
        .max = text || category ? NAN : verdict->max,
        .missing = (double)verdict->missing / (double)rows};
    if (!column->loaded && !column->tallied)
        summary.missing = NAN;
    return summary;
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

static void put_texts(struct json *json, const char *key, const struct texts *texts)
{
    farout_json_array(json, key);
    for (size_t i = 0; i < texts->count; i++)
        farout_json_string(json, NULL, texts->items[i]);
    farout_json_end(json);
}

static void put_column(struct json *json, struct column_summary summary)
{
    farout_json_object(json, NULL);
    farout_json_string(json, "name", summary.name);
    farout_json_string(json, "type", summary.type);
    farout_json_real(json, "min", summary.min);
    farout_json_real(json, "max", summary.max);
    farout_json_real(json, "missing", summary.missing);
    farout_json_string(json, "fate", summary.fate);
    if (summary.first_word)
        farout_json_string(json, "not_a_number", summary.first_word);
    farout_json_end(json);
}

static void put_json(struct json *json, const char *key, const struct table *table)
{
    const struct source *source = &table->source;
    farout_json_object(json, key);
    farout_json_indent(json);
    farout_json_string(json, "format", format_of(source));
    farout_json_integer(json, "files", (int64_t)source->files.count);
    farout_json_integer(json, "rows", source->input_rows);
    if (has_conditions(source))
        farout_json_integer(json, "rows_rejected", source->positions - source->rows);
    farout_json_integer(json, "rows_kept", table->shape.rows);
    farout_json_string(json, "scale", farout_scale_name(table->scaling.kind));
    farout_json_real(json, "clip", table->scaling.clip > 0 ? table->scaling.clip : NAN);
    if (source->store) {
        put_texts(json, "derive", &source->store->definitions);
        put_texts(json, "where", &source->store->conditions);
    }
    farout_json_array(json, "columns");
    farout_json_indent(json);
    for (size_t c = 0; c < source->column_count; c++)
        put_column(json, summarise(table, c));
    farout_json_end(json);
    farout_json_end(json);
    sink_char(json->sink, '\n');
}

static void put_cleaning(struct json *json, const struct table *table)
{
    bool per_group = table->grouping && table->job->table->per_group;
    enum scale_kind scale = per_group ? table->grouping->scale : table->scaling.kind;
    farout_json_object(json, NULL);
    farout_json_string(json, "name", farout_table_name(table));
    farout_json_string(json, "scale", farout_scale_name(scale));
    farout_json_bool(json, "perGroup", per_group);
    farout_json_real(json, "clip", table->scaling.clip);
    farout_json_bool(json, "filled", table->gaps == GAPS_FILL);
    put_json(json, "description", table);
    farout_json_end(json);
}

static void put_tables(struct json *json, const void *context)
{
    const struct tables *tables = context;
    farout_json_array(json, NULL);
    put_cleaning(json, tables->queries);
    if (tables_differ(*tables))
        put_cleaning(json, tables->reference);
    farout_json_end(json);
}

farout_status farout_cleaning_json(struct tables tables, char **json, farout_error *error)
{
    return farout_json_to_string(put_tables, &tables, json, error);
}

/* ---- Aligned text ---- */

static const struct field fields[] = {
    {"column", FIELD_INTEGER}, {"name", FIELD_TEXT},    {"type", FIELD_TEXT}, {"min", FIELD_TEXT},
    {"max", FIELD_TEXT},       {"missing", FIELD_TEXT}, {"fate", FIELD_TEXT}};

struct lines {
    const struct table *table;
    char min[NUMBER_TEXT_SIZE], max[NUMBER_TEXT_SIZE], missing[NUMBER_TEXT_SIZE + 1];
};

static farout_status read_line(void *context, int64_t row, union datum *data, farout_error *error)
{
    (void)error;
    struct lines *lines = context;
    struct column_summary summary = summarise(lines->table, (size_t)row);
    const struct source_column *column = &lines->table->source.columns[row];
    farout_column_spell(column, summary.min, lines->min);
    farout_column_spell(column, summary.max, lines->max);
    /* Rounded up, so that only a column with no gap shows 0%. */
    double percent = ceil(summary.missing * 1e4 - 1e-9) / 100;
    size_t length = farout_numbers_format((struct numbers){&percent, 0, VALUE_FLOAT64, false}, 0,
                                          lines->missing);
    if (length > 0)
        memcpy(lines->missing + length, "%", sizeof "%");
    data[0].integer = row;
    data[1] = text_datum(summary.name);
    data[2] = text_datum(summary.type);
    data[3] = text_datum(lines->min);
    data[4] = text_datum(lines->max);
    data[5] = text_datum(lines->missing);
    data[6] = text_datum(summary.fate);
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

static void put_overview(struct sink *sink, const struct table *table)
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
        const char *word = summarise(table, c).first_word;
        if (!word)
            continue;
        sink_text(sink, "error    ");
        farout_put_visible(sink, word, strlen(word));
        sink_text(sink, " is not a number\n");
    }
    sink_char(sink, '\n');
}

farout_status farout_table_describe(const struct table *table, FILE *stream, bool json,
                                    farout_error *error)
{
    struct sink sink = {.stream = stream};
    if (json)
        put_json(&(struct json){.sink = &sink, .spaced = true}, NULL, table);
    else
        put_overview(&sink, table);
    farout_sink_flush(&sink);
    FAROUT_TRY(farout_sink_check(&sink, "the description", error));
    if (json)
        return FAROUT_OK;

    struct lines lines = {.table = table};
    struct frame frame = {.rows = (int64_t)table->source.column_count,
                          .width = COUNT_OF(fields),
                          .fields = fields,
                          .read = read_line,
                          .context = &lines};
    struct callbacks silent = {0}; /* progress would be mixed into the lines */
    struct destination destination = {.stream = stream, .name = "the description"};
    struct writer writer;
    FAROUT_TRY(farout_writer_named(NULL, "table", &writer, error));
    FAROUT_TRY(farout_monitor_new(&silent, &destination.monitor, error));
    farout_status status = farout_write_frame(&writer, &frame, &destination, error);
    farout_monitor_free(destination.monitor);
    return status;
}
