/* Groups are sharded by a hash of their columns, so that threads seldom contend for a lock. A shard
 * has a record for each group, and two hash sets: of the records, and of (record, row). */
#include "clustering/subspace/groups.h"

#include "base/buffer.h"
#include "clustering/subspace/unit_index.h"
#include "metric/order.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { SHARDS = 128, FIRST_CAPACITY = 16 };

/* The words of a record. No record starts at 0, so no key is 0. */
enum { RECORD_SIZE, RECORD_NEXT_ROW, RECORD_WIDTH, RECORD_COLUMNS, FIRST_RECORD = 1 };

/* A hash set with open addressing. A key has a record's offset in its upper 32 bits. */
struct hash_set {
    uint64_t *keys;
    size_t count, capacity;
};

struct group_shard {
    _Alignas(64) pthread_mutex_t lock;
    uint32_t *records, *rows;
    size_t used, capacity;
    struct hash_set by_columns; /* the record, and a hash of its columns */
    struct hash_set members;    /* the record, and a row */
    double units;
};

struct groups {
    struct budget *budget;
    size_t members;
    atomic_uint_least64_t listed_rows;
    struct group_shard shards[SHARDS];
};

farout_status farout_groups_new(struct budget *budget, size_t members, struct groups **groups,
                                farout_error *error)
{
    FAROUT_TRY(FAROUT_ALLOCATE(budget, *groups, 1, error));
    (*groups)->budget = budget;
    (*groups)->members = members;
    for (size_t i = 0; i < SHARDS; i++)
        (*groups)->shards[i] =
            (struct group_shard){.lock = PTHREAD_MUTEX_INITIALIZER, .used = FIRST_RECORD};
    return FAROUT_OK;
}

void farout_groups_free(struct groups *groups)
{
    for (size_t i = 0; groups && i < SHARDS; i++) {
        struct group_shard *shard = &groups->shards[i];
        farout_release(shard->records);
        farout_release(shard->rows);
        farout_release(shard->by_columns.keys);
        farout_release(shard->members.keys);
    }
    farout_release(groups);
}

/* ---- Adding ---- */

/* Masks for the bits of a key that choose its slot: in `by_columns`, and in `members`. */
#define HASH_BITS ((uint64_t)UINT32_MAX)
#define ALL_BITS UINT64_MAX

static size_t first_slot(const struct hash_set *set, uint64_t bits)
{
    return random_bits(bits) & (set->capacity - 1);
}

static uint64_t *locate(const struct hash_set *set, uint64_t key, uint64_t bits)
{
    size_t at = first_slot(set, key & bits);
    while (set->keys[at] != 0 && set->keys[at] != key)
        at = (at + 1) & (set->capacity - 1);
    return &set->keys[at];
}

/* Makes room for one more key. */
static farout_status reserve(struct hash_set *set, uint64_t bits, struct budget *budget,
                             farout_error *error)
{
    if (4 * set->count < 3 * set->capacity)
        return FAROUT_OK;
    struct hash_set larger = {NULL, set->count, max_size(2 * set->capacity, FIRST_CAPACITY)};
    FAROUT_TRY(FAROUT_ALLOCATE(budget, larger.keys, larger.capacity, error));
    for (size_t i = 0; i < set->capacity; i++)
        if (set->keys[i] != 0)
            *locate(&larger, set->keys[i], bits) = set->keys[i];
    farout_release(set->keys);
    *set = larger;
    return FAROUT_OK;
}

static farout_status append_record(struct group_shard *shard, struct unit_group group,
                                   struct budget *budget, farout_error *error)
{
    size_t end = shard->used + RECORD_COLUMNS + group.width;
    if (end > UINT32_MAX)
        return FAROUT_FAIL_MEMORY(error);
    uint32_t *records =
        farout_grow(budget, shard->records, &shard->capacity, end, sizeof *records, error);
    if (!records)
        return FAROUT_ERROR_MEMORY;
    shard->records = records;
    uint32_t *record = records + shard->used;
    record[RECORD_WIDTH] = group.width;
    memcpy(record + RECORD_COLUMNS, group.columns, group.width * sizeof *record);
    shard->used = end;
    return FAROUT_OK;
}

static bool has_columns(const uint32_t *record, struct unit_group group)
{
    return record[RECORD_WIDTH] == group.width &&
           memcmp(record + RECORD_COLUMNS, group.columns, group.width * sizeof *record) == 0;
}

