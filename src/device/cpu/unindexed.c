/* Tightens queries without an index: each meets the cells in their order until it drops out. */
#include "device/cpu/cpu.h"

enum { MOST_ROUND_CELLS = 64 }; /* for each thread */

struct round {
    const struct cpu *cpu;
    const struct queries *batch;
    const struct goal *goal;
    size_t first_cell, live;
};

static void visit_cell(const void *context, size_t index, struct cpu_scratch *scratch)
{
    const struct round *round = context;
    const struct cpu *cpu = round->cpu;
    struct visit visit = {cpu,          scratch,     &cpu->block.cells[round->first_cell + index],
                          round->batch, round->goal, goal_radius(round->goal)};
    farout_cpu_visit_cell(&visit, cpu->live, round->live);
}

static void keep_live(struct round *round)
{
    const struct cpu *cpu = round->cpu;
    size_t kept = 0;
    for (size_t i = 0; i < round->live; i++) {
        uint32_t query = cpu->live[i];
        if (!query_rescore(round->batch, query, round->goal))
            continue;
        cpu->bounds[query] = query_bound(round->batch, query_heap(round->batch, query)[0], 0);
        cpu->live[kept++] = query;
    }
    round->live = kept;
}

farout_status farout_cpu_tighten_in_order(struct cpu *cpu, const struct queries *batch,
                                          const struct goal *goal, size_t reach,
                                          farout_error *error)
{
    struct round round = {cpu, batch, goal, 0, batch->count};
    size_t threads = cpu->base.job->threads;
    size_t end = clamp_size(reach / cpu->block.cell_rows, 1, cpu->block.cell_count);
    for (uint32_t query = 0; query < batch->count; query++)
        cpu->live[query] = query;
    for (keep_live(&round); round.live > 0 && round.first_cell < end; keep_live(&round)) {
        size_t cells = clamp_size(round.first_cell / 2, threads, MOST_ROUND_CELLS * threads);
        cells = min_size(cells, end - round.first_cell);
        FAROUT_TRY(farout_cpu_for_each(cpu, cells, visit_cell, &round, error));
        round.first_cell += cells;
    }
    return FAROUT_OK;
}
