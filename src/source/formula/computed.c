/* Applies a source's formulas to its rows, and reads back what they gave. */
#include "source/formula/computed.h"

#include "base/numbers.h"
#include "base/text/utf8.h"
#include "source/view.h"

/* ---- Computing ---- */

static farout_status refuse_word(const struct cell_rows *rows, const struct formula_row *row,
                                 farout_error *error)
{
    int64_t position = rows->numbers ? rows->numbers[row->index] - row->source->origin
                                     : rows->first + (int64_t)row->index;
    struct text word = farout_cells_word(&rows->cells[row->word_column], row->index);
    char quoted[sizeof(struct excerpt) + 8] = "";
    if (word.length > 0)
        snprintf(quoted, sizeof quoted, ": '%s'", farout_excerpt(word).text);
    return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                       "%s, %s, column %s%s is not %s, which --where or "
                       "--derive needs; if it means a missing value, give it to --na",
                       rows->part->name, farout_row_name(row->source, rows->part, position).text,
                       row->source->columns[row->word_column].name, quoted,
                       row->wanted_time ? "a time such as 2024-03-01 or 2024-03-01 12:30"
                                        : "a number");
}

static void derive(const struct computed *computed, size_t first, size_t end,
                   struct formula_row *row, char *record)
{
    for (size_t i = first; i < end; i++) {
        double value = farout_formula_value(&computed->definitions[i], row);
        memcpy(record + i * sizeof value, &value, sizeof value);
    }
}

/* A word in a column of numbers does no harm in a row that some condition rejects outright. */
static bool compute_row(const struct computed *computed, struct formula_row *row, char *record)
{
    bool passes = true;
    row->derived = record;
    derive(computed, 0, computed->early_definitions, row, record);
    for (size_t i = 0; i < computed->condition_count; i++) {
        double truth = farout_formula_value(&computed->conditions[i], row);
        passes &= truth == 1;
        if (truth == 0) {
            row->word_column = NO_COLUMN;
            break;
        }
    }
    if (passes)
        derive(computed, computed->early_definitions, computed->definition_count, row, record);
    return passes;
}

farout_status farout_computed_add(struct source *source, const struct cell_rows *rows,
                                  char *records, farout_error *error)
{
    struct computed *computed = source->computed;
    size_t size = computed->record_bytes;
    int64_t rejected = 0;
    struct formula_row row = {.source = source, .cells = rows->cells, .word_column = NO_COLUMN};
    memset(records, 0, rows->count * size);
    for (; row.index < rows->count; row.index++) {
        char *record = records + row.index * size;
        record[size - 1] = (char)compute_row(computed, &row, record);
        rejected += !record[size - 1];
        if (row.word_column != NO_COLUMN)
            return refuse_word(rows, &row, error);
    }
    computed->rejected += rejected;
    return farout_spill_write(&source->computed_records, rows->first * (int64_t)size, records,
                              rows->count * size, error);
}

farout_status farout_computed_reject(struct source *source, struct range positions,
                                     farout_error *error)
{
    static const char zeros[16 * KIB];
    int64_t size = (int64_t)source->computed->record_bytes, end = positions.end * size;
    source->computed->rejected += range_length(positions);
    for (int64_t offset = positions.first * size; offset < end; offset += (int64_t)sizeof zeros)
        FAROUT_TRY(farout_spill_write(&source->computed_records, offset, zeros,
                                      min_size((size_t)(end - offset), sizeof zeros), error));
    return FAROUT_OK;
}

/* ---- Parts that lie in place ---- */

struct pass {
    struct source *source;
    const struct part *part;
    struct range held; /* of the part */
    uint8_t *wanted;
    size_t lanes, view_rows;
    struct view *views; /* one for each lane */
    char *records;
};

