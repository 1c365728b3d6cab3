/* Stops a run that would pass unchecked values as clean, or call too many rows outliers. */
#include "commands/guard.h"

#include "job/settings/outliers.h"
#include "job/settings/output.h"
#include "job/settings/series.h"
#include "job/settings/table.h"
#include "table/grouping/grouping.h"

#include <inttypes.h>

/* A separator at the end of each line makes a nameless column with nothing in it. */
static bool is_sparse_column(const struct table *table, size_t column)
{
    const struct verdict *verdict = &table->verdicts[column];
    return verdict->fate == FATE_SPARSE &&
           (table->source.columns[column].named || verdict->missing < table->source.rows ||
            column + 1 < table->source.file_columns);
}

static farout_status guard_words(const struct table *table, size_t c, double most_gaps,
                                 farout_error *error)
{
    const struct source_column *column = &table->source.columns[c];
    int64_t rows = table->source.rows, numbers = rows - table->verdicts[c].missing - column->words;
    if (table->verdicts[c].fate != FATE_TEXT || !column->first_word || numbers <= column->words ||
        (double)(rows - numbers) / (double)rows <= most_gaps)
        return FAROUT_OK;
    return FAROUT_FAIL(error, FAROUT_ERROR_GUARD,
                       "%s is one of %" PRId64 " words in a column of %" PRId64 " numbers, which "
                       "were therefore not checked; nothing was written. Give the words to --na, "
                       "or the column to --exclude",
                       column->first_word, column->words, numbers);
}

/* A column that is left out for its gaps or its stray words drops no rows, and nothing checks its
 * other values. */
static farout_status guard_columns(const struct table *table, double most_gaps, farout_error *error)
{
    const struct source *source = &table->source;
    bool sparse_allowed = table->job->table->max_missing_given;
    for (size_t c = 0; c < source->column_count; c++) {
        FAROUT_TRY(guard_words(table, c, most_gaps, error));
        double share = (double)table->verdicts[c].missing / (double)source->rows;
        if (!sparse_allowed && is_sparse_column(table, c) && share > most_gaps)
            return FAROUT_FAIL(error, FAROUT_ERROR_GUARD,
                               "%s: column %s is %.3g%% missing, so its values were not checked; "
                               "nothing was written. Use it with --max-missing 1, or go without it "
                               "with --exclude",
                               farout_table_name(table), source->columns[c].name, 100 * share);
    }
    return FAROUT_OK;
}

/* --max-dropped counts the rows of groups that are too small with those that have gaps. */
static farout_status guard_groups(const struct table *table, farout_error *error)
{
    int64_t rows = table->source.rows, unscored = table->grouping->left_out.rows;
    unscored += table->job->series->window ? 0 : rows - table->shape.rows;
    double share = (double)unscored / (double)rows, most = table->job->table->max_dropped;
    if (min_real(share, 1) <= most)
        return FAROUT_OK;
    return FAROUT_FAIL(error, FAROUT_ERROR_GUARD,
                       "%s: %" PRId64 " of %" PRId64
                       " rows (%.3g%%) have gaps or are in groups too "
                       "small to score, which is more than --max-dropped %g allows; nothing was "
                       "written",
                       farout_table_name(table), unscored, rows, 100 * share, most);
}

farout_status farout_guard_outliers(const struct job *job, struct tables tables, int64_t outliers,
                                    farout_error *error)
{
    if (tables.queries->grouping)
        FAROUT_TRY(guard_groups(tables.queries, error));
    if (job->table->missing != MISSING_MEAN)
        FAROUT_TRY(guard_columns(tables.queries, job->table->max_dropped, error));
    int64_t rows = farout_table_shape(tables.queries).rows;
    double share = (double)outliers / (double)rows, most = job->outliers->max_outliers;
    if (share <= most)
        return FAROUT_OK;
    return FAROUT_FAIL(error, FAROUT_ERROR_GUARD,
                       "%s: %" PRId64 " of %" PRId64 " rows (%.3g%%) are outliers, which is more "
                       "than --max-outliers %g allows; nothing was written",
                       farout_table_name(tables.queries), outliers, rows, 100 * share, most);
}

farout_status farout_guard_emit(const struct job *job, struct tables tables, int64_t unscored,
                                farout_error *error)
{
    const struct source *source = &tables.queries->source;
    if (job->output->emit != EMIT_INLIERS || job->table->max_dropped_given)
        return FAROUT_OK;
    const struct grouping *grouping = tables.queries->grouping;
    if (unscored > 0 && grouping && grouping->left_out.rows > 0)
        return FAROUT_FAIL(error, FAROUT_ERROR_GUARD,
                           "%s: %" PRId64 " of %" PRId64 " rows were not scored, %" PRId64
                           " of them "
                           "because their groups are too small, so they are neither inliers nor "
                           "outliers; nothing was written. --emit unscored shows them, and "
                           "--max-dropped F writes them with the inliers",
                           source->first_file, unscored, source->rows,
                           grouping->left_out.rows < unscored ? grouping->left_out.rows : unscored);
    if (job->table->missing_given)
        return FAROUT_OK;
    if (unscored == 0)
        return guard_columns(tables.reference, 0, error);
    return FAROUT_FAIL(error, FAROUT_ERROR_GUARD,
                       "%s: %" PRId64 " of %" PRId64 " rows were not scored because of gaps, so "
                       "they are neither inliers nor outliers; nothing was written. --emit "
                       "unscored shows them, --missing mean scores them, and --missing drop or "
                       "--max-dropped F writes them with the inliers",
                       source->first_file, unscored, source->rows);
}
