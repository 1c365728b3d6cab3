/* Opens and closes a source, whose rows come from files or from the caller. */
#include "source/source.h"

#include "base/text/number.h"
#include "formats/arrow/arrow_reader.h"
#include "job/settings/format.h"
#include "source/columns.h"
#include "source/formula/computed.h"
#include "source/load_file.h"
#include "source/store.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

void farout_source_start_scratch(struct source *source)
{
    /* With the lanes' 1/32 and the formulas' 1/128, these stay within the eighth that a table may
     * hold. */
    size_t share = farout_budget_limit(source->job->budget) / 128;
    farout_spill_start(&source->values, source->job, 8 * share);
    farout_spill_start(&source->id_records, source->job, 2 * share);
    farout_spill_start(&source->id_index, source->job, share);
}

void farout_source_end_scratch(struct source *source)
{
    farout_spill_end(&source->values);
    farout_spill_end(&source->id_index);
    farout_spill_end(&source->id_records);
}

static farout_status add_callers_matrix(struct source *source, farout_error *error)
{
    const farout_input *input = source->input;
    struct part part = {.name = "the input",
                        .format = input->read ? "callback" : "array",
                        .rows = input->rows,
                        .place = input->read ? PLACE_CALLBACK : PLACE_ARRAY,
                        .layout.type =
                            input->type == FAROUT_FLOAT32 ? VALUE_FLOAT32 : VALUE_FLOAT64,
                        .width = (size_t)input->columns,
                        .id_index = -1};
    FAROUT_TRY(FAROUT_ALLOCATE(source->job->budget, source->parts, 1, error));
    source->parts[source->part_count++] = part;
    source->positions = part.rows;
    source->first_file = part.name;

    struct column *columns;
    FAROUT_TRY(FAROUT_ALLOCATE(source->job->budget, columns, part.width, error));
    for (size_t i = 0; i < part.width; i++)
        columns[i].type = part.layout.type;
    struct reader reader = {.columns = columns, .column_count = part.width};
    farout_status status = farout_columns_adopt(source, &reader, error);
    farout_release(columns);
    return status == FAROUT_OK ? farout_columns_assign(source, error) : status;
}

static farout_status add_callers_arrow(struct source *source, farout_error *error)
{
    FAROUT_TRY(FAROUT_ALLOCATE(source->job->budget, source->parts, 1, error));
    struct part *part = &source->parts[source->part_count++];
    *part = (struct part){.name = "the input", .format = "arrow", .id_index = -1};
    farout_monitor_phase(source->job->monitor, "reading", "rows", 0);
    struct opening opening = {.job = source->job, .portion = {0, 1, 1}};
    farout_status status =
        farout_arrow_open_input(source->input, source->job, &opening.reader, error);
    if (status == FAROUT_OK)
        status = farout_opening_read(source, part, &opening, error);
    source->positions = part->rows;
    farout_opening_end(&opening);
    return status;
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
                           source->all_positions, source->first_file);
    bool two = source->job->reference;
    farout_monitor_notice(
        source->job->monitor, "%s%s--where kept %" PRId64 " of %" PRId64 " rows (%.3g%%)",
        two ? source->first_file : "", two ? ": " : "", source->rows, source->all_positions,
        100 * (double)source->rows / (double)source->all_positions);
    return FAROUT_OK;
}

farout_status farout_source_open(struct source *source, const farout_input *input, struct job *job,
                                 bool load_all, struct model model, farout_error *error)
{
    *source = (struct source){.job = job, .input = input, .load_all = load_all, .model = model};
    /* Of two tables, each rank has the whole reference. */
    if (model.source || !job->reference)
        source->comm = job->comm;
    farout_source_start_scratch(source);

    FAROUT_TRY(find_gap_values(source, error));
    FAROUT_TRY(input->paths.count > 0 ? farout_source_add_files(source, error)
               : input->arrow         ? add_callers_arrow(source, error)
                                      : add_callers_matrix(source, error));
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
    return has_conditions(source) ? report_conditions(source, error) : FAROUT_OK;
}

void farout_source_close(struct source *source)
{
    farout_lanes_end(source);
    for (size_t i = 0; i < source->column_count; i++) {
        free(source->columns[i].name);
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
    farout_release(source->index_window.buffer.bytes);
    farout_release(source->record_window.buffer.bytes);
    farout_source_end_scratch(source);
    farout_texts_free(&source->files);
}
