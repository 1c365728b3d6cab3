/* The course of every run that gives a result: open the tables, answer, look up ids, take stock. */
#include "commands/stats.h"
#include "io/checkpoint/checkpoint.h"
#include "job/options.h"
#include "result/extra_columns.h"
#include "result/ids.h"
#include "result/result.h"
#include "result/table_description.h"
#include "source/shard.h"
#include "source/store.h"
#include "table/scaling.h"

#include <inttypes.h>
#include <stdlib.h>

enum { FEWEST_RANKED_ROWS = 3 };

struct run {
    farout_result *result;
    void *argument;
    const struct sequel *sequel;
    struct tables tables;
    struct run_stats stats;
    farout_options options; /* the job's: the caller's, with what the run has changed in them */
};

static farout_status open_tables(struct job *job, const farout_input *input, struct tables *tables,
                                 farout_error *error)
{
    const farout_input *reference = job->reference;
    job->first_keys |= reference && farout_store_has_first_keys(input);
    FAROUT_TRY(farout_table_open(reference ? reference : input, job, &tables->reference, error));
    if (reference)
        return farout_table_open_like(input, job, tables->reference, &tables->queries, error);
    tables->queries = tables->reference;
    return FAROUT_OK;
}

/* A table too small for the default k can still be ranked. A limit on the score, or a second table,
 * shows that the scores are meant to be those of some other run, so then k stays. */
static void fit_default_k(struct run *run)
{
    farout_options *options = &run->options;
    int64_t rows = farout_table_shape(run->tables.reference).rows;
    if (options->neighbors.k_given || options->neighbors.k < rows || rows < FEWEST_RANKED_ROWS ||
        options->series.window || tables_differ(run->tables) ||
        selects_by_score(&options->outliers))
        return;
    options->neighbors.k = rows / 2;
    farout_monitor_notice(run->result->job.monitor,
                          "k is %" PRId64 ", since %s has only %" PRId64 " usable rows",
                          options->neighbors.k, farout_table_name(run->tables.reference), rows);
}

static farout_status answer(void *context, farout_error *error)
{
    struct run *run = context;
    farout_result *result = run->result;
    if (result->kind->ranks)
        fit_default_k(run);
    result->content = run->argument;
    run->stats.search.peak_device_memory = 0; /* an earlier attempt may have been refused its own */
    farout_status status = result->kind->answer(&result->job, run->tables, &result->content,
                                                &run->stats.search, error);
    if (status != FAROUT_OK && result->content) {
        result->kind->free(result->content);
        result->content = NULL;
    }
    return status;
}

/* JSON and NPY need distinct names, so an id column called "score" becomes "id_score". */
static farout_status add_id_field(farout_result *result, const char *prefix, const char *wanted,
                                  farout_error *error)
{
    char *name;
    if (asprintf(&name, "%s%s", prefix, wanted) < 0)
        name = NULL;
    while (name && (!*name || farout_result_field(result, name) < result->width)) {
        char *taken = name;
        if (asprintf(&name, "id_%s", taken) < 0)
            name = NULL;
        free(taken);
    }
    if (!name)
        return FAROUT_FAIL_MEMORY(error);
    result->fields[result->width++] = (struct field){name, FIELD_TEXT};
    return FAROUT_OK;
}

/* These take their names before the ids do, since programs look for them by name. */
static farout_status add_extra_fields(farout_result *result, farout_error *error)
{
    for (size_t i = 0; result->extra && i < result->extra->width; i++) {
        struct field field = result->extra->fields[i];
        if (field.type == FIELD_TEXT)
            FAROUT_TRY(add_id_field(result, "", field.name, error));
        else if ((field.name = strdup(field.name)))
            result->fields[result->width++] = field;
        else
            return FAROUT_FAIL_MEMORY(error);
    }
    return FAROUT_OK;
}

static void move_before_extra(farout_result *result)
{
    size_t passed = extra_columns_width(result->extra);
    struct field last = result->fields[result->width - 1];
    struct field *place = result->fields + result->width - 1 - passed;
    memmove(place + 1, place, passed * sizeof *place);
    *place = last;
}

