/* Every row's neighbours among the block's own rows, with each pair filtered once for both.
 *
 * Each row first gets a nearly final bound from its nearest cells, unless the goal has one, and the
 * filter may be shortened. Then the places are cut into strips. In round r, strip i meets strip r -
 * i, modulo their number. Every two strips meet in one round, and no strip is in two meetings of a
 * round, so nothing is locked. The rows fill the first places, with no padding between cells. */
#include "device/cpu/int8/loops.h"
#include "device/cpu/int8/prefix.h"
#include "device/cpu/int8/search.h"

enum { PLACES_PER_TASK = 256 };

struct join {
    struct int8_search search;
    size_t strip_panels, strips, round;
};

static bool enter_row(const struct scan *scan, size_t place, struct int8_tile *tile, size_t index)
{
    const struct int8_search *search = scan->context;
    const struct int8_cpu *cpu = scan->cpu;
    if (place >= cpu->base.block_rows)
        return false;
    int8_t *codes = tile->codes + index * tile->depth;
    const uint8_t *stored = panel_codes(&cpu->panels, place);
    for (size_t j = 0; j < tile->depth; j += 4) {
        uint32_t four;
        memcpy(&four, stored + j * STRIP_ROWS, sizeof four);
        four ^= CODE_BIAS * 0x01010101U;
        memcpy(codes + j, &four, sizeof four);
    }
    tile_set_row(tile, index, cpu->panels.rows[place], INT8_MAYBE);
    tile->limit[index] = probe_limit(search, place);
    return true;
}

static void offer_hits(const struct scan *scan, size_t query, struct int8_scratch *scratch,
                       size_t index, size_t place)
{
    const struct int8_search *search = scan->context;
    const struct int8_cpu *cpu = scan->cpu;
    const struct probe *probes = search->probes.each;
    struct int8_tile *tile = &scratch->tile;
    for (uint64_t hits = tile->hits[index]; hits; hits &= hits - 1) {
        size_t row = (size_t)__builtin_ctzll(hits);
        int32_t dot =
            tile->depth == cpu->depth
                ? tile->sums[index][row] - tile->bias[index]
                : cpu->kernels->dot(probes[query].codes, probes[place + row].codes, cpu->depth);
        struct int8_interval interval =
            int8_interval_of(probes[query].row, probes[place + row].row, dot);
        float least = int8_limit(max_real(interval.lower, 0), INT8_MAYBE); /* spares a cache miss */
        if (least <= probe_limit(search, query))
            farout_probe_offer(search, query, place + row, interval, scratch);
        if (scan->row_limits && least <= probe_limit(search, place + row))
            farout_probe_offer(search, place + row, query, interval, scratch);
    }
    tile->limit[index] = probe_limit(search, query);
}

static void meet(struct join *join, size_t a, size_t b, struct int8_scratch *scratch)
{
    const struct int8_cpu *cpu = join->search.cpu;
    size_t places = place_count(cpu), strip_places = join->strip_panels * PANEL_ROWS;
    struct scan scan = {.cpu = cpu,
                        .first_panel = b * join->strip_panels,
                        .panel_count =
                            min_size(strip_places, places - b * strip_places) / PANEL_ROWS,
                        .test = INT8_MAYBE,
                        .row_limits = a == b ? NULL : (const float *)join->search.probes.limits,
                        .context = &join->search,
                        .enter = enter_row,
                        .take_hits = offer_hits};
    farout_int8_scan(&scan, a * strip_places, min_size((a + 1) * strip_places, places), scratch);
}

static void start_probes(void *context, size_t first, size_t end, struct int8_scratch *scratch)
{
    (void)scratch;
    const struct int8_search *search = context;
    for (size_t place = first; place < end; place++)
        farout_probe_start_own(search, place, search->cpu->positions[place]);
}

static void meet_partner(void *context, size_t strip, size_t end, struct int8_scratch *scratch)
{
    (void)end;
    struct join *join = context;
    size_t partner = (join->round + join->strips - strip) % join->strips;
    if (strip <= partner)
        meet(join, strip, partner, scratch);
}

static void finish_probes(void *context, size_t first, size_t end, struct int8_scratch *scratch)
{
    for (size_t place = first; place < end; place++)
        farout_probe_resolve(context, place, scratch);
}

farout_status farout_int8_join(struct device *device, const struct goal *goal, farout_error *error)
{
    struct int8_cpu *cpu = (struct int8_cpu *)device;
    struct join join = {.search = farout_int8_search_of(cpu, cpu->joined, goal, false)};
    FAROUT_TRY(farout_int8_for_ranges(cpu, place_count(cpu), PLACES_PER_TASK, start_probes,
                                      &join.search, error));
    if (!goal->bounded)
        FAROUT_TRY(farout_int8_bound_rows(&join.search, error));
    FAROUT_TRY(farout_int8_shorten(&join.search, error));
    size_t panels = place_count(cpu) / PANEL_ROWS;
    join.strip_panels = clamp_size(panels / (8 * device->job->threads), 1, cached_panels(cpu));
    join.strips = divide_up(panels, join.strip_panels);
    for (; join.round < join.strips; join.round++) {
        FAROUT_TRY(farout_int8_for_ranges(cpu, join.strips, 1, meet_partner, &join, error));
        size_t done = part_start(device->block_rows, join.strips, join.round);
        farout_monitor_advance(
            device->job->monitor,
            (int64_t)(part_start(device->block_rows, join.strips, join.round + 1) - done));
    }
    return farout_int8_for_ranges(cpu, device->block_rows, PLACES_PER_TASK, finish_probes,
                                  &join.search, error);
}
