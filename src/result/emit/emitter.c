/* Chooses the rows and the columns that --emit writes. */
#include "result/emit/emitter.h"

#include "base/numbers.h"
#include "job/settings/columns.h"
#include "job/settings/output.h"

#include <math.h>

/* The next outlier in order of row, whose row is NO_ROW past the last. */
static farout_status next_outlier(struct emitter *emitter, struct row_value *next,
                                  farout_error *error)
{
    size_t left = (size_t)(farout_sorter_count(emitter->outliers) - emitter->outliers_read);
    size_t place = (size_t)emitter->outliers_read % BUFFERED_OUTLIERS;
    if (left > 0 && place == 0)
        FAROUT_TRY(farout_sorter_read(emitter->outliers, emitter->outliers_read,
                                      min_size(left, BUFFERED_OUTLIERS), emitter->outlier_buffer,
                                      error));
    *next = left > 0 ? emitter->outlier_buffer[place] : (struct row_value){NO_ROW, NAN};
    return FAROUT_OK;
}

/* Unscored rows count as inliers here. The guard has stopped the run unless the options allow
 * it. */
static bool is_written(enum emit emit, bool outlier, bool scored)
{
    return emit == EMIT_ALL ||
           (emit == EMIT_UNSCORED ? !scored : outlier == (emit == EMIT_OUTLIERS));
}

farout_status farout_emitter_choose_rows(struct emitter *emitter, const int64_t *rows, size_t count,
                                         struct row_choice *choice, farout_error *error)
{
    FAROUT_TRY(farout_buffer_reserve(&emitter->choice, emitter->job->budget,
                                     count * (sizeof(double) + 2), 0, error));
    double *scores = (double *)emitter->choice.bytes;
    uint8_t *keep = (uint8_t *)(scores + count), *scored = keep + count;
    struct row_value next;
    FAROUT_TRY(next_outlier(emitter, &next, error));
    for (size_t i = 0; i < count; i++) {
        bool passes = rows[i] != NO_ROW, outlier = passes && rows[i] == next.row;
        scored[i] = passes && is_scored(emitter->scored, rows[i]);
        keep[i] = passes && is_written(emitter->job->output->emit, outlier, scored[i]);
        scores[i] = outlier ? next.value : NAN;
        emitter->outliers_read += outlier;
        if (outlier)
            FAROUT_TRY(next_outlier(emitter, &next, error));
    }
    farout_mapped_array_evict(&emitter->scored->flags);
    *choice = (struct row_choice){keep, scored, scores};
    return FAROUT_OK;
}

static bool is_plain(const struct source_column *column)
{
    return column->type != VALUE_OTHER && !has_only_keys(column);
}

farout_status farout_emit_check_plain(const struct source *source, farout_error *error)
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

farout_status farout_emitter_list_columns(struct emitter *emitter, farout_error *error)
{
    const struct source *source = emitter->source;
    FAROUT_TRY(farout_emit_check_plain(source, error));
    FAROUT_TRY(POOL_TAKE(&emitter->pool, emitter->columns, source->file_columns, error));
    for (size_t c = 0; c < source->file_columns; c++) {
        const struct source_column *column = &source->columns[c];
        if (is_plain(column))
            emitter->columns[emitter->width++] =
                (struct emitted_column){.index = c, .name = column->name};
        else
            farout_monitor_notice(emitter->job->monitor,
                                  "--emit leaves out column %s, which it cannot write",
                                  column->name);
    }
    return FAROUT_OK;
}

farout_status farout_emitter_read(struct emitter *emitter, const char *phase, uint8_t wanted,
                                  input_batch_fn *visit, void *context, farout_error *error)
{
    uint8_t *flags;
    FAROUT_TRY(POOL_TAKE(&emitter->pool, flags, emitter->source->file_columns, error));
    for (size_t j = 0; j < emitter->width; j++)
        flags[emitter->columns[j].index] = wanted;
    farout_monitor_phase(emitter->job->monitor, phase, "rows", emitter->source->positions);
    return farout_reread(&emitter->rereader, flags, visit, context, error);
}
