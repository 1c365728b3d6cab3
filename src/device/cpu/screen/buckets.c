/* Screens a table whose columns have two values each, by hashing.
 *
 * In such a table nearly all the rows have the same score, so a row is cleared only by a good part
 * of all its neighbours, and those are spread over hundreds of cells. But two rows that differ in
 * few columns often agree in a random choice of columns, a "mask". Each round takes a new mask, and
 * compares the codes of the rows that agree in it, which are a "bucket".
 *
 * The codes only propose pairs. A pair counts if its float64 distance is near enough, and only in
 * the first round whose mask it agrees in. So no count is too high, whatever the table holds.
 *
 * This takes up to 64 columns and about 24 bytes a row, and is skipped if those are not free. */
#include "device/cpu/screen/bit_codes.h"
#include "device/cpu/screen/state.h"

#include "base/arena.h"

#include <string.h>

enum {
    LEAST_ROWS = 1 << 13, /* a smaller block has so few cells that those nearby will do */
    BUCKET_ROWS = 128,
    BIN_ROWS = 16,    /* buckets are hashed to bins, several times as many */
    MOST_APART = 512, /* in a larger bin, a row meets only this many on either side */
    MOST_ROUNDS = 96,
    MOST_CHUNKS = 32, /* the rows are sorted in this many pieces */
    TASK_BINS = 256,
    MOST_WAITING = 64,
    /* A round must find a neighbour for one in this many of the suspects, and of all the rows. */
    SUSPECTS_PER_FIND = 8,
    ROWS_PER_FIND = 1024
};

struct buckets {
    const struct screen_rule *rule;
    const struct grouping *block;
    struct bit_coding coding;
    uint32_t bits_beyond[2]; /* by whether ties count for the row */
    uint64_t masks[MOST_ROUNDS];
    size_t round, bins, chunks;

    /* By place */
    uint64_t *codes;
    struct progress {
        uint16_t missing; /* rows still to find */
        uint8_t bits_beyond;
    } * progress;

    /* In the order of this round's bins */
    uint64_t *sorted_codes;
    uint32_t *places;
    uint32_t *next; /* [chunk][bin]: a count, then where its rows go, and at last where they end */

    _Atomic size_t found, cleared; /* in this round */
};

static size_t lay_out(struct buckets *buckets, char *memory)
{
    struct arena arena = {memory, 0};
    size_t rows = buckets->block->count;
    ARENA_TAKE(&arena, buckets->codes, rows);
    ARENA_TAKE(&arena, buckets->progress, rows);
    ARENA_TAKE(&arena, buckets->sorted_codes, rows);
    ARENA_TAKE(&arena, buckets->places, rows);
    ARENA_TAKE(&arena, buckets->next, buckets->chunks * buckets->bins);
    return arena.used;
}

static void start_row(const void *context, size_t place, struct cpu_scratch *scratch)
{
    (void)scratch;
    const struct buckets *buckets = context;
    const struct grouping *block = buckets->block;
    size_t later = min_size(place + PREFETCH_AHEAD, block->count - 1);
    prefetch_row(block, later);
    __builtin_prefetch(&block->rows[block->order[later]]);
    buckets->codes[place] = farout_cpu_code_of(&buckets->coding, block, place);
    buckets->progress[place] =
        (struct progress){block->labels[place] ? 0 : (uint16_t)buckets->rule->rows_needed,
                          (uint8_t)buckets->bits_beyond[counts_ties(buckets->rule, place)]};
}

/* ---- Sorting the rows by bin ---- */

static size_t bin_of(const struct buckets *buckets, uint64_t code)
{
    return (random_bits(code & buckets->masks[buckets->round]) >> 32) * buckets->bins >> 32;
}

static void count_chunk(const void *context, size_t chunk, struct cpu_scratch *scratch)
{
    (void)scratch;
    const struct buckets *buckets = context;
    size_t rows = buckets->block->count, end = part_start(rows, buckets->chunks, chunk + 1);
    uint32_t *counts =
        memset(buckets->next + chunk * buckets->bins, 0, buckets->bins * sizeof *counts);
    for (size_t place = part_start(rows, buckets->chunks, chunk); place < end; place++)
        counts[bin_of(buckets, buckets->codes[place])]++;
}

static void move_chunk(const void *context, size_t chunk, struct cpu_scratch *scratch)
{
    (void)scratch;
    const struct buckets *buckets = context;
    size_t rows = buckets->block->count, end = part_start(rows, buckets->chunks, chunk + 1);
    uint32_t *next = buckets->next + chunk * buckets->bins;
    for (size_t place = part_start(rows, buckets->chunks, chunk); place < end; place++) {
        size_t to = next[bin_of(buckets, buckets->codes[place])]++;
        buckets->sorted_codes[to] = buckets->codes[place];
        buckets->places[to] = (uint32_t)place;
    }
}

static farout_status sort_by_bin(const struct buckets *buckets, farout_error *error)
{
    const struct cpu *cpu = buckets->rule->cpu;
    FAROUT_TRY(farout_cpu_for_each(cpu, buckets->chunks, count_chunk, buckets, error));
    uint32_t start = 0;
    for (size_t bin = 0; bin < buckets->bins; bin++)
        for (size_t chunk = 0; chunk < buckets->chunks; chunk++) {
            uint32_t *next = &buckets->next[chunk * buckets->bins + bin], count = *next;
            *next = start;
            start += count;
        }
    return farout_cpu_for_each(cpu, buckets->chunks, move_chunk, buckets, error);
}

static size_t bin_start(const struct buckets *buckets, size_t bin)
{
    return bin == 0 ? 0 : buckets->next[(buckets->chunks - 1) * buckets->bins + bin - 1];
}