static farout_status add_ids(struct run *run, farout_error *error)
{
    farout_result *result = run->result;
    const struct result_kind *kind = result->kind;
    struct id_source {
        const char *field, *prefix;
        struct table *table;
        int64_t shift;
    } sources[ID_SOURCES] = {{"row", "", run->tables.queries, 0},
                             {"neighbor", "neighbor_", run->tables.reference, 0}};
    int64_t window = kind->windows ? result->job.series->window : 0;
    if (window) {
        sources[0].prefix = "first_";
        sources[1] = (struct id_source){"row", "last_", run->tables.queries, window - 1};
    }
    result->extra = kind->extra ? kind->extra(result->content) : NULL;
    size_t most = kind->width + extra_columns_width(result->extra) +
                  farout_table_id_count(sources[0].table) + farout_table_id_count(sources[1].table);
    result->fields = malloc(most * sizeof *result->fields);
    if (!result->fields)
        return FAROUT_FAIL_MEMORY(error);
    memcpy(result->fields, kind->fields, kind->width * sizeof *kind->fields);
    result->width = kind->width;
    FAROUT_TRY(add_extra_fields(result, error));

    for (size_t i = 0; i < ID_SOURCES; i++) {
        struct table *table = sources[i].table;
        size_t field = farout_result_field(result, sources[i].field);
        if (field >= kind->width || farout_table_id_count(table) == 0)
            continue;
        for (size_t id = 0; id < farout_table_id_count(table); id++) {
            FAROUT_TRY(
                add_id_field(result, sources[i].prefix, farout_table_id_name(table, id), error));
            move_before_extra(result);
        }
        FAROUT_TRY(
            farout_ids_gather(result, field, sources[i].shift, table, &result->ids[i], error));
        run->stats.search.spilled_bytes += farout_ids_spilled_bytes(result->ids[i]);
    }
    return FAROUT_OK;
}

/* Ids, and a store's row numbers, are read from the files a few bytes at a time and unchecked. */
static farout_status confirm_files(const struct table *table, farout_error *error)
{
    const struct source *source = &table->source;
    for (size_t i = 0; i < source->part_count; i++)
        if (source->parts[i].place == PLACE_FILE)
            FAROUT_TRY(farout_part_confirm(&source->parts[i], error));
    return FAROUT_OK;
}

static void count_table(const struct table *table, struct run_stats *stats)
{
    stats->prepared_bytes += farout_table_prepared_bytes(table);
    stats->search.spilled_bytes += farout_table_spilled_bytes(table);
}

/* ---- Several ranks. The first does by itself whatever needs every row. ---- */

static farout_status complete(void *context, farout_error *error)
{
    struct run *run = context;
    farout_result *result = run->result;
    return result->kind->complete(&result->job, run->tables, result->content, &run->stats.search,
                                  error);
}

static farout_status go_on_alone(struct run *run, const farout_input *input, farout_error *error)
{
    struct job *job = &run->result->job;
    struct table *share = run->tables.queries;
    struct comm *comm = job->comm;
    bool first = comm->rank == 0, two = tables_differ(run->tables);
    run->stats.shape = farout_table_shape(share);
    count_table(share, &run->stats);
    if (two && !first)
        count_table(run->tables.reference, &run->stats);
    FAROUT_TRY(farout_stats_pool(share, &run->stats, error));

    job->comm = NULL;
    struct table *whole;
    FAROUT_TRY(
        farout_shard_reopen(share, input, two ? run->tables.reference : NULL, &whole, error));
    if (!first)
        return FAROUT_OK;
    farout_table_close(share);
    run->tables = (struct tables){whole, two ? run->tables.reference : whole};
    return farout_tables_attempt(run->tables, complete, run, error);
}

/* Sets `*alone` if nothing is left for the other ranks to do. */
static farout_status part_ways(struct run *run, const farout_input *input, bool *alone,
                               farout_error *error)
{
    const struct job *job = &run->result->job;
    *alone = false;
    if (!job->comm)
        return FAROUT_OK;
    *alone = run->sequel || run->result->kind->needs_whole(job) ||
             !farout_shard_has_ids(run->tables.queries);
    FAROUT_TRY(farout_comm_any(job->comm, alone, error));
    return *alone ? go_on_alone(run, input, error) : FAROUT_OK;
}

/* ---- The run ---- */

