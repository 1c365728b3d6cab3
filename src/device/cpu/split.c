/* Splits a grouping's rows, and then each part, until each is the size of a cell or holds only
 * equal rows. All the threads split a large part together; smaller ones are handed out whole.
 *
 * At every level, the rows that lie far beyond the rest are set aside, and split among
 * themselves. */
#include "device/cpu/cpu.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_DEPTH = 24,    /* deeper than this a part is just halved */
    MAX_CHUNKS = 64,   /* a large part is labelled in this many pieces */
    MAX_PENDING = 512, /* small parts waiting for a thread */
    LABEL_STEP = 8192, /* rows between checks for cancellation */
    COMMON_SAMPLE = 12
};

struct part {
    uint32_t first, count, depth;
};

/* The usual size of a cell group. */
static size_t group_rows(const struct grouping *grouping)
{
    size_t cells = grouping->count / CELL_GROUPS / grouping->cell_rows;
    return grouping->cell_rows *
           (cells < 2 ? 1 : clamp_size(cells, LEAST_GROUP_CELLS, MOST_GROUP_CELLS));
}

static bool spans_groups(const struct grouping *grouping, struct part part)
{
    return part.count > split_limit(group_rows(grouping));
}

/* How to label a part's rows. */
enum rule {
    BY_PRESENCE, /* 1 for a position without a row */
    BY_EQUALITY, /* 0 for a row equal to `common` */
    BY_CENTRE
};

struct splitting {
    struct grouping *grouping;
    struct part part;
    enum rule rule;
    const void *common;
    struct centres centres;
    size_t chunks;
    uint32_t (*next)[LABELS]; /* by chunk and label: a count, and then where its rows go */
};

/* The parts that wait while large ones are split. */
struct pending {
    struct grouping *grouping;
    size_t large_rows, count;
    struct part parts[MAX_PENDING];
    uint32_t next[MAX_CHUNKS][LABELS];
};

/* A row that fills much of a sample of the part, if there is one. */
static const void *common_row(const struct grouping *grouping, struct part part)
{
    const void *rows[COMMON_SAMPLE];
    for (size_t i = 0; i < COMMON_SAMPLE; i++)
        rows[i] = grouped_row(grouping,
                              part.first + sample_member(part.count, COMMON_SAMPLE, i, part.depth));
    for (size_t i = 0; i < COMMON_SAMPLE; i++) {
        size_t copies = 0;
        for (size_t j = i; j < COMMON_SAMPLE; j++)
            copies += memcmp(rows[i], rows[j], grouping->row_bytes) == 0;
        if (3 * copies >= COMMON_SAMPLE)
            return rows[i];
    }
    return NULL;
}

static void label_rows(const struct splitting *splitting, struct cpu_scratch *scratch, size_t first,
                       size_t end)
{
    struct grouping *grouping = splitting->grouping;
    switch (splitting->rule) {
    case BY_PRESENCE:
        for (size_t place = first; place < end; place++) {
            grouping->order[place] = (uint32_t)place;
            grouping->starts[place] = NO_START;
            grouping->labels[place] = grouping->rows && grouping->rows[place] == NO_ROW;
        }
        break;
    case BY_EQUALITY:
        for (size_t place = first; place < end; place++)
            grouping->labels[place] =
                memcmp(grouped_row(grouping, place), splitting->common, grouping->row_bytes) != 0;
        break;
    case BY_CENTRE:
        farout_cpu_label(grouping, scratch, first, end - first, &splitting->centres);
        break;
    }
}

static size_t chunk_start(const struct splitting *splitting, size_t chunk)
{
    return splitting->part.first + part_start(splitting->part.count, splitting->chunks, chunk);
}

static farout_status label_chunk(void *context, size_t chunk, size_t worker, farout_error *error)
{
    const struct splitting *splitting = context;
    struct grouping *grouping = splitting->grouping;
    uint32_t *counts = memset(splitting->next[chunk], 0, sizeof *splitting->next);
    size_t end = chunk_start(splitting, chunk + 1);
    for (size_t first = chunk_start(splitting, chunk); first < end; first += LABEL_STEP) {
        size_t stop = min_size(first + LABEL_STEP, end);
        label_rows(splitting, &grouping->cpu->scratch[worker], first, stop);
        for (size_t place = first; place < stop; place++)
            counts[grouping->labels[place]]++;
        memcpy(grouping->spare + first, grouping->order + first,
               (stop - first) * sizeof *grouping->order);
        FAROUT_TRY(farout_monitor_check(grouping->cpu->base.job->monitor, error));
    }
    return FAROUT_OK;
}

static farout_status move_chunk(void *context, size_t chunk, size_t worker, farout_error *error)
{
    (void)worker, (void)error;
    const struct splitting *splitting = context;
    const struct grouping *grouping = splitting->grouping;
    uint32_t *next = splitting->next[chunk];
    size_t end = chunk_start(splitting, chunk + 1);
    for (size_t place = chunk_start(splitting, chunk); place < end; place++)
        grouping->order[next[grouping->labels[place]]++] = grouping->spare[place];
    return FAROUT_OK;
}

