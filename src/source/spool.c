/* Lanes claim pieces of a file in order, decode them in parallel, take their row numbers in the
 * order of the claims, and then store the rows in parallel again. */
#include "base/text/utf8.h"
#include "source/cells.h"
#include "source/formula/computed.h"
#include "source/ids.h"
#include "source/load.h"

#include <inttypes.h>
#include <pthread.h>

#define PIECE_BYTES (128 * KIB)

struct spool {
    struct source *source;
    struct part *part;
    struct reader *reader;
    const struct stream *stream;
    const size_t *places;
    uint8_t *wanted; /* for each of the reader's columns */
    size_t piece_rows;

    pthread_mutex_t claiming; /* guards the reader's claims, and the next three */
    size_t claims;
    bool ended;
    int64_t progress;

    pthread_mutex_t lock; /* guards the rest, the source's tallies and its reservations */
    pthread_cond_t turned;
    size_t turn;
    bool failed;
};

/* One lane's memory. */
struct lane_state {
    struct spool *spool;
    char *values;
    int64_t *offsets;
    struct cells *cells; /* for each of the source's columns; all missing where it is not read */
    struct cells *ids;
    struct buffer records, computed;
};

/* ---- Storing ---- */

static farout_status store_values(const struct lane_state *state, size_t first, size_t count,
                                  int64_t row, farout_error *error)
{
    const struct spool *spool = state->spool;
    struct source *source = spool->source;
    size_t size = farout_value_size(spool->part->layout.type);
    for (size_t c = 0; c < source->file_columns; c++) {
        if (!source->columns[c].loaded)
            continue;
        char *values = state->values + source->columns[c].slot * size;
        farout_cells_put(source, spool->part, c, state->cells[c], first, count,
                         part_target(spool->part, values, spool->part->width));
    }
    size_t row_bytes = farout_part_row_bytes(spool->part);
    return farout_spill_write(&source->values,
                              spool->part->layout.offset + row * (int64_t)row_bytes, state->values,
                              count * row_bytes, error);
}

static farout_status store(struct lane_state *state, const struct batch *batch, int64_t row,
                           farout_error *error)
{
    struct spool *spool = state->spool;
    struct source *source = spool->source;
    for (size_t id = 0; id < source->id_count; id++)
        state->ids[id] = state->cells[source->ids[id]];
    for (size_t done = 0, count; done < batch->rows; done += count, row += (int64_t)count) {
        count = min_size(batch->rows - done, spool->piece_rows);
        FAROUT_TRY(store_values(state, done, count, row, error));
        struct id_rows ids = {state->ids, done, count,
                              spool->part->id_index + row * (int64_t)sizeof(int64_t)};
        if (source->id_count > 0)
            FAROUT_TRY(farout_ids_store(source, ids, &state->records, state->offsets, &spool->lock,
                                        error));
    }
    return FAROUT_OK;
}

/* ---- Steps that run in the order of the file ---- */

static bool passes(const struct lane_state *state, size_t row)
{
    const struct computed *computed = state->spool->source->computed;
    return !computed || record_passes(computed, state->computed.bytes, row);
}

/* Counts the words in the rows that pass, and finds the first of them. */
static int64_t count_words(const struct lane_state *state, const struct cells *cells, size_t rows,
                           size_t *first)
{
    if (cells->words == 0 || !has_conditions(state->spool->source))
        return (int64_t)cells->words;
    int64_t words = 0;
    for (size_t i = 0; i < rows; i++)
        if (passes(state, i) && farout_cells_have_word(cells, i) && words++ == 0)
            *first = i;
    return words;
}

/* Of a batch's words only the first has a known line, and --where may have rejected its row. */
static farout_status note_word(const struct spool *spool, struct source_column *column,
                               const struct cells *cells, size_t index, int64_t row,
                               farout_error *error)
{
    bool first =
        index == SIZE_MAX || farout_cells_word(cells, index).bytes == cells->first_word.bytes;
    const char *file = spool->part->name;
    int64_t position = spool->part->first + row + (int64_t)index;
    char *place;
    int length =
        first
            ? asprintf(&place, "%s, line %" PRId64 ", column %s: '%s'", file,
                       cells->first_word_line, column->name, farout_excerpt(cells->first_word).text)
            : asprintf(&place, "%s, %s, column %s", file,
                       farout_row_name(spool->source, spool->part, position).text, column->name);
    if (length < 0)
        return FAROUT_FAIL_MEMORY(error);
    column->first_word = place;
    return FAROUT_OK;
}

