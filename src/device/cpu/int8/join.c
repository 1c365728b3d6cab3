/* Every row's neighbours among the block's own rows, with each pair filtered once for both.
 *
 * The places are cut into strips. In round r, strip i meets strip r - i, modulo their number. Every
 * two strips meet in one round, and no strip is in two meetings of a round, so nothing is locked.
 */
#include "device/cpu/int8/loops.h"
#include "device/cpu/int8/probes.h"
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
    size_t later = cpu->positions[min_size(place + 2, place_count(cpu) - 1)];
    if (later != NO_POSITION)
        prefetch_bytes(cpu->codes + later * cpu->depth, cpu->depth);
    if (cpu->positions[place] == NO_POSITION)
        return false;
    tile_set(tile, index, cpu->codes + cpu->positions[place] * cpu->depth, cpu->panels.rows[place],
             INT8_MAYBE);
    tile->limit[index] = probe_limit(search, place);
    return true;
}

static void offer_hits(const struct scan *scan, size_t query, struct int8_scratch *scratch,
                       size_t index, size_t place)
{
    const struct int8_search *search = scan->context;
    const struct int8_row *rows = scan->cpu->panels.rows;
    struct int8_tile *tile = &scratch->tile;
    for (uint64_t hits = tile->hits[index]; hits; hits &= hits - 1) {
        size_t row = (size_t)__builtin_ctzll(hits);
        struct int8_interval interval = int8_interval_of(
            rows[query], rows[place + row], tile->sums[index][row] - tile->bias[index]);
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

/* A strip's own rows are its likeliest neighbours, so they come first. */
static void start_strip(void *context, size_t strip, size_t end, struct int8_scratch *scratch)
{
    struct join *join = context;
    const struct int8_cpu *cpu = join->search.cpu;
    size_t strip_places = join->strip_panels * PANEL_ROWS;
    for (size_t place = strip * strip_places;
         place < min_size(end * strip_places, place_count(cpu)); place++)
        farout_probe_start_own(&join->search, place, cpu->positions[place]);
    meet(join, strip, strip, scratch);
}

static void meet_partner(void *context, size_t strip, size_t end, struct int8_scratch *scratch)
{
    (void)end;
    struct join *join = context;
    size_t partner = (join->round + join->strips - strip) % join->strips;
    if (strip < partner)
        meet(join, strip, partner, scratch);
}

static void finish_probes(void *context, size_t first, size_t end, struct int8_scratch *scratch)
{
    for (size_t place = first; place < end; place++)
        farout_probe_resolve(context, place, scratch);
}

/* Leaves the records without the places that only pad. */
static void close_up(const struct int8_cpu *cpu)
{
    const struct queries *records = &cpu->joined.records;
    for (size_t place = 0, kept = 0; place < place_count(cpu); place++)
        if (cpu->positions[place] != NO_POSITION)
            memmove(query_at(records, kept++), query_at(records, place), query_bytes(records));
}

farout_status farout_int8_join(struct device *device, const struct goal *goal, farout_error *error)
{
    struct int8_cpu *cpu = (struct int8_cpu *)device;
    size_t panels = place_count(cpu) / PANEL_ROWS;
    struct join join = {farout_int8_search_of(cpu, cpu->joined, goal, false),
                        .strip_panels =
                            clamp_size(panels / (8 * device->job->threads), 1, cached_panels(cpu))};
    join.strips = divide_up(panels, join.strip_panels);
    FAROUT_TRY(farout_int8_for_ranges(cpu, join.strips, 1, start_strip, &join, error));
    for (; join.round < join.strips; join.round++) {
        FAROUT_TRY(farout_int8_for_ranges(cpu, join.strips, 1, meet_partner, &join, error));
        size_t done = part_start(device->block_rows, join.strips, join.round);
        farout_monitor_advance(
            device->job->monitor,
            (int64_t)(part_start(device->block_rows, join.strips, join.round + 1) - done));
    }
    FAROUT_TRY(farout_int8_for_ranges(cpu, place_count(cpu), PLACES_PER_TASK, finish_probes,
                                      &join.search, error));
    close_up(cpu);
    return FAROUT_OK;
}
