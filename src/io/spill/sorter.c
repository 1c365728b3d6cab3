/* An external merge sort. sorter.h describes the design. */
#include "io/spill/sorter.h"

#include "base/numbers.h"
#include "io/file.h"
#include "io/spill/file.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LEAST_CAPACITY = 3, /* a record from each of two runs, and one of output */
    MOST_WAYS = 16,
    RECORDS_PER_TASK = 256,
    KEYS_PER_CHECK = 1 << 16,
    DIGIT_BITS = 11,
    BUCKET_BITS = 8,
    BUCKETS = 1 << BUCKET_BITS,
    FEW_KEYS = 48,
    READ_AHEAD = 16,
    STARTS_BYTES = 32 * KIB
};

struct key {
    int64_t row; /* or the group, once the keys are sorted by that */
    size_t place;
};

struct sorter {
    const struct job *job;
    const struct record_order *order; /* NULL for the order of rows */
    bool grouped;                     /* rows then come group by group */
    size_t size;                      /* of a record */
    struct sort_buffer buffer;
    struct key *keys, *spare; /* only for the order of rows */

    int files[2];   /* the runs, and the file that they are merged into; -1 until needed */
    size_t written; /* the records in files[0] */
    int64_t spilled_bytes;
};

static farout_status create(const struct job *job, const struct record_order *order, size_t size,
                            size_t capacity, struct sorter **out, farout_error *error)
{
    struct sorter *sorter = *out = malloc(sizeof *sorter);
    if (!sorter)
        return FAROUT_FAIL_MEMORY(error);
    *sorter = (struct sorter){
        .job = job, .order = order, .size = size, .buffer.capacity = capacity, .files = {-1, -1}};
    sorter->buffer.records = farout_allocate(job->budget, capacity, size, error);
    return sorter->buffer.records ? FAROUT_OK : FAROUT_ERROR_MEMORY;
}

farout_status farout_sorter_new(const struct job *job, size_t record_bytes, int64_t count,
                                struct sorter **sorter, farout_error *error)
{
    size_t fitting =
        farout_budget_available(job->budget) / 4 / (record_bytes + 2 * sizeof(struct key));
    size_t capacity = max_size(min_size(fitting, (size_t)count), LEAST_CAPACITY);
    FAROUT_TRY(create(job, NULL, record_bytes, capacity, sorter, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, (*sorter)->keys, capacity, error));
    return FAROUT_ALLOCATE(job->budget, (*sorter)->spare, capacity, error);
}

farout_status farout_sorter_new_grouped(const struct job *job, size_t record_bytes, int64_t count,
                                        struct sorter **sorter, farout_error *error)
{
    FAROUT_TRY(farout_sorter_new(job, record_bytes, count, sorter, error));
    (*sorter)->grouped = true;
    return FAROUT_OK;
}

farout_status farout_sorter_new_ordered(const struct job *job, const struct record_order *order,
                                        size_t capacity, struct sorter **sorter,
                                        farout_error *error)
{
    return create(job, order, order->record_bytes, capacity, sorter, error);
}

void farout_sorter_free(struct sorter *sorter)
{
    if (!sorter)
        return;
    for (size_t i = 0; i < COUNT_OF(sorter->files); i++)
        if (sorter->files[i] >= 0)
            close(sorter->files[i]);
    farout_release(sorter->buffer.records);
    farout_release(sorter->keys);
    farout_release(sorter->spare);
    free(sorter);
}

static char *record_at(const struct sorter *sorter, size_t place)
{
    return (char *)sorter->buffer.records + place * sorter->size;
}

static int64_t row_of(const char *record)
{
    return *(const int64_t *)record;
}

static uint64_t group_of(const char *record)
{
    return ((const struct grouped_row *)record)->group;
}

/* ---- Sorting in memory ---- */

static size_t digit_of(struct key key, int shift)
{
    return (size_t)(key.row >> shift) % (1 << DIGIT_BITS);
}

static farout_status sort_by_digit(struct sorter *sorter, int shift, farout_error *error)
{
    struct key *from = sorter->keys, *to = sorter->spare;
    size_t next[(1 << DIGIT_BITS) + 1] = {0};
    for (size_t i = 0; i < sorter->buffer.count; i++)
        next[digit_of(from[i], shift) + 1]++;
    for (size_t digit = 1; digit < COUNT_OF(next); digit++)
        next[digit] += next[digit - 1];
    for (size_t i = 0; i < sorter->buffer.count; i++) {
        if (i % KEYS_PER_CHECK == 0)
            FAROUT_TRY(farout_monitor_check(sorter->job->monitor, error));
        to[next[digit_of(from[i], shift)]++] = from[i];
    }
    sorter->keys = to;
    sorter->spare = from;
    return FAROUT_OK;
}