static farout_status compute_view(void *context, size_t item, size_t lane, farout_error *error)
{
    const struct pass *pass = context;
    struct source *source = pass->source;
    struct view *view = &pass->views[lane];
    size_t start = item * pass->view_rows;
    struct cell_rows rows = {pass->part, view->cells, pass->held.first + (int64_t)start,
                             min_size(pass->view_rows, (size_t)range_length(pass->held) - start),
                             view->rows};
    FAROUT_TRY(farout_view_read(view, lane, rows.first, rows.count, error));
    farout_monitor_advance(source->job->monitor, (int64_t)rows.count);
    size_t size = source->computed->record_bytes;
    char *records = pass->records + lane * pass->view_rows * size;
    FAROUT_TRY(farout_computed_add(source, &rows, records, error));
    for (size_t i = 0; source->computed->also_by_row && i < rows.count; i++)
        FAROUT_TRY(farout_spill_write(&source->computed_records,
                                      (source->positions + view->rows[i]) * (int64_t)size,
                                      records + i * size, size, error));
    return FAROUT_OK;
}

static farout_status compute_part(struct pass *pass, farout_error *error)
{
    struct source *source = pass->source;
    struct job *job = source->job;
    size_t size = source->computed->record_bytes;
    pass->view_rows = min_size(farout_view_rows(source, pass->part), source->lane_bytes / size);
    FAROUT_TRY(
        FAROUT_ALLOCATE(job->budget, pass->records, pass->lanes * pass->view_rows * size, error));
    for (size_t lane = 0; lane < pass->lanes; lane++)
        FAROUT_TRY(farout_view_start(&pass->views[lane], source, pass->part, pass->wanted, error));
    size_t items = divide_up((size_t)range_length(pass->held), pass->view_rows);
    source->bytes_read += range_length(pass->held) * (int64_t)farout_part_row_bytes(pass->part);
    if (pass->lanes > 1)
        return farout_workers_run(job->workers, items, compute_view, pass, error);
    for (size_t item = 0; item < items; item++) {
        FAROUT_TRY(farout_monitor_check(job->monitor, error));
        FAROUT_TRY(compute_view(pass, item, 0, error));
    }
    return FAROUT_OK;
}

static farout_status compute_parts(struct pass *pass, farout_error *error)
{
    struct source *source = pass->source;
    struct job *job = source->job;
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, pass->wanted, source->file_columns, error));
    for (size_t c = 0; c < source->file_columns; c++) {
        pass->wanted[c] = source->columns[c].needs;
        if (pass->wanted[c] && source->store && has_text(&source->columns[c]))
            pass->lanes = 1; /* ids are read by one thread at a time */
    }
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, pass->views, pass->lanes, error));
    int64_t rows = 0;
    for (const struct part *part = source->parts; part < source->parts + source->part_count; part++)
        rows += part->compact ? 0 : range_length(held_range(source, part->first, part->rows));
    if (rows > 0)
        farout_monitor_phase(job->monitor, "applying formulas", "rows", rows);

    farout_status status = FAROUT_OK;
    for (size_t i = 0; i < source->part_count && status == FAROUT_OK; i++) {
        pass->part = &source->parts[i];
        pass->held = held_range(source, pass->part->first, pass->part->rows);
        if (pass->part->compact || range_length(pass->held) == 0)
            continue;
        status = compute_part(pass, error);
        for (size_t lane = 0; lane < pass->lanes; lane++)
            farout_view_end(&pass->views[lane]);
        farout_release(pass->records);
    }
    return status;
}

farout_status farout_computed_reserve(struct source *source, int64_t positions, farout_error *error)
{
    struct spill_buffer *records = &source->computed_records;
    int64_t offset, more = positions * (int64_t)source->computed->record_bytes - records->size;
    return farout_spill_reserve(records, (size_t)more, &offset, error);
}

