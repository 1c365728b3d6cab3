/* Reads a source's parts again: a matrix where it lies, a store through a sort by row, and any
 * other file through a new reader. */
#include "result/emit/reread.h"

#include "base/numbers.h"
#include "io/file.h"
#include "io/spill/sorter.h"
#include "source/formula/computed.h"
#include "source/part_reader.h"
#include "source/store.h"
#include "source/view.h"

farout_status farout_rereader_start(struct rereader *rereader, struct source *source,
                                    farout_error *error)
{
    struct callbacks callbacks = *source->job->callbacks;
    callbacks.notice = NULL;
    callbacks.progress = NULL;
    *rereader = (struct rereader){.source = source, .quiet = *source->job};
    rereader->quiet.monitor = NULL;
    return farout_monitor_new(&callbacks, &rereader->quiet.monitor, error);
}

void farout_rereader_end(struct rereader *rereader)
{
    farout_monitor_free(rereader->quiet.monitor);
    farout_release(rereader->rows.bytes);
    farout_release(rereader->passes.bytes);
    farout_sorter_free(rereader->records);
}

farout_status farout_rereader_rows(struct rereader *rereader, const struct part *part, int64_t done,
                                   size_t count, const int64_t **rows, farout_error *error)
{
    struct job *job = rereader->source->job;
    if (done + (int64_t)count > part->rows)
        return refuse_change(part->name, error);
    FAROUT_TRY(farout_monitor_check(job->monitor, error));
    FAROUT_TRY(
        farout_buffer_reserve(&rereader->rows, job->budget, count * sizeof **rows, 0, error));
    FAROUT_TRY(farout_buffer_reserve(&rereader->passes, job->budget, count, 0, error));
    int64_t first = part->first + done, *numbers = (int64_t *)rereader->rows.bytes;
    uint8_t *passes = (uint8_t *)rereader->passes.bytes;
    FAROUT_TRY(farout_computed_passes(rereader->source, first, count, passes, error));
    for (size_t i = 0; i < count; i++)
        numbers[i] = passes[i] ? first + (int64_t)i : NO_ROW;
    farout_monitor_advance(job->monitor, (int64_t)count);
    *rows = numbers;
    return FAROUT_OK;
}

/* The state of one pass, and of the part that it is reading. */
struct pass {
    struct rereader *rereader;
    const uint8_t *wanted;
    input_batch_fn *visit;
    void *context;

    struct input_batch batch;
    enum value_type *types;
    struct cells *cells;
    uint8_t *asked; /* for each of the reader's columns */

    struct view view;
    struct part_reader file;
};

/* ---- Matrices ---- */

static farout_status start_view(struct pass *pass, farout_error *error)
{
    struct source *source = pass->rereader->source;
    const struct part *part = pass->batch.part;
    FAROUT_TRY(farout_view_start(&pass->view, source, part, pass->wanted, error));
    for (size_t c = 0; c < source->file_columns; c++)
        pass->types[c] =
            part->records && has_text(&source->columns[c]) ? VALUE_TEXT : part->layout.type;
    pass->batch.cells = pass->view.cells;
    return FAROUT_OK;
}

static farout_status read_matrix(struct pass *pass, farout_error *error)
{
    struct input_batch *batch = &pass->batch;
    const struct part *part = batch->part;
    size_t most = farout_view_rows(pass->rereader->source, part);
    FAROUT_TRY(start_view(pass, error));
    for (int64_t done = 0; done < part->rows; done += (int64_t)batch->count) {
        batch->count = min_size((size_t)(part->rows - done), most);
        FAROUT_TRY(
            farout_rereader_rows(pass->rereader, part, done, batch->count, &batch->rows, error));
        FAROUT_TRY(farout_view_read(&pass->view, 0, part->first + done, batch->count, error));
        FAROUT_TRY(pass->visit(pass->context, batch, error));
    }
    return FAROUT_OK;
}

/* ---- Stores ---- */

/* A record is sorted as it is, but without its checksum, and padded as the sort needs it. */
static size_t sorted_bytes(const struct part *part)
{
    return round_up(farout_part_row_bytes(part) - sizeof(uint32_t), sizeof(int64_t));
}

static void copy_record(const void *context, size_t index, size_t worker, void *record)
{
    (void)worker;
    const struct view *view = context;
    size_t size = farout_part_row_bytes(view->part);
    memcpy(record, view->values + index * size, sorted_bytes(view->part));
}

static farout_status sort_records(struct pass *pass, farout_error *error)
{
    struct rereader *rereader = pass->rereader;
    struct source *source = rereader->source;
    const struct part *part = pass->batch.part;
    size_t size = farout_part_row_bytes(part), most = farout_view_rows(source, part);
    struct view *view = &pass->view;
    FAROUT_TRY(farout_sorter_new(&rereader->quiet, sorted_bytes(part), source->rows,
                                 &rereader->records, error));
    for (int64_t done = 0; done < part->rows; done += (int64_t)most) {
        size_t count = min_size((size_t)(part->rows - done), most), kept = 0;
        const int64_t *passing;
        FAROUT_TRY(farout_rereader_rows(rereader, part, done, count, &passing, error));
        FAROUT_TRY(farout_part_copy(source, 0, done, count, NULL, view->values, error));
        FAROUT_TRY(
            farout_store_check_records(source, view->values, done, count, view->rows, error));
        for (size_t i = 0; i < count; i++)
            if (passing[i] != NO_ROW)
                memmove(view->values + kept++ * size, view->values + i * size, size);
        FAROUT_TRY(farout_sorter_add(rereader->records, kept, copy_record, view, error));
    }
    return farout_sorter_finish(rereader->records, error);
}

