/* Records stay where they were written, and only their keys are sorted. Each bufferful that must
 * make room goes to a file as a sorted run, and the runs are merged several at a time. */
#include "io/spill/sorter.h"

#include "base/numbers.h"
#include "io/file.h"
#include "io/spill/file.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LEAST_CAPACITY = 3, /* two runs and their merger */
    MOST_WAYS = 16,
    RECORDS_PER_TASK = 256,
    KEYS_PER_CHECK = 1 << 16,
    DIGIT_BITS = 11,
    READ_AHEAD = 4
};

struct key {
    int64_t row;
    size_t place;
};

struct sorter {
    struct job *job;
    size_t size, capacity;
    size_t held; /* in `records` */
    char *records;
    struct key *keys, *spare;

    int files[2];   /* the runs, and where they are merged to; -1 until needed */
    size_t written; /* in files[0] */
    int64_t spilled_bytes;
};

farout_status farout_sorter_new(struct job *job, size_t record_bytes, int64_t count,
                                struct sorter **out, farout_error *error)
{
    struct sorter *store = *out = malloc(sizeof *store);
    if (!store)
        return FAROUT_FAIL_MEMORY(error);
    size_t fitting =
        farout_budget_available(job->budget) / 4 / (record_bytes + 2 * sizeof(struct key));
    size_t capacity = max_size(min_size(fitting, (size_t)count), LEAST_CAPACITY);
    *store =
        (struct sorter){.job = job, .size = record_bytes, .capacity = capacity, .files = {-1, -1}};
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, store->records, capacity * record_bytes, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, store->keys, capacity, error));
    return FAROUT_ALLOCATE(job->budget, store->spare, capacity, error);
}

void farout_sorter_free(struct sorter *store)
{
    if (!store)
        return;
    for (size_t i = 0; i < COUNT_OF(store->files); i++)
        if (store->files[i] >= 0)
            close(store->files[i]);
    farout_release(store->records);
    farout_release(store->keys);
    farout_release(store->spare);
    free(store);
}

static char *record_at(const struct sorter *store, size_t place)
{
    return store->records + place * store->size;
}

static int64_t row_of(const char *record)
{
    return *(const int64_t *)record;
}

/* ---- Sorting in memory ---- */

static size_t digit_of(struct key key, int shift)
{
    return (size_t)(key.row >> shift) % (1 << DIGIT_BITS);
}

static farout_status sort_by_digit(struct sorter *store, int shift, farout_error *error)
{
    struct key *from = store->keys, *to = store->spare;
    size_t next[(1 << DIGIT_BITS) + 1] = {0};
    for (size_t i = 0; i < store->held; i++)
        next[digit_of(from[i], shift) + 1]++;
    for (size_t digit = 1; digit < COUNT_OF(next); digit++)
        next[digit] += next[digit - 1];
    for (size_t i = 0; i < store->held; i++) {
        if (i % KEYS_PER_CHECK == 0)
            FAROUT_TRY(farout_monitor_check(store->job->monitor, error));
        to[next[digit_of(from[i], shift)]++] = from[i];
    }
    store->keys = to;
    store->spare = from;
    return FAROUT_OK;
}

static farout_status sort_keys(struct sorter *store, farout_error *error)
{
    int64_t bits = 0;
    bool sorted = true;
    for (size_t i = 0; i < store->held; i++) {
        bits |= store->keys[i].row;
        sorted &= i == 0 || store->keys[i - 1].row < store->keys[i].row;
    }
    for (int shift = 0; !sorted && bits > 0; shift += DIGIT_BITS, bits >>= DIGIT_BITS)
        FAROUT_TRY(sort_by_digit(store, shift, error));
    return FAROUT_OK;
}

/* Copies a stretch of the held records as it would be if they were in order. */
static void gather(const struct sorter *store, size_t offset, size_t bytes, char *to)
{
    size_t skip = offset % store->size;
    for (size_t index = offset / store->size; bytes > 0; index++, skip = 0) {
        if (index + READ_AHEAD < store->held)
            __builtin_prefetch(record_at(store, store->keys[index + READ_AHEAD].place));
        size_t part = min_size(store->size - skip, bytes);
        to = mempcpy(to, record_at(store, store->keys[index].place) + skip, part);
        bytes -= part;
    }
}

/* ---- Sorting in files ---- */

static farout_status write_bytes(struct sorter *store, size_t file, size_t offset, const void *from,
                                 size_t bytes, farout_error *error)
{
    if (store->files[file] < 0)
        FAROUT_TRY(farout_spill_file(store->job, &store->files[file], error));
    store->spilled_bytes += (int64_t)bytes;
    FAROUT_TRY(farout_monitor_check(store->job->monitor, error));
    return farout_file_write(store->files[file], TEMPORARY_FILE, (int64_t)offset, from, bytes,
                             error);
}

/* Once the keys are sorted, their spare room serves to put the records in order. */
static farout_status write_run(struct sorter *store, farout_error *error)
{
    FAROUT_TRY(sort_keys(store, error));
    size_t total = store->held * store->size;
    size_t room = min_size(store->capacity * sizeof *store->spare, MIB);
    for (size_t done = 0; done < total; done += room) {
        size_t part = min_size(room, total - done);
        gather(store, done, part, (char *)store->spare);
        FAROUT_TRY(
            write_bytes(store, 0, store->written * store->size + done, store->spare, part, error));
    }
    store->written += store->held;
    store->held = 0;
    return FAROUT_OK;
}

