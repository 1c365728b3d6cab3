/* Opens a table, and reads its cleaned rows. */
#include "base/numbers.h"
#include "table/categories.h"
#include "table/notices.h"
#include "table/unit.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* ---- Gaps ---- */

/* Adding 1 to an exponent carries into the sign bit only if the exponent is all ones. */
static bool floats_are_finite(const float *values, size_t count)
{
    uint32_t carries = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, &values[i], sizeof bits);
        carries |= (bits & 0x7f800000U) + 0x00800000U;
    }
    return carries >> 31 == 0;
}

static bool doubles_are_finite(const double *values, size_t count)
{
    uint64_t carries = 0;
    for (size_t i = 0; i < count; i++)
        carries |= (double_bits(values[i]) & 0x7ff0000000000000U) + 0x0010000000000000U;
    return carries >> 63 == 0;
}

static bool is_finite(struct target target, size_t count)
{
    return target.type == FAROUT_FLOAT32 ? floats_are_finite(target.values, count)
                                         : doubles_are_finite(target.values, count);
}

static farout_status refuse_gap(struct table *table, int64_t position, farout_error *error)
{
    const char *name = farout_source_part(&table->source, position)->name;
    table->needs_revision = !table->scanned;
    return table->scanned ? refuse_change(name, error)
                          : FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s has a missing value", name);
}

farout_status farout_table_gather(struct table *table, size_t lane, int64_t first, size_t count,
                                  struct target target, int64_t *rows, farout_error *error)
{
    FAROUT_TRY(farout_source_read(&table->source, lane, first, count, target, rows, error));
    size_t width = target.column_count;
    if (table->gaps == GAPS_KEEP || (width == target.width && is_finite(target, count * width)))
        return FAROUT_OK;
    for (size_t i = 0; i < count; i++) {
        struct target row = target_after(target, i);
        if (rows[i] == NO_ROW || is_finite(row, width))
            continue;
        if (table->gaps == GAPS_UNEXPECTED)
            return refuse_gap(table, first + (int64_t)i, error);
        if (table->gaps == GAPS_DROP) {
            rows[i] = NO_ROW;
            blank_row(row);
            continue;
        }
        double *values = row.values;
        for (size_t j = 0; j < width; j++)
            values[j] = isfinite(values[j]) ? values[j] : table->fills[j];
    }
    return FAROUT_OK;
}

/* ---- Reading ---- */

static farout_status refuse_overflow(const struct table *table, const double *values, int64_t row,
                                     farout_error *error)
{
    size_t j = 0;
    while (j + 1 < table->used_count && isfinite(values[j]))
        j++;
    return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                       "%s, row %" PRId64 ", column %s: once scaled, the value is too large for "
                       "float64; see --clip",
                       farout_table_file(table, row), row,
                       table->source.columns[table->used[j]].name);
}

static farout_status make_unit(const struct table *table, double *values, int64_t row,
                               farout_error *error)
{
    bool centred = table->job->metric.kind == METRIC_CORRELATION;
    if (farout_unit_row(values, table->shape.columns, centred))
        return FAROUT_OK;
    return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s, row %" PRId64 ": %sits values are all %s",
                       farout_table_file(table, row), row,
                       table->scaling.kind != SCALE_NONE ? "once scaled, " : "",
                       centred ? "equal, so it has no correlation with any other row"
                               : "0, so it makes no angle with any other row");
}

/* The gathered values are the last table->used_count of each row. */
static farout_status finish_rows(struct table *table, int64_t first, size_t count,
                                 struct target whole, const int64_t *rows, farout_error *error)
{
    bool scaled = table->scaling.kind != SCALE_NONE || table->scaling.clip > 0;
    bool unit = metric_is_angular(table->job->metric);
    if (!scaled && !unit && !table->categories && table->shape.rows == table->source.all_positions)
        return FAROUT_OK;
    for (size_t i = 0; i < count; i++) {
        void *row = target_after(whole, i).values;
        if (rows[i] == NO_ROW) {
            memset(row, 0, whole.width * type_size(whole.type));
            continue;
        }
        if (scaled) {
            double *gathered = (double *)row + whole.width - table->used_count;
            scale_row(gathered, &table->scaling, table->categorical_count, table->used_count);
            if (table->scaling.clip == 0 && !doubles_are_finite(gathered, table->used_count))
                return refuse_overflow(table, gathered, rows[i], error);
        }
        if (table->categories && !farout_categories_expand(table, row))
            return refuse_gap(table, first + (int64_t)i, error);
        if (unit)
            FAROUT_TRY(make_unit(table, row, rows[i], error));
    }
    return FAROUT_OK;
}

farout_status farout_table_read(struct table *table, size_t lane, int64_t first, size_t count,
                                void *values, int64_t *rows, farout_error *error)
{
    struct table_shape shape = table->shape;
    size_t size = type_size(shape.type);
    size_t stride = farout_source_stride(&table->source, shape.columns * size);
    struct target all = {table->used, table->used_count, values, shape.type, shape.columns};
    for (size_t done = 0, piece; done < count; done += piece, first += (int64_t)piece) {
        piece = min_size(count - done, stride);
        struct target whole = target_after(all, done), gathered = whole;
        gathered.values = (char *)whole.values + (shape.columns - table->used_count) * size;
        FAROUT_TRY(farout_table_gather(table, lane, first, piece, gathered, rows + done, error));
        if (table->tap.see)
            FAROUT_TRY(
                table->tap.see(table->tap.context, first, piece, gathered, rows + done, error));
        FAROUT_TRY(finish_rows(table, first, piece, whole, rows + done, error));
    }
    return FAROUT_OK;
}

/* ---- Opening ---- */

