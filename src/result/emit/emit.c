/* Picks the format of --emit, names the added columns, and has the format write the rows. */
#include "result/emit/emit.h"

#include "base/numbers.h"
#include "result/arrow/file.h"
#include "result/emit/emitter.h"
#include "result/result.h"
#include "table/state.h"

#include <errno.h>
#include <inttypes.h>
#include <strings.h>

/* ---- Formats ---- */

static const struct emit_format formats[] = {
    {".csv", farout_emit_text, ',', .compression = COMPRESSION_NONE},
    {".csv.gz", farout_emit_text, ',', .compression = COMPRESSION_GZIP},
    {".csv.zst", farout_emit_text, ',', .compression = COMPRESSION_ZSTD},
    {".tsv", farout_emit_text, '\t', .compression = COMPRESSION_NONE},
    {".tsv.gz", farout_emit_text, '\t', .compression = COMPRESSION_GZIP},
    {".tsv.zst", farout_emit_text, '\t', .compression = COMPRESSION_ZSTD},
    {".parquet", farout_emit_arrow, .container = CONTAINER_PARQUET},
    {".arrow", farout_emit_arrow, .container = CONTAINER_IPC_FILE},
    {".npy", .write = farout_emit_npy},
};

farout_status farout_emit_format(const char *name, const char *path,
                                 const struct emit_format **format, farout_error *error)
{
    if (!name && !(path && extension_of(path)))
        name = "csv";
    for (*format = formats; *format < formats + COUNT_OF(formats); ++*format)
        if (name ? strcmp(name, (*format)->extension + 1) == 0
                 : has_extension(path, (*format)->extension))
            return FAROUT_OK;
    return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                       "--emit cannot write '%s': its formats are csv and tsv, each also with .gz "
                       "or .zst, parquet, arrow and npy",
                       name ? name : path);
}

farout_status farout_emit_check_format(const struct emit_target *target, farout_error *error)
{
    if (target->format->write != farout_emit_arrow)
        return FAROUT_OK;
    return farout_arrow_output_check(target->format->container, target->name, error);
}

farout_status farout_emit_check_columns(const struct source *source,
                                        const struct emit_format *format, farout_error *error)
{
    bool may_pass_through = format->write == farout_emit_arrow && farout_source_is_arrow(source);
    return may_pass_through ? FAROUT_OK : farout_emit_check_plain(source, error);
}

/* ---- Setting up ---- */

static bool has_column(const struct source *source, const char *name)
{
    for (size_t c = 0; c < source->file_columns; c++)
        if (strcasecmp(source->columns[c].name, name) == 0)
            return true;
    return false;
}

/* The input's own "score" keeps its name, and the added one becomes "farout_score". */
static farout_status add_column(struct emitter *emitter, const char *usual, enum value_type type,
                                bool has_gaps, farout_error *error)
{
    const char *name = usual;
    while (name && has_column(emitter->source, name))
        name = farout_pool_print(&emitter->pool, error, "farout_%s", name);
    if (!name)
        return FAROUT_ERROR_MEMORY;
    if (name != usual)
        farout_monitor_notice(emitter->job->monitor,
                              "the input has a column %s, so the added one is called %s", usual,
                              name);
    emitter->added[emitter->added_width++] =
        (struct emitted_column){.name = name, .type = type, .has_gaps = has_gaps};
    return FAROUT_OK;
}

static farout_status add_columns(struct emitter *emitter, farout_error *error)
{
    const struct emit_rules *rules = emitter->listed.rules;
    const farout_result *result = emitter->listed.result;
    for (size_t v = 0; v < emitter->listed.value_count; v++) {
        struct field field = result->fields[farout_result_field(result, rules->values[v])];
        FAROUT_TRY(add_column(emitter, field.name,
                              field.type == FIELD_REAL ? VALUE_FLOAT64 : VALUE_INT64,
                              emitter->listed.count < emitter->rows, error));
    }
    return rules->noun ? add_column(emitter, rules->noun, VALUE_BOOL, emitter->unscored > 0, error)
                       : FAROUT_OK;
}

static farout_status prepare(struct emitter *emitter, const struct table *table,
                             const farout_result *result, const struct emit_rules *rules,
                             farout_error *error)
{
    const struct source *source = emitter->source;
    enum emit emit = emitter->job->output->emit;
    FAROUT_TRY(farout_listed_start(&emitter->listed, table, result, rules, error));
    int64_t listed = emitter->listed.count;
    emitter->unscored = rules->noun ? emitter->scored->unscored : source->rows - listed;
    emitter->rows = emit == rules->listed   ? listed
                    : emit == rules->others ? source->rows - listed
                    : emit == EMIT_UNSCORED ? emitter->unscored
                                            : source->rows;
    for (size_t c = 0; c < source->file_columns; c++)
        emitter->named |= source->columns[c].named;
    if (source->store)
        farout_monitor_notice(emitter->job->monitor,
                              "%s is a store, so --emit writes only the columns that it was "
                              "prepared with, from the %" PRId64 " of %" PRId64
                              " rows that it kept; emit from the original files for the rest",
                              source->first_file, source->positions, source->input_rows);
    if (emit == EMIT_ALL)
        FAROUT_TRY(add_columns(emitter, error));
    return farout_rereader_start(&emitter->rereader, emitter->source, error);
}

/* ---- Writing ---- */

static void notice_written(const struct emitter *emitter)
{
    struct monitor *monitor = emitter->job->monitor;
    const struct emit_rules *rules = emitter->listed.rules;
    int64_t entries = emitter->listed.result->count;
    farout_monitor_notice(monitor, "%s %" PRId64 " %s%s, and wrote %" PRId64 " row%s to %s",
                          rules->noun ? "found" : "scored", entries,
                          rules->noun ? rules->noun : "row", entries == 1 ? "" : "s", emitter->rows,
                          emitter->rows == 1 ? "" : "s", emitter->target->name);
    if (emitter->job->output->emit == rules->others && emitter->unscored > 0)
        farout_monitor_notice(monitor, "%" PRId64 " of those had gaps, and went unscored",
                              emitter->unscored);
}

static farout_status write_rows(struct emitter *emitter, farout_error *error)
{
    const struct emit_target *target = emitter->target;
    farout_status status = target->format->write(emitter, error);
    if (status == FAROUT_OK && fflush(target->stream) != 0)
        status = FAROUT_FAIL_IO(error, errno, "cannot write %s", target->name);
    if (status != FAROUT_OK)
        return target->may_stop && target->may_stop() ? FAROUT_OK : status;
    notice_written(emitter);
    return FAROUT_OK;
}

farout_status farout_emit_rows(const struct emit_target *target, struct table *table,
                               const farout_result *result, const struct emit_rules *rules,
                               const struct scored_rows *scored, struct search_stats *stats,
                               farout_error *error)
{
    struct source *source = &table->source;
    struct emitter emitter = {.job = source->job,
                              .source = source,
                              .target = target,
                              .scored = scored,
                              .pool.budget = source->job->budget};
    farout_status status = prepare(&emitter, table, result, rules, error);
    if (status == FAROUT_OK)
        status = write_rows(&emitter, error);
    if (emitter.listed.sorter)
        stats->spilled_bytes += farout_sorter_spilled_bytes(emitter.listed.sorter);
    farout_sorter_free(emitter.listed.sorter);
    farout_rereader_end(&emitter.rereader);
    farout_pool_clear(&emitter.pool);
    farout_release(emitter.choice.bytes);
    farout_release(emitter.utf8.bytes);
    return status;
}
