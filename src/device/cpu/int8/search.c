/* A batch of probes goes through the cells in rounds. Each round, every probe that goes on takes
 * the next cells of its route, twice as many as before, and each cell meets the probes that took
 * it. */
#include "device/cpu/int8/search.h"

#include "device/cpu/int8/cells.h"
#include "device/cpu/int8/loops.h"
#include "device/cpu/int8/probes.h"

enum {
    PROBES_PER_TASK = 96,
    ROWS_WORTH_RESOLVING = 1024, /* filtering so many costs what a probe's exact distances do */
    SCREENED_PART = 32           /* a screen stops after one row in so many */
};

struct batch {
    struct int8_search search;
    size_t first_suspect; /* in a screen */
    size_t live;
    bool last_round;
};

/* ---- One cell ---- */

static bool enter_probe(const struct scan *scan, size_t visit, struct int8_tile *tile, size_t index)
{
    const struct int8_search *search = scan->context;
    const uint32_t *visits = scan->cpu->visits;
    const struct probe *probes = search->probes.each;
    __builtin_prefetch(&probes[visits[visit + 2]]);
    prefetch_bytes(probes[visits[visit + 1]].codes, tile->depth);
    tile->limit[index] = probe_limit(search, visits[visit]);
    if (tile->limit[index] == -INFINITY)
        return false;
    tile_set(tile, index, probes[visits[visit]].codes, probes[visits[visit]].row, INT8_MAYBE);
    return true;
}

static void offer_hits(const struct scan *scan, size_t visit, struct int8_scratch *scratch,
                       size_t index, size_t place)
{
    const struct int8_search *search = scan->context;
    struct int8_tile *tile = &scratch->tile;
    size_t query = scan->cpu->visits[visit];
    struct probe *probe = &search->probes.each[query];
    while (atomic_flag_test_and_set_explicit(&probe->lock, memory_order_acquire))
        continue;
    for (uint64_t hits = tile->hits[index]; hits; hits &= hits - 1) {
        size_t row = (size_t)__builtin_ctzll(hits);
        int32_t dot = tile->sums[index][row] - tile->bias[index];
        farout_probe_offer(search, query, place + row,
                           int8_interval_of(probe->row, scan->cpu->panels.rows[place + row], dot),
                           scratch);
    }
    atomic_flag_clear_explicit(&probe->lock, memory_order_release);
    tile->limit[index] = probe_limit(search, query);
}

static struct scan scan_of_cell(const struct int8_cpu *cpu, size_t cell)
{
    return (struct scan){.cpu = cpu,
                         .first_panel = cpu->first_panels[cell],
                         .panel_count = cpu->first_panels[cell + 1] - cpu->first_panels[cell]};
}

static void visit_cell(void *context, size_t index, size_t end, struct int8_scratch *scratch)
{
    (void)end;
    struct int8_search *search = context;
    struct cell_task task = search->cpu->tasks[index];
    struct scan scan = scan_of_cell(search->cpu, task.cell);
    scan.test = INT8_MAYBE;
    scan.context = search;
    scan.enter = enter_probe;
    scan.take_hits = offer_hits;
    farout_int8_scan(&scan, task.first, task.first + task.count, scratch);
}

/* ---- Rounds ---- */

/* Lists by cell the live probes' visits to the cells of ranks [first, end). Returns the tasks. */
static size_t plan_visits(const struct batch *batch, size_t first, size_t end)
{
    const struct int8_cpu *cpu = batch->search.cpu;
    uint32_t *next = cpu->cell_counts, listed = 0;
    memset(next, 0, cpu->cell_count * sizeof *next);
    for (size_t i = 0; i < batch->live; i++)
        for (size_t rank = first; rank < end; rank++)
            next[cpu->routes[cpu->live[i] * cpu->cell_count + rank]]++;
    size_t tasks = 0;
    for (uint32_t cell = 0; cell < cpu->cell_count; cell++) {
        uint32_t count = next[cell];
        next[cell] = listed;
        for (uint32_t done = 0; done < count; done += VISITS_PER_TASK)
            cpu->tasks[tasks++] = (struct cell_task){
                cell, listed + done, (uint32_t)min_size(count - done, VISITS_PER_TASK)};
        listed += count;
    }
    for (size_t i = 0; i < batch->live; i++)
        for (size_t rank = first; rank < end; rank++)
            cpu->visits[next[cpu->routes[cpu->live[i] * cpu->cell_count + rank]]++] = cpu->live[i];
    return tasks;
}