static farout_status tally(const struct lane_state *state, size_t rows, int64_t row,
                           farout_error *error)
{
    const struct spool *spool = state->spool;
    for (size_t c = 0; c < spool->source->file_columns; c++) {
        struct source_column *column = &spool->source->columns[c];
        if (!spool->wanted[spool->places[c]])
            continue;
        column->tallied = true;
        if (!column->loaded)
            column->gaps +=
                farout_cells_gaps(spool->source, state->cells[c], rows, state->computed.bytes);
        size_t first = SIZE_MAX;
        int64_t words =
            is_category(column) ? 0 : count_words(state, &state->cells[c], rows, &first);
        column->words += words;
        if (words > 0 && !column->first_word)
            FAROUT_TRY(note_word(spool, column, &state->cells[c], first, row, error));
    }
    return FAROUT_OK;
}

static farout_status compute(struct lane_state *state, size_t count, int64_t row,
                             farout_error *error)
{
    const struct part *part = state->spool->part;
    struct source *source = state->spool->source;
    struct cell_rows rows = {part, state->cells, part->first + row, count, NULL};
    FAROUT_TRY(farout_computed_reserve(source, part->first + part->rows, error));
    FAROUT_TRY(farout_buffer_reserve(&state->computed, source->job->budget,
                                     count * source->computed->record_bytes, 0, error));
    return farout_computed_add(source, &rows, state->computed.bytes, error);
}

/* Gives a batch its row numbers and its room. Runs under the lock, in the order of the claims. */
static farout_status admit(struct lane_state *state, const struct batch *batch, int64_t *row,
                           farout_error *error)
{
    struct spool *spool = state->spool;
    struct source *source = spool->source;
    int64_t offset;
    *row = spool->part->rows;
    spool->part->rows += (int64_t)batch->rows;
    for (size_t c = 0; c < source->file_columns; c++) {
        size_t place = spool->places[c];
        state->cells[c] = spool->wanted[place] ? batch->columns[place] : (struct cells){0};
    }
    FAROUT_TRY(farout_spill_reserve(
        &source->values, batch->rows * farout_part_row_bytes(spool->part), &offset, error));
    if (source->id_count > 0)
        FAROUT_TRY(
            farout_spill_reserve(&source->id_index, batch->rows * sizeof(int64_t), &offset, error));
    if (source->computed)
        FAROUT_TRY(compute(state, batch->rows, *row, error));
    return tally(state, batch->rows, *row, error);
}

/* A failure to decode also waits its turn, so that the first fault in the file is the one reported.
 * Empties the batch if an earlier one failed. */
static farout_status take_turn(struct lane_state *state, size_t claim, farout_status status,
                               struct batch *batch, int64_t *row, farout_error *error)
{
    struct spool *spool = state->spool;
    pthread_mutex_lock(&spool->lock);
    while (spool->turn != claim)
        pthread_cond_wait(&spool->turned, &spool->lock);
    if (spool->failed) {
        status = FAROUT_OK;
        batch->rows = 0;
    } else if (status == FAROUT_OK && batch->rows > 0) {
        status = admit(state, batch, row, error);
    }
    spool->failed |= status != FAROUT_OK;
    spool->turn++;
    pthread_cond_broadcast(&spool->turned);
    pthread_mutex_unlock(&spool->lock);
    return status;
}