static farout_status index_keys(void *context, size_t task, size_t worker, farout_error *error)
{
    (void)worker, (void)error;
    const struct sorter *sorter = context;
    size_t *places = (size_t *)sorter->spare;
    size_t end = min_size((task + 1) * KEYS_PER_CHECK, sorter->buffer.count);
    for (size_t i = task * KEYS_PER_CHECK; i < end; i++)
        places[sorter->keys[i].row] = sorter->keys[i].place + 1;
    return FAROUT_OK;
}

/* When `spare` has room for an entry for every row number, the rows index it directly. */
static farout_status sort_by_index(struct sorter *sorter, size_t rows, farout_error *error)
{
    const size_t *places = memset(sorter->spare, 0, rows * sizeof *places);
    FAROUT_TRY(farout_workers_run(sorter->job->workers,
                                  divide_up(sorter->buffer.count, KEYS_PER_CHECK), index_keys,
                                  sorter, error));
    for (size_t row = 0, i = 0; row < rows; row++)
        if (places[row] > 0)
            sorter->keys[i++] = (struct key){(int64_t)row, places[row] - 1};
    return FAROUT_OK;
}

static farout_status sort_by_row(struct sorter *sorter, farout_error *error)
{
    int64_t highest = 0;
    bool sorted = true;
    for (size_t i = 0; i < sorter->buffer.count; i++) {
        highest = sorter->keys[i].row > highest ? sorter->keys[i].row : highest;
        sorted &= i == 0 || sorter->keys[i - 1].row < sorter->keys[i].row;
    }
    if (sorted)
        return FAROUT_OK;
    if ((size_t)highest < 2 * sorter->buffer.count)
        return sort_by_index(sorter, (size_t)highest + 1, error);
    for (int shift = 0; highest > 0; shift += DIGIT_BITS, highest >>= DIGIT_BITS)
        FAROUT_TRY(sort_by_digit(sorter, shift, error));
    return FAROUT_OK;
}

/* ---- Sorting by group, which keeps the order within each. It goes from the highest digit down,
 * and so stops as soon as the keys of a bucket are all equal. ---- */

struct buckets {
    struct key *keys, *spare;
    size_t starts[BUCKETS + 1];
};

static void sort_few(struct key *keys, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        struct key key = keys[i];
        size_t hole = i;
        for (; hole > 0 && (uint64_t)keys[hole - 1].row > (uint64_t)key.row; hole--)
            keys[hole] = keys[hole - 1];
        keys[hole] = key;
    }
}

/* Moves the keys into buckets by the highest bits in which they differ. Returns false if that is
 * not needed, because they are now in order. */
static bool fill_buckets(struct buckets *buckets, size_t count)
{
    struct key *keys = buckets->keys;
    uint64_t differing = 0;
    for (size_t i = 1; i < count; i++)
        differing |= (uint64_t)(keys[i].row ^ keys->row);
    if (differing == 0 || count <= FEW_KEYS) {
        sort_few(keys, differing ? count : 0);
        return false;
    }
    int shift = 64 - __builtin_clzll(differing | (BUCKETS - 1)) - BUCKET_BITS;
    size_t next[BUCKETS] = {0};
    for (size_t i = 0; i < count; i++)
        next[((uint64_t)keys[i].row >> shift) % BUCKETS]++;
    buckets->starts[0] = 0;
    for (size_t bucket = 0; bucket < BUCKETS; bucket++) {
        buckets->starts[bucket + 1] = buckets->starts[bucket] + next[bucket];
        next[bucket] = buckets->starts[bucket];
    }
    for (size_t i = 0; i < count; i++)
        buckets->spare[next[((uint64_t)keys[i].row >> shift) % BUCKETS]++] = keys[i];
    return true;
}

/* The bucket is in `spare`, and ends up in `keys`. */
static farout_status sort_bucket(void *context, size_t bucket, size_t worker, farout_error *error)
{
    const struct buckets *outer = context;
    size_t first = outer->starts[bucket], count = outer->starts[bucket + 1] - first;
    struct buckets inner;
    inner.spare = outer->spare + first;
    inner.keys = memcpy(outer->keys + first, inner.spare, count * sizeof *inner.keys);
    for (size_t i = 0, end = fill_buckets(&inner, count) ? BUCKETS : 0; i < end; i++)
        if (inner.starts[i + 1] > inner.starts[i])
            FAROUT_TRY(sort_bucket(&inner, i, worker, error));
    return FAROUT_OK;
}