static void review_probes(void *context, size_t first, size_t end, struct int8_scratch *scratch)
{
    const struct batch *batch = context;
    const struct int8_search *search = &batch->search;
    for (size_t i = first; i < end; i++) {
        size_t probe = search->cpu->live[i];
        if ((batch->last_round && !search->screening) ||
            (!probe_is_done(search, probe) && farout_probe_may_end(search, probe)))
            farout_probe_resolve(search, probe, scratch);
    }
}

static void keep_live(struct batch *batch)
{
    uint32_t *live = batch->search.cpu->live;
    size_t kept = 0;
    for (size_t i = 0; i < batch->live; i++) {
        live[kept] = live[i];
        kept += !probe_is_done(&batch->search, live[i]);
    }
    batch->live = kept;
}

static void start_probes(void *context, size_t first, size_t end, struct int8_scratch *scratch)
{
    const struct batch *batch = context;
    const struct int8_cpu *cpu = batch->search.cpu;
    for (size_t i = first; i < end; i++) {
        if (batch->search.screening)
            farout_probe_start_own(&batch->search, i, cpu->suspects[batch->first_suspect + i]);
        else
            farout_probe_start(&batch->search, i, scratch);
        cpu->live[i] = (uint32_t)i;
    }
    farout_int8_plan_routes(cpu, first, end, scratch);
}

static farout_status search_batch(struct batch *batch, size_t reach, farout_error *error)
{
    struct int8_cpu *cpu = batch->search.cpu;
    size_t cell_rows = divide_up(max_size(cpu->base.block_rows, 1), cpu->cell_count);
    size_t ranks = clamp_size(reach / cell_rows, 1, cpu->cell_count);
    FAROUT_TRY(
        farout_int8_for_ranges(cpu, batch->live, PROBES_PER_TASK, start_probes, batch, error));
    keep_live(batch);
    for (size_t rank = 0, end; rank < ranks && batch->live > 0; rank = end) {
        end = min_size(rank + clamp_size(rank, 1, cpu->visit_capacity / batch->live), ranks);
        size_t tasks = plan_visits(batch, rank, end);
        FAROUT_TRY(farout_int8_for_ranges(cpu, tasks, 1, visit_cell, &batch->search, error));
        batch->last_round = end == ranks;
        if (batch->last_round || end * cell_rows >= ROWS_WORTH_RESOLVING)
            FAROUT_TRY(farout_int8_for_ranges(cpu, batch->live, PROBES_PER_TASK / 4, review_probes,
                                              batch, error));
        keep_live(batch);
    }
    return FAROUT_OK;
}

/* The size of the next of the fewest equal batches that take `left` queries. */
static size_t next_batch(const struct int8_cpu *cpu, size_t left)
{
    return equal_part(left, cpu->batch_capacity);
}

farout_status farout_int8_tighten(struct device *device, const struct queries *queries,
                                  const struct goal *goal, size_t reach, farout_error *error)
{
    struct int8_cpu *cpu = (struct int8_cpu *)device;
    for (size_t first = 0, count; first < queries->count; first += count) {
        count = next_batch(cpu, queries->count - first);
        struct batch batch = {farout_int8_search_of(cpu, cpu->probes, goal, false), .live = count};
        batch.search.probes.records = queries_slice(queries, first, count);
        FAROUT_TRY(goal->bounded ? farout_int8_sweep(&batch.search, error)
                                 : search_batch(&batch, reach, error));
        for (size_t i = first; i < first + count; i++)
            query_sort(queries, i);
    }
    return FAROUT_OK;
}

/* It is a screen with no radius, which therefore clears no row and only lowers the upper bounds. */
farout_status farout_int8_bound_rows(const struct int8_search *all, farout_error *error)
{
    struct int8_cpu *cpu = all->cpu;
    struct int8_search search = {cpu, cpu->probes, all->goal, true, INFINITY, 0};
    for (size_t first = 0, count; first < cpu->base.suspects; first += count) {
        count = next_batch(cpu, cpu->base.suspects - first);
        struct batch batch = {search, first, .live = count};
        FAROUT_TRY(search_batch(&batch, cpu->base.block_rows / SCREENED_PART, error));
        for (size_t i = 0; i < count; i++)
            farout_probe_limit(all, first + i, search.probes.uppers[i * all->goal->k]);
    }
    return FAROUT_OK;
}

