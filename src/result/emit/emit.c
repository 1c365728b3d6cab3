/* farout_emit: finds the outliers, and then writes the input's own rows. */
#include "base/numbers.h"
#include "commands/detect.h"
#include "commands/guard.h"
#include "job/options.h"
#include "result/emit/arrow_copy.h"
#include "result/emit/emitter.h"
#include "table/cleaned.h"

#include <errno.h>
#include <inttypes.h>
#include <strings.h>

/* ---- Formats ---- */

static const struct emit_format formats[] = {
    {"csv", farout_emit_text, ',', COMPRESSION_NONE},
    {"csv.gz", farout_emit_text, ',', COMPRESSION_GZIP},
    {"csv.zst", farout_emit_text, ',', COMPRESSION_ZSTD},
    {"tsv", farout_emit_text, '\t', COMPRESSION_NONE},
    {"tsv.gz", farout_emit_text, '\t', COMPRESSION_GZIP},
    {"tsv.zst", farout_emit_text, '\t', COMPRESSION_ZSTD},
    {"parquet", farout_emit_parquet, 0, COMPRESSION_NONE},
    {"npy", farout_emit_npy, 0, COMPRESSION_NONE},
};

static bool has_extension(const char *file, const char *name)
{
    size_t length = strlen(file), wanted = strlen(name);
    return length > wanted && file[length - wanted - 1] == '.' &&
           strcasecmp(file + length - wanted, name) == 0;
}

farout_status farout_emit_format(const char *name, const char *path,
                                 const struct emit_format **format, farout_error *error)
{
    const char *file = !path ? "" : strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    if (!name && !strchr(file, '.'))
        name = "csv";
    for (*format = formats; *format < formats + COUNT_OF(formats); ++*format)
        if (name ? strcmp(name, (*format)->name) == 0 : has_extension(file, (*format)->name))
            return FAROUT_OK;
    return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                       "--emit cannot write '%s': its formats are csv and tsv, each also with .gz "
                       "or .zst, parquet and npy",
                       name ? name : path);
}

/* ---- Setting up ---- */

/* Every row of a discord is an outlier, with the discord's score. */
static size_t rows_per_outlier(const struct emission *emission)
{
    return max_size((size_t)emission->job->series->window, 1);
}

static void copy_outlier(const void *context, size_t index, size_t worker, void *record)
{
    (void)worker;
    const struct emission *emission = context;
    struct row_value outlier = emission->ahead[index / rows_per_outlier(emission)];
    outlier.row += (int64_t)(index % rows_per_outlier(emission));
    memcpy(record, &outlier, sizeof outlier);
}

static farout_status sort_outliers(struct emission *emission, const farout_result *result,
                                   farout_error *error)
{
    int64_t total = farout_result_count(result), rows[OUTLIERS_AHEAD];
    double scores[OUTLIERS_AHEAD];
    size_t each = rows_per_outlier(emission);
    FAROUT_TRY(farout_sorter_new(emission->job, sizeof(struct row_value), total * (int64_t)each,
                                 &emission->outliers, error));
    for (int64_t first = 0; first < total; first += OUTLIERS_AHEAD) {
        size_t count = min_size((size_t)(total - first), OUTLIERS_AHEAD);
        FAROUT_TRY(farout_result_read(result, first, (int64_t)count, rows, scores, error));
        for (size_t i = 0; i < count; i++)
            emission->ahead[i] = (struct row_value){rows[i], scores[i]};
        FAROUT_TRY(
            farout_sorter_add(emission->outliers, count * each, copy_outlier, emission, error));
    }
    return farout_sorter_finish(emission->outliers, error);
}

static bool has_column(const struct source *source, const char *name)
{
    for (size_t c = 0; c < source->file_columns; c++)
        if (strcasecmp(source->columns[c].name, name) == 0)
            return true;
    return false;
}

/* The input's own "score" keeps its name, and the added one becomes "farout_score". */
static farout_status name_added_columns(struct emission *emission, farout_error *error)
{
    static const char *const usual[] = {"score", "outlier"};
    for (size_t i = 0; i < COUNT_OF(usual); i++) {
        const char *name = usual[i];
        while (name && has_column(emission->source, name))
            name = farout_arena_print(&emission->arena, error, "farout_%s", name);
        if (!name)
            return FAROUT_ERROR_MEMORY;
        if (name != usual[i])
            farout_monitor_notice(emission->job->monitor,
                                  "the input has a column %s, so the added one is called %s",
                                  usual[i], name);
        emission->added[i] = name;
    }
    return FAROUT_OK;
}

static farout_status prepare(struct emission *emission, const farout_result *result,
                             farout_error *error)
{
    const struct source *source = emission->source;
    enum emit emit = emission->job->output->emit;
    int64_t outliers = farout_result_count(result) * (int64_t)rows_per_outlier(emission);
    emission->rows = emit == EMIT_OUTLIERS   ? outliers
                     : emit == EMIT_INLIERS  ? source->rows - outliers
                     : emit == EMIT_UNSCORED ? emission->scored.unscored
                                             : source->rows;
    for (size_t c = 0; c < source->file_columns; c++)
        emission->named |= source->columns[c].named;
    if (source->store)
        farout_monitor_notice(emission->job->monitor,
                              "%s is a store, so --emit writes only the columns that it was "
                              "prepared with, from the %" PRId64 " of %" PRId64
                              " rows that it kept; emit from the original files for the rest",
                              source->first_file, source->positions, source->input_rows);
    if (emit == EMIT_ALL)
        FAROUT_TRY(name_added_columns(emission, error));
    FAROUT_TRY(sort_outliers(emission, result, error));
    return farout_replay_start(&emission->replay, emission->source, error);
}

