/* Lays out the statistics of a run. Programs read these keys, so they are only ever added to. */
#include "commands/run.h"

#include "table/grouping/grouping.h"
#include "table/scaling.h"

#include <math.h>
#include <stdlib.h>

/* The most memory that the whole process has had in RAM, or 0 if unknown. getrusage would count
 * the process that started this one too. */
static int64_t peak_resident_bytes(void)
{
    static const char key[] = "VmHWM:";
    FILE *file = fopen("/proc/self/status", "re");
    if (!file)
        return 0;
    int64_t kibibytes = 0;
    char line[256];
    while (!kibibytes && fgets(line, sizeof line, file)) {
        if (strncmp(line, key, sizeof key - 1) == 0)
            kibibytes = strtoll(line + sizeof key - 1, NULL, 10);
    }
    fclose(file);
    return kibibytes * 1024;
}

static void put_seconds(struct json *json, const char *key, double seconds)
{
    farout_json_real(json, key, ceil(seconds * 1e6) / 1e6);
}

void farout_stats_k(const struct run *run, struct json *json)
{
    farout_json_integer(json, "k", run->options.neighbors.k);
}

/* The figures that only the published algorithms have. */
static void put_published(struct json *json, const struct search_stats *search)
{
    if (search->estimated)
        farout_json_real(json, "estimate", search->estimate);
    if (!search->buffered)
        return;
    farout_json_array(json, "buffer");
    for (size_t i = 0; i < BUFFER_POINTS; i++)
        farout_json_integer(json, NULL, search->buffer[i]);
    farout_json_end(json);
}

static void put_scale_and_groups(struct json *json, const struct table *reference)
{
    const struct grouping *grouping = reference->grouping;
    bool per_group = grouping && reference->job->table->per_group;
    farout_json_string(json, "scale",
                       farout_scale_name(per_group ? grouping->scale : reference->scaling.kind));
    if (!grouping)
        return;
    farout_json_integer(json, "groups", grouping->count);
    farout_json_integer(json, "unscored_groups", grouping->left_out.groups);
}

void farout_stats_put(struct json *json, const void *context)
{
    const struct run *run = context;
    const struct run_stats *stats = &run->stats;
    const struct job *job = run->job;
    farout_json_object(json, NULL);
    farout_json_indent(json);
    farout_json_string(json, "version", FAROUT_VERSION);
    farout_json_integer(json, "rows", stats->shape.rows);
    farout_json_integer(json, "columns", (int64_t)stats->shape.columns);
    if (tables_differ(run->tables))
        farout_json_integer(json, "reference_rows", farout_table_shape(run->tables.reference).rows);
    put_scale_and_groups(json, run->tables.reference);
    if (run->command->add_stats)
        run->command->add_stats(run, json);
    farout_json_string(json, "device", stats->search.device);
    farout_json_integer(json, "threads", (int64_t)job->threads);
    farout_json_string(json, "algorithm", stats->search.algorithm);
    farout_json_real(json, "passes", stats->search.passes);
    farout_json_integer(json, "pairs", stats->search.pairs);
    farout_json_integer(json, "blocks", stats->search.blocks);
    farout_json_integer(json, "candidates", stats->search.candidates);
    farout_json_integer(json, "restarts", stats->search.restarts);
    put_published(json, &stats->search);
    if (run->options.comm) {
        farout_json_integer(json, "ranks", (int64_t)run->options.comm->ranks);
        farout_json_integer(json, "traffic_bytes", stats->traffic_bytes);
    }
    farout_json_integer(json, "prepared_bytes", stats->prepared_bytes);
    farout_json_integer(json, "spilled_bytes", stats->search.spilled_bytes);
    put_seconds(json, "seconds", stats->seconds);
    put_seconds(json, "prepare_seconds", stats->prepare_seconds);
    put_seconds(json, "search_seconds", stats->search_seconds);
    farout_json_integer(json, "memory_limit", (int64_t)farout_budget_limit(job->budget));
    farout_json_integer(json, "peak_memory", (int64_t)farout_budget_peak(job->budget));
    farout_json_integer(json, "peak_resident", peak_resident_bytes());
    farout_json_integer(json, "peak_device_memory", (int64_t)stats->search.peak_device_memory);
    farout_json_end(json);
}

static farout_status sum_over_ranks(const struct table *table, struct run_stats *stats,
                                    farout_error *error)
{
    struct shard shard = farout_table_shard(table);
    if (!shard.comm)
        return FAROUT_OK;
    struct search_stats *search = &stats->search;
    int64_t read = llround(search->passes * (double)stats->shape.positions);
    stats->traffic_bytes = shard.comm->traffic;
    int64_t *counts[] = {&read,
                         &search->pairs,
                         &search->candidates,
                         &search->spilled_bytes,
                         &stats->prepared_bytes,
                         &stats->traffic_bytes};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        FAROUT_TRY(farout_comm_reduce(shard.comm, REDUCE_SUM, counts[i], 1, error));
    search->passes = (double)read / (double)shard.all_positions;
    return FAROUT_OK;
}

static void add_table(struct run_stats *stats, const struct table *table)
{
    stats->prepared_bytes += farout_table_prepared_bytes(table);
    stats->search.spilled_bytes += farout_table_spilled_bytes(table);
}

farout_status farout_stats_add_tables(struct run_stats *stats, const struct table *queries,
                                      const struct table *reference, farout_error *error)
{
    stats->shape = farout_table_shape(queries);
    add_table(stats, queries);
    if (queries->grouping)
        stats->search.spilled_bytes += farout_grouping_spilled_bytes(queries->grouping);
    if (reference)
        add_table(stats, reference);
    return sum_over_ranks(queries, stats, error);
}
