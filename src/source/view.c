/* Copies rows of a matrix or a store as they are, and points cells at their columns. */
#include "source/view.h"

#include "source/ids.h"
#include "source/store.h"

enum { MOST_ROWS = 4096 };

size_t farout_view_rows(const struct source *source, const struct part *part)
{
    return min_size(source->lane_bytes / farout_part_row_bytes(part), MOST_ROWS);
}

farout_status farout_view_start(struct view *view, struct source *source, const struct part *part,
                                const uint8_t *wanted, farout_error *error)
{
    struct budget *budget = source->job->budget;
    size_t rows = farout_view_rows(source, part);
    *view = (struct view){source, part, wanted, .ids = {.budget = budget}};
    FAROUT_TRY(FAROUT_ALLOCATE(budget, view->cells, source->file_columns, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, view->rows, rows, error));
    return FAROUT_ALLOCATE(budget, view->values, rows * farout_part_row_bytes(part), error);
}

void farout_view_end(struct view *view)
{
    farout_release(view->cells);
    farout_release(view->rows);
    farout_release(view->values);
    farout_pool_clear(&view->ids);
    *view = (struct view){0};
}

farout_status farout_view_read_ids(struct view *view, size_t count, farout_error *error)
{
    farout_pool_clear(&view->ids);
    for (size_t c = 0; c < view->source->file_columns; c++) {
        struct text *texts;
        if (!view->wanted[c] || !has_text(&view->source->columns[c]))
            continue;
        FAROUT_TRY(POOL_TAKE(&view->ids, texts, count, error));
        for (size_t i = 0; i < count; i++) {
            FAROUT_TRY(farout_ids_text(view->source, view->rows[i], c, &texts[i], error));
            texts[i].bytes = farout_pool_copy(&view->ids, texts[i], error);
            if (!texts[i].bytes)
                return FAROUT_ERROR_MEMORY;
        }
        view->cells[c] = (struct cells){.texts = texts};
    }
    return FAROUT_OK;
}

farout_status farout_view_read(struct view *view, size_t lane, int64_t first, size_t count,
                               farout_error *error)
{
    const struct part *part = view->part;
    size_t size = farout_value_size(part->layout.type);
    bool by_columns = part->layout.column_major;
    FAROUT_TRY(
        farout_part_copy(view->source, lane, first, count, view->wanted, view->values, error));
    const char *values = view->values + (part->records ? RECORD_VALUES : 0);
    for (size_t c = 0; c < part->width; c++)
        view->cells[c].numbers = part_numbers(part, values + c * size * (by_columns ? count : 1),
                                              by_columns ? size : farout_part_row_bytes(part));
    for (size_t i = 0; i < count; i++)
        view->rows[i] = view->source->origin + first + (int64_t)i;
    if (!part->records)
        return FAROUT_OK;
    FAROUT_TRY(farout_store_check_records(view->source, view->values, first - part->first, count,
                                          view->rows, error));
    return farout_view_read_ids(view, count, error);
}
