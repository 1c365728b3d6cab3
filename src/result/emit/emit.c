/* Picks the format of --emit, sorts the outliers by row, and has the format write the rows. */
#include "result/emit/emit.h"

#include "base/numbers.h"
#include "job/settings/output.h"
#include "job/settings/series.h"
#include "result/emit/emitter.h"
#include "result/writers/writer.h"

#include <errno.h>
#include <inttypes.h>
#include <strings.h>

/* ---- Formats ---- */

static const struct emit_format formats[] = {
    {".csv", farout_emit_text, ',', COMPRESSION_NONE},
    {".csv.gz", farout_emit_text, ',', COMPRESSION_GZIP},
    {".csv.zst", farout_emit_text, ',', COMPRESSION_ZSTD},
    {".tsv", farout_emit_text, '\t', COMPRESSION_NONE},
    {".tsv.gz", farout_emit_text, '\t', COMPRESSION_GZIP},
    {".tsv.zst", farout_emit_text, '\t', COMPRESSION_ZSTD},
    {".parquet", farout_emit_parquet, 0, COMPRESSION_NONE},
    {".npy", farout_emit_npy, 0, COMPRESSION_NONE},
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
                       "or .zst, parquet and npy",
                       name ? name : path);
}

farout_status farout_emit_check_format(const struct emit_target *target, farout_error *error)
{
    if (target->format->write != farout_emit_parquet)
        return FAROUT_OK;
    return farout_emit_parquet_load(target->name, &(const void *){NULL}, error);
}

farout_status farout_emit_check_columns(const struct source *source,
                                        const struct emit_format *format, farout_error *error)
{
    bool may_pass_through = format->write == farout_emit_parquet && farout_source_is_arrow(source);
    return may_pass_through ? FAROUT_OK : farout_emit_check_plain(source, error);
}

/* ---- Setting up ---- */

/* Every row of a discord is an outlier, with the discord's score. */
static size_t rows_per_outlier(const struct emitter *emitter)
{
    return max_size((size_t)emitter->job->series->window, 1);
}

static void copy_outlier(const void *context, size_t index, size_t worker, void *record)
{
    (void)worker;
    const struct emitter *emitter = context;
    struct row_value outlier = emitter->outlier_buffer[index / rows_per_outlier(emitter)];
    outlier.row += (int64_t)(index % rows_per_outlier(emitter));
    memcpy(record, &outlier, sizeof outlier);
}

static farout_status sort_outliers(struct emitter *emitter, const farout_result *result,
                                   farout_error *error)
{
    int64_t total = farout_result_count(result), rows[BUFFERED_OUTLIERS];
    double scores[BUFFERED_OUTLIERS];
    size_t each = rows_per_outlier(emitter);
    FAROUT_TRY(farout_sorter_new(emitter->job, sizeof(struct row_value), total * (int64_t)each,
                                 &emitter->outliers, error));
    for (int64_t first = 0; first < total; first += BUFFERED_OUTLIERS) {
        size_t count = min_size((size_t)(total - first), BUFFERED_OUTLIERS);
        FAROUT_TRY(farout_result_read(result, first, (int64_t)count, rows, scores, error));
        for (size_t i = 0; i < count; i++)
            emitter->outlier_buffer[i] = (struct row_value){rows[i], scores[i]};
        FAROUT_TRY(
            farout_sorter_add(emitter->outliers, count * each, copy_outlier, emitter, error));
    }
    return farout_sorter_finish(emitter->outliers, error);
}

static bool has_column(const struct source *source, const char *name)
{
    for (size_t c = 0; c < source->file_columns; c++)
        if (strcasecmp(source->columns[c].name, name) == 0)
            return true;
    return false;
}

/* The input's own "score" keeps its name, and the added one becomes "farout_score". */
static farout_status name_added_columns(struct emitter *emitter, farout_error *error)
{
    static const char *const usual[] = {"score", "outlier"};
    for (size_t i = 0; i < COUNT_OF(usual); i++) {
        const char *name = usual[i];
        while (name && has_column(emitter->source, name))
            name = farout_pool_print(&emitter->pool, error, "farout_%s", name);
        if (!name)
            return FAROUT_ERROR_MEMORY;
        if (name != usual[i])
            farout_monitor_notice(emitter->job->monitor,
                                  "the input has a column %s, so the added one is called %s",
                                  usual[i], name);
        emitter->added[i] = name;
    }
    return FAROUT_OK;
}

static farout_status prepare(struct emitter *emitter, const farout_result *result,
                             farout_error *error)
{
    const struct source *source = emitter->source;
    enum emit emit = emitter->job->output->emit;
    int64_t outliers = farout_result_count(result) * (int64_t)rows_per_outlier(emitter);
    emitter->rows = emit == EMIT_OUTLIERS   ? outliers
                    : emit == EMIT_INLIERS  ? source->rows - outliers
                    : emit == EMIT_UNSCORED ? emitter->scored->unscored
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
        FAROUT_TRY(name_added_columns(emitter, error));
    FAROUT_TRY(sort_outliers(emitter, result, error));
    return farout_rereader_start(&emitter->rereader, emitter->source, error);
}

/* ---- Writing ---- */

static void notice_written(const struct emitter *emitter, int64_t outliers)
{
    struct monitor *monitor = emitter->job->monitor;
    farout_monitor_notice(monitor, "found %" PRId64 " outlier%s, and wrote %" PRId64 " row%s to %s",
                          outliers, outliers == 1 ? "" : "s", emitter->rows,
                          emitter->rows == 1 ? "" : "s", emitter->target->name);
    if (emitter->job->output->emit == EMIT_INLIERS && emitter->scored->unscored > 0)
        farout_monitor_notice(monitor, "%" PRId64 " of those had gaps, and went unscored",
                              emitter->scored->unscored);
}

static farout_status write_rows(struct emitter *emitter, const farout_result *result,
                                farout_error *error)
{
    const struct emit_target *target = emitter->target;
    FAROUT_TRY(prepare(emitter, result, error));
    farout_status status = target->format->write(emitter, error);
    if (status == FAROUT_OK && fflush(target->stream) != 0)
        status = FAROUT_FAIL_IO(error, errno, "cannot write %s", target->name);
    if (status != FAROUT_OK)
        return target->may_stop && target->may_stop() ? FAROUT_OK : status;
    notice_written(emitter, farout_result_count(result));
    return FAROUT_OK;
}

farout_status farout_emit_rows(const struct emit_target *target, struct source *source,
                               const farout_result *outliers, const struct scored_rows *scored,
                               struct search_stats *stats, farout_error *error)
{
    struct emitter emitter = {.job = source->job,
                              .source = source,
                              .target = target,
                              .scored = scored,
                              .pool.budget = source->job->budget};
    farout_status status = write_rows(&emitter, outliers, error);
    if (emitter.outliers)
        stats->spilled_bytes += farout_sorter_spilled_bytes(emitter.outliers);
    farout_sorter_free(emitter.outliers);
    farout_rereader_end(&emitter.rereader);
    farout_pool_clear(&emitter.pool);
    farout_release(emitter.choice.bytes);
    farout_release(emitter.utf8.bytes);
    return status;
}
