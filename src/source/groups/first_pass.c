/* Applies formulas to pieces of row groups, in parallel. */
#include "source/groups/first_pass.h"

#include "source/groups/decoder.h"

#include <pthread.h>

struct pass {
    struct source *source;
    struct decoder decoder;
    size_t pieces;          /* for each group; those that it cannot be cut into are empty */
    struct buffer *records; /* for each lane */
    pthread_mutex_t lock;   /* guards the tallies, and `passing` */
    bool *passing;          /* for each group, whether any of its rows has passed */
};

struct task {
    struct pass *pass;
    struct buffer *records;
    bool passing;
};

static bool counts_gaps(const struct source *source)
{
    return source->load_all || source->job->describing;
}

static void tally(struct pass *pass, const struct cell_rows *rows, const char *records)
{
    struct source *source = pass->source;
    for (size_t c = 0; c < source->file_columns; c++) {
        struct cells cells = rows->cells[c];
        if (source->columns[c].loaded || (!cells.texts && !cells.numbers.first))
            continue;
        int64_t gaps = farout_cells_gaps(source, cells, rows->count, records);
        pthread_mutex_lock(&pass->lock);
        source->columns[c].tallied = true;
        source->columns[c].gaps += gaps;
        pthread_mutex_unlock(&pass->lock);
    }
}

static farout_status visit(void *context, const struct cell_rows *rows, farout_error *error)
{
    struct task *task = context;
    struct source *source = task->pass->source;
    if (source->computed) {
        FAROUT_TRY(farout_buffer_reserve(task->records, source->job->budget,
                                         rows->count * source->computed->record_bytes, 0, error));
        FAROUT_TRY(farout_computed_add(source, rows, task->records->bytes, error));
    }
    for (size_t i = 0; i < rows->count && !task->passing; i++)
        task->passing =
            !source->computed || record_passes(source->computed, task->records->bytes, i);
    if (counts_gaps(source))
        tally(task->pass, rows, task->records->bytes);
    return FAROUT_OK;
}

static farout_status run_task(void *context, size_t item, size_t lane, farout_error *error)
{
    struct pass *pass = context;
    struct source *source = pass->source;
    size_t index = item / pass->pieces, piece = item % pass->pieces;
    const struct group *group = &source->groups->items[index];
    size_t pieces = group_pieces(group, range_length(group->held), pass->pieces);
    if (piece >= pieces)
        return FAROUT_OK;

    struct task task = {pass, &pass->records[lane], false};
    struct decoding decoding = {.group = group,
                                .positions = range_piece(group->held, pieces, piece),
                                .end_column = source->file_columns,
                                .purposes = FOR_FORMULAS | FOR_TALLIES};
    FAROUT_TRY(group->rejected
                   ? farout_computed_reject(source, decoding.positions, error)
                   : farout_decode(&pass->decoder, lane, decoding, visit, &task, error));
    farout_monitor_advance(source->job->monitor, range_length(decoding.positions));
    pthread_mutex_lock(&pass->lock);
    pass->passing[index] |= task.passing;
    pthread_mutex_unlock(&pass->lock);
    return FAROUT_OK;
}

static size_t count_fields(const struct source *source)
{
    size_t fields = 0;
    for (size_t c = 0; c < source->file_columns; c++) {
        const struct source_column *column = &source->columns[c];
        fields += column->needs || (counts_gaps(source) && !column->loaded &&
                                    (source->load_all || has_text(column)));
    }
    return fields;
}

static farout_status run(struct pass *pass, farout_error *error)
{
    struct source *source = pass->source;
    struct groups *groups = source->groups;
    struct job *job = source->job;
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, pass->records, job->threads, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, pass->passing, groups->count, error));
    if (source->computed)
        FAROUT_TRY(farout_computed_reserve(source, source->positions, error));
    FAROUT_TRY(farout_decoder_start(&pass->decoder, source, count_fields(source),
                                    farout_budget_available(job->budget) / 4, error));
    int64_t rows = 0;
    for (size_t i = 0; i < groups->count; i++)
        rows += range_length(groups->items[i].held);
    farout_monitor_phase(job->monitor, source->computed ? "applying formulas" : "counting gaps",
                         "rows", rows);
    pass->pieces = divide_up(2 * pass->decoder.lane_count, groups->count);
    FAROUT_TRY(farout_workers_run(pass->decoder.workers, groups->count * pass->pieces, run_task,
                                  pass, error));
    for (size_t i = 0; i < groups->count; i++)
        groups->items[i].rejected = !pass->passing[i];
    return FAROUT_OK;
}

farout_status farout_row_groups_first_pass(struct source *source, farout_error *error)
{
    if (!source->computed && count_fields(source) == 0)
        return FAROUT_OK;
    struct pass pass = {.source = source, .lock = PTHREAD_MUTEX_INITIALIZER};
    farout_status status = run(&pass, error);
    farout_decoder_end(&pass.decoder);
    for (size_t lane = 0; pass.records && lane < source->job->threads; lane++)
        farout_release(pass.records[lane].bytes);
    farout_release(pass.records);
    farout_release(pass.passing);
    return status;
}
