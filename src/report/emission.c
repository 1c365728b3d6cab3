/* Chooses the rows and the columns that --emit writes. */
#include "report/emission.h"

#include "base/numbers.h"
#include "table/columns.h"

#include <math.h>

/* The next outlier in order of row, whose row is NO_ROW past the last. */
static farout_status next_outlier(struct emission *emission, struct row_value *next,
                                  farout_error *error)
{
    size_t left = (size_t)(farout_by_row_count(emission->outliers) - emission->passed);
    size_t place = (size_t)emission->passed % OUTLIERS_AHEAD;
    if (left > 0 && place == 0)
        FAROUT_TRY(farout_by_row_read(emission->outliers, emission->passed,
                                      min_size(left, OUTLIERS_AHEAD), emission->ahead, error));
    *next = left > 0 ? emission->ahead[place] : (struct row_value){NO_ROW, NAN};
    return FAROUT_OK;
}

farout_status farout_emission_pick(struct emission *emission, const int64_t *rows, size_t count,
                                   struct picks *picks, farout_error *error)
{
    struct budget *budget = emission->job->budget;
    enum emit emit = emission->job->options->emit;
    FAROUT_TRY(farout_buffer_reserve(&emission->keep, budget, count, 0, error));
    FAROUT_TRY(farout_buffer_reserve(&emission->scores, budget, count * sizeof(double), 0, error));
    uint8_t *keep = (uint8_t *)emission->keep.bytes;
    double *scores = (double *)emission->scores.bytes;
    struct row_value next;
    FAROUT_TRY(next_outlier(emission, &next, error));
    for (size_t i = 0; i < count; i++) {
        bool outlier = rows[i] != NO_ROW && rows[i] == next.row;
        keep[i] = rows[i] != NO_ROW && (emit == EMIT_ALL || outlier == (emit == EMIT_OUTLIERS));
        scores[i] = outlier ? next.value : NAN;
        emission->passed += outlier;
        if (outlier)
            FAROUT_TRY(next_outlier(emission, &next, error));
    }
    *picks = (struct picks){keep, scores};
    return FAROUT_OK;
}

/* A column is lost only if the user has named it in --exclude. */
static farout_status leave_out(const struct emission *emission, const struct source_column *column,
                               farout_error *error)
{
    const struct job *job = emission->job;
    const char *file = emission->source->first_file;
    if (!farout_list_has(job->options->exclude, text_of(column->name)))
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "--emit cannot write column %s of %s, %s; to go without it, name it in "
                           "--exclude",
                           column->name, file,
                           column->type == VALUE_OTHER
                               ? "which is neither numbers nor text and can go only from Parquet "
                                 "or Arrow to Parquet"
                               : "since a store keeps only a key for each category");
    farout_monitor_notice(job->monitor, "--emit leaves out column %s, which it cannot write",
                          column->name);
    return FAROUT_OK;
}

farout_status farout_emission_list_columns(struct emission *emission, farout_error *error)
{
    const struct source *source = emission->source;
    FAROUT_TRY(ARENA_TAKE(&emission->arena, emission->columns, source->file_columns, error));
    for (size_t c = 0; c < source->file_columns; c++) {
        const struct source_column *column = &source->columns[c];
        if (column->type == VALUE_OTHER || (column->roles & ROLE_STORED_CATEGORY))
            FAROUT_TRY(leave_out(emission, column, error));
        else
            emission->columns[emission->width++] =
                (struct emitted_column){.index = c, .name = column->name};
    }
    return FAROUT_OK;
}

farout_status farout_emission_replay(struct emission *emission, const char *phase, uint8_t wanted,
                                     replay_fn *visit, void *context, farout_error *error)
{
    uint8_t *flags;
    FAROUT_TRY(ARENA_TAKE(&emission->arena, flags, emission->source->file_columns, error));
    for (size_t j = 0; j < emission->width; j++)
        flags[emission->columns[j].index] = wanted;
    farout_monitor_phase(emission->job->monitor, phase, "rows", emission->source->positions);
    return farout_replay(&emission->replay, flags, visit, context, error);
}