/* ---- Counting. A row is in one bin, so one thread owns its count for the round. ---- */

struct bin_task {
    const struct buckets *buckets;
    struct cpu_scratch *scratch;
    size_t found, cleared, waiting;
    struct pair pairs[MOST_WAITING]; /* each `query` is a place too */
};

static void decide_waiting(struct bin_task *task)
{
    const struct buckets *buckets = task->buckets;
    const struct pair *end = task->pairs + task->waiting;
    for (const struct pair *pair = task->pairs; pair < end; pair++) {
        prefetch_row(buckets->block, pair->query);
        prefetch_row(buckets->block, pair->place);
    }
    for (const struct pair *pair = task->pairs; pair < end; pair++) {
        uint16_t *missing = &buckets->progress[pair->query].missing;
        if (*missing == 0 || !is_near(buckets->rule, task->scratch, pair->query, pair->place))
            continue;
        task->found++;
        if (--*missing == 0) {
            buckets->block->labels[pair->query] = true;
            task->cleared++;
        }
    }
    task->waiting = 0;
}

/* Whether this is the first round in whose mask two codes agree, given the bits that differ. */
static bool is_first_meeting(const struct buckets *buckets, uint64_t differing)
{
    size_t round = 0;
    while (round <= buckets->round && (differing & buckets->masks[round]))
        round++;
    return round == buckets->round;
}

static void count_for_row(struct bin_task *task, size_t own, size_t first, size_t end)
{
    const struct buckets *buckets = task->buckets;
    uint32_t place = buckets->places[own], beyond = buckets->progress[place].bits_beyond;
    const uint64_t *codes = buckets->sorted_codes, code = codes[own];
    size_t other = first;
    for (size_t missing = buckets->progress[place].missing; other < end && missing > 0; other++) {
        if (count_ones(code ^ codes[other]) >= beyond ||
            !is_first_meeting(buckets, code ^ codes[other]))
            continue;
        __builtin_prefetch(&buckets->block->order[buckets->places[other]]);
        task->pairs[task->waiting++] = (struct pair){place, buckets->places[other]};
        if (task->waiting < MOST_WAITING)
            continue;
        decide_waiting(task);
        missing = buckets->progress[place].missing;
    }
    task->scratch->pairs += (int64_t)(other - first);
}

static farout_status count_in_bins(void *context, size_t index, size_t worker, farout_error *error)
{
    (void)error;
    struct buckets *buckets = context;
    struct bin_task task = {.buckets = buckets, .scratch = &buckets->rule->cpu->scratch[worker]};
    for (size_t bin = index * TASK_BINS; bin < min_size((index + 1) * TASK_BINS, buckets->bins);
         bin++) {
        size_t first = bin_start(buckets, bin), end = bin_start(buckets, bin + 1);
        for (size_t own = first; own < end; own++) {
            size_t later = min_size(own + PREFETCH_AHEAD, buckets->block->count - 1);
            __builtin_prefetch(&buckets->progress[buckets->places[later]]);
            count_for_row(&task, own, own - min_size(own - first, MOST_APART),
                          min_size(own + MOST_APART, end));
        }
    }
    decide_waiting(&task);
    buckets->found += task.found;
    buckets->cleared += task.cleared;
    return FAROUT_OK;
}

static farout_status run_rounds(struct buckets *buckets, farout_error *error)
{
    const struct cpu *cpu = buckets->rule->cpu;
    size_t rows = buckets->block->count, suspects = cpu->base.suspects;
    FAROUT_TRY(farout_cpu_for_each(cpu, rows, start_row, buckets, error));
    for (; buckets->round < MOST_ROUNDS && buckets->masks[buckets->round]; buckets->round++) {
        buckets->found = buckets->cleared = 0;
        FAROUT_TRY(sort_by_bin(buckets, error));
        FAROUT_TRY(farout_workers_run(cpu->base.job->workers, divide_up(buckets->bins, TASK_BINS),
                                      count_in_bins, buckets, error));
        suspects -= buckets->cleared;
        if (buckets->found <= max_size(suspects / SUSPECTS_PER_FIND, rows / ROWS_PER_FIND))
            break;
    }
    return FAROUT_OK;
}

farout_status farout_cpu_screen_by_buckets(const struct screen_rule *rule, farout_error *error)
{
    const struct cpu *cpu = rule->cpu;
    const struct job *job = cpu->base.job;
    size_t rows = cpu->block.count;
    struct buckets buckets = {.rule = rule,
                              .block = &cpu->block,
                              .bins = rows / BIN_ROWS,
                              .chunks = min_size(job->threads, MOST_CHUNKS)};
    if (rows < LEAST_ROWS || cpu->base.suspects < rows / BUCKET_ROWS ||
        rule->rows_needed > UINT16_MAX || metric_is_angular(job->metric) ||
        !farout_cpu_find_coding(&cpu->block, &buckets.coding))
        return FAROUT_OK;
    for (size_t ties = 0; ties < 2; ties++)
        buckets.bits_beyond[ties] =
            farout_cpu_bits_beyond(&buckets.coding, job->metric, rule->radius, ties);
    for (size_t round = 0; round < MOST_ROUNDS; round++)
        buckets.masks[round] =
            farout_cpu_choose_mask(&buckets.coding, BUCKET_ROWS / (double)rows, round);

    /* The block was sized without this memory, which few tables need. */
    size_t bytes = lay_out(&buckets, NULL);
    if (!buckets.masks[0] || bytes > farout_budget_available(job->budget) / 2)
        return FAROUT_OK;
    char *memory;
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, memory, bytes, error));
    lay_out(&buckets, memory);
    farout_status status = run_rounds(&buckets, error);
    farout_release(memory);
    return status;
}