/* ---- The screen ---- */

/* Most rows are cleared in their own cell, where it is enough to count. */
struct counting {
    struct int8_cpu *cpu;
    float limit;
    size_t needed;
};

struct own_cell {
    const struct counting *counting;
    uint32_t counts[VISITS_PER_TASK];
    size_t first_place;
};

static bool enter_own_row(const struct scan *scan, size_t query, struct int8_tile *tile,
                          size_t index)
{
    const struct own_cell *own = scan->context;
    const struct int8_cpu *cpu = scan->cpu;
    size_t place = own->first_place + query, position = cpu->positions[place];
    size_t later = cpu->positions[min_size(place + 2, place_count(cpu) - 1)];
    if (later != NO_POSITION)
        prefetch_bytes(cpu->codes + later * cpu->depth, cpu->depth);
    if (position == NO_POSITION || own->counts[query] >= own->counting->needed)
        return false;
    tile_set(tile, index, cpu->codes + position * cpu->depth, cpu->panels.rows[place], INT8_SURELY);
    tile->limit[index] = own->counting->limit;
    return true;
}

static void count_hits(const struct scan *scan, size_t query, struct int8_scratch *scratch,
                       size_t index, size_t place)
{
    (void)place;
    struct own_cell *own = scan->context;
    own->counts[query] += (uint32_t)__builtin_popcountll(scratch->tile.hits[index]);
    if (own->counts[query] < own->counting->needed)
        return;
    scan->cpu->cleared[scan->cpu->positions[own->first_place + query]] = true;
    scratch->tile.limit[index] = -INFINITY;
}

static void screen_own_cells(void *context, size_t first, size_t end, struct int8_scratch *scratch)
{
    const struct counting *counting = context;
    const struct int8_cpu *cpu = counting->cpu;
    for (size_t cell = 0; first < end; cell++) {
        size_t cell_end = min_size((size_t)cpu->first_panels[cell + 1] * PANEL_ROWS, end);
        if (cell_end <= first)
            continue;
        struct own_cell own = {counting, {0}, first};
        struct scan scan = scan_of_cell(cpu, cell);
        scan.test = INT8_SURELY;
        scan.context = &own;
        scan.enter = enter_own_row;
        scan.take_hits = count_hits;
        farout_int8_scan(&scan, 0, cell_end - first, scratch);
        first = cell_end;
    }
}

static void drop_cleared(struct int8_cpu *cpu)
{
    size_t kept = 0;
    for (size_t i = 0; i < cpu->base.suspects; i++) {
        cpu->suspects[kept] = cpu->suspects[i];
        kept += !cpu->cleared[cpu->suspects[i]];
    }
    cpu->base.suspects = kept;
}

farout_status farout_int8_screen(struct device *device, const struct goal *goal,
                                 farout_error *error)
{
    struct int8_cpu *cpu = (struct int8_cpu *)device;
    struct int8_search search = farout_int8_search_of(cpu, cpu->probes, goal, true);
    if (search.inner_radius == 0)
        return FAROUT_OK;
    if (!cpu->screened) {
        struct counting counting = {cpu, int8_limit(search.inner_radius, INT8_SURELY),
                                    goal_rows_needed(goal)};
        FAROUT_TRY(farout_int8_for_ranges(cpu, place_count(cpu), VISITS_PER_TASK, screen_own_cells,
                                          &counting, error));
        drop_cleared(cpu);
        cpu->screened = true;
    }
    for (size_t first = 0, count; first < device->suspects; first += count) {
        count = next_batch(cpu, device->suspects - first);
        struct batch batch = {search, first, .live = count};
        FAROUT_TRY(search_batch(&batch, device->block_rows / SCREENED_PART, error));
        for (size_t i = 0; i < count; i++)
            cpu->cleared[cpu->suspects[first + i]] = probe_is_done(&search, i);
    }
    drop_cleared(cpu);
    return FAROUT_OK;
}
