/* Opens a table's source, has its cleaning planned, and closes it. */
#include "io/file.h"
#include "job/settings/columns.h"
#include "source/formula/computed.h"
#include "source/ids.h"
#include "table/advice.h"
#include "table/plan.h"

#include <stdlib.h>

struct open_mode {
    bool may_presume, inspecting;
    struct table *reference; /* for farout_table_open_like */
};

static farout_status load(struct table *table, const farout_input *input,
                          const struct table *reference, farout_error *error)
{
    struct budget *budget = table->job->budget;
    struct source *source = &table->source;
    struct reference_columns columns = {0};
    if (reference)
        columns =
            (struct reference_columns){&reference->source, reference->used, reference->used_count};
    FAROUT_TRY(farout_source_open(source, input, table->job, table->inspecting, columns, error));
    table->shape.positions = source->positions;
    table->shape.rows = source->rows;

    size_t loaded = source->loaded_count;
    FAROUT_TRY(FAROUT_ALLOCATE(budget, table->verdicts, source->column_count, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, table->used, loaded, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, table->fills, 4 * loaded, error));
    table->scaling.prescale = table->fills + loaded;
    table->scaling.centre = table->fills + 2 * loaded;
    table->scaling.spread = table->fills + 3 * loaded;
    if (table->job->columns->weights.count > 0)
        FAROUT_TRY(FAROUT_ALLOCATE(budget, table->scaling.weights, loaded, error));
    return FAROUT_OK;
}

static farout_status plan_cleaning(struct table *table, struct open_mode mode, farout_error *error)
{
    if (mode.reference)
        return farout_plan_scan(table, mode.reference, error);
    if (mode.may_presume && farout_plan_presume(table)) {
        farout_status status = farout_notice_sample(table, error);
        if (!farout_table_needs_revision(table)) /* else the sample has already met a gap */
            return status;
    }
    return farout_table_revise(table, error);
}

static farout_status open_table(const farout_input *input, struct job *job, struct open_mode mode,
                                struct table **table, farout_error *error)
{
    *table = NULL;
    if (mode.reference)
        FAROUT_TRY(farout_table_revise(mode.reference, error));
    *table = calloc(1, sizeof **table);
    if (!*table)
        return FAROUT_FAIL_MEMORY(error);
    (*table)->job = job;
    (*table)->inspecting = mode.inspecting;
    farout_status status = load(*table, input, mode.reference, error);
    if (status == FAROUT_OK)
        status = plan_cleaning(*table, mode, error);
    if (status != FAROUT_OK) {
        farout_table_close(*table);
        *table = NULL;
    } else if (!job->given_ids_only) {
        farout_ids_show_semantic(&(*table)->source);
    }
    return status;
}

farout_status farout_table_open(const farout_input *input, struct job *job, struct table **table,
                                farout_error *error)
{
    return open_table(input, job, (struct open_mode){.may_presume = true}, table, error);
}

farout_status farout_table_open_scanned(const farout_input *input, struct job *job, bool inspecting,
                                        struct table **table, farout_error *error)
{
    return open_table(input, job, (struct open_mode){.inspecting = inspecting}, table, error);
}

farout_status farout_table_open_like(const farout_input *input, struct job *job,
                                     struct table *reference, struct table **table,
                                     farout_error *error)
{
    return open_table(input, job, (struct open_mode){.reference = reference}, table, error);
}

farout_status farout_table_expect_others(struct table *reference, farout_error *error)
{
    FAROUT_TRY(farout_table_revise(reference, error));
    farout_plan_expect_others(reference);
    return FAROUT_OK;
}

bool farout_table_needs_revision(const struct table *table)
{
    return farout_comm_restarts(table->source.comm, table->needs_revision);
}

farout_status farout_table_revise(struct table *table, farout_error *error)
{
    table->needs_revision = false;
    farout_comm_resume(table->source.comm);
    if (table->scanned)
        return FAROUT_OK;
    FAROUT_TRY(farout_plan_scan(table, NULL, error));
    return table->advised || table->inspecting ? FAROUT_OK : farout_notice_sample(table, error);
}

void farout_table_close(struct table *table)
{
    if (!table)
        return;
    farout_spill_end(&table->passing);
    farout_mapped_array_close(&table->dropped);
    farout_source_close(&table->source);
    farout_release(table->verdicts);
    farout_release(table->used);
    farout_release(table->fills);
    farout_release(table->scaling.weights);
    farout_release(table->categories);
    free(table);
}

/* ---- From a shard to the whole table ---- */

bool farout_table_shards_have_ids(const struct table *shard)
{
    return !shard->source.computed || !shard->source.computed->also_by_row;
}

/* The shards have given the table's notices already. */
static farout_status open_whole(const struct table *shard, const farout_input *input,
                                struct table *reference, struct table **whole, farout_error *error)
{
    struct open_mode mode = {.may_presume = !shard->scanned, .reference = reference};
    comm_speak(shard->source.comm, false);
    farout_status status = open_table(input, shard->job, mode, whole, error);
    comm_speak(shard->source.comm, true);
    if (status == FAROUT_OK && (*whole)->source.all_positions != shard->source.all_positions)
        return refuse_change(farout_table_name(shard), error);
    return status;
}

/* Once the first rank has opened the files, each makes sure that they are those it searched. */
static farout_status confirm_together(const struct source *source, farout_error *error)
{
    FAROUT_TRY(farout_comm_wait(source->comm, error));
    for (size_t i = 0; i < source->part_count; i++)
        FAROUT_TRY(farout_part_confirm(&source->parts[i], error));
    return farout_comm_wait(source->comm, error);
}

farout_status farout_table_reopen_whole(const struct table *shard, const farout_input *input,
                                        struct table *reference, struct table **whole,
                                        farout_error *error)
{
    *whole = NULL;
    farout_status status = shard->source.comm->rank == 0
                               ? open_whole(shard, input, reference, whole, error)
                               : FAROUT_OK;
    if (status == FAROUT_OK)
        status = confirm_together(&shard->source, error);
    if (status != FAROUT_OK) {
        farout_table_close(*whole);
        *whole = NULL;
    }
    return status;
}
