/* Lays out the statistics of a run. Programs read these keys, so they are only ever added to. */
#include "commands/stats.h"

#include "job/settings/neighbors.h"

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

void farout_stats_k(const farout_result *result, struct json *json)
{
    farout_json_integer(json, "k", result->job.neighbors->k);
}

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

struct finished_run {
    const farout_result *result;
    const struct run_stats *stats;
};

static void put_stats(struct json *json, const void *context)
{
    const farout_result *result = ((const struct finished_run *)context)->result;
    const struct run_stats *stats = ((const struct finished_run *)context)->stats;
    const struct job *job = &result->job;
    farout_json_object(json, NULL);
    farout_json_indent(json);
    farout_json_string(json, "version", FAROUT_VERSION);
    farout_json_integer(json, "rows", stats->shape.rows);
    farout_json_integer(json, "columns", (int64_t)stats->shape.columns);
    if (stats->reference_rows > 0)
        farout_json_integer(json, "reference_rows", stats->reference_rows);
    farout_json_string(json, "scale", stats->scale);
    if (result->kind->describe)
        result->kind->describe(result, json);
    farout_json_string(json, "device", stats->search.device);
    farout_json_integer(json, "threads", (int64_t)job->threads);
    farout_json_string(json, "algorithm", stats->search.algorithm);
    farout_json_real(json, "passes", stats->search.passes);
    farout_json_integer(json, "pairs", stats->search.pairs);
    farout_json_integer(json, "blocks", stats->search.blocks);
    farout_json_integer(json, "candidates", stats->search.candidates);
    farout_json_integer(json, "restarts", stats->search.restarts);
    put_published(json, &stats->search);
    if (job->comm) {
        farout_json_integer(json, "ranks", (int64_t)job->comm->ranks);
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

farout_status farout_stats_pool(const struct table *table, struct run_stats *stats,
                                farout_error *error)
{
    struct shard share = farout_table_shard(table);
    if (!share.comm)
        return FAROUT_OK;
    struct search_stats *search = &stats->search;
    int64_t read = llround(search->passes * (double)stats->shape.positions);
    stats->traffic_bytes = share.comm->traffic;
    int64_t *counts[] = {&read,
                         &search->pairs,
                         &search->candidates,
                         &search->spilled_bytes,
                         &stats->prepared_bytes,
                         &stats->traffic_bytes};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        FAROUT_TRY(farout_comm_reduce(share.comm, REDUCE_SUM, counts[i], 1, error));
    search->passes = (double)read / (double)share.all_positions;
    return FAROUT_OK;
}

farout_status farout_stats_json(const farout_result *result, const struct run_stats *stats,
                                char **json, farout_error *error)
{
    return farout_json_to_string(put_stats, &(struct finished_run){result, stats}, json, error);
}
