/* The threads read pieces of the table, with the --by columns after the used ones, and append a
 * record for each kept row to the sorter. */
#include "table/grouping/sort_rows.h"

#include "job/settings/series.h"
#include "table/grouping/keys.h"
#include "table/kept_rows.h"
#include "table/scan.h"

#include <pthread.h>

#define MOST_LANE_BYTES (512 * KIB)

enum { ROWS_PER_CHECK = 1 << 14 };

struct copy {
    struct table *table;
    struct sorter *sorter;
    struct range round; /* the positions that the workers are reading */
    pthread_mutex_t text_lock;

    size_t *columns, width;
    size_t record_bytes, lane_rows; /* each of the next three has `lane_rows` for each lane */
    double *values;
    int64_t *rows;
    char *records;
};

static struct grouped_row *record_at(const struct copy *copy, size_t lane, size_t index)
{
    return (struct grouped_row *)(copy->records +
                                  (lane * copy->lane_rows + index) * copy->record_bytes);
}

static struct target values_of(const struct table *table, struct grouped_row *record)
{
    return used_target(table, record + 1, table->gathered_type);
}

static farout_status keys_from_text(struct copy *copy, size_t lane, size_t count,
                                    farout_error *error)
{
    farout_status status = FAROUT_OK;
    pthread_mutex_lock(&copy->text_lock);
    for (size_t i = 0; i < count && status == FAROUT_OK; i++) {
        struct grouped_row *record = record_at(copy, lane, i);
        status =
            farout_group_key_from_text(&copy->table->source, record->row, &record->group, error);
    }
    pthread_mutex_unlock(&copy->text_lock);
    return status;
}

static farout_status copy_piece(struct copy *copy, size_t lane, int64_t first, size_t count,
                                farout_error *error)
{
    struct table *table = copy->table;
    size_t used = table->used_count, keys = copy->width - used, kept = 0;
    double *values = copy->values + lane * copy->lane_rows * copy->width;
    int64_t *rows = copy->rows + lane * copy->lane_rows;
    struct target target = {copy->columns, copy->width, values, FAROUT_FLOAT64, copy->width};
    FAROUT_TRY(farout_source_read(&table->source, lane, first, count, target, rows, error));
    target.column_count = used;
    FAROUT_TRY(farout_table_treat_gaps(table, first, count, target, rows, error));

    for (size_t i = 0; i < count; i++, values += copy->width) {
        if (rows[i] == NO_ROW)
            continue;
        struct grouped_row *record = record_at(copy, lane, kept++);
        *record = (struct grouped_row){rows[i], farout_group_key(values + used, keys)};
        put_numbers((struct numbers){values, sizeof *values, VALUE_FLOAT64, false}, used,
                    values_of(table, record), 0, 1);
    }
    if (keys == 0)
        FAROUT_TRY(keys_from_text(copy, lane, kept, error));
    farout_sorter_append(copy->sorter, record_at(copy, lane, 0), kept);
    return FAROUT_OK;
}

static farout_status copy_chunk(void *context, size_t chunk, size_t lane, farout_error *error)
{
    struct copy *copy = context;
    struct range own =
        overlap(copy->round, copy->round.first + (int64_t)(chunk * CHUNK_ROWS), CHUNK_ROWS);
    farout_status status = FAROUT_OK;
    farout_source_expect(&copy->table->source, lane, own.first, (size_t)range_length(own));
    for (int64_t first = own.first; first < own.end && status == FAROUT_OK;
         first += (int64_t)copy->lane_rows)
        status = copy_piece(copy, lane, first, min_size((size_t)(own.end - first), copy->lane_rows),
                            error);
    farout_source_expect(&copy->table->source, lane, 0, 0);
    farout_monitor_advance(copy->table->job->monitor, range_length(own));
    return status;
}

static farout_status copy_kept_rows(struct copy *copy, farout_error *error)
{
    struct job *job = copy->table->job;
    struct range all = {0, copy->table->source.positions};
    farout_monitor_phase(job->monitor, "grouping", "rows", all.end);
    while (copy->round.end < all.end) {
        size_t room;
        FAROUT_TRY(farout_sorter_make_room(copy->sorter, &room, error));
        copy->round = overlap(all, copy->round.end, (int64_t)room);
        FAROUT_TRY(farout_workers_run(job->workers,
                                      divide_up((size_t)range_length(copy->round), CHUNK_ROWS),
                                      copy_chunk, copy, error));
    }
    return FAROUT_OK;
}

static farout_status add_gaps(struct copy *copy, const struct mapped_array *kept,
                              farout_error *error)
{
    struct table *table = copy->table;
    struct grouped_row *record = record_at(copy, 0, 0);
    blank_row(values_of(table, record));
    for (record->row = 0; record->row < table->source.input_rows; record->row++) {
        if (record->row % ROWS_PER_CHECK == 0) {
            farout_mapped_array_evict(kept);
            FAROUT_TRY(farout_monitor_check(table->job->monitor, error));
        }
        if (row_is_kept(kept, record->row))
            continue;
        FAROUT_TRY(keys_from_text(copy, 0, 1, error));
        FAROUT_TRY(farout_sorter_add_one(copy->sorter, record, error));
    }
    return FAROUT_OK;
}

/* A series keeps the places of the rows that it has lost. */
static farout_status copy_other_rows(struct copy *copy, farout_error *error)
{
    struct mapped_array kept;
    farout_status status = farout_kept_rows_find(copy->table->job, copy->table, &kept, error);
    if (status == FAROUT_OK)
        status = add_gaps(copy, &kept, error);
    farout_mapped_array_close(&kept);
    return status;
}

static farout_status allocate(struct copy *copy, farout_error *error)
{
    const struct table *table = copy->table;
    const struct source *source = &table->source;
    struct job *job = table->job;
    copy->width = table->used_count + loaded_keys(source);
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, copy->columns, copy->width, error));
    for (size_t j = 0; j < copy->width; j++)
        copy->columns[j] =
            j < table->used_count ? table->used[j] : source->ids[j - table->used_count];

    size_t row_bytes = copy->width * sizeof(double) + sizeof(int64_t) + copy->record_bytes;
    size_t bytes =
        min_size(farout_budget_available(job->budget) / 8 / job->threads, MOST_LANE_BYTES);
    copy->lane_rows =
        clamp_size(bytes / row_bytes, 1, min_size(CHUNK_ROWS, (size_t)source->positions));
    size_t rows = job->threads * copy->lane_rows;
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, copy->values, rows * copy->width, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, copy->rows, rows, error));
    return FAROUT_ALLOCATE(job->budget, copy->records, rows * copy->record_bytes, error);
}

farout_status farout_sort_by_group(struct table *table, struct sorter **sorted, farout_error *error)
{
    bool series = table->job->series->window;
    struct copy copy = {.table = table,
                        .text_lock = PTHREAD_MUTEX_INITIALIZER,
                        .record_bytes =
                            group_record_bytes(table->used_count, table->gathered_type)};
    FAROUT_TRY(farout_sorter_new_grouped(table->job, copy.record_bytes, table->source.input_rows,
                                         sorted, error));
    copy.sorter = *sorted;
    farout_status status = allocate(&copy, error);
    if (status == FAROUT_OK)
        status = copy_kept_rows(&copy, error);
    if (status == FAROUT_OK && series)
        status = copy_other_rows(&copy, error);
    farout_release(copy.columns);
    farout_release(copy.values);
    farout_release(copy.rows);
    farout_release(copy.records);
    FAROUT_TRY(status);
    return farout_sorter_finish(*sorted, error);
}
