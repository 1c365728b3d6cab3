/* Exact quartiles in bounded memory.
 *
 * Values map to integer keys of the same order. The key of a given rank lies in a known interval;
 * each pass makes a histogram of the interval and narrows it to one bin, until it holds one key, or
 * so few that they can be collected and sorted. In a large table the first pass takes a narrow
 * interval that a sample suggests, and counts the keys below it to find out whether that was
 * right. */
#include "table/summary.h"

#include "io/file.h"
#include "table/quartile_guess.h"
#include "table/quartile_sieve.h"
#include "table/scan.h"

#include <pthread.h>
#include <stdlib.h>

enum { RANKS = 2 * QUARTILES, FEWEST_BINS = 128, MOST_BINS = 16384 };

#define SIGN ((uint64_t)1 << 63)

/* What a pass has observed of an interval. */
struct tally {
    uint64_t seen, least, greatest;
    uint64_t below; /* of a guessed interval */
    uint64_t bins[];
};

enum { TALLY_WORDS = sizeof(struct tally) / sizeof(uint64_t) };

/* The search for one key. */
struct probe {
    uint64_t low, high;   /* the interval, inclusive */
    uint64_t rank, count; /* within it; or within the whole column, while it is a guess */
    /* During a pass: */
    const struct probe *leader; /* the first of the column's probes with this interval */
    struct tally *tally;
    unsigned shift;
};

struct column_probes {
    pthread_mutex_t lock;
    struct probe probes[RANKS];
};

/* The columns that are searched together. */
struct search {
    struct table *table;
    size_t first, count, bins;
    bool guessing;                   /* the intervals of this pass are guesses */
    const struct summary *summaries; /* of those columns */
    struct column_probes *columns;
    uint64_t *memory; /* a tally for each probe */
};

static uint64_t key_of(double value)
{
    uint64_t bits = double_bits(value + 0.0); /* one key for both zeros */
    return bits ^ (SIGN | (0 - (bits >> 63)));
}

static double value_of(uint64_t key)
{
    return double_from_bits(key & SIGN ? key ^ SIGN : ~key);
}

static size_t tally_words(const struct search *search)
{
    return TALLY_WORDS + search->bins;
}

/* Whether the interval has so few keys that the bins hold the keys themselves. */
static bool collects(const struct search *search, const struct probe *probe)
{
    return probe->count <= search->bins && !search->guessing;
}

/* `inside` is room for `count` keys. */
static void observe(const struct search *search, const struct probe *shared, const double *values,
                    size_t count, uint64_t *inside)
{
    struct probe probe = *shared;
    struct tally tally = *probe.tally;
    uint64_t *bins = probe.tally->bins;
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t key = inside[found] = key_of(values[i]);
        found += key - probe.low <= probe.high - probe.low;
    }
    bool collecting = collects(search, &probe);
    for (size_t i = 0; i < found; i++, tally.seen++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): `found` grew by 0 or 1 */
        uint64_t key = inside[i];
        if (!collecting)
            bins[(key - probe.low) >> probe.shift]++;
        else if (tally.seen < probe.count)
            bins[tally.seen] = key;
        tally.least = key < tally.least ? key : tally.least;
        tally.greatest = key > tally.greatest ? key : tally.greatest;
    }
    *probe.tally = tally;
}

/* Sets one interval round both of a quartile's. */
static void set_bounds(struct sieve *sieve, size_t lane, const struct probe *probes)
{
    for (size_t q = 0; q < QUARTILES; q++) {
        const struct probe *pair = probes ? probes + 2 * q : NULL;
        bool open = pair && (pair[0].leader || pair[1].leader);
        sieve->low[q][lane] = open ? value_of(pair[0].low) : NAN;
        sieve->high[q][lane] = open ? value_of(pair[1].high) : NAN;
    }
}

static void observe_column(const struct search *search, struct column_probes *column,
                           const struct sieve *sieve, size_t lane)
{
    uint64_t inside[SIEVE_ROWS];
    if (sieve->counts[lane] == 0 && !search->guessing)
        return;
    pthread_mutex_lock(&column->lock);
    for (size_t r = 0; r < RANKS; r++) {
        const struct probe *probe = &column->probes[r];
        if (probe->leader != probe)
            continue;
        observe(search, probe, sieve->values[lane], sieve->counts[lane], inside);
        probe->tally->below += (uint64_t)sieve->below[r / 2][lane];
    }
    pthread_mutex_unlock(&column->lock);
}

static farout_status visit(void *context, const struct block *block, farout_error *error)
{
    (void)error;
    const struct search *search = context;
    size_t width = search->table->used_count, vectors = divide_up(search->count, VECTOR_LANES);
    /* Workers start at different columns, so that they seldom wait for each other. */
    size_t start = part_start(vectors, search->table->job->threads, block->worker);
    struct sieve sieve;
    for (size_t i = 0; i < vectors; i++) {
        size_t j = (start + i) % vectors * VECTOR_LANES;
        size_t lanes = min_size(search->count - j, VECTOR_LANES);
        for (size_t lane = 0; lane < VECTOR_LANES; lane++)
            set_bounds(&sieve, lane, lane < lanes ? search->columns[j + lane].probes : NULL);
        for (size_t done = 0; done < block->count; done += SIEVE_ROWS) {
            farout_sieve_sift(&sieve, block->values + done * width + search->first + j, width,
                              min_size(block->count - done, SIEVE_ROWS));
            for (size_t lane = 0; lane < lanes; lane++)
                observe_column(search, &search->columns[j + lane], &sieve, lane);
        }
    }
    return FAROUT_OK;
}