static farout_status take_groups(void *context, size_t task, size_t worker, farout_error *error)
{
    (void)worker, (void)error;
    const struct sorter *sorter = context;
    size_t end = min_size((task + 1) * KEYS_PER_CHECK, sorter->buffer.count);
    for (struct key *key = sorter->keys + task * KEYS_PER_CHECK; key < sorter->keys + end; key++)
        key->row = (int64_t)group_of(record_at(sorter, key->place));
    return FAROUT_OK;
}

static farout_status sort_by_group(struct sorter *sorter, farout_error *error)
{
    struct workers *workers = sorter->job->workers;
    struct buckets buckets = {.keys = sorter->keys, .spare = sorter->spare};
    FAROUT_TRY(farout_workers_run(workers, divide_up(sorter->buffer.count, KEYS_PER_CHECK),
                                  take_groups, sorter, error));
    return fill_buckets(&buckets, sorter->buffer.count)
               ? farout_workers_run(workers, BUCKETS, sort_bucket, &buckets, error)
               : FAROUT_OK;
}

static farout_status sort_in_memory(struct sorter *sorter, farout_error *error)
{
    if (sorter->order) {
        sorter->order->sort(sorter->buffer.records, sorter->buffer.count);
        return FAROUT_OK;
    }
    FAROUT_TRY(sort_by_row(sorter, error));
    return sorter->grouped ? sort_by_group(sorter, error) : FAROUT_OK;
}

/* Copies a range of the buffer's bytes as they would lie if the records were in order. */
static void gather(const struct sorter *sorter, size_t offset, size_t bytes, char *to)
{
    if (sorter->order) {
        memcpy(to, record_at(sorter, 0) + offset, bytes);
        return;
    }
    size_t skip = offset % sorter->size;
    for (size_t index = offset / sorter->size; bytes > 0; index++, skip = 0) {
        if (index + READ_AHEAD < sorter->buffer.count)
            __builtin_prefetch(record_at(sorter, sorter->keys[index + READ_AHEAD].place));
        size_t part = min_size(sorter->size - skip, bytes);
        to = mempcpy(to, record_at(sorter, sorter->keys[index].place) + skip, part);
        bytes -= part;
    }
}

/* ---- Sorting in files ---- */

static farout_status write_bytes(struct sorter *sorter, size_t file, size_t offset,
                                 const void *from, size_t bytes, farout_error *error)
{
    if (sorter->files[file] < 0)
        FAROUT_TRY(farout_spill_file(sorter->job, &sorter->files[file], error));
    sorter->spilled_bytes += (int64_t)bytes;
    FAROUT_TRY(farout_monitor_check(sorter->job->monitor, error));
    return farout_file_write(sorter->files[file], TEMPORARY_FILE, (int64_t)offset, from, bytes,
                             error);
}

/* Once the keys are sorted, `spare` is free to hold the records on their way to the file. */
static farout_status write_by_keys(struct sorter *sorter, size_t offset, size_t bytes,
                                   farout_error *error)
{
    size_t room = min_size(sorter->buffer.capacity * sizeof *sorter->spare, MIB);
    for (size_t done = 0; done < bytes; done += room) {
        size_t part = min_size(room, bytes - done);
        gather(sorter, done, part, (char *)sorter->spare);
        FAROUT_TRY(write_bytes(sorter, 0, offset + done, sorter->spare, part, error));
    }
    return FAROUT_OK;
}

farout_status farout_sorter_flush(struct sorter *sorter, farout_error *error)
{
    size_t offset = sorter->written * sorter->size, bytes = sorter->buffer.count * sorter->size;
    FAROUT_TRY(sort_in_memory(sorter, error));
    FAROUT_TRY(sorter->order ? write_bytes(sorter, 0, offset, sorter->buffer.records, bytes, error)
                             : write_by_keys(sorter, offset, bytes, error));
    sorter->written += sorter->buffer.count;
    sorter->buffer.count = 0;
    return FAROUT_OK;
}

/* The unmerged part of a run: [head, tail) in its window of the buffer, and then records [next,
 * end) of the file. */
struct run {
    char *window, *head, *tail;
    size_t next, end;
};

static farout_status refill(const struct sorter *sorter, struct run *run, size_t window,
                            farout_error *error)
{
    size_t first = run->next, count = min_size(window, run->end - first);
    run->next += count;
    run->head = run->window;
    run->tail = run->window + count * sorter->size;
    return farout_sorter_read(sorter, (int64_t)first, count, run->window, error);
}

