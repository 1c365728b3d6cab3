/* farout_detect: opens the table, searches it, and keeps only what the result needs. */
#include "report/ids.h"
#include "report/result.h"
#include "report/stats.h"

#include <math.h>
#include <stdlib.h>

static bool name_is_taken(const farout_result *result, const char *name)
{
    for (size_t i = 0; i < result->width; i++) {
        if (strcmp(result->fields[i].name, name) == 0)
            return true;
    }
    return !*name;
}

/* JSON and NPY need distinct names, so an id column called "score" becomes "id_score". */
static farout_status add_id_field(farout_result *result, const char *wanted, farout_error *error)
{
    char *name = strdup(wanted);
    while (name && name_is_taken(result, name)) {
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

static farout_status name_fields(farout_result *result, const struct table *table,
                                 farout_error *error)
{
    static const struct field ranked[RANKED_FIELDS] = {
        {"rank", FIELD_INTEGER}, {"row", FIELD_INTEGER}, {"score", FIELD_REAL}};
    size_t ids = farout_table_id_count(table);
    result->fields = malloc((RANKED_FIELDS + ids) * sizeof *result->fields);
    if (!result->fields)
        return FAROUT_FAIL_MEMORY(error);
    memcpy(result->fields, ranked, sizeof ranked);
    result->width = RANKED_FIELDS;
    for (size_t id = 0; id < ids; id++)
        FAROUT_TRY(add_id_field(result, farout_table_id_name(table, id), error));
    return FAROUT_OK;
}

static farout_status search(farout_result *result, struct table *table, struct run_stats *stats,
                            farout_error *error)
{
    double start = farout_clock();
    FAROUT_TRY(farout_detect_table(&result->job, table, &result->ranking, &stats->search, error));
    stats->search_seconds = farout_clock() - start;
    FAROUT_TRY(name_fields(result, table, error));
    FAROUT_TRY(farout_ids_gather(&result->job, table, result->ranking, &result->ids, error));

    stats->shape = farout_table_shape(table);
    stats->outliers = farout_ranking_count(result->ranking);
    stats->prepared_bytes = farout_table_prepared_bytes(table);
    stats->spilled_bytes = farout_table_spilled_bytes(table) + stats->search.spilled_bytes +
                           farout_ranking_spilled_bytes(result->ranking) +
                           farout_ids_spilled_bytes(result->ids);
    if (stats->outliers == 0)
        return FAROUT_OK;
    return farout_result_read(result, stats->outliers - 1, 1, NULL, &stats->cutoff, error);
}

static farout_status run(farout_result *result, const farout_input *input,
                         const farout_options *options, farout_error *error)
{
    double start = farout_clock();
    struct run_stats stats = {.cutoff = NAN};
    struct table *table;
    result->raw_text = options->raw_text;
    FAROUT_TRY(farout_input_copy(input, &result->input, error));
    FAROUT_TRY(farout_job_start(&result->job, options, error));
    FAROUT_TRY(farout_table_open(input, &result->job, &table, error));
    stats.prepare_seconds = farout_clock() - start;
    farout_status status = search(result, table, &stats, error);
    farout_table_close(table);
    FAROUT_TRY(status);
    stats.seconds = farout_clock() - start;
    return farout_stats_json(&result->job, &stats, &result->stats, error);
}

/* Lets go of the threads, and of everything that belongs to the caller. */
static void retire(struct job *job)
{
    farout_workers_free(job->workers);
    farout_monitor_free(job->monitor);
    *job = (struct job){.budget = job->budget};
}

farout_status farout_detect(const farout_input *input, const farout_options *options,
                            farout_result **result, farout_error *error)
{
    *result = NULL;
    if (!input || !options)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "farout_detect needs an input and options");
    FAROUT_TRY(farout_options_check(options, error));
    farout_result *found = calloc(1, sizeof *found);
    if (!found)
        return FAROUT_FAIL_MEMORY(error);
    farout_status status = run(found, input, options, error);
    if (status != FAROUT_OK) {
        farout_result_free(found);
        return status;
    }
    retire(&found->job);
    *result = found;
    return FAROUT_OK;
}
