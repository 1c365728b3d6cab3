/* farout_density: presents the density at every row as a result. */
#include "pairwise/density.h"

#include "base/numbers.h"
#include "commands/stats.h"
#include "job/options.h"

#include <stdlib.h>

static const struct field fields[] = {{"row", FIELD_INTEGER}, {"density", FIELD_REAL}};

static farout_status answer(struct job *job, struct tables tables, void **content,
                            struct search_stats *stats, farout_error *error)
{
    struct density *density = *content = calloc(1, sizeof *density);
    if (!density)
        return FAROUT_FAIL_MEMORY(error);
    return farout_density_find(job, tables.queries, density, stats, error);
}

static void free_density(void *content)
{
    farout_sorter_free(((struct density *)content)->values);
    free(content);
}

static int64_t count_rows(const void *content)
{
    return farout_sorter_count(((const struct density *)content)->values);
}

static farout_status read_rows(const void *content, int64_t first, size_t count, union datum *data,
                               farout_error *error)
{
    return farout_values_read(((const struct density *)content)->values, first, count, data, error);
}

static void describe(const farout_result *result, struct json *json)
{
    farout_json_real(json, "bandwidth", ((const struct density *)result->content)->bandwidth);
}

static const struct result_kind densities = {
    .function = "farout_density",
    .fields = fields,
    .width = COUNT_OF(fields),
    .answer = answer,
    .free = free_density,
    .count = count_rows,
    .read = read_rows,
    .describe = describe,
};

farout_status farout_density(const farout_input *input, const farout_options *options,
                             farout_result **result, farout_error *error)
{
    *result = NULL;
    if (options && options->reference)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "farout_density takes no second table");
    return farout_run(&densities, input, options, result, error);
}