static bool precedes(const struct sorter *sorter, const char *a, const char *b)
{
    if (sorter->order)
        return sorter->order->precedes(a, b);
    if (sorter->grouped && group_of(a) != group_of(b))
        return group_of(a) < group_of(b);
    return row_of(a) < row_of(b);
}

/* Of two runs, the one whose next record comes first. NULL stands for a run that is used up. */
static struct run *earlier(const struct sorter *sorter, struct run *a, struct run *b)
{
    if (!a || !b)
        return a ? a : b;
    struct run *both[] = {a, b}; /* indexing avoids a branch that cannot be predicted */
    return both[precedes(sorter, b->head, a->head)];
}

/* Merges the runs of `length` records that lie in [first, end), by a tournament tree. Run i is leaf
 * ways + i, and node n holds the earlier of nodes 2n and 2n + 1, so node 1 has the next record. */
static farout_status merge(struct sorter *sorter, size_t first, size_t end, size_t length,
                           farout_error *error)
{
    struct run runs[MOST_WAYS] = {0}, *tree[2 * MOST_WAYS] = {0};
    size_t ways = divide_up(end - first, length), size = sorter->size;
    size_t window = min_size(sorter->buffer.capacity / (ways + 1), divide_up(4 * MIB, size));
    char *merged = record_at(sorter, ways * window);
    for (size_t way = 0; way < ways; way++) {
        runs[way].window = record_at(sorter, way * window);
        runs[way].next = first + way * length;
        runs[way].end = min_size(runs[way].next + length, end);
        FAROUT_TRY(refill(sorter, &runs[way], window, error));
        tree[ways + way] = &runs[way];
    }
    for (size_t node = ways; node-- > 1;)
        tree[node] = earlier(sorter, tree[2 * node], tree[2 * node + 1]);
    for (size_t count; tree[1]; first += count) {
        for (count = 0; count < window && tree[1]; count++) {
            struct run *run = tree[1];
            size_t node = ways + (size_t)(run - runs);
            memcpy(merged + count * size, run->head, size);
            run->head += size;
            if (run->head == run->tail && run->next == run->end)
                tree[node] = run = NULL;
            else if (run->head == run->tail)
                FAROUT_TRY(refill(sorter, run, window, error));
            for (; node > 1; node /= 2)
                tree[node / 2] = run = earlier(sorter, run, tree[node ^ 1]);
        }
        FAROUT_TRY(write_bytes(sorter, 1, first * size, merged, count * size, error));
        if (!sorter->order)
            farout_monitor_advance(sorter->job->monitor, (int64_t)count);
    }
    return FAROUT_OK;
}

static farout_status merge_all(struct sorter *sorter, farout_error *error)
{
    size_t ways = min_size(sorter->buffer.capacity - 1, MOST_WAYS), total = sorter->written;
    for (size_t length = sorter->buffer.capacity; length < total; length *= ways) {
        if (!sorter->order)
            farout_monitor_phase(sorter->job->monitor,
                                 sorter->grouped ? "sorting by group" : "sorting by row", "rows",
                                 (int64_t)total);
        for (size_t first = 0; first < total; first += ways * length)
            FAROUT_TRY(merge(sorter, first, min_size(first + ways * length, total), length, error));
        close(sorter->files[0]);
        sorter->files[0] = sorter->files[1];
        sorter->files[1] = -1;
    }
    return FAROUT_OK;
}

/* ---- Adding and reading ---- */

struct addition {
    const struct sorter *sorter;
    record_fn *write;
    const void *context;
    size_t first, count;
};

static farout_status write_records(void *context, size_t task, size_t worker, farout_error *error)
{
    (void)error;
    const struct addition *addition = context;
    const struct sorter *sorter = addition->sorter;
    size_t end = min_size((task + 1) * RECORDS_PER_TASK, addition->count);
    for (size_t i = task * RECORDS_PER_TASK; i < end; i++) {
        size_t place = sorter->buffer.count + i;
        addition->write(addition->context, addition->first + i, worker, record_at(sorter, place));
        sorter->keys[place] = (struct key){row_of(record_at(sorter, place)), place};
    }
    return FAROUT_OK;
}

farout_status farout_sorter_make_room(struct sorter *sorter, size_t *room, farout_error *error)
{
    if (sorter->buffer.count == sorter->buffer.capacity)
        FAROUT_TRY(farout_sorter_flush(sorter, error));
    *room = sorter->buffer.capacity - sorter->buffer.count;
    return FAROUT_OK;
}

void farout_sorter_append(struct sorter *sorter, const void *records, size_t count)
{
    size_t first = __atomic_fetch_add(&sorter->buffer.count, count, __ATOMIC_RELAXED);
    memcpy(record_at(sorter, first), records, count * sorter->size);
    for (size_t place = first; place < first + count; place++)
        sorter->keys[place] = (struct key){row_of(record_at(sorter, place)), place};
}

