/* Finds the outliers' neighbourhoods once, and makes from them the extra columns and the page's
 * data. */
#include "explain/explain.h"

#include "explain/contributions.h"
#include "explain/group_neighborhoods.h"
#include "explain/page_data.h"
#include "io/spill/spill_buffer.h"
#include "job/settings/output.h"
#include "job/settings/series.h"
#include "table/state.h"

#include <math.h>

/* A window has no top column, and --emit shows no ranking to put it in. */
static bool wants_extra_columns(const struct job *job)
{
    return job->output->explain ||
           (job->output->top_column && !job->series->window && job->output->emit == EMIT_NONE);
}

bool farout_wants_explanation(const struct job *job)
{
    return wants_extra_columns(job) || job->output->report;
}

/* ---- The extra columns ---- */

static void add_real(struct extra_columns *extra, double value)
{
    extra_columns_put_number(extra, (union datum){.real = value});
}

/* `cause` is NULL where too few columns differ from the neighbours' at all. */
static farout_status add_cause(struct extra_columns *extra, struct contributions *contributions,
                               const struct cause *cause, farout_error *error)
{
    const struct table *table = contributions->neighborhoods->tables.reference;
    const char *name = cause ? table->source.columns[table->used[cause->column]].name : "";
    FAROUT_TRY(farout_extra_columns_put_text(extra, text_of(name), error));
    add_real(extra, cause ? cause->share : 0);
    add_real(extra, cause && !cause->categorical ? cause->values[0] : NAN);
    add_real(extra, cause ? cause->typical : NAN);
    for (size_t i = CAUSE_CATEGORY; i < extra->cause_width; i++) {
        struct text text = text_of("");
        if (cause && cause->categorical)
            FAROUT_TRY(farout_contributions_category(
                contributions, cause, i == CAUSE_CATEGORY ? 0 : cause->unlike, &text, error));
        FAROUT_TRY(farout_extra_columns_put_text(extra, text, error));
    }
    return FAROUT_OK;
}

static farout_status add_id(struct extra_columns *extra, const struct contributions *contributions,
                            size_t member, size_t id, farout_error *error)
{
    struct text text;
    FAROUT_TRY(farout_contributions_id(contributions, member, id, &text, error));
    return farout_extra_columns_put_text(extra, text, error);
}

static farout_status add_entry(struct extra_columns *extra, struct contributions *contributions,
                               farout_error *error)
{
    extra->lines += (int64_t)clamp_size(contributions->cause_count, 1, extra->causes);
    for (size_t c = 0; c < extra->causes; c++)
        FAROUT_TRY(add_cause(extra, contributions,
                             c < contributions->cause_count ? &contributions->causes[c] : NULL,
                             error));
    for (size_t member = 1; member <= extra->neighbors; member++) {
        extra_columns_put_number(extra,
                                 (union datum){.integer = contributions->members[member].row});
        add_real(extra, contributions->members[member].distance);
        for (size_t id = 0; id < extra->neighbor_width - NEIGHBOR_FIELDS; id++)
            FAROUT_TRY(add_id(extra, contributions, member, id, error));
    }
    if (extra->caption != NO_CAPTION)
        FAROUT_TRY(add_id(extra, contributions, 0, extra->caption, error));
    return farout_extra_columns_end_entry(extra, error);
}

static farout_status add_entries(struct extra_columns *extra, struct contributions *contributions,
                                 farout_error *error)
{
    const struct neighborhoods *neighborhoods = contributions->neighborhoods;
    struct monitor *monitor = neighborhoods->job->monitor;
    farout_monitor_phase(monitor, "explaining", "rows", (int64_t)neighborhoods->count);
    for (size_t entry = 0; entry < neighborhoods->count; entry++) {
        FAROUT_TRY(farout_contributions_find(contributions, entry, error));
        FAROUT_TRY(add_entry(extra, contributions, error));
        farout_monitor_advance(monitor, 1);
        FAROUT_TRY(farout_monitor_check(monitor, error));
    }
    return FAROUT_OK;
}

/* ---- The whole explanation ---- */

