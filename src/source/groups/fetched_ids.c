/* Decodes ids in parallel into the source's id records, and keeps an index of those. */
#include "source/groups/fetched_ids.h"

#include "source/groups/decoder.h"
#include "source/ids.h"

#include <pthread.h>
#include <stdlib.h>

struct fetched_ids {
    size_t *columns, count; /* the source's ids, in the order that the records have them */

    /* source->id_index has an entry from `index` on for each of `positions`, which ascend; or if
     * `all`, for every position of the source. */
    int64_t index, *positions;
    size_t position_count;
    bool all;
    int64_t rows_decoded; /* for single rows that were not expected */
};

/* The entries [first, end) of the index, which are rows of one group. */
struct task {
    const struct group *group;
    int64_t first, end;
};

struct fetch {
    struct source *source;
    const struct fetched_ids *ids;
    struct decoder decoder;
    struct task *tasks;
    size_t task_count, capacity;
    pthread_mutex_t lock; /* guards the reservations in the id records */
};

struct task_state {
    struct fetch *fetch;
    int64_t entry; /* the next */
    struct cells *cells;
    struct buffer records, offsets, numbers;
};

/* An id that has no text is spelled from its number as the part holds that. */
static void widen_to_part(const struct source *source, const struct cell_rows *rows, size_t column,
                          char *memory, struct cells *cells)
{
    farout_cells_put(source, rows->part, column, rows->cells[column], 0, rows->count,
                     part_target(rows->part, memory, 1));
    size_t size = farout_value_size(rows->part->layout.type);
    *cells = (struct cells){.numbers = part_numbers(rows->part, memory, size)};
}

static farout_status store(void *context, const struct cell_rows *rows, farout_error *error)
{
    struct task_state *state = context;
    struct source *source = state->fetch->source;
    const struct fetched_ids *ids = state->fetch->ids;
    struct budget *budget = source->job->budget;
    size_t bytes = rows->count * sizeof(int64_t);
    FAROUT_TRY(farout_buffer_reserve(&state->offsets, budget, bytes, 0, error));
    FAROUT_TRY(farout_buffer_reserve(&state->numbers, budget, ids->count * bytes, 0, error));
    for (size_t id = 0; id < ids->count; id++) {
        size_t c = ids->columns[id];
        state->cells[id] = rows->cells[c];
        if (!is_derived(source, c) && !has_text(&source->columns[c]))
            widen_to_part(source, rows, c, state->numbers.bytes + id * bytes, &state->cells[id]);
    }
    struct id_rows packed = {state->cells, 0, rows->count,
                             ids->index + state->entry * (int64_t)sizeof(int64_t)};
    state->entry += (int64_t)rows->count;
    return farout_ids_store(source, packed, &state->records, (int64_t *)state->offsets.bytes,
                            &state->fetch->lock, error);
}

static farout_status decode_task(struct task_state *state, struct task task, size_t lane,
                                 int64_t **picked, farout_error *error)
{
    struct fetch *fetch = state->fetch;
    const struct source *source = fetch->source;
    struct decoding decoding = {.group = task.group,
                                .positions = {task.first, task.end},
                                .end_column = source->file_columns,
                                .purposes = FOR_IDS,
                                .with_shown_ids = true};
    FAROUT_TRY(FAROUT_ALLOCATE(source->job->budget, state->cells, fetch->ids->count, error));
    if (!fetch->ids->all) {
        const int64_t *positions = fetch->ids->positions + task.first;
        size_t count = decoding.picked_count = (size_t)(task.end - task.first);
        FAROUT_TRY(FAROUT_ALLOCATE(source->job->budget, *picked, count, error));
        for (size_t i = 0; i < count; i++)
            (*picked)[i] = positions[i] - task.group->part->first;
        decoding.picked = *picked;
        decoding.positions = (struct range){positions[0], positions[count - 1] + 1};
    }
    return farout_decode(&fetch->decoder, lane, decoding, store, state, error);
}

static farout_status run_task(void *context, size_t item, size_t lane, farout_error *error)
{
    struct fetch *fetch = context;
    struct task_state state = {.fetch = fetch, .entry = fetch->tasks[item].first};
    int64_t *picked = NULL;
    farout_status status = decode_task(&state, fetch->tasks[item], lane, &picked, error);
    farout_release(picked);
    farout_release(state.cells);
    farout_release(state.records.bytes);
    farout_release(state.offsets.bytes);
    farout_release(state.numbers.bytes);
    return status;
}

static farout_status add_task(struct fetch *fetch, struct task task, farout_error *error)
{
    struct task *tasks = farout_grow(fetch->source->job->budget, fetch->tasks, &fetch->capacity,
                                     fetch->task_count + 1, sizeof *tasks, error);
    if (!tasks)
        return FAROUT_ERROR_MEMORY;
    fetch->tasks = tasks;
    tasks[fetch->task_count++] = task;
    return FAROUT_OK;
}

/* A task ends where the next row is pages away, or where it has become long enough to share. */
static farout_status plan_picked(struct fetch *fetch, farout_error *error)
{
    const int64_t *positions = fetch->ids->positions;
    int64_t share = fetch->source->positions / (int64_t)(2 * fetch->decoder.lane_count);
    for (int64_t first = 0, end, count = (int64_t)fetch->ids->position_count; first < count;
         first = end) {
        const struct group *group = farout_group_at(fetch->source->groups, positions[first]);
        int64_t least = group->shape.least_rows;
        for (end = first + 1; end < count && positions[end] < group->held.end; end++)
            if (positions[end] - positions[end - 1] > 2 * least + NEAR_ROWS ||
                positions[end] - positions[first] > share + least)
                break;
        FAROUT_TRY(add_task(fetch, (struct task){group, first, end}, error));
    }
    return FAROUT_OK;
}

