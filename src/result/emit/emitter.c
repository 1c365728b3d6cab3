/* Chooses the rows and the columns that --emit writes. */
#include "result/emit/emitter.h"

#include "base/numbers.h"
#include "job/settings/columns.h"

/* Unscored rows count among the others here. The guard has stopped the run unless the options allow
 * it. */
static bool is_written(const struct emitter *emitter, bool listed, bool scored)
{
    enum emit emit = emitter->job->output->emit;
    return emit == EMIT_ALL ||
           (emit == EMIT_UNSCORED ? !scored : listed == (emit == emitter->listed.rules->listed));
}

static void set_added(const struct emitter *emitter, const struct row_choice *choice, size_t i,
                      bool listed, bool scored)
{
    for (size_t c = 0; c < emitter->added_width; c++) {
        bool is_flag = emitter->added[c].type == VALUE_BOOL;
        choice->known[c][i] = is_flag ? scored : listed;
        choice->values[c][i].integer =
            is_flag || !listed ? listed : emitter->listed.next->values[c].integer;
    }
}

farout_status farout_emitter_choose_rows(struct emitter *emitter, const int64_t *rows, size_t count,
                                         struct row_choice *choice, farout_error *error)
{
    size_t added = emitter->added_width;
    FAROUT_TRY(farout_buffer_reserve(&emitter->choice, emitter->job->budget,
                                     count * (added * (sizeof(union added_value) + 1) + 1), 0,
                                     error));
    union added_value *values = (union added_value *)emitter->choice.bytes;
    uint8_t *keep = (uint8_t *)(values + added * count);
    *choice = (struct row_choice){.keep = keep};
    for (size_t c = 0; c < added; c++) {
        choice->values[c] = values + c * count;
        choice->known[c] = keep + (c + 1) * count;
    }
    bool lists_some = emitter->listed.rules->noun;
    for (size_t i = 0; i < count; i++) {
        bool passes = rows[i] != NO_ROW, listed = passes && rows[i] == emitter->listed.next->row;
        bool scored = lists_some ? passes && is_scored(emitter->scored, rows[i]) : listed;
        keep[i] = passes && is_written(emitter, listed, scored);
        set_added(emitter, choice, i, listed, scored);
        if (listed)
            FAROUT_TRY(farout_listed_advance(&emitter->listed, error));
    }
    farout_mapped_array_evict(&emitter->scored->flags);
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
                                 "or Arrow to one of those"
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