static farout_status find_record(struct group_shard *shard, struct unit_group group, uint32_t hash,
                                 struct budget *budget, uint64_t *record, farout_error *error)
{
    struct hash_set *set = &shard->by_columns;
    FAROUT_TRY(reserve(set, HASH_BITS, budget, error));
    size_t at = first_slot(set, hash);
    for (; set->keys[at] != 0; at = (at + 1) & (set->capacity - 1)) {
        *record = set->keys[at] >> 32;
        if ((uint32_t)set->keys[at] == hash && has_columns(shard->records + *record, group))
            return FAROUT_OK;
    }
    *record = shard->used;
    FAROUT_TRY(append_record(shard, group, budget, error));
    set->keys[at] = *record << 32 | hash;
    set->count++;
    return FAROUT_OK;
}

/* Adds rows to their group. They follow the columns in `group.columns`, in any order. */
static farout_status add_rows(struct group_shard *shard, struct unit_group group, uint32_t hash,
                              struct budget *budget, farout_error *error)
{
    uint64_t record;
    FAROUT_TRY(find_record(shard, group, hash, budget, &record, error));
    for (size_t i = 0; i < group.size; i++) {
        FAROUT_TRY(reserve(&shard->members, ALL_BITS, budget, error));
        uint64_t key = record << 32 | group.columns[group.width + i];
        uint64_t *place = locate(&shard->members, key, ALL_BITS);
        if (*place != 0)
            continue;
        *place = key;
        shard->members.count++;
        shard->records[record + RECORD_SIZE]++;
    }
    return FAROUT_OK;
}

static farout_status add_find(struct groups *groups, struct find find, const uint32_t *columns,
                              farout_error *error)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < find.width; i++)
        hash = random_bits(hash + columns[i]);
    struct group_shard *shard = &groups->shards[(hash >> 32) % SHARDS];
    struct unit_group group = {columns, NULL, find.width, find.fixed + find.loose};
    pthread_mutex_lock(&shard->lock);
    shard->units += farout_binomial(find.loose, groups->members - find.fixed);
    farout_status status = add_rows(shard, group, (uint32_t)hash, groups->budget, error);
    pthread_mutex_unlock(&shard->lock);
    return status;
}

static farout_status refuse_size(const struct groups *groups, farout_error *error)
{
    return FAROUT_FAIL(error, FAROUT_ERROR_MEMORY,
                       "the subspaces and their rows do not fit in the memory budget of %zu KiB; "
                       "raise --memory or --min-dims, or lower --epsilon",
                       farout_budget_limit(groups->budget) / KIB);
}

farout_status farout_groups_add(struct groups *groups, const uint32_t *words, size_t count,
                                farout_error *error)
{
    size_t rows = 0;
    for (const uint32_t *end = words + count; words < end && words[0] != 0;) {
        struct find find = {words[0], words[1], words[2]};
        if (add_find(groups, find, words + FIND_WORDS, NULL) != FAROUT_OK)
            return refuse_size(groups, error);
        words += FIND_WORDS + find.width + find.fixed + find.loose;
        rows += find.fixed + find.loose;
    }
    if (rows > 0)
        groups->listed_rows += rows;
    return FAROUT_OK;
}

double farout_groups_listed(const struct groups *groups)
{
    return (double)groups->listed_rows / (double)groups->members;
}

double farout_groups_units(const struct groups *groups)
{
    double units = 0;
    for (size_t i = 0; i < SHARDS; i++)
        units += groups->shards[i].units;
    return units;
}

/* ---- Listing ---- */

struct group_list {
    struct groups *groups;
    struct unit_group *list;
    size_t firsts[SHARDS + 1];
};

static int compare_rows(const void *a, const void *b)
{
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    return (first > second) - (first < second);
}