static farout_status read_store(struct pass *pass, farout_error *error)
{
    struct rereader *rereader = pass->rereader;
    struct input_batch *batch = &pass->batch;
    const struct part *part = batch->part;
    struct view *view = &pass->view;
    size_t size = sorted_bytes(part), most = farout_view_rows(rereader->source, part);
    FAROUT_TRY(start_view(pass, error));
    if (!rereader->records)
        FAROUT_TRY(sort_records(pass, error));
    for (size_t c = 0; c < part->width; c++)
        view->cells[c].numbers = (struct numbers){view->values + RECORD_VALUES +
                                                      c * farout_value_size(part->layout.type),
                                                  size, part->layout.type, false};
    batch->rows = view->rows;

    struct monitor *monitor = rereader->source->job->monitor;
    int64_t total = farout_sorter_count(rereader->records);
    farout_monitor_phase(monitor, "reading sorted rows", "rows", total);
    for (int64_t done = 0; done < total; done += (int64_t)batch->count) {
        batch->count = min_size((size_t)(total - done), most);
        FAROUT_TRY(farout_monitor_check(monitor, error));
        FAROUT_TRY(farout_sorter_read(rereader->records, done, batch->count, view->values, error));
        for (size_t i = 0; i < batch->count; i++)
            memcpy(&view->rows[i], view->values + i * size, sizeof *view->rows);
        FAROUT_TRY(farout_view_read_ids(view, batch->count, error));
        FAROUT_TRY(pass->visit(pass->context, batch, error));
        farout_monitor_advance(monitor, (int64_t)batch->count);
    }
    return FAROUT_OK;
}

/* ---- Readers ---- */

static farout_status start_reader(struct pass *pass, farout_error *error)
{
    const struct source *source = pass->rereader->source;
    struct reader *reader = pass->file.reader;
    for (size_t c = 0; c < source->file_columns; c++) {
        enum value_type type = pass->types[c] = reader->columns[pass->file.places[c]].type;
        uint8_t offered = type == VALUE_OTHER                   ? 0
                          : is_numeric(type) || reader->guessed ? WANT_NUMBERS | WANT_TEXTS
                                                                : WANT_TEXTS;
        if (pass->wanted[c] && !offered)
            return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                               "%s: column %s holds neither numbers nor text, but does in %s",
                               pass->batch.part->name, source->columns[c].name, source->first_file);
        pass->asked[pass->file.places[c]] = pass->wanted[c] & offered;
    }
    pass->batch.cells = pass->cells;
    pass->batch.guessed = reader->guessed;
    reader->decimal_comma = pass->batch.part->decimal_comma; /* the whole table's */
    return reader->methods->start(reader, pass->asked, &(size_t){1}, error);
}

static farout_status read_file(struct pass *pass, farout_error *error)
{
    struct input_batch *batch = &pass->batch;
    FAROUT_TRY(farout_part_reader_open(&pass->file, pass->rereader->source, batch->part,
                                       &pass->rereader->quiet, error));
    FAROUT_TRY(start_reader(pass, error));
    for (int64_t done = 0;; done += (int64_t)batch->count) {
        struct batch read;
        FAROUT_TRY(farout_next_batch(pass->file.reader, &read, error));
        if (read.rows == 0)
            return done == batch->part->rows ? FAROUT_OK : refuse_change(batch->part->name, error);
        for (size_t c = 0; c < pass->rereader->source->file_columns; c++)
            pass->cells[c] = read.columns[pass->file.places[c]];
        batch->count = read.rows;
        FAROUT_TRY(farout_rereader_rows(pass->rereader, batch->part, done, read.rows, &batch->rows,
                                        error));
        FAROUT_TRY(pass->visit(pass->context, batch, error));
    }
}

/* ---- The whole source ---- */

static farout_status read_part(struct pass *pass, const struct part *part, farout_error *error)
{
    pass->batch = (struct input_batch){.part = part, .types = pass->types};
    farout_status status = part->compact   ? read_file(pass, error)
                           : part->records ? read_store(pass, error)
                                           : read_matrix(pass, error);
    farout_part_reader_close(&pass->file);
    farout_view_end(&pass->view);
    FAROUT_TRY(farout_part_confirm(part, error));
    return status;
}

static farout_status read_parts(struct pass *pass, farout_error *error)
{
    const struct source *source = pass->rereader->source;
    struct budget *budget = source->job->budget;
    FAROUT_TRY(FAROUT_ALLOCATE(budget, pass->types, source->file_columns, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, pass->cells, source->file_columns, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, pass->asked, source->file_columns, error));
    for (size_t i = 0; i < source->part_count; i++)
        if (source->parts[i].rows > 0)
            FAROUT_TRY(read_part(pass, &source->parts[i], error));
    return FAROUT_OK;
}

farout_status farout_reread(struct rereader *rereader, const uint8_t *wanted, input_batch_fn *visit,
                            void *context, farout_error *error)
{
    struct pass pass = {.rereader = rereader, .wanted = wanted, .visit = visit, .context = context};
    farout_status status = read_parts(&pass, error);
    farout_release(pass.types);
    farout_release(pass.cells);
    farout_release(pass.asked);
    return status;
}