static farout_status plan_all(struct fetch *fetch, farout_error *error)
{
    const struct groups *groups = fetch->source->groups;
    size_t wanted = divide_up(2 * fetch->decoder.lane_count, groups->count);
    for (const struct group *group = groups->items; group < groups->items + groups->count;
         group++) {
        size_t pieces = group_pieces(group, range_length(group->held), wanted);
        for (size_t i = 0; i < pieces && !group->rejected; i++) {
            struct range piece = range_piece(group->held, pieces, i);
            FAROUT_TRY(add_task(fetch, (struct task){group, piece.first, piece.end}, error));
        }
    }
    return FAROUT_OK;
}

static farout_status run_fetch(struct fetch *fetch, struct fetched_ids *ids, farout_error *error)
{
    struct source *source = fetch->source;
    size_t entries = ids->all ? (size_t)source->positions : ids->position_count;
    FAROUT_TRY(
        farout_spill_reserve(&source->id_index, entries * sizeof(int64_t), &ids->index, error));
    if (ids->all) /* a file must reach as far as it is read */
        FAROUT_TRY(farout_spill_write(&source->id_index, source->id_index.size - 1, "", 1, error));
    FAROUT_TRY(farout_decoder_start(&fetch->decoder, source, ids->count,
                                    farout_budget_available(source->job->budget) / 4, error));
    FAROUT_TRY(ids->all ? plan_all(fetch, error) : plan_picked(fetch, error));
    return farout_workers_run(fetch->decoder.workers, fetch->task_count, run_task, fetch, error);
}

/* Fetches the rows that `ids` names. After a failure it has none. */
static farout_status fetch_rows(struct source *source, struct fetched_ids *ids, farout_error *error)
{
    ids->count = source->id_count;
    memcpy(ids->columns, source->ids, ids->count * sizeof *ids->columns);
    struct fetch fetch = {.source = source, .ids = ids, .lock = PTHREAD_MUTEX_INITIALIZER};
    farout_status status = run_fetch(&fetch, ids, error);
    farout_decoder_end(&fetch.decoder);
    farout_release(fetch.tasks);
    if (status != FAROUT_OK)
        ids->count = 0;
    return status;
}

/* Forgets what was fetched if the source has had ids added since. */
static farout_status prepare(struct source *source, struct fetched_ids **out, farout_error *error)
{
    struct budget *budget = source->job->budget;
    if (!source->groups->ids)
        FAROUT_TRY(FAROUT_ALLOCATE(budget, source->groups->ids, 1, error));
    struct fetched_ids *ids = *out = source->groups->ids;
    if (!ids->columns)
        FAROUT_TRY(
            FAROUT_ALLOCATE(budget, ids->columns, source->column_count + source->id_count, error));
    if (ids->count != source->id_count) {
        ids->all = false;
        ids->position_count = 0;
    }
    return FAROUT_OK;
}

static int compare_positions(const void *a, const void *b)
{
    int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

farout_status farout_fetched_ids_expect(struct source *source, const int64_t *rows, size_t count,
                                        farout_error *error)
{
    struct fetched_ids *ids;
    FAROUT_TRY(prepare(source, &ids, error));
    if (ids->all)
        return FAROUT_OK;
    farout_release(ids->positions);
    ids->position_count = 0;
    FAROUT_TRY(FAROUT_ALLOCATE(source->job->budget, ids->positions, count, error));
    size_t held = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t position = ids->positions[held] = rows[i] - source->origin;
        held += range_length(held_range(source, position, 1)) > 0 &&
                farout_source_part(source, position)->place == PLACE_GROUPS;
    }
    qsort(ids->positions, held, sizeof *ids->positions, compare_positions);
    for (size_t i = 0; i < held; i++)
        if (i == 0 || ids->positions[i] != ids->positions[i - 1])
            ids->positions[ids->position_count++] = ids->positions[i];
    return fetch_rows(source, ids, error);
}

/* Single rows are fetched until that has taken as long as fetching all would. */
static farout_status find_entry(struct source *source, struct fetched_ids *ids, int64_t position,
                                int64_t *entry, farout_error *error)
{
    *entry = position;
    if (ids->all)
        return FAROUT_OK;
    const int64_t *found = ids->position_count == 0
                               ? NULL
                               : bsearch(&position, ids->positions, ids->position_count,
                                         sizeof position, compare_positions);
    if (found) {
        *entry = found - ids->positions;
        return FAROUT_OK;
    }
    ids->rows_decoded += farout_group_at(source->groups, position)->shape.least_rows + NEAR_ROWS;
    ids->all = ids->rows_decoded >= source->positions / (int64_t)source->job->threads;
    if (ids->all)
        return fetch_rows(source, ids, error);
    *entry = 0;
    return farout_fetched_ids_expect(source, &(int64_t){source->origin + position}, 1, error);
}

farout_status farout_fetched_id(struct source *source, int64_t position, size_t column,
                                struct text *text, farout_error *error)
{
    struct fetched_ids *ids;
    int64_t entry;
    *text = text_of("");
    if (farout_group_at(source->groups, position)->rejected)
        return FAROUT_OK;
    FAROUT_TRY(prepare(source, &ids, error));
    FAROUT_TRY(find_entry(source, ids, position, &entry, error));
    size_t place = 0;
    while (place + 1 < ids->count && ids->columns[place] != column)
        place++;
    return farout_ids_find(source, ids->index + entry * (int64_t)sizeof entry, place, text, error);
}

void farout_fetched_ids_free(struct fetched_ids *ids)
{
    if (!ids)
        return;
    farout_release(ids->columns);
    farout_release(ids->positions);
    farout_release(ids);
}
