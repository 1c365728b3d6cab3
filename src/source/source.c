/* Opens, reads and closes a source, by joining its parts with the results of its formulas. */
#include "source/source.h"

#include "formats/arrow/arrow_frame.h"
#include "job/settings/format.h"
#include "source/formula/computed.h"
#include "source/groups/fetched_ids.h"
#include "source/groups/first_pass.h"
#include "source/groups/groups.h"
#include "source/groups/windows.h"
#include "source/ids.h"
#include "source/load.h"
#include "source/part_read.h"
#include "source/shard.h"
#include "source/store.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

static bool has_groups(const struct source *source)
{
    return source->groups && source->groups->count > 0;
}

static farout_status find_gap_values(struct source *source, farout_error *error)
{
    const char *list = source->job->format->na;
    if (list)
        FAROUT_TRY(FAROUT_ALLOCATE(source->job->budget, source->gap_values, strlen(list), error));
    while (list) {
        double value;
        if (farout_cell_parse(farout_list_next(&list), NOTATION_PLAIN, &value) == CELL_NUMBER)
            source->gap_values[source->gap_value_count++] = value;
    }
    return FAROUT_OK;
}

static farout_status report_conditions(const struct source *source, farout_error *error)
{
    if (source->load_all) /* inspecting */
        return FAROUT_OK;
    if (source->rows == 0)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "none of the %" PRId64 " rows of %s passes --where",
                           source->all_positions, source_name(source));
    bool two = source->job->reference;
    farout_monitor_notice(
        source->job->monitor, "%s%s--where kept %" PRId64 " of %" PRId64 " rows (%.3g%%)",
        two ? source_name(source) : "", two ? ": " : "", source->rows, source->all_positions,
        100 * (double)source->rows / (double)source->all_positions);
    return FAROUT_OK;
}

farout_status farout_source_open(struct source *source, const farout_input *input, struct job *job,
                                 bool load_all, struct reference_columns reference,
                                 farout_error *error)
{
    *source =
        (struct source){.job = job, .input = input, .load_all = load_all, .reference = reference};
    /* Of two tables, each rank has the whole reference. */
    if (!is_reference(source))
        source->comm = job->comm;
    farout_source_start_spills(source);

    FAROUT_TRY(find_gap_values(source, error));
    FAROUT_TRY(farout_source_load(source, error));
    if (has_groups(source))
        FAROUT_TRY(farout_row_groups_first_pass(source, error));
    FAROUT_TRY(farout_shard_join(source, error));
    if (!source->store)
        source->input_rows = source->all_positions;
    if (source->all_positions == 0)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s%s has no rows%s", source->parts[0].name,
                           source->files.count > 1 ? ", like the other files," : "",
                           source->columns ? "" : ": it is empty");
    source->rows = source->all_positions;
    FAROUT_TRY(farout_lanes_start(source, error));
    if (source->computed)
        FAROUT_TRY(farout_computed_finish(source, error));
    if (has_conditions(source))
        FAROUT_TRY(report_conditions(source, error));
    return source->groups ? farout_windows_new(source, &source->groups->windows, error) : FAROUT_OK;
}

void farout_source_close(struct source *source)
{
    farout_lanes_end(source);
    if (source->groups) {
        farout_windows_free(source->groups->windows);
        farout_fetched_ids_free(source->groups->ids);
    }
    farout_row_groups_free(source->groups);
    farout_arrow_frame_free(source->frame);
    for (size_t i = 0; i < source->column_count; i++) {
        free(source->columns[i].name);
        free(source->columns[i].format);
        free(source->columns[i].first_word);
    }
    for (size_t i = 0; i < source->part_count; i++)
        if (source->parts[i].path == source->parts[i].copy_path)
            close(source->parts[i].copy);
    farout_release(source->columns);
    farout_release(source->ids);
    farout_release(source->matches);
    farout_release(source->gap_values);
    farout_release(source->parts);
    farout_store_free(source->store);
    farout_computed_free(source->computed);
    farout_release(source->index_cache.buffer.bytes);
    farout_release(source->record_cache.buffer.bytes);
    farout_release(source->cell_cache.buffer.bytes);
    farout_source_end_spills(source);
    farout_lake_close(&source->lake);
}

farout_status farout_source_read(struct source *source, size_t lane, int64_t first, size_t count,
                                 struct target target, int64_t *rows, farout_error *error)
{
    FAROUT_TRY(farout_parts_read(source, lane, first, count, target, rows, error));
    return source->computed ? farout_computed_read(source, lane, first, count, target, rows, error)
                            : FAROUT_OK;
}

void farout_source_expect(struct source *source, size_t lane, int64_t first, size_t count)
{
    if (has_groups(source))
        farout_windows_expect(source->groups->windows, lane,
                              (struct range){first, first + (int64_t)count});
}

size_t farout_source_stride(const struct source *source, size_t row_bytes)
{
    /* Direct reads and column-major files do better with fewer and longer reads. */
    if (source->job->drop_cache || source->parts[0].layout.column_major)
        return SIZE_MAX;
    return max_size(CACHED_BYTES / row_bytes, 1);
}

farout_status farout_source_expect_ids(struct source *source, const int64_t *rows, size_t count,
                                       farout_error *error)
{
    return has_groups(source) && source->id_count > 0
               ? farout_fetched_ids_expect(source, rows, count, error)
               : FAROUT_OK;
}

static bool is_fetched(const struct source *source, int64_t position, size_t column)
{
    if (!has_groups(source) || farout_source_part(source, position)->place != PLACE_GROUPS)
        return false;
    size_t id = 0;
    while (id < source->id_count && source->ids[id] != column)
        id++;
    return id < source->id_count;
}

farout_status farout_source_text(struct source *source, int64_t row, size_t column,
                                 struct text *text, farout_error *error)
{
    int64_t position = row - source->origin;
    if (!is_derived(source, column))
        return is_fetched(source, position, column)
                   ? farout_fetched_id(source, position, column, text, error)
                   : farout_ids_text(source, row, column, text, error);
    text->bytes = source->id_text;
    return farout_computed_format(source, position, column, &text->length, error);
}

/* Text keeps the decimal mark of its file, unless it comes from a store or a formula. */
enum notation farout_source_notation(const struct source *source, int64_t row, size_t column)
{
    bool own = source->part_count > 0 && !source->store && !is_derived(source, column);
    const struct part *part = own ? farout_source_part(source, row) : NULL;
    if (!part || !part->delimiter)
        return NOTATION_PLAIN;
    return part->decimal_comma ? NOTATION_COMMA : NOTATION_POINT;
}

int64_t farout_source_decoded_bytes(const struct source *source)
{
    return source->groups ? farout_windows_decoded_bytes(source->groups->windows) : 0;
}

int64_t farout_source_spilled_bytes(const struct source *source)
{
    if (source->store)
        return 0;
    return source->values.size + source->id_index.size + source->id_records.size +
           (source->groups ? farout_windows_copied_bytes(source->groups->windows) : 0);
}