/* ---- Writing ---- */

static void notice_written(const struct emission *emission, int64_t outliers)
{
    struct monitor *monitor = emission->job->monitor;
    farout_monitor_notice(monitor, "found %" PRId64 " outlier%s, and wrote %" PRId64 " row%s to %s",
                          outliers, outliers == 1 ? "" : "s", emission->rows,
                          emission->rows == 1 ? "" : "s", emission->target->name);
    if (emission->job->output->emit == EMIT_INLIERS && emission->scored.unscored > 0)
        farout_monitor_notice(monitor, "%" PRId64 " of those had gaps, and went unscored",
                              emission->scored.unscored);
}

static farout_status write_rows(struct emission *emission, const farout_result *result,
                                struct tables tables, farout_error *error)
{
    const struct emit_target *target = emission->target;
    if (emission->job->output->emit != EMIT_OUTLIERS)
        FAROUT_TRY(farout_scored_find(&emission->scored, tables.queries, error));
    FAROUT_TRY(farout_guard_emit(emission->job, tables, emission->scored.unscored, error));
    FAROUT_TRY(prepare(emission, result, error));
    farout_status status = target->format->write(emission, error);
    if (status == FAROUT_OK && fflush(target->stream) != 0)
        status = FAROUT_FAIL_IO(error, errno, "cannot write %s", target->name);
    if (status != FAROUT_OK)
        return target->may_stop && target->may_stop() ? FAROUT_OK : status;
    notice_written(emission, farout_result_count(result));
    return FAROUT_OK;
}

/* A window's unscored rows, and the gaps of a table that is not scanned, are found only later. */
static farout_status check(void *context, const struct job *job, struct tables tables,
                           farout_error *error)
{
    const struct emit_target *target = context;
    const struct table *table = tables.queries;
    FAROUT_TRY(farout_emission_check_columns(&table->source, target->format, error));
    int64_t unscored = job->series->window ? 0 : table->source.rows - table->shape.rows;
    return farout_guard_emit(job, tables, unscored, error);
}

static farout_status emit(void *context, farout_result *result, struct tables tables,
                          struct search_stats *stats, farout_error *error)
{
    struct emission emission = {.job = &result->job,
                                .source = &tables.queries->source,
                                .target = context,
                                .arena.budget = result->job.budget};
    farout_status status = write_rows(&emission, result, tables, error);
    if (emission.outliers)
        stats->spilled_bytes += farout_sorter_spilled_bytes(emission.outliers);
    farout_sorter_free(emission.outliers);
    farout_replay_end(&emission.replay);
    farout_arena_clear(&emission.arena);
    farout_release(emission.picks.bytes);
    farout_mapped_array_close(&emission.scored.flags);
    return status;
}

static farout_status detect_in_copy(const struct sequel *sequel, const farout_input *input,
                                    const farout_options *options, farout_result **result,
                                    farout_error *error)
{
    struct arrow_copy *copy;
    farout_status status = farout_arrow_copy_new(input, options, &copy, error);
    farout_input copied = *input;
    copied.arrow = farout_arrow_copy_open;
    copied.context = copy;
    if (status == FAROUT_OK)
        status = farout_detect_then(sequel, &copied, options, result, error);
    farout_arrow_copy_free(copy);
    return status;
}

farout_status farout_emit_to(const struct emit_target *target, const farout_input *input,
                             const farout_options *options, farout_result **result,
                             farout_error *error)
{
    *result = NULL;
    if (options->output.emit == EMIT_NONE)
        return FAROUT_FAIL(
            error, FAROUT_ERROR_USAGE,
            "farout_emit needs the option \"emit\": outliers, inliers, unscored or all");
    if (options->output.explain)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "--explain adds columns to the ranking, which --emit does not write; "
                           "--report shows the explanations beside it");
    if (target->format->write == farout_emit_parquet)
        FAROUT_TRY(farout_emit_parquet_check(target->name, error));
    FAROUT_TRY(farout_options_check(options, error));
    struct sequel sequel = {.check = check, .run = emit, .context = (void *)target};
    return (input->arrow ? detect_in_copy : farout_detect_then)(&sequel, input, options, result,
                                                                error);
}

farout_status farout_emit(const farout_input *input, const farout_options *options,
                          const char *path, farout_result **result, farout_error *error)
{
    *result = NULL;
    if (!input || !options || !path)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "farout_emit needs an input, options and a path");
    struct emit_target target = {.name = path};
    struct output *output;
    FAROUT_TRY(farout_emit_format(NULL, path, &target.format, error));
    FAROUT_TRY(farout_open_for_run(input, options, path, &output, error));
    target.stream = farout_output_stream(output);
    farout_status status = farout_emit_to(&target, input, options, result, error);
    return farout_close_with_result(output, status, result, error);
}