struct manner {
    bool may_presume, inspecting;
    struct table *reference; /* for farout_table_open_like */
};

static farout_status load(struct table *table, const farout_input *input,
                          const struct table *reference, farout_error *error)
{
    struct budget *budget = table->job->budget;
    struct source *source = &table->source;
    struct model model = {0};
    if (reference)
        model = (struct model){&reference->source, reference->used, reference->used_count};
    FAROUT_TRY(farout_source_open(source, input, table->job, table->inspecting, model, error));
    table->shape.positions = source->positions;
    table->shape.rows = source->rows;

    size_t loaded = source->loaded_count;
    FAROUT_TRY(FAROUT_ALLOCATE(budget, table->verdicts, source->column_count, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, table->used, loaded, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, table->fills, 4 * loaded, error));
    table->scaling.prescale = table->fills + loaded;
    table->scaling.centre = table->fills + 2 * loaded;
    table->scaling.spread = table->fills + 3 * loaded;
    return FAROUT_OK;
}

static farout_status settle(struct table *table, struct manner manner, farout_error *error)
{
    if (manner.reference)
        return farout_plan_like(table, manner.reference, error);
    if (manner.may_presume && farout_plan_presume(table)) {
        farout_status status = farout_notice_hints(table, error);
        if (!farout_table_needs_revision(table)) /* else the sample has already met a gap */
            return status;
    }
    return farout_table_revise(table, error);
}

static farout_status open_table(const farout_input *input, struct job *job, struct manner manner,
                                struct table **table, farout_error *error)
{
    *table = calloc(1, sizeof **table);
    if (!*table)
        return FAROUT_FAIL_MEMORY(error);
    (*table)->job = job;
    (*table)->inspecting = manner.inspecting;
    farout_status status = load(*table, input, manner.reference, error);
    if (status == FAROUT_OK)
        status = settle(*table, manner, error);
    if (status != FAROUT_OK) {
        farout_table_close(*table);
        *table = NULL;
    } else if (!job->given_ids_only) {
        farout_ids_show_meanings(&(*table)->source);
    }
    return status;
}

farout_status farout_table_open(const farout_input *input, struct job *job, struct table **table,
                                farout_error *error)
{
    return open_table(input, job, (struct manner){.may_presume = true}, table, error);
}

farout_status farout_table_open_scanned(const farout_input *input, struct job *job, bool inspecting,
                                        struct table **table, farout_error *error)
{
    return open_table(input, job, (struct manner){.inspecting = inspecting}, table, error);
}

farout_status farout_table_open_like(const farout_input *input, struct job *job,
                                     struct table *reference, struct table **table,
                                     farout_error *error)
{
    *table = NULL;
    FAROUT_TRY(farout_table_revise(reference, error));
    return open_table(input, job, (struct manner){.reference = reference}, table, error);
}

bool farout_table_needs_revision(const struct table *table)
{
    return farout_comm_restarts(table->source.comm, table->needs_revision);
}

farout_status farout_table_revise(struct table *table, farout_error *error)
{
    table->needs_revision = false;
    farout_comm_resume(table->source.comm);
    if (table->scanned)
        return FAROUT_OK;
    FAROUT_TRY(farout_plan_scan(table, error));
    return table->hinted || table->inspecting ? FAROUT_OK : farout_notice_hints(table, error);
}

void farout_table_close(struct table *table)
{
    if (!table)
        return;
    farout_source_close(&table->source);
    farout_release(table->verdicts);
    farout_release(table->used);
    farout_release(table->fills);
    farout_release(table->categories);
    free(table);
}

/* ---- Facts ---- */

bool farout_table_is_store(const struct table *table)
{
    return table->source.store;
}

struct table_shape farout_table_shape(const struct table *table)
{
    return table->shape;
}

struct shard farout_table_shard(const struct table *table)
{
    const struct source *source = &table->source;
    return (struct shard){source->comm, source->origin, source->all_positions};
}

/* Any rank can look up a store's ids, whose row numbers may lie beyond its positions. */
bool farout_table_has_ids(const struct table *table, int64_t row)
{
    const struct source *source = &table->source;
    int64_t position = row < source->all_positions ? row : source->all_positions - 1;
    return range_length(held_range(source, position - source->origin, 1)) > 0;
}

enum notation farout_table_id_notation(const struct table *table, int64_t row, size_t id)
{
    return farout_source_notation(&table->source, row, table->source.ids[id]);
}

size_t farout_table_id_count(const struct table *table)
{
    return table->source.shown_ids;
}

const char *farout_table_id_name(const struct table *table, size_t id)
{
    return table->source.columns[table->source.ids[id]].name;
}

farout_status farout_table_id(struct table *table, int64_t row, size_t id, const char **text,
                              size_t *length, farout_error *error)
{
    struct text found = {"", 0};
    farout_status status =
        farout_source_text(&table->source, row, table->source.ids[id], &found, error);
    *text = found.bytes;
    *length = found.length;
    return status;
}

size_t farout_table_label(const struct table *table)
{
    return table->source.label;
}

int64_t farout_table_input_rows(const struct table *table)
{
    return table->source.input_rows;
}

const char *farout_table_file(const struct table *table, int64_t row)
{
    return farout_source_part(&table->source, row - table->source.origin)->name;
}

const char *farout_table_name(const struct table *table)
{
    return table->source.first_file;
}

int64_t farout_table_prepared_bytes(const struct table *table)
{
    return table->source.bytes_read + table->scanned_bytes;
}

int64_t farout_table_spilled_bytes(const struct table *table)
{
    const struct source *source = &table->source;
    return source->store ? 0
                         : source->values.size + source->id_index.size + source->id_records.size;
}
