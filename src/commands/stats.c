/* Lays out the statistics of a run. Programs read these keys, so they are only ever added to. */
#include "commands/stats.h"

#include "base/text/escape.h"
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

void farout_stats_key(struct sink *sink, const char *key)
{
    sink_text(sink, sink_size(sink) ? ",\n  \"" : "{\n  \"");
    sink_text(sink, key);
    sink_text(sink, "\": ");
}

void farout_stats_count(struct sink *sink, const char *key, int64_t value)
{
    farout_stats_key(sink, key);
    farout_put_integer(sink, value);
}

void farout_stats_real(struct sink *sink, const char *key, double value)
{
    farout_stats_key(sink, key);
    farout_put_json_real(sink, value);
}

static void put_seconds(struct sink *sink, const char *key, double seconds)
{
    farout_stats_real(sink, key, ceil(seconds * 1e6) / 1e6);
}

static void put_text(struct sink *sink, const char *key, const char *text)
{
    farout_stats_key(sink, key);
    farout_put_json_text(sink, text, strlen(text));
}

void farout_stats_k(const farout_result *result, struct sink *sink)
{
    farout_stats_count(sink, "k", result->job.neighbors->k);
}

static void put_published(struct sink *sink, const struct search_stats *search)
{
    if (search->estimated)
        farout_stats_real(sink, "estimate", search->estimate);
    if (!search->buffered)
        return;
    farout_stats_key(sink, "buffer");
    for (size_t i = 0; i < BUFFER_POINTS; i++) {
        sink_text(sink, i == 0 ? "[" : ", ");
        farout_put_integer(sink, search->buffer[i]);
    }
    sink_text(sink, "]");
}

static void put_stats(struct sink *sink, const farout_result *result, const struct run_stats *stats)
{
    const struct job *job = &result->job;
    put_text(sink, "version", FAROUT_VERSION);
    farout_stats_count(sink, "rows", stats->shape.rows);
    farout_stats_count(sink, "columns", (int64_t)stats->shape.columns);
    if (stats->reference_rows > 0)
        farout_stats_count(sink, "reference_rows", stats->reference_rows);
    put_text(sink, "scale", stats->scale);
    if (result->kind->describe)
        result->kind->describe(result, sink);
    put_text(sink, "device", stats->search.device);
    farout_stats_count(sink, "threads", (int64_t)job->threads);
    put_text(sink, "algorithm", stats->search.algorithm);
    farout_stats_real(sink, "passes", stats->search.passes);
    farout_stats_count(sink, "pairs", stats->search.pairs);
    farout_stats_count(sink, "blocks", stats->search.blocks);
    farout_stats_count(sink, "candidates", stats->search.candidates);
    farout_stats_count(sink, "restarts", stats->search.restarts);
    put_published(sink, &stats->search);
    if (job->comm) {
        farout_stats_count(sink, "ranks", (int64_t)job->comm->ranks);
        farout_stats_count(sink, "traffic_bytes", stats->traffic_bytes);
    }
    farout_stats_count(sink, "prepared_bytes", stats->prepared_bytes);
    farout_stats_count(sink, "spilled_bytes", stats->search.spilled_bytes);
    put_seconds(sink, "seconds", stats->seconds);
    put_seconds(sink, "prepare_seconds", stats->prepare_seconds);
    put_seconds(sink, "search_seconds", stats->search_seconds);
    farout_stats_count(sink, "memory_limit", (int64_t)farout_budget_limit(job->budget));
    farout_stats_count(sink, "peak_memory", (int64_t)farout_budget_peak(job->budget));
    farout_stats_count(sink, "peak_resident", peak_resident_bytes());
    farout_stats_count(sink, "peak_device_memory", (int64_t)stats->search.peak_device_memory);
    sink_text(sink, "\n}");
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
    size_t size;
    struct sink sink = {.stream = open_memstream(json, &size)};
    if (!sink.stream)
        return FAROUT_FAIL_MEMORY(error);
    put_stats(&sink, result, stats);
    farout_sink_flush(&sink);
    bool whole = fclose(sink.stream) == 0 && !sink.failure && *json;
    return whole ? FAROUT_OK : FAROUT_FAIL_MEMORY(error);
}
