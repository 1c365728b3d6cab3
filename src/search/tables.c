/* Checks the tables' sizes, and repeats a search whose table had to be revised, or whose GPU had
 * too little memory free. */
#include "search/tables.h"

#include "base/numbers.h"
#include "table/state.h"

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

/* Whether the attempt failed for lack of GPU memory, and so lowered the ceiling from `before`. The
 * ceiling halves each time, so the retries end when the device reports that it has too little. */
static bool lowered_gpu_ceiling(const struct job *job, farout_status status, size_t before)
{
    size_t after = farout_budget_device_ceiling(job->budget);
    if (status != FAROUT_ERROR_DEVICE || after == before)
        return false;
    struct comm *comm = job->comm;
    char who[32] = "";
    if (comm)
        snprintf(who, sizeof who, "rank %zu: ", comm->rank);
    comm_speak(comm, true);
    farout_monitor_notice(job->monitor,
                          "%sthe GPU has too little memory free; trying again within %zu MiB", who,
                          divide_up(after, MIB));
    comm_speak(comm, comm_rank(comm) == 0);
    return true;
}

farout_status farout_tables_attempt(struct tables tables, attempt_fn *attempt, void *context,
                                    farout_error *error)
{
    const struct job *job = tables.reference->job;
    struct comm *comm = farout_table_shard(tables.queries).comm;
    for (;;) {
        size_t ceiling = farout_budget_device_ceiling(job->budget);
        farout_status status = attempt(context, error);
        if (status == FAROUT_OK || status == FAROUT_CANCELLED)
            return status;
        struct table *table = tables.reference->needs_revision ? tables.reference : tables.queries;
        bool revise = table->needs_revision;
        if (!farout_comm_restarts(comm, lowered_gpu_ceiling(job, status, ceiling) || revise))
            return status;
        farout_comm_resume(comm);
        FAROUT_TRY(farout_comm_any(comm, &revise, error));
        if (revise)
            FAROUT_TRY(farout_table_revise(table, error));
    }
}