/* A library that reads the file by its path leaves the stream where it was, so rows count too. */
static void report_progress(struct spool *spool)
{
    int64_t done = spool->stream ? farout_stream_file_bytes(spool->stream) : spool->part->rows;
    int64_t rows = spool->reader->rows;
    if (!spool->reader->methods->claim && rows > 0)
        done = (int64_t)fmax((double)done, (double)spool->part->identity.st_size *
                                               fmin((double)spool->part->rows / (double)rows, 1));
    if (done > spool->progress) {
        farout_monitor_advance(spool->source->job->monitor, done - spool->progress);
        spool->progress = done;
    }
}

/* Sets `*claim` and `*found` even on failure, since every claim must take its turn. */
static farout_status claim_piece(struct spool *spool, size_t lane, size_t *claim, bool *found,
                                 farout_error *error)
{
    struct reader *reader = spool->reader;
    pthread_mutex_lock(&spool->claiming);
    *claim = spool->claims++;
    farout_status status = farout_monitor_check(spool->source->job->monitor, error);
    *found = !spool->ended && status == FAROUT_OK;
    if (*found && reader->methods->claim)
        status = reader->methods->claim(reader, lane, found, error);
    *found = *found && status == FAROUT_OK;
    spool->ended = !*found;
    report_progress(spool);
    pthread_mutex_unlock(&spool->claiming);
    return status;
}

static farout_status work(struct lane_state *state, size_t lane, farout_error *error)
{
    struct spool *spool = state->spool;
    struct reader *reader = spool->reader;
    struct budget *budget = spool->source->job->budget;
    size_t bytes = spool->piece_rows * farout_part_row_bytes(spool->part);
    FAROUT_TRY(FAROUT_ALLOCATE(budget, state->values, bytes, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, state->offsets, spool->piece_rows, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, state->ids, spool->source->id_count, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, state->cells, spool->source->column_count, error));
    for (bool found = true; found;) {
        struct batch batch = {0};
        size_t claim;
        int64_t row = 0;
        farout_status status = claim_piece(spool, lane, &claim, &found, error);
        if (found)
            status = reader->methods->read(reader, lane, &batch, error);
        FAROUT_TRY(take_turn(state, claim, status, &batch, &row, error));
        if (batch.rows > 0)
            FAROUT_TRY(store(state, &batch, row, error));
        else if (!reader->methods->claim)
            break;
    }
    return FAROUT_OK;
}

static farout_status run_lane(void *context, size_t lane, size_t worker, farout_error *error)
{
    (void)worker;
    struct spool *spool = context;
    struct lane_state state = {.spool = spool};
    farout_status status = work(&state, lane, error);

    pthread_mutex_lock(&spool->claiming);
    spool->ended = true;
    pthread_mutex_unlock(&spool->claiming);
    farout_release(state.values);
    farout_release(state.offsets);
    farout_release(state.ids);
    farout_release(state.cells);
    farout_release(state.computed.bytes);
    farout_release(state.records.bytes);
    return status;
}

/* ---- Setting up ---- */

farout_status farout_spool_batches(struct source *source, struct part *part,
                                   struct file_loader *loader, farout_error *error)
{
    struct job *job = source->job;
    struct reader *reader = loader->reader;
    part->place = PLACE_SPILL;
    part->rows = source->positions - part->first; /* those of lower ranks */
    part->layout.offset = source->values.size - part->rows * (int64_t)farout_part_row_bytes(part);
    part->id_index = source->id_index.size - part->rows * (int64_t)sizeof(int64_t);
    struct spool spool = {.source = source,
                          .part = part,
                          .reader = reader,
                          .stream = loader->stream,
                          .places = loader->places,
                          .wanted = loader->wanted,
                          .claiming = PTHREAD_MUTEX_INITIALIZER,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .turned = PTHREAD_COND_INITIALIZER};
    size_t lanes = 1;
    FAROUT_TRY(reader->methods->start(reader, spool.wanted, &lanes, error));
    size_t bytes = min_size(farout_budget_limit(job->budget) / 16 / lanes, PIECE_BYTES);
    size_t row_bytes = farout_part_row_bytes(part) + 32 * source->id_count + 8;
    spool.piece_rows = max_size(bytes / row_bytes, 1);
    return farout_workers_run(job->workers, lanes, run_lane, &spool, error);
}
