/* farout_duplicates: the rows that repeat another, each with its original. */
#include "neighbors/duplicates.h"
#include "commands/left_out.h"
#include "commands/row_values.h"
#include "commands/shared.h"
#include "neighbors/group_pairs.h"

static const struct field fields[] = {
    {"row", FIELD_INTEGER}, {"original", FIELD_INTEGER}, {"distance", FIELD_REAL}};

static farout_status search(struct run *run, farout_error *error)
{
    struct sorter **pairs = run->result->content;
    FAROUT_TRY(
        (run->options.columns.by ? farout_duplicates_find_in_groups : farout_duplicates_find)(
            run->job, run->tables, given_radius(&run->options.outliers), pairs, &run->stats.search,
            error));
    run->result->count = farout_sorter_count(*pairs);
    /* Whoever gives a radius expects duplicates that differ. */
    bool removes =
        run->options.output.emit == EMIT_UNIQUE && run->options.outliers.selection != SELECT_RADIUS;
    return farout_left_out_check(run->job, run->tables, *pairs, removes, error);
}

static farout_status read_pairs(const void *content, int64_t first, size_t count, union datum *data,
                                farout_error *error)
{
    struct row_pair pairs[MOST_ENTRIES];
    FAROUT_TRY(farout_sorter_read(*(struct sorter *const *)content, first, count, pairs, error));
    for (size_t i = 0; i < count; i++, data += COUNT_OF(fields)) {
        data[0].integer = pairs[i].row;
        data[1].integer = pairs[i].neighbor;
        data[2].real = pairs[i].distance;
    }
    return FAROUT_OK;
}

static void add_stats(const struct run *run, struct json *json)
{
    farout_json_real(json, "radius", given_radius(&run->options.outliers));
    farout_json_integer(json, "duplicates", run->result->count);
}

static const struct emit_rules emit = {
    "unique, duplicates, unscored or all", "duplicate",         EMIT_DUPLICATES, EMIT_UNIQUE,
    .values = {"original", "distance"},    .in_row_order = true};

const struct command farout_duplicates_command = {
    .kind = {"farout_duplicates", fields, COUNT_OF(fields), .content_size = sizeof(struct sorter *),
             .clear = clear_row_values, .read = read_pairs},
    .emit = &emit,
    .compares_left_out = true,
    .takes_groups = true,
    .within_radius = true,
    .packs_tables = true,
    .search = search,
    .add_stats = add_stats,
};

farout_status farout_duplicates(const farout_input *input, const farout_options *options,
                                farout_result **result, farout_error *error)
{
    return farout_run(&farout_duplicates_command, NULL, input, options, result, error);
}
