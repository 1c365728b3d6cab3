/* Decides when a join pays, and what memory it takes. */
#include "device/cpu/join/join.h"
#include "device/cpu/join/state.h"

enum {
    /* Times the root of the rows: the queries that repay the better cells of a table, and the
     * queries in one call that repay their own grouping. */
    QUERIES_TO_PLAN = 4,
    QUERIES_TO_JOIN = 2,
    LEAST_THREAD_ROWS = 1024, /* a smaller block does not repay a thread's working space */
    LEAST_THREAD_QUERIES = 2 * SMALL_CELL_ROWS,
    LEAST_BATCH = 1 << 18,
    THREAD_BATCH = 1 << 15,
    FEW_COLUMNS = 3 /* in these, any centres make compact cells */
};

#define MOST_BATCH_BYTES (512 * MIB)

void farout_cpu_expect_joins(struct cpu *cpu)
{
    struct device *base = &cpu->base;
    base->prefers_bulk =
        cpu->quadratic && base->table_rows >= (double)(LEAST_THREAD_ROWS * base->job->threads) &&
        base->expected_queries >= max_real(QUERIES_TO_PLAN * sqrt(base->table_rows),
                                           (double)(LEAST_THREAD_QUERIES * base->job->threads));
    size_t batch = min_size(max_size(LEAST_BATCH, THREAD_BATCH * base->job->threads),
                            MOST_BATCH_BYTES / query_bytes(&base->layout));
    if (base->prefers_bulk)
        base->batch_rows = max_size(base->batch_rows, batch);
}

void farout_cpu_plan_joins(struct cpu *cpu, size_t rows)
{
    const struct device *base = &cpu->base;
    size_t threads = base->job->threads;
    bool joins = base->prefers_bulk && !base->unindexed && rows >= LEAST_THREAD_ROWS * threads;
    cpu->join_capacity = joins ? min_size(rows, base->batch_rows) : 0;
    cpu->task_cells = clamp_size((size_t)sqrt((double)rows) / (16 * threads), 1, MOST_TASK_CELLS);
    cpu->block.thorough = cpu->joined.thorough = joins && base->columns > FEW_COLUMNS;
}

struct join_scratch *farout_cpu_lay_out_join(const struct cpu *cpu, struct arena *arena,
                                             size_t cells)
{
    size_t span = round_up(cell_limit(&cpu->block), MAX_PANEL_ROWS) + MAX_PANEL_ROWS;
    size_t pairs = cpu->block.panels.pairs;
    struct join_scratch scratch = {.sorted.pairs = pairs}, *placed;
    ARENA_TAKE(arena, placed, 1);
    for (struct query_cell *own = scratch.query_cells; own < scratch.query_cells + cpu->task_cells;
         own++) {
        ARENA_TAKE(arena, own->steps, span * pairs);
        ARENA_TAKE(arena, own->ranges, span);
        ARENA_TAKE(arena, own->homes, span);
        ARENA_TAKE(arena, own->extents, span / cpu->kernels->panel_rows);
        ARENA_TAKE(arena, own->route, cells);
    }
    ARENA_TAKE(arena, scratch.leads, span);
    ARENA_TAKE(arena, scratch.products, span);
    ARENA_TAKE(arena, scratch.heights, span);
    ARENA_TAKE(arena, scratch.listed, span);
    ARENA_TAKE(arena, scratch.members, span);
    ARENA_TAKE(arena, scratch.levels, span);
    ARENA_TAKE(arena, scratch.singles, span);
    ARENA_TAKE(arena, scratch.places, span);
    ARENA_TAKE(arena, scratch.offsets, span);
    ARENA_TAKE(arena, scratch.sorted.steps, span * pairs);
    ARENA_TAKE(arena, scratch.sorted.unit, span);
    ARENA_TAKE(arena, scratch.sorted.half_square, span);
    if (placed)
        *placed = scratch;
    return placed;
}

bool farout_cpu_worth_joining(const struct cpu *cpu, size_t queries)
{
    return cpu->join_capacity > 0 && queries >= LEAST_THREAD_QUERIES * cpu->base.job->threads &&
           (double)queries >= QUERIES_TO_JOIN * sqrt((double)cpu->block.count);
}