static farout_status list_shard(void *context, size_t item, size_t worker, farout_error *error)
{
    (void)worker;
    const struct group_list *output = context;
    struct group_shard *shard = &output->groups->shards[item];
    struct hash_set *members = &shard->members;
    if (members->count > UINT32_MAX)
        return FAROUT_FAIL_MEMORY(error);
    FAROUT_TRY(FAROUT_ALLOCATE(output->groups->budget, shard->rows, members->count, error));
    struct unit_group *first = output->list + output->firsts[item], *end = first;
    for (size_t at = FIRST_RECORD, row = 0; at < shard->used; end++) {
        uint32_t *record = shard->records + at;
        *end = (struct unit_group){record + RECORD_COLUMNS, shard->rows + row, record[RECORD_WIDTH],
                                   record[RECORD_SIZE]};
        record[RECORD_NEXT_ROW] = (uint32_t)row;
        row += end->size;
        at += RECORD_COLUMNS + end->width;
    }
    for (const uint64_t *key = members->keys; key != members->keys + members->capacity; key++)
        if (*key != 0)
            shard->rows[shard->records[(*key >> 32) + RECORD_NEXT_ROW]++] = (uint32_t)*key;
    farout_release(members->keys);
    members->keys = NULL;
    for (const struct unit_group *group = first; group < end; group++)
        qsort(group->rows, group->size, sizeof *group->rows, compare_rows);
    return FAROUT_OK;
}

/* Groups are sorted on several columns at a time, which are packed as the digits of a whole number
 * that a double holds exactly. */
struct group_sort {
    const struct unit_group *list;
    struct monitor *monitor;
    double base;
    size_t digits;
};

static double sort_key(const struct group_sort *sort, struct unit_group group, size_t first)
{
    double key = 0;
    for (size_t i = first; i < first + sort->digits; i++)
        key = key * sort->base + (i < group.width ? group.columns[i] + 1.0 : 0);
    return -key;
}

/* Sorts entries whose groups have the same columns before index `first`. */
/* NOLINTNEXTLINE(misc-no-recursion): each level needs another group, and wider ones */
static farout_status sort_entries(const struct group_sort *sort, struct scored_row *entries,
                                  size_t count, size_t first, farout_error *error)
{
    FAROUT_TRY(farout_monitor_check(sort->monitor, error));
    do {
        for (size_t i = 0; i < count; i++)
            entries[i].score = sort_key(sort, sort->list[entries[i].row], first);
        farout_order_sort(entries, count);
        first += sort->digits;
    } while (entries[0].score == entries[count - 1].score);
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && entries[end].score == entries[start].score)
            end++;
        if (end - start > 1)
            FAROUT_TRY(sort_entries(sort, entries + start, end - start, first, error));
    }
    return FAROUT_OK;
}

/* Moves the group that entry i names to place i, cycle by cycle. */
static void permute(struct unit_group *list, struct scored_row *entries, size_t count)
{
    for (size_t start = 0; start < count; start++) {
        struct unit_group held = list[start];
        for (size_t at = start, from; (from = (size_t)entries[at].row) != at; at = from) {
            entries[at].row = (int64_t)at;
            list[at] = from == start ? held : list[from];
        }
    }
}

static farout_status sort_list(struct job *job, struct unit_group *list, size_t count,
                               farout_error *error)
{
    struct scored_row *entries;
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, entries, count, error));
    struct group_sort sort = {list, job->monitor, .base = 2};
    for (size_t i = 0; i < count; i++) {
        entries[i].row = (int64_t)i;
        sort.base = max_real(sort.base, list[i].columns[list[i].width - 1] + 2.0);
    }
    sort.digits = (size_t)(52 / log2(sort.base));
    farout_status status = sort_entries(&sort, entries, count, 0, error);
    if (status == FAROUT_OK)
        permute(list, entries, count);
    farout_release(entries);
    return status;
}

farout_status farout_groups_list(struct groups *groups, struct job *job, struct unit_group **list,
                                 size_t *count, farout_error *error)
{
    struct group_list output = {.groups = groups};
    for (size_t i = 0; i < SHARDS; i++) {
        struct hash_set *set = &groups->shards[i].by_columns;
        output.firsts[i + 1] = output.firsts[i] + set->count;
        farout_release(set->keys);
        set->keys = NULL;
    }
    *count = output.firsts[SHARDS];
    farout_monitor_phase(job->monitor, "sorting subspaces", "subspaces", 0);
    farout_status status = FAROUT_ALLOCATE(job->budget, *list, *count, error);
    output.list = *list;
    if (status == FAROUT_OK)
        status = farout_workers_run(job->workers, SHARDS, list_shard, &output, error);
    if (status == FAROUT_OK && *count > 1)
        status = sort_list(job, *list, *count, error);
    return status == FAROUT_ERROR_MEMORY ? refuse_size(groups, error) : status;
}
