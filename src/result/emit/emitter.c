/* Chooses the rows and the columns that --emit writes. */
#include "result/emit/emitter.h"

#include "base/numbers.h"
#include "job/settings/columns.h"
#include "job/settings/output.h"
#include "source/columns.h"

#include <math.h>

/* The next outlier in order of row, whose row is NO_ROW past the last. */
static farout_status next_outlier(struct emission *emission, struct row_value *next,
                                  farout_error *error)
{
    size_t left = (size_t)(farout_sorter_count(emission->outliers) - emission->passed);
    size_t place = (size_t)emission->passed % OUTLIERS_AHEAD;
    if (left > 0 && place == 0)
        FAROUT_TRY(farout_sorter_read(emission->outliers, emission->passed,
                                      min_size(left, OUTLIERS_AHEAD), emission->ahead, error));
    *next = left > 0 ? emission->ahead[place] : (struct row_value){NO_ROW, NAN};
    return FAROUT_OK;
}

/* Unscored rows go with the inliers only where the options have got them past the guard. */
static bool is_written(enum emit emit, bool outlier, bool scored)
{
    return emit == EMIT_ALL ||
           (emit == EMIT_UNSCORED ? !scored : outlier == (emit == EMIT_OUTLIERS));
}

farout_status farout_emission_pick(struct emission *emission, const int64_t *rows, size_t count,
                                   struct picks *picks, farout_error *error)
{
    FAROUT_TRY(farout_buffer_reserve(&emission->picks, emission->job->budget,
                                     count * (sizeof(double) + 2), 0, error));
    double *scores = (double *)emission->picks.bytes;
    uint8_t *keep = (uint8_t *)(scores + count), *scored = keep + count;
    struct row_value next;
    FAROUT_TRY(next_outlier(emission, &next, error));
    for (size_t i = 0; i < count; i++) {
        bool passes = rows[i] != NO_ROW, outlier = passes && rows[i] == next.row;
        scored[i] = passes && is_scored(&emission->scored, rows[i]);
        keep[i] = passes && is_written(emission->job->output->emit, outlier, scored[i]);
        scores[i] = outlier ? next.value : NAN;
        emission->passed += outlier;
        if (outlier)
            FAROUT_TRY(next_outlier(emission, &next, error));
    }
    farout_mapped_array_evict(&emission->scored.flags);
    *picks = (struct picks){keep, scored, scores};
    return FAROUT_OK;
}

static bool is_plain(const struct source_column *column)
{
    return column->type != VALUE_OTHER && !has_only_keys(column);
}

/* A column is lost only if the user has named it in --exclude. */
static farout_status check_plain(const struct source *source, farout_error *error)
{
    for (size_t c = 0; c < source->file_columns; c++) {
        const struct source_column *column = &source->columns[c];
        if (is_plain(column) ||
            farout_list_has(source->job->columns->exclude, text_of(column->name)))
            continue;
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "--emit cannot write column %s of %s, %s; to go without it, name it in "
                           "--exclude",
                           column->name, source->first_file,
                           column->type == VALUE_OTHER
                               ? "which is neither numbers nor text and can go only from Parquet "
                                 "or Arrow to Parquet"
                               : "since a store of farout 0.1 keeps only a key for each category");
    }
    return FAROUT_OK;
}

farout_status farout_emission_check_columns(const struct source *source,
                                            const struct emit_format *format, farout_error *error)
{
    bool may_pass_through = format->write == farout_emit_parquet;
    for (size_t i = 0; i < source->part_count; i++)
        may_pass_through &= source->parts[i].rows == 0 || farout_part_is_arrow(&source->parts[i]);
    return may_pass_through ? FAROUT_OK : check_plain(source, error);
}

farout_status farout_emission_list_columns(struct emission *emission, farout_error *error)
{
    const struct source *source = emission->source;
    FAROUT_TRY(check_plain(source, error));
    FAROUT_TRY(ARENA_TAKE(&emission->arena, emission->columns, source->file_columns, error));
    for (size_t c = 0; c < source->file_columns; c++) {
        const struct source_column *column = &source->columns[c];
        if (is_plain(column))
            emission->columns[emission->width++] =
                (struct emitted_column){.index = c, .name = column->name};
        else
            farout_monitor_notice(emission->job->monitor,
                                  "--emit leaves out column %s, which it cannot write",
                                  column->name);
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