/* Clears a column's tallies. Returns whether any of its probes has not found its key yet. */
static bool begin_pass(const struct search *search, size_t j)
{
    bool open = false;
    struct probe *probes = search->columns[j].probes;
    for (size_t r = 0; r < RANKS; r++) {
        struct probe *probe = &probes[r];
        probe->leader = NULL;
        if (probe->low == probe->high && !search->guessing)
            continue;
        open = true;
        bool follows = r > 0 && probe[-1].low == probe->low && probe[-1].high == probe->high;
        probe->leader = follows ? probe[-1].leader : probe;
        if (follows)
            continue;
        probe->tally = (struct tally *)(search->memory + (j * RANKS + r) * tally_words(search));
        if (!collects(search, probe))
            memset(probe->tally->bins, 0, search->bins * sizeof *probe->tally->bins);
        for (probe->shift = 0; (probe->high - probe->low) >> probe->shift >= search->bins;)
            probe->shift++;
        probe->tally->seen = probe->tally->greatest = probe->tally->below = 0;
        probe->tally->least = UINT64_MAX;
    }
    return open;
}

/* Combines a probe's tally, if it has its own, with those of the other ranks. */
static farout_status combine_ranks(const struct search *search, struct probe *probe,
                                   farout_error *error)
{
    if (probe->leader != probe)
        return FAROUT_OK;
    struct comm *comm = search->table->source.comm;
    size_t own = probe->tally->seen, seen = own;
    FAROUT_TRY(farout_comm_size(comm, REDUCE_SUM, &seen, error));
    probe->tally->seen = seen;
    if (search->guessing)
        FAROUT_TRY(farout_comm_reduce(comm, REDUCE_SUM, (int64_t *)&probe->tally->below, 1, error));
    else if (seen != probe->count) /* end_pass reports that the input changed */
        return FAROUT_OK;
    if (collects(search, probe))
        return farout_comm_concatenate(comm, probe->tally->bins, &own, sizeof *probe->tally->bins,
                                       error);
    int64_t ends[] = {(int64_t)(probe->tally->least ^ SIGN),
                      (int64_t)(~probe->tally->greatest ^ SIGN)};
    FAROUT_TRY(farout_comm_reduce(comm, REDUCE_MIN, ends, COUNT_OF(ends), error));
    probe->tally->least = (uint64_t)ends[0] ^ SIGN;
    probe->tally->greatest = ~((uint64_t)ends[1] ^ SIGN);
    return farout_comm_reduce(comm, REDUCE_SUM, (int64_t *)probe->tally->bins, search->bins, error);
}

