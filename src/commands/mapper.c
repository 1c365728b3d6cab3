/* farout_mapper: presents the network as a result, with an entry for each row of each node. */
#include "commands/mapper.h"

#include "base/numbers.h"
#include "commands/stats.h"
#include "job/options.h"

#include <stdlib.h>

static const struct field fields[] = {{"node", FIELD_TEXT}, {"row", FIELD_INTEGER}};

const struct writer farout_mapper_writers[] = {
    {"json", ".json", .write = farout_network_json, .usual = true},
    {"graphml", ".graphml", .write = farout_network_graphml},
    {"html", ".html", .write = farout_network_page},
    {0},
};

static farout_status answer(struct job *job, struct tables tables, void **content,
                            struct search_stats *stats, farout_error *error)
{
    struct network *network = *content = calloc(1, sizeof *network);
    if (!network)
        return FAROUT_FAIL_MEMORY(error);
    return farout_network_build(job, tables.queries, network, stats, error);
}

static void free_network(void *content)
{
    farout_network_free(content);
    free(content);
}

static int64_t count_entries(const void *content)
{
    return (int64_t)((const struct network *)content)->entries;
}

static farout_status read_entries(const void *content, int64_t first, size_t count,
                                  union datum *data, farout_error *error)
{
    (void)error;
    const struct network *network = content;
    const struct vertex *node = network->nodes;
    for (size_t span = network->node_count; span > 1; span -= span / 2)
        node += node[span / 2].first <= (size_t)first ? span / 2 : 0;
    for (size_t entry = (size_t)first; entry < (size_t)first + count; entry++) {
        node += entry == node->first + node->count;
        *data++ = text_datum(node->name);
        *data++ = (union datum){.integer = network->rows[entry]};
    }
    return FAROUT_OK;
}

static void describe(const farout_result *result, struct json *json)
{
    const struct network *network = result->content;
    farout_json_real(json, "epsilon", network->crowding.epsilon);
    farout_json_integer(json, "bins", (int64_t)network->cover.bin_count);
    farout_json_integer(json, "nodes", (int64_t)network->node_count);
    farout_json_integer(json, "links", (int64_t)network->link_count);
    farout_json_integer(json, "noise", (int64_t)(network->kept_rows - network->placed_rows));
}

static const struct result_kind networks = {
    .function = "farout_mapper",
    .fields = fields,
    .width = COUNT_OF(fields),
    .answer = answer,
    .free = free_network,
    .count = count_entries,
    .read = read_entries,
    .describe = describe,
    .writers = farout_mapper_writers,
};

static bool has_lens(const struct lenses *lenses, enum lens_kind kind)
{
    for (size_t i = 0; i < lenses->count; i++)
        if (lenses->each[i].kind == kind)
            return true;
    return false;
}

/* Refuses an option that none of the lenses uses. */
static farout_status check_lenses(const farout_options *options, const struct lenses *lenses,
                                  farout_error *error)
{
    if (options->pairwise.bandwidth > 0 && !has_lens(lenses, LENS_DENSITY))
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "--bandwidth needs --lens density");
    if (options->neighbors.k_given && !options->output.report && !has_lens(lenses, LENS_KNN))
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "-k needs --lens knn or --report; for DBSCAN see --min-points");
    return FAROUT_OK;
}

static farout_status check_options(const farout_options *options, farout_error *error)
{
    if (options->reference)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "farout_mapper takes no second table");
    if (options->clustering.overlap >= 1)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "--overlap must be below 1");
    if (options->pairwise.log || options->neighbors.score == SCORE_LOF)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "farout_mapper does not take %s",
                           options->pairwise.log ? "--log" : "--score lof");
    struct lenses lenses;
    farout_status status = farout_lenses_choose(options->clustering.lens, &lenses, error);
    if (status == FAROUT_OK)
        status = check_lenses(options, &lenses, error);
    farout_lenses_free(&lenses);
    return status;
}

farout_status farout_mapper(const farout_input *input, const farout_options *options,
                            farout_result **result, farout_error *error)
{
    *result = NULL;
    if (options)
        FAROUT_TRY(check_options(options, error));
    return farout_run(&networks, input, options, result, error);
}
