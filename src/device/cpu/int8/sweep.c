/* Tightens queries whose goal is bounded. They start with nearly final limits, so the order in
 * which they meet the rows matters little: each thread takes some of them straight through the
 * block, and the filter may be a prefix. */
#include "device/cpu/int8/loops.h"
#include "device/cpu/int8/prefix.h"
#include "device/cpu/int8/search.h"

enum { PROBES_PER_TASK = 192 };

static bool is_shortened(const struct int8_cpu *cpu)
{
    return cpu->panels.depth < cpu->depth;
}

static bool enter_probe(const struct scan *scan, size_t query, struct int8_tile *tile, size_t index)
{
    const struct int8_search *search = scan->context;
    const struct components *components = &scan->cpu->components;
    const struct probe *probe = &search->probes.each[query];
    if (is_shortened(scan->cpu))
        tile_set(tile, index, components->probe_codes + query * tile->depth,
                 components->probe_rows[query], INT8_MAYBE);
    else
        tile_set(tile, index, probe->codes, probe->row, INT8_MAYBE);
    tile->limit[index] = probe_limit(search, query);
    return true;
}

static void offer_hits(const struct scan *scan, size_t query, struct int8_scratch *scratch,
                       size_t index, size_t place)
{
    const struct int8_search *search = scan->context;
    const struct int8_cpu *cpu = scan->cpu;
    const struct probe *probe = &search->probes.each[query];
    struct int8_tile *tile = &scratch->tile;
    for (uint64_t hits = tile->hits[index]; hits; hits &= hits - 1) {
        size_t row = (size_t)__builtin_ctzll(hits), position = cpu->positions[place + row];
        int32_t dot =
            is_shortened(cpu)
                ? cpu->kernels->dot(probe->codes, cpu->codes + position * cpu->depth, cpu->depth)
                : tile->sums[index][row] - tile->bias[index];
        farout_probe_offer(search, query, place + row,
                           int8_interval_of(probe->row, cpu->rows[position], dot), scratch);
    }
    tile->limit[index] = probe_limit(search, query);
}

/* How many of the first places can have a neighbour of the probes [first, end). */
static size_t places_to_meet(const struct int8_search *search, size_t first, size_t end)
{
    const struct int8_cpu *cpu = search->cpu;
    size_t places = cpu->base.block_rows;
    int64_t last = 0;
    for (size_t i = first; i < end; i++)
        if (query_at(&search->probes.records, i)->row > last)
            last = query_at(&search->probes.records, i)->row;
    while (search->goal->earlier && places > 0 &&
           cpu->block.rows[cpu->positions[places - 1]] >= last)
        places--;
    return places;
}

static void sweep_some(void *context, size_t first, size_t end, struct int8_scratch *scratch)
{
    const struct int8_search *search = context;
    for (size_t i = first; i < end; i++)
        farout_probe_start(search, i, scratch);
    if (is_shortened(search->cpu))
        farout_int8_shorten_probes(search, first, end, scratch);
    struct scan scan = {.cpu = search->cpu,
                        .panel_count = divide_up(places_to_meet(search, first, end), PANEL_ROWS),
                        .test = INT8_MAYBE,
                        .context = context,
                        .enter = enter_probe,
                        .take_hits = offer_hits};
    farout_int8_scan(&scan, first, end, scratch);
    for (size_t i = first; i < end; i++)
        farout_probe_resolve(search, i, scratch);
}

farout_status farout_int8_sweep(struct int8_search *search, farout_error *error)
{
    struct int8_cpu *cpu = search->cpu;
    size_t count = search->probes.records.count;
    size_t tasks = round_up(divide_up(count, PROBES_PER_TASK), cpu->base.job->threads);
    FAROUT_TRY(farout_int8_shorten(search, error));
    return farout_int8_for_ranges(cpu, count, divide_up(count, tasks), sweep_some, search, error);
}