/* What is left of a run: the records in [head, tail) of its window, then [next, end) of the file.
 */
struct run {
    char *window, *head, *tail;
    size_t next, end;
};

static farout_status refill(const struct sorter *store, struct run *run, size_t window,
                            farout_error *error)
{
    size_t first = run->next, count = min_size(window, run->end - first);
    run->next += count;
    run->head = run->window;
    run->tail = run->window + count * store->size;
    return farout_sorter_read(store, (int64_t)first, count, run->window, error);
}

/* Merges the runs of `length` records that lie in [first, end). */
static farout_status merge(struct sorter *store, size_t first, size_t end, size_t length,
                           farout_error *error)
{
    struct run runs[MOST_WAYS] = {0};
    size_t ways = divide_up(end - first, length), size = store->size;
    size_t window = min_size(store->capacity / (ways + 1), divide_up(4 * MIB, size));
    char *merged = record_at(store, ways * window);
    for (size_t way = 0; way < ways; way++) {
        runs[way].window = record_at(store, way * window);
        runs[way].next = first + way * length;
        runs[way].end = min_size(runs[way].next + length, end);
        FAROUT_TRY(refill(store, &runs[way], window, error));
    }
    for (size_t count; ways > 0; first += count) {
        for (count = 0; count < window && ways > 0; count++) {
            struct run *lowest = runs;
            for (struct run *run = runs + 1; run < runs + ways; run++)
                lowest = row_of(run->head) < row_of(lowest->head) ? run : lowest;
            memcpy(merged + count * size, lowest->head, size);
            lowest->head += size;
            if (lowest->head == lowest->tail && lowest->next == lowest->end)
                *lowest = runs[--ways];
            else if (lowest->head == lowest->tail)
                FAROUT_TRY(refill(store, lowest, window, error));
        }
        FAROUT_TRY(write_bytes(store, 1, first * size, merged, count * size, error));
        farout_monitor_advance(store->job->monitor, (int64_t)count);
    }
    return FAROUT_OK;
}

static farout_status merge_all(struct sorter *store, farout_error *error)
{
    size_t ways = min_size(store->capacity - 1, MOST_WAYS), total = store->written;
    for (size_t length = store->capacity; length < total; length *= ways) {
        farout_monitor_phase(store->job->monitor, "sorting by row", "rows", (int64_t)total);
        for (size_t first = 0; first < total; first += ways * length)
            FAROUT_TRY(merge(store, first, min_size(first + ways * length, total), length, error));
        close(store->files[0]);
        store->files[0] = store->files[1];
        store->files[1] = -1;
    }
    return FAROUT_OK;
}

/* ---- Adding and reading ---- */

struct addition {
    const struct sorter *store;
    record_fn *write;
    const void *context;
    size_t first, count;
};

static farout_status write_records(void *context, size_t task, size_t worker, farout_error *error)
{
    (void)error;
    const struct addition *addition = context;
    const struct sorter *store = addition->store;
    size_t end = min_size((task + 1) * RECORDS_PER_TASK, addition->count);
    for (size_t i = task * RECORDS_PER_TASK; i < end; i++) {
        size_t place = store->held + i;
        addition->write(addition->context, addition->first + i, worker, record_at(store, place));
        store->keys[place] = (struct key){row_of(record_at(store, place)), place};
    }
    return FAROUT_OK;
}

farout_status farout_sorter_add(struct sorter *store, size_t count, record_fn *write,
                                const void *context, farout_error *error)
{
    struct addition addition = {store, write, context, 0, 0};
    for (; addition.first < count; addition.first += addition.count) {
        if (store->held == store->capacity)
            FAROUT_TRY(write_run(store, error));
        addition.count = min_size(count - addition.first, store->capacity - store->held);
        FAROUT_TRY(farout_workers_run(store->job->workers,
                                      divide_up(addition.count, RECORDS_PER_TASK), write_records,
                                      &addition, error));
        store->held += addition.count;
    }
    return FAROUT_OK;
}

farout_status farout_sorter_finish(struct sorter *store, farout_error *error)
{
    if (store->written == 0) {
        FAROUT_TRY(sort_keys(store, error));
    } else {
        FAROUT_TRY(write_run(store, error));
        FAROUT_TRY(merge_all(store, error));
        farout_release(store->records);
        farout_release(store->keys);
        store->records = NULL;
        store->keys = NULL;
    }
    farout_release(store->spare);
    store->spare = NULL;
    return FAROUT_OK;
}

int64_t farout_sorter_count(const struct sorter *store)
{
    return (int64_t)(store->written + store->held);
}

int64_t farout_sorter_spilled_bytes(const struct sorter *store)
{
    return store->spilled_bytes;
}

farout_status farout_sorter_read_bytes(const struct sorter *store, int64_t offset, size_t bytes,
                                       void *to, farout_error *error)
{
    if (store->written > 0)
        return farout_file_read(store->files[0], TEMPORARY_FILE, offset, to, bytes, error);
    gather(store, (size_t)offset, bytes, to);
    return FAROUT_OK;
}

farout_status farout_sorter_read(const struct sorter *store, int64_t first, size_t count,
                                 void *records, farout_error *error)
{
    return farout_sorter_read_bytes(store, first * (int64_t)store->size, count * store->size,
                                    records, error);
}