static int compare_keys(const void *a, const void *b)
{
    uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

static void narrow(const struct search *search, struct probe *probe)
{
    const struct probe *found = probe->leader;
    if (collects(search, probe)) {
        probe->low = probe->high = found->tally->bins[probe->rank];
        return;
    }
    size_t bin = 0;
    for (; probe->rank >= found->tally->bins[bin]; bin++)
        probe->rank -= found->tally->bins[bin];
    probe->count = found->tally->bins[bin];
    uint64_t low = probe->low + ((uint64_t)bin << found->shift);
    uint64_t span = ((uint64_t)1 << found->shift) - 1;
    probe->high = found->tally->greatest - low < span ? found->tally->greatest : low + span;
    probe->low = found->tally->least > low ? found->tally->least : low;
}

/* Moves the probe to the side of the guessed interval where its key lies, or into it. */
static void check_guess(const struct search *search, struct probe *probe,
                        const struct summary *summary)
{
    const struct tally *tally = probe->leader->tally;
    if (probe->rank < tally->below) {
        probe->high = probe->low - 1;
        probe->low = key_of(summary->min);
        probe->count = tally->below;
    } else if (probe->rank >= tally->below + tally->seen) {
        probe->low = probe->high + 1;
        probe->high = key_of(summary->max);
        probe->rank -= tally->below + tally->seen;
        probe->count -= tally->below + tally->seen;
    } else {
        probe->rank -= tally->below;
        narrow(search, probe);
    }
}

static farout_status end_pass(void *context, size_t j, size_t worker, farout_error *error)
{
    (void)worker;
    const struct search *search = context;
    struct probe *probes = search->columns[j].probes;
    for (struct probe *probe = probes; probe < probes + RANKS; probe++) {
        if (search->guessing) {
            check_guess(search, probe, &search->summaries[j]);
            continue;
        }
        if (probe->leader == probe && probe->tally->seen != probe->count)
            return refuse_change(farout_table_name(search->table), error);
        if (probe->leader == probe && collects(search, probe))
            qsort(probe->tally->bins, probe->count, sizeof *probe->tally->bins, compare_keys);
        if (probe->leader)
            narrow(search, probe);
    }
    return FAROUT_OK;
}

/* Quartile q lies q + 1 quarters of the way from the first rank to the last. */
static uint64_t quarters(const struct summary *summary, size_t q)
{
    return (uint64_t)(summary->count - 1) * (q + 1);
}

static void start_column(struct column_probes *column, const struct summary *summary)
{
    *column = (struct column_probes){.lock = PTHREAD_MUTEX_INITIALIZER};
    for (size_t r = 0; r < RANKS; r++)
        column->probes[r] = (struct probe){.low = key_of(summary->min),
                                           .high = key_of(summary->max),
                                           .rank = (quarters(summary, r / 2) + 3 * (r % 2)) / 4,
                                           .count = (uint64_t)summary->count};
}

static void take_guess(void *context, size_t j, const struct bounds guesses[QUARTILES])
{
    struct probe *probes = ((struct search *)context)->columns[j].probes;
    for (size_t r = 0; r < RANKS; r++) {
        probes[r].low = key_of(guesses[r / 2].min);
        probes[r].high = key_of(guesses[r / 2].max);
    }
}

static void finish_column(const struct column_probes *column, const struct summary *summary,
                          double *quartiles)
{
    for (size_t q = 0; q < QUARTILES; q++) {
        double below = value_of(column->probes[2 * q].low) * summary->prescale;
        double above = value_of(column->probes[2 * q + 1].low) * summary->prescale;
        double share = (double)(quarters(summary, q) % 4) / 4;
        quartiles[q] =
            share < 0.5 ? below + (above - below) * share : above - (above - below) * (1 - share);
    }
}

static uint64_t digest_pass(const struct search *search)
{
    uint64_t digest = digest_add(digest_add(DIGEST_QUARTILES, search->first), search->bins);
    for (size_t j = 0; j < search->count; j++) {
        const struct probe *probes = search->columns[j].probes;
        for (const struct probe *probe = probes; probe < probes + RANKS; probe++)
            digest =
                digest_add(digest_add(digest_add(digest, probe->low), probe->high), probe->count);
    }
    return digest;
}

static farout_status search_columns(struct search *search, const struct summary *summaries,
                                    double (*quartiles)[QUARTILES], farout_error *error)
{
    struct visitor visitor = {.phase = "finding quartiles",
                              .context = search,
                              .visit = visit,
                              .state = search->memory,
                              .state_bytes = search->count * RANKS * tally_words(search) *
                                             sizeof *search->memory};
    for (size_t j = 0; j < search->count; j++)
        start_column(&search->columns[j], &summaries[search->first + j]);
    search->summaries = summaries + search->first;
    struct guess_request request = {search->first, search->count, take_guess, search};
    FAROUT_TRY(farout_quartiles_guess(search->table, request, &search->guessing, error));
    for (;; search->guessing = false) {
        bool open = false;
        for (size_t j = 0; j < search->count; j++)
            open |= begin_pass(search, j);
        if (!open)
            break;
        visitor.digest = digest_pass(search);
        FAROUT_TRY(farout_scan(search->table, &visitor, error));
        for (size_t j = 0; j < search->count; j++)
            for (size_t r = 0; r < RANKS; r++)
                FAROUT_TRY(combine_ranks(search, &search->columns[j].probes[r], error));
        FAROUT_TRY(farout_workers_run(search->table->job->workers, search->count, end_pass, search,
                                      error));
    }
    for (size_t j = 0; j < search->count; j++)
        finish_column(&search->columns[j], &summaries[search->first + j],
                      quartiles[search->first + j]);
    return FAROUT_OK;
}

farout_status farout_quartiles(struct table *table, const struct summary *summaries,
                               double (*quartiles)[QUARTILES], farout_error *error)
{
    struct budget *budget = table->job->budget;
    size_t numeric = table->used_count - table->categorical_count;
    if (numeric == 0)
        return FAROUT_OK;
    size_t room =
        min_size(farout_budget_available(budget) / 2, 256 * MIB) / RANKS / sizeof(uint64_t);
    FAROUT_TRY(farout_comm_size(table->source.comm, REDUCE_MIN, &room, error));
    size_t most = clamp_size((size_t)table->shape.rows, FEWEST_BINS, MOST_BINS);
    struct search search = {.table = table, .bins = clamp_size(room / numeric, FEWEST_BINS, most)};
    size_t group = clamp_size(room / search.bins, 1, numeric);

    farout_status status = FAROUT_ALLOCATE(budget, search.columns, group, error);
    if (status == FAROUT_OK)
        status =
            FAROUT_ALLOCATE(budget, search.memory, group * RANKS * tally_words(&search), error);
    for (search.first = table->categorical_count;
         status == FAROUT_OK && search.first < table->used_count; search.first += group) {
        search.count = min_size(group, table->used_count - search.first);
        status = search_columns(&search, summaries, quartiles, error);
    }
    farout_release(search.columns);
    farout_release(search.memory);
    return status;
}