/* Ids are looked up by row, and a store has its rows in another order. */
static farout_status reserve_by_row(struct source *source, farout_error *error)
{
    struct computed *computed = source->computed;
    for (size_t id = 0; source->store && id < source->id_count; id++)
        computed->also_by_row |= is_derived(source, source->ids[id]);
    if (!computed->also_by_row)
        return FAROUT_OK;
    FAROUT_TRY(farout_computed_reserve(source, source->positions + source->input_rows, error));
    /* The store may lack the last rows, and a file must reach as far as it is read. */
    return farout_spill_write(&source->computed_records, source->computed_records.size - 1, "", 1,
                              error);
}

farout_status farout_computed_finish(struct source *source, farout_error *error)
{
    FAROUT_TRY(farout_computed_reserve(source, source->positions, error));
    FAROUT_TRY(reserve_by_row(source, error));
    struct pass pass = {.source = source, .lanes = source->job->threads};
    farout_status status = compute_parts(&pass, error);
    farout_release(pass.wanted);
    farout_release(pass.views);
    FAROUT_TRY(status);
    source->rows = source->positions - source->computed->rejected;
    return farout_comm_reduce(source->comm, REDUCE_SUM, &source->rows, 1, error);
}

/* ---- Reading ---- */

/* Points at the records of as many of the positions as one lane holds. */
static farout_status fetch(const struct source *source, size_t lane, int64_t first, size_t *count,
                           const char **records, farout_error *error)
{
    size_t size = source->computed->record_bytes;
    int64_t offset = first * (int64_t)size;
    *count = min_size(*count, source->lane_bytes / size);
    *records = farout_spill_view(&source->computed_records, offset, *count * size);
    if (*records)
        return FAROUT_OK;
    *records = source->lanes[lane].buffer;
    return farout_spill_read(&source->computed_records, offset, source->lanes[lane].buffer,
                             *count * size, error);
}

static void apply_records(const struct source *source, const char *records, size_t count,
                          struct target target, int64_t *rows)
{
    const struct computed *computed = source->computed;
    for (size_t j = 0; j < target.column_count; j++) {
        if (!is_derived(source, target.columns[j]))
            continue;
        size_t offset = (target.columns[j] - source->file_columns) * sizeof(double);
        struct numbers values = {records + offset, computed->record_bytes, VALUE_FLOAT64, false};
        farout_numbers_widen(values, count, (double *)target.values + j, target.width);
    }
    for (size_t i = 0; i < count; i++) {
        if (record_passes(computed, records, i))
            continue;
        rows[i] = NO_ROW;
        blank_row(target_after(target, i));
    }
}

farout_status farout_computed_read(const struct source *source, size_t lane, int64_t first,
                                   size_t count, struct target target, int64_t *rows,
                                   farout_error *error)
{
    for (size_t done = 0, piece; done < count; done += piece) {
        const char *records;
        piece = count - done;
        FAROUT_TRY(fetch(source, lane, first + (int64_t)done, &piece, &records, error));
        apply_records(source, records, piece, target_after(target, done), rows + done);
    }
    return FAROUT_OK;
}

farout_status farout_computed_passes(const struct source *source, int64_t first, size_t count,
                                     uint8_t *passes, farout_error *error)
{
    memset(passes, 1, count);
    for (size_t done = 0, piece; has_conditions(source) && done < count; done += piece) {
        const char *records;
        piece = count - done;
        FAROUT_TRY(fetch(source, 0, first + (int64_t)done, &piece, &records, error));
        for (size_t i = 0; i < piece; i++)
            passes[done + i] = record_passes(source->computed, records, i);
    }
    return FAROUT_OK;
}

farout_status farout_computed_format(struct source *source, int64_t row, size_t column,
                                     size_t *length, farout_error *error)
{
    const char *record;
    int64_t position = row + (source->computed->also_by_row ? source->positions : 0);
    FAROUT_TRY(fetch(source, 0, position, &(size_t){1}, &record, error));
    struct numbers values = {record, sizeof(double), VALUE_FLOAT64, false};
    *length = farout_numbers_format(values, column - source->file_columns, source->id_text);
    return FAROUT_OK;
}
