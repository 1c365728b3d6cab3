/* farout_density: the density at every row. */
#include "pairwise/density.h"

#include "commands/row_values.h"
#include "commands/run.h"

static const struct field fields[] = {{"row", FIELD_INTEGER}, {"density", FIELD_REAL}};

_Static_assert(offsetof(struct density, values) == 0, "row_values.h reads the first member");

static farout_status search(struct run *run, farout_error *error)
{
    struct density *density = run->result->content;
    FAROUT_TRY(
        farout_density_find(run->job, run->tables.queries, density, &run->stats.search, error));
    run->result->count = farout_sorter_count(density->values);
    return FAROUT_OK;
}

static void add_stats(const struct run *run, struct json *json)
{
    farout_json_real(json, "bandwidth", ((const struct density *)run->result->content)->bandwidth);
}

static const struct command command = {
    .kind = {"farout_density", fields, COUNT_OF(fields), .content_size = sizeof(struct density),
             .clear = clear_row_values, .read = read_row_values},
    .one_table = true,
    .search = search,
    .add_stats = add_stats,
};

farout_status farout_density(const farout_input *input, const farout_options *options,
                             farout_result **result, farout_error *error)
{
    return farout_run(&command, NULL, input, options, result, error);
}