/* Names the rows that the explanations will show to a table, which may then read fewer ids. */
static farout_status expect_ids(const struct neighborhoods *neighborhoods, struct table *table,
                                farout_error *error)
{
    struct budget *budget = neighborhoods->job->budget;
    size_t each = neighborhoods->k + 1, count = 0;
    if (neighborhoods->count > farout_budget_available(budget) / 8 / members_bytes(neighborhoods))
        return FAROUT_OK;
    struct member *members;
    FAROUT_TRY(FAROUT_ALLOCATE(budget, members, neighborhoods->count * each, error));
    int64_t *rows = farout_allocate(budget, neighborhoods->count * each, sizeof *rows, error);
    farout_status status =
        rows ? farout_neighborhoods_members(neighborhoods, 0, neighborhoods->count, members, error)
             : FAROUT_ERROR_MEMORY;
    struct tables tables = neighborhoods->tables;
    for (size_t i = 0; status == FAROUT_OK && i < neighborhoods->count * each; i++)
        if (table == (i % each == 0 ? tables.queries : tables.reference))
            rows[count++] = members[i].row;
    if (status == FAROUT_OK)
        status = farout_table_expect_ids(table, rows, count, error);
    farout_release(members);
    farout_release(rows);
    return status;
}

static farout_status analyse(struct explanation *explanation,
                             const struct neighborhoods *neighborhoods, struct page_ranking ranked,
                             struct search_stats *stats, farout_error *error)
{
    struct job *job = neighborhoods->job;
    struct extra_columns *extra = &explanation->extra;
    if (wants_extra_columns(job))
        FAROUT_TRY(farout_extra_columns_start(extra, job, neighborhoods->tables, error));
    FAROUT_TRY(expect_ids(neighborhoods, neighborhoods->tables.queries, error));
    if (tables_differ(neighborhoods->tables))
        FAROUT_TRY(expect_ids(neighborhoods, neighborhoods->tables.reference, error));
    struct contributions contributions;
    farout_status status = farout_contributions_start(&contributions, neighborhoods, error);
    if (status == FAROUT_OK && extra->width > 0)
        status = add_entries(extra, &contributions, error);
    if (status == FAROUT_OK && job->output->report)
        status = farout_page_data_write(&contributions, ranked, &explanation->page_data, error);
    farout_contributions_end(&contributions);
    stats->spilled_bytes += spill_file_bytes(&extra->cells) + spill_file_bytes(&extra->texts) +
                            spill_file_bytes(&explanation->page_data);
    return status;
}

farout_status farout_explain(struct explanation *explanation, struct job *job, struct tables tables,
                             const struct ranking *ranking, const struct sorter *p_values,
                             struct row_locator *locator, struct search_stats *stats,
                             farout_error *error)
{
    size_t sample_rows = job->output->report ? farout_page_data_sample_rows(tables.reference) : 0;
    struct neighborhoods neighborhoods;
    bool grouped = tables.reference->grouping;
    farout_status status = farout_neighborhoods_find(
        &neighborhoods, job, tables, grouped ? NULL : ranking, locator, sample_rows, stats, error);
    if (status == FAROUT_OK && grouped)
        status = farout_neighborhoods_add_groups(&neighborhoods, ranking, stats, error);
    stats->spilled_bytes += spill_file_bytes(&locator->recorded.bytes);
    if (status == FAROUT_OK)
        status = analyse(explanation, &neighborhoods, (struct page_ranking){ranking, p_values},
                         stats, error);
    farout_neighborhoods_end(&neighborhoods);
    if (status != FAROUT_ERROR_MEMORY || job->output->explain || job->output->report)
        return status;

    /* The user did not ask for the top column, so lacking memory for it must not fail the run. */
    farout_explanation_end(explanation);
    farout_monitor_notice(job->monitor, "--memory is too small to find each outlier's top column");
    return FAROUT_OK;
}

void farout_explanation_end(struct explanation *explanation)
{
    farout_extra_columns_end(&explanation->extra);
    farout_spill_end(&explanation->page_data);
    memset(explanation, 0, sizeof *explanation);
}