farout_status farout_sorter_add_one(struct sorter *sorter, const void *record, farout_error *error)
{
    FAROUT_TRY(farout_sorter_make_room(sorter, &(size_t){0}, error));
    farout_sorter_append(sorter, record, 1);
    return FAROUT_OK;
}

farout_status farout_sorter_add(struct sorter *sorter, size_t count, record_fn *write,
                                const void *context, farout_error *error)
{
    struct addition addition = {sorter, write, context, 0, 0};
    for (; addition.first < count; addition.first += addition.count) {
        FAROUT_TRY(farout_sorter_make_room(sorter, &addition.count, error));
        addition.count = min_size(addition.count, count - addition.first);
        FAROUT_TRY(farout_workers_run(sorter->job->workers,
                                      divide_up(addition.count, RECORDS_PER_TASK), write_records,
                                      &addition, error));
        sorter->buffer.count += addition.count;
    }
    return FAROUT_OK;
}

struct sort_buffer *farout_sorter_buffer(struct sorter *sorter)
{
    return &sorter->buffer;
}

void farout_sorter_clear(struct sorter *sorter)
{
    sorter->buffer.count = sorter->written = 0;
}

farout_status farout_sorter_finish(struct sorter *sorter, farout_error *error)
{
    if (sorter->written == 0) {
        FAROUT_TRY(sort_in_memory(sorter, error));
    } else {
        FAROUT_TRY(farout_sorter_flush(sorter, error));
        FAROUT_TRY(merge_all(sorter, error));
    }
    /* A sorter by row is never cleared, so it gives back the memory that reading does not need. */
    if (sorter->written > 0 && !sorter->order) {
        farout_release(sorter->buffer.records);
        farout_release(sorter->keys);
        sorter->buffer.records = sorter->keys = NULL;
    }
    farout_release(sorter->spare);
    sorter->spare = NULL;
    return FAROUT_OK;
}

int64_t farout_sorter_count(const struct sorter *sorter)
{
    return (int64_t)(sorter->written + sorter->buffer.count);
}

int64_t farout_sorter_spilled_bytes(const struct sorter *sorter)
{
    return sorter->spilled_bytes;
}

farout_status farout_sorter_read_bytes(const struct sorter *sorter, int64_t offset, size_t bytes,
                                       void *to, farout_error *error)
{
    if (sorter->written > 0)
        return farout_file_read(sorter->files[0], TEMPORARY_FILE, offset, to, bytes, error);
    gather(sorter, (size_t)offset, bytes, to);
    return FAROUT_OK;
}

farout_status farout_sorter_read(const struct sorter *sorter, int64_t first, size_t count,
                                 void *records, farout_error *error)
{
    return farout_sorter_read_bytes(sorter, first * (int64_t)sorter->size, count * sorter->size,
                                    records, error);
}

static void copy_starts(const struct sorter *sorter, size_t first, size_t count, bool with_rows,
                        struct grouped_row *starts)
{
    for (const struct key *key = sorter->keys + first; count > 0; count--, key++)
        *starts++ = (struct grouped_row){with_rows ? row_of(record_at(sorter, key->place)) : 0,
                                         (uint64_t)key->row};
}

/* From a file, small records come several to a read. */
farout_status farout_sorter_read_starts(const struct sorter *sorter, int64_t first, size_t count,
                                        struct grouped_row *starts, farout_error *error)
{
    if (sorter->written == 0) {
        copy_starts(sorter, (size_t)first, count, true, starts);
        return FAROUT_OK;
    }
    char bytes[STARTS_BYTES];
    size_t size = sorter->size, most = max_size(sizeof bytes / size, 1);
    for (size_t done = 0, piece; done < count; done += piece) {
        piece = min_size(most, count - done);
        FAROUT_TRY(farout_sorter_read_bytes(sorter, (first + (int64_t)done) * (int64_t)size,
                                            (piece - 1) * size + sizeof *starts, bytes, error));
        for (size_t i = 0; i < piece; i++)
            memcpy(&starts[done + i], bytes + i * size, sizeof *starts);
    }
    return FAROUT_OK;
}

farout_status farout_sorter_read_groups(const struct sorter *sorter, int64_t first, size_t count,
                                        struct grouped_row *starts, farout_error *error)
{
    if (sorter->written > 0)
        return farout_sorter_read_starts(sorter, first, count, starts, error);
    copy_starts(sorter, (size_t)first, count, false, starts);
    return FAROUT_OK;
}