static farout_status for_chunks(struct splitting *splitting, task_fn *task, size_t worker,
                                farout_error *error)
{
    if (splitting->chunks == 1)
        return task(splitting, 0, worker, error);
    return farout_workers_run(splitting->grouping->cpu->base.job->workers, splitting->chunks, task,
                              splitting, error);
}

/* Sorts the part by label, keeping the order otherwise, and gives the size of each label's run. */
static farout_status sort_by_label(struct splitting *splitting, size_t worker, uint32_t *sizes,
                                   farout_error *error)
{
    FAROUT_TRY(for_chunks(splitting, label_chunk, worker, error));
    uint32_t place = splitting->part.first;
    for (size_t label = 0; label < LABELS; label++) {
        sizes[label] = 0;
        for (size_t chunk = 0; chunk < splitting->chunks; chunk++) {
            uint32_t count = splitting->next[chunk][label];
            splitting->next[chunk][label] = place;
            place += count;
            sizes[label] += count;
        }
    }
    if (sizes[0] == splitting->part.count)
        return FAROUT_OK;
    return for_chunks(splitting, move_chunk, worker, error);
}

static farout_status split(struct grouping *grouping, struct part part, size_t worker,
                           struct pending *pending, farout_error *error);

static farout_status split_pending_part(void *context, size_t index, size_t worker,
                                        farout_error *error)
{
    const struct pending *pending = context;
    return split(pending->grouping, pending->parts[index], worker, NULL, error);
}

static int larger_first(const void *left, const void *right)
{
    uint32_t a = ((const struct part *)left)->count, b = ((const struct part *)right)->count;
    return (a < b) - (a > b);
}

static farout_status split_pending(struct pending *pending, farout_error *error)
{
    size_t count = pending->count;
    pending->count = 0;
    qsort(pending->parts, count, sizeof *pending->parts, larger_first);
    return farout_workers_run(pending->grouping->cpu->base.job->workers, count, split_pending_part,
                              pending, error);
}

static size_t chunks_for(const struct part *part, const struct pending *pending)
{
    return pending ? min_size(divide_up(part->count, 2048), MAX_CHUNKS) : 1;
}

/* Cuts the part into runs and gives their sizes. `*equal` says that the first holds equal rows. */
static farout_status cut(struct grouping *grouping, struct part part, size_t worker,
                         struct pending *pending, uint32_t *sizes, bool *equal, farout_error *error)
{
    uint32_t next[1][LABELS];
    struct splitting splitting = {
        .grouping = grouping,
        .part = part,
        .common = grouping->rows && part.depth < MAX_DEPTH ? common_row(grouping, part) : NULL,
        .chunks = chunks_for(&part, pending),
        .next = pending ? pending->next : next};
    *equal = splitting.common != NULL;
    splitting.rule = *equal ? BY_EQUALITY : BY_CENTRE;
    size_t target = spans_groups(grouping, part) ? group_rows(grouping) : grouping->cell_rows;
    if (*equal || (part.depth < MAX_DEPTH &&
                   farout_cpu_train(grouping, &grouping->cpu->scratch[worker], part.first,
                                    part.count, target, &splitting.centres)))
        return sort_by_label(&splitting, worker, sizes, error);
    sizes[0] = part.count / 2;
    sizes[1] = part.count - sizes[0];
    return FAROUT_OK;
}

/* `pending` is NULL inside a task, which splits its part all the way down. */
static farout_status split(struct grouping *grouping, struct part part, size_t worker,
                           struct pending *pending, farout_error *error)
{
    if (part.count <= split_limit(grouping->cell_rows))
        return FAROUT_OK;
    if (pending && part.count < pending->large_rows) {
        pending->parts[pending->count++] = part;
        return pending->count == MAX_PENDING ? split_pending(pending, error) : FAROUT_OK;
    }
    uint32_t sizes[LABELS] = {0};
    bool equal;
    FAROUT_TRY(cut(grouping, part, worker, pending, sizes, &equal, error));
    for (uint32_t label = 0, first = part.first; label < LABELS; first += sizes[label++]) {
        if (sizes[label] == 0)
            continue;
        if (first > part.first)
            grouping->starts[first] = spans_groups(grouping, part) ? GROUP_START : PART_START;
        struct part run = {first, sizes[label], part.depth + 1};
        if (label > 0 || !equal)
            FAROUT_TRY(split(grouping, run, worker, pending, error));
    }
    return FAROUT_OK;
}

farout_status farout_cpu_split(struct grouping *grouping, size_t positions, farout_error *error)
{
    struct pending pending = {.grouping = grouping,
                              .large_rows = positions / (2 * grouping->cpu->base.job->threads)};
    struct part all = {0, (uint32_t)positions, 0};
    struct splitting splitting = {.grouping = grouping,
                                  .part = all,
                                  .rule = BY_PRESENCE,
                                  .chunks = chunks_for(&all, &pending),
                                  .next = pending.next};
    uint32_t sizes[LABELS];
    FAROUT_TRY(sort_by_label(&splitting, 0, sizes, error));
    grouping->count = all.count = sizes[0];
    if (grouping->cpu->base.unindexed) {
        for (size_t place = grouping->cell_rows; place < all.count; place += grouping->cell_rows)
            grouping->starts[place] = PART_START;
        return FAROUT_OK;
    }
    FAROUT_TRY(split(grouping, all, 0, &pending, error));
    return split_pending(&pending, error);
}
