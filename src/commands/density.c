/* farout_density: the density at every row. */
#include "pairwise/density.h"

#include "commands/row_values.h"
#include "commands/run.h"

static const struct field fields[] = {{"row", FIELD_INTEGER}, {"density", FIELD_REAL}};

static farout_status check_options(const farout_options *options, farout_error *error)
{
    if (options->reference)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "farout_density takes no second table");
    return FAROUT_OK;
}

static farout_status search(struct run *run, farout_error *error)
{
    struct density *density = run->result->content;
    FAROUT_TRY(
        farout_density_find(run->job, run->tables.queries, density, &run->stats.search, error));
    run->result->count = farout_sorter_count(density->values);
    return FAROUT_OK;
}

static void clear(void *content)
{
    farout_sorter_free(((struct density *)content)->values);
}

static farout_status read_rows(const void *content, int64_t first, size_t count, union datum *data,
                               farout_error *error)
{
    return read_row_values(((const struct density *)content)->values, first, count, data, error);
}

static void add_stats(const struct run *run, struct json *json)
{
    farout_json_real(json, "bandwidth", ((const struct density *)run->result->content)->bandwidth);
}

static const struct command command = {
    .kind = {"farout_density", fields, COUNT_OF(fields), .content_size = sizeof(struct density),
             .clear = clear, .read = read_rows},
    .check_options = check_options,
    .search = search,
    .add_stats = add_stats,
};

farout_status farout_density(const farout_input *input, const farout_options *options,
                             farout_result **result, farout_error *error)
{
    return farout_run(&command, NULL, input, options, result, error);
}