static farout_status fill_result(struct run *run, const farout_input *input,
                                 const farout_options *options, farout_error *error)
{
    farout_result *result = run->result;
    struct run_stats *stats = &run->stats;
    double start = farout_clock();
    FAROUT_TRY(farout_input_copy(input, &result->input, error));
    if (options->reference)
        FAROUT_TRY(farout_input_copy(options->reference, &result->reference, error));
    if (names_file(&options->columns))
        FAROUT_TRY(farout_input_protect(result->input, names_file(&options->columns), error));
    if (options->output.command_line &&
        !(result->command_line = strdup(options->output.command_line)))
        return FAROUT_FAIL_MEMORY(error);
    run->options = *options;
    FAROUT_TRY(farout_job_start(&result->job, &run->options, error));
    result->job.unscaled |= !result->kind->scales;
    result->job.given_ids_only = !result->kind->shows_meanings;
    FAROUT_TRY(farout_checkpoint_open(&result->job, input, error));
    FAROUT_TRY((result->kind->open ? result->kind->open : open_tables)(&result->job, input,
                                                                       &run->tables, error));
    if (run->sequel)
        FAROUT_TRY(run->sequel->check(run->sequel->context, &result->job, run->tables, error));
    stats->prepare_seconds = farout_clock() - start;
    FAROUT_TRY(farout_tables_attempt(run->tables, answer, run, error));
    bool alone;
    FAROUT_TRY(part_ways(run, input, &alone, error));
    if (alone && comm_rank(options->comm) > 0)
        return FAROUT_OK;
    stats->search_seconds = farout_clock() - start - stats->prepare_seconds;
    FAROUT_TRY(add_ids(run, error));
    if (options->output.report)
        FAROUT_TRY(farout_cleaning_json(run->tables, &result->cleaning, error));
    if (run->sequel)
        FAROUT_TRY(
            run->sequel->run(run->sequel->context, result, run->tables, &stats->search, error));
    FAROUT_TRY(confirm_files(run->tables.queries, error));
    if (tables_differ(run->tables))
        FAROUT_TRY(confirm_files(run->tables.reference, error));

    stats->shape = farout_table_shape(run->tables.queries);
    stats->scale = farout_scale_name(run->tables.reference->scaling.kind);
    count_table(run->tables.queries, stats);
    if (tables_differ(run->tables)) {
        stats->reference_rows = farout_table_shape(run->tables.reference).rows;
        count_table(run->tables.reference, stats);
    }
    FAROUT_TRY(farout_stats_pool(run->tables.queries, stats, error));
    stats->seconds = farout_clock() - start;
    result->job.comm = options->comm;
    return farout_stats_json(result, stats, &result->stats, error);
}

/* Lets go of the threads, and of everything that belongs to the caller. */
static void retire(struct job *job)
{
    farout_workers_free(job->workers);
    farout_monitor_free(job->monitor);
    *job = (struct job){.budget = job->budget, .threads = job->threads};
}

farout_status farout_run_then(const struct result_kind *kind, void *argument,
                              const struct sequel *sequel, const farout_input *input,
                              const farout_options *options, farout_result **result,
                              farout_error *error)
{
    *result = NULL;
    if (!input || !options)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "%s needs an input and options",
                           kind->function);
    FAROUT_TRY(farout_options_check(options, error));
    if (options->checkpoint && !kind->resumable)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "%s does not take --checkpoint",
                           kind->function);
    struct run run = {.result = malloc(sizeof *run.result), .argument = argument, .sequel = sequel};
    if (!run.result)
        return FAROUT_FAIL_MEMORY(error);
    *run.result = (farout_result){.kind = kind, .raw_text = options->output.raw_text};
    farout_status status = fill_result(&run, input, options, error);
    if (tables_differ(run.tables))
        farout_table_close(run.tables.queries);
    farout_table_close(run.tables.reference);
    farout_checkpoint_close(run.result->job.checkpoint);
    if (status != FAROUT_OK) {
        farout_result_free(run.result);
        return status;
    }
    retire(&run.result->job);
    *result = run.result;
    return FAROUT_OK;
}

farout_status farout_run_with(const struct result_kind *kind, void *argument,
                              const farout_input *input, const farout_options *options,
                              farout_result **result, farout_error *error)
{
    return farout_run_then(kind, argument, NULL, input, options, result, error);
}

farout_status farout_run(const struct result_kind *kind, const farout_input *input,
                         const farout_options *options, farout_result **result, farout_error *error)
{
    return farout_run_with(kind, NULL, input, options, result, error);
}
