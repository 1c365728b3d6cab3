/* Runs ranges on the threads, and keeps a tile full while it passes over a cell. */
#include "device/cpu/int8/loops.h"

struct loop {
    const struct int8_cpu *cpu;
    size_t count, grain;
    range_fn *step;
    void *context;
};

static farout_status run_range(void *context, size_t task, size_t worker, farout_error *error)
{
    (void)error;
    const struct loop *loop = context;
    const struct int8_kernels *kernels = loop->cpu->kernels;
    size_t first = task * loop->grain;
    if (kernels->start)
        kernels->start();
    loop->step(loop->context, first, min_size(first + loop->grain, loop->count),
               &loop->cpu->scratch[worker]);
    if (kernels->stop)
        kernels->stop();
    return FAROUT_OK;
}

farout_status farout_int8_for_ranges(struct int8_cpu *cpu, size_t count, size_t grain,
                                     range_fn *step, void *context, farout_error *error)
{
    const struct job *job = cpu->base.job;
    struct loop loop = {cpu, count, grain, step, context};
    FAROUT_TRY(farout_workers_run(job->workers, divide_up(count, grain), run_range, &loop, error));
    cpu->base.pairs = 0;
    for (size_t i = 0; i < job->threads; i++)
        cpu->base.pairs += cpu->scratch[i].pairs;
    return FAROUT_OK;
}

/* What a tile's query has left to do. */
struct progress {
    size_t query, panels;
};

static void move_query(struct int8_tile *tile, struct progress *progress, size_t to, size_t from)
{
    memcpy(tile->codes + to * tile->depth, tile->codes + from * tile->depth, tile->depth);
    tile->step[to] = tile->step[from];
    tile->term[to] = tile->term[from];
    tile->limit[to] = tile->limit[from];
    tile->bias[to] = tile->bias[from];
    progress[to] = progress[from];
}

/* The tile goes round and round the panels. When a query has finished, the next takes its index,
 * and starts at whichever panel the tile has reached. */
static void scan_cached(const struct scan *scan, size_t first, size_t end,
                        struct int8_scratch *scratch)
{
    const struct int8_cpu *cpu = scan->cpu;
    const struct int8_kernels *kernels = cpu->kernels;
    struct int8_tile *tile = &scratch->tile;
    struct progress progress[MOST_TILE_QUERIES];
    tile->count = 0;
    tile->depth = cpu->panels.depth;
    for (size_t turn = 0;; turn++) {
        for (; tile->count < kernels->tile_queries && first < end; first++)
            if (scan->enter(scan, first, tile, tile->count))
                progress[tile->count++] = (struct progress){first, scan->panel_count};
        if (tile->count == 0)
            return;

        size_t index = scan->first_panel + turn % scan->panel_count, place = index * PANEL_ROWS;
        struct panel panel = panel_at(&cpu->panels, index, scan->test);
        panel.limits = scan->row_limits ? scan->row_limits + place : NULL;
        kernels->multiply(tile, panel.codes);
        kernels->compare(tile, &panel);
        scratch->pairs += (int64_t)(tile->count * PANEL_ROWS);

        for (size_t i = tile->count; i-- > 0;) {
            if (tile->hits[i])
                scan->take_hits(scan, progress[i].query, scratch, i, place);
            bool needless = tile->limit[i] == -INFINITY && !scan->row_limits;
            if ((--progress[i].panels == 0 || needless) && i < --tile->count)
                move_query(tile, progress, i, tile->count);
        }
    }
}

void farout_int8_scan(const struct scan *scan, size_t first, size_t end,
                      struct int8_scratch *scratch)
{
    size_t parts = divide_up(scan->panel_count, cached_panels(scan->cpu));
    for (size_t i = 0; i < parts; i++) {
        struct scan part = *scan;
        size_t skipped = part_start(scan->panel_count, parts, i);
        part.first_panel += skipped;
        part.panel_count = part_start(scan->panel_count, parts, i + 1) - skipped;
        scan_cached(&part, first, end, scratch);
    }
}
