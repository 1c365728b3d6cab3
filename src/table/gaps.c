/* Fills a table's gaps, drops their rows, or names the first, as --missing says. */
#include "table/gaps.h"

#include "job/settings/table.h"
#include "table/scaling.h"
#include "table/scan.h"

#include <inttypes.h>
#include <math.h>

static farout_status refuse_first_gap(void *context, const struct block *block, farout_error *error)
{
    const struct table *table = context;
    for (size_t i = 0; i < block->count * table->used_count; i++) {
        if (isfinite(block->values[i]) || block->rows[i / table->used_count] == NO_ROW)
            continue;
        size_t index = i / table->used_count, column = table->used[i % table->used_count];
        const struct part *part = farout_source_part(&table->source, block->first + (int64_t)index);
        char within[64] = "";
        int64_t start = table->source.origin + part->first;
        if (start > 0)
            snprintf(within, sizeof within, " (row %" PRId64 " of this file)",
                     block->rows[index] - start);
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "%s, row %" PRId64 "%s, column %s: the value is missing or not finite, "
                           "and --missing is error",
                           part->name, block->rows[index], within,
                           table->source.columns[column].name);
    }
    return FAROUT_OK;
}

static bool lacks_moments(const struct table *table, const struct summary *summaries)
{
    for (size_t j = table->categorical_count; j < table->used_count; j++)
        if (isnan(summaries[j].mean))
            return true;
    return false;
}

/* Takes the means from summaries of the table's used columns. */
static farout_status find_fills(struct table *table, struct summary *summaries, farout_error *error)
{
    if (lacks_moments(table, summaries))
        FAROUT_TRY(farout_summarise(table, true, summaries, error));
    for (size_t j = 0; j < table->used_count; j++)
        table->fills[j] =
            j < table->categorical_count ? GAP_CATEGORY : summaries[j].mean / summaries[j].prescale;
    return FAROUT_OK;
}

/* Where there are two tables, a notice about rows starts by saying which it means. */
struct prefix {
    char text[256];
};

static struct prefix prefix_for(const struct table *table)
{
    struct prefix prefix = {""};
    if (table->job->reference)
        snprintf(prefix.text, sizeof prefix.text, "%s: ", farout_table_name(table));
    return prefix;
}

static int64_t count_gaps(const struct table *table)
{
    int64_t gaps = 0;
    for (size_t j = 0; j < table->used_count; j++)
        gaps += table->verdicts[table->used[j]].missing;
    return gaps;
}

static void start_filling(struct table *table, const char *whose)
{
    int64_t gaps = count_gaps(table);
    table->gaps = GAPS_FILL;
    if (!table->inspecting)
        farout_monitor_notice(table->job->monitor,
                              "%sfilled %" PRId64 " missing value%s with the %s mean",
                              prefix_for(table).text, gaps, gaps == 1 ? "" : "s", whose);
}

static farout_status fill_gaps(struct table *table, struct summary *summaries, farout_error *error)
{
    FAROUT_TRY(find_fills(table, summaries, error));
    start_filling(table, "column's");
    if (table->scaling.kind == SCALE_NONE)
        return FAROUT_OK;
    return farout_summarise(table, needs_moments(&table->scaling), summaries, error);
}

/* --max-dropped guards the input that is being checked, so a reference may lose any number
 * of rows. */
farout_status farout_gaps_guard(const struct table *table, int64_t kept, farout_error *error)
{
    const struct table_settings *settings = table->job->table;
    int64_t rows = table->source.rows;
    double share = (double)(rows - kept) / (double)rows;
    if (share <= settings->max_dropped || is_reference(&table->source))
        return FAROUT_OK;
    return FAROUT_FAIL(error, FAROUT_ERROR_GUARD,
                       "%s: %" PRId64 " of %" PRId64 " rows (%.3g%%) have missing values, which is "
                       "more than --max-dropped %g allows; nothing was written",
                       farout_table_name(table), rows - kept, rows, 100 * share,
                       settings->max_dropped);
}

static farout_status drop_rows(struct table *table, struct summary *summaries, farout_error *error)
{
    table->gaps = GAPS_DROP;
    FAROUT_TRY(farout_summarise(table, needs_moments(&table->scaling), summaries, error));
    int64_t rows = table->source.rows, kept = table->shape.rows = summaries[0].count;
    if (table->inspecting)
        return FAROUT_OK;
    FAROUT_TRY(farout_gaps_guard(table, kept, error));
    if (kept == 0)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "%s: every row has a missing value, so no row is left; see "
                           "--max-missing and --missing mean",
                           farout_table_name(table));
    farout_monitor_notice(table->job->monitor,
                          "%sdropped %" PRId64 " of %" PRId64 " rows (%.3g%%) for missing values",
                          prefix_for(table).text, rows - kept, rows,
                          100 * (double)(rows - kept) / (double)rows);
    return FAROUT_OK;
}

farout_status farout_gaps_settle(struct table *table, struct summary *summaries,
                                 farout_error *error)
{
    int64_t gaps = count_gaps(table);
    enum missing_policy policy = table->job->table->missing;
    if (gaps > 0 && policy == MISSING_MEAN)
        return fill_gaps(table, summaries, error);
    if (gaps > 0 && (policy == MISSING_DROP || table->inspecting))
        return drop_rows(table, summaries, error);
    if (gaps > 0) {
        struct visitor visitor = {
            .phase = "finding the first gap", .context = table, .visit = refuse_first_gap};
        FAROUT_TRY(farout_scan(table, &visitor, error));
    }
    table->gaps = GAPS_UNEXPECTED;
    if (needs_moments(&table->scaling) && lacks_moments(table, summaries))
        return farout_summarise(table, true, summaries, error);
    return FAROUT_OK;
}

farout_status farout_gaps_settle_like(struct table *table, struct table *reference,
                                      struct summary *summaries, farout_error *error)
{
    if (table->job->table->missing != MISSING_MEAN || count_gaps(table) == 0)
        return farout_gaps_settle(table, summaries, error);
    if (reference->gaps != GAPS_FILL) {
        FAROUT_TRY(farout_summarise(reference, true, summaries, error));
        FAROUT_TRY(find_fills(reference, summaries, error));
    }
    memcpy(table->fills, reference->fills, table->used_count * sizeof *table->fills);
    start_filling(table, "other table's");
    return FAROUT_OK;
}
