/* Checks the tables' sizes, and repeats a search whose table had to be revised, or whose GPU had
 * too little memory free. */
#include "search/tables.h"

#include "base/numbers.h"
#include "table/cleaned.h"

#include <inttypes.h>

static farout_status check_not_empty(const struct table *table, farout_error *error)
{
    if (farout_table_shape(table).rows == 0)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s has no rows", farout_table_name(table));
    return FAROUT_OK;
}

farout_status farout_tables_check(struct tables tables, int64_t k, farout_error *error)
{
    FAROUT_TRY(check_not_empty(tables.reference, error));
    FAROUT_TRY(check_not_empty(tables.queries, error));
    int64_t rows = farout_table_shape(tables.reference).rows;
    bool foreign = tables_differ(tables);
    if (k > rows - !foreign)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "k is %" PRId64 ", but %s has only %" PRId64
                           " usable row%s; k must %s the row count",
                           k, farout_table_name(tables.reference), rows, rows == 1 ? "" : "s",
                           foreign ? "not exceed" : "be below");
    return FAROUT_OK;
}

/* The ceiling halves each time, so in the end a device says that it has too little. One rank
 * cannot start again by itself. */
static farout_status attempt_to_fit(const struct job *job, attempt_fn *attempt, void *context,
                                    farout_error *error)
{
    for (;;) {
        size_t before = farout_budget_device_ceiling(job->budget);
        farout_status status = attempt(context, error);
        size_t after = farout_budget_device_ceiling(job->budget);
        if (status != FAROUT_ERROR_DEVICE || after == before || job->options->cluster)
            return status;
        farout_monitor_notice(job->monitor,
                              "the GPU has too little memory free; trying again within %zu MiB",
                              divide_up(after, MIB));
    }
}

farout_status farout_tables_attempt(struct tables tables, attempt_fn *attempt, void *context,
                                    farout_error *error)
{
    for (;;) {
        farout_status status =
            attempt_to_fit(tables.reference->source.job, attempt, context, error);
        struct table *table =
            farout_table_needs_revision(tables.reference) ? tables.reference : tables.queries;
        if (status == FAROUT_OK || status == FAROUT_CANCELLED ||
            !farout_table_needs_revision(table))
            return status;
        FAROUT_TRY(farout_table_revise(table, error));
    }
}
