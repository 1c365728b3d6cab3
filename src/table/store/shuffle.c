/* The file is cut into buckets that fit in memory: the first pass sends each record to its bucket,
 * and the second orders each bucket. In between, a record's checksum field holds its position
 * within the bucket. */
#include "table/store/shuffle.h"

#include "base/numbers.h"
#include "io/file.h"
#include "source/store.h"

enum { ROUNDS = 6 };

#define LARGEST_BUCKET (256 * MIB)
#define TRANSFER_BYTES (4 * MIB)

/* A Feistel network permutes the numbers of an even count of bits. Applying it again to those that
 * fall out of range leaves a permutation of [0, count). */
uint64_t farout_random_position(uint64_t index, uint64_t count, uint64_t seed)
{
    unsigned half = (65 - (unsigned)__builtin_clzll(count)) / 2;
    uint64_t mask = ((uint64_t)1 << half) - 1, key = random_bits(seed);
    do {
        uint64_t left = index >> half, right = index & mask;
        for (uint64_t round = 0; round < ROUNDS; round++) {
            uint64_t mixed = left ^ (random_bits(key + (round << 32) + right) & mask);
            left = right;
            right = mixed;
        }
        index = left << half | right;
    } while (index >= count);
    return index;
}

farout_status farout_shuffle_start(struct shuffle *shuffle, farout_error *error)
{
    struct budget *budget = shuffle->job->budget;
    size_t bytes = min_size(farout_budget_available(budget) / 3, LARGEST_BUCKET);
    shuffle->bucket_records = clamp_size(bytes / shuffle->record_bytes, 1, shuffle->count);
    shuffle->buckets = divide_up(shuffle->count, shuffle->bucket_records);
    shuffle->waiting_records = clamp_size(2 * shuffle->bucket_records / shuffle->buckets, 1,
                                          divide_up(TRANSFER_BYTES, shuffle->record_bytes));
    size_t records = max_size(2 * shuffle->bucket_records, shuffle->buckets);
    FAROUT_TRY(FAROUT_ALLOCATE(budget, shuffle->filled, shuffle->buckets, error));
    return FAROUT_ALLOCATE(budget, shuffle->memory, records * shuffle->record_bytes, error);
}

void farout_shuffle_end(struct shuffle *shuffle)
{
    farout_release(shuffle->filled);
    farout_release(shuffle->memory);
}

static size_t bucket_size(const struct shuffle *shuffle, size_t bucket)
{
    return min_size(shuffle->bucket_records, shuffle->count - bucket * shuffle->bucket_records);
}

static int64_t place(const struct shuffle *shuffle, size_t bucket, size_t index)
{
    return shuffle->offset +
           (int64_t)((bucket * shuffle->bucket_records + index) * shuffle->record_bytes);
}

farout_status farout_shuffle_add(struct shuffle *shuffle, const char *record, size_t position,
                                 farout_error *error)
{
    size_t bucket = position / shuffle->bucket_records, size = shuffle->record_bytes;
    uint32_t within = (uint32_t)(position % shuffle->bucket_records);

    char *queue = shuffle->memory + bucket * shuffle->waiting_records * size;
    size_t waiting = shuffle->filled[bucket]++ % shuffle->waiting_records + 1;
    memcpy(queue + (waiting - 1) * size, record, size - sizeof within);
    memcpy(queue + waiting * size - sizeof within, &within, sizeof within);
    if (waiting < shuffle->waiting_records &&
        shuffle->filled[bucket] < bucket_size(shuffle, bucket))
        return FAROUT_OK;
    return farout_file_write(shuffle->file, shuffle->name,
                             place(shuffle, bucket, shuffle->filled[bucket] - waiting), queue,
                             waiting * size, error);
}

/* Reads or writes a whole bucket, in pieces between which the run can be cancelled. */
static farout_status transfer(const struct shuffle *shuffle, size_t bucket, char *memory,
                              bool writing, farout_error *error)
{
    size_t bytes = bucket_size(shuffle, bucket) * shuffle->record_bytes;
    for (size_t done = 0; done < bytes; done += TRANSFER_BYTES) {
        size_t size = min_size(bytes - done, TRANSFER_BYTES);
        int64_t offset = place(shuffle, bucket, 0) + (int64_t)done;
        FAROUT_TRY(farout_monitor_check(shuffle->job->monitor, error));
        FAROUT_TRY(writing ? farout_file_write(shuffle->file, shuffle->name, offset, memory + done,
                                               size, error)
                           : farout_file_read(shuffle->file, shuffle->name, offset, memory + done,
                                              size, error));
    }
    return FAROUT_OK;
}

static farout_status order_bucket(const struct shuffle *shuffle, size_t bucket, farout_error *error)
{
    size_t count = bucket_size(shuffle, bucket), size = shuffle->record_bytes;
    char *arrived = shuffle->memory, *ordered = arrived + count * size;
    FAROUT_TRY(transfer(shuffle, bucket, arrived, false, error));
    for (size_t i = 0; i < count; i++, arrived += size) {
        uint32_t within;
        memcpy(&within, arrived + size - sizeof within, sizeof within);
        if (within >= count)
            return FAROUT_FAIL(error, FAROUT_ERROR_IO, "%s changed while it was being written",
                               shuffle->name);
        seal_record(memcpy(ordered + within * size, arrived, size), size,
                    (int64_t)(bucket * shuffle->bucket_records + within));
        if (i % 65536 == 0)
            FAROUT_TRY(farout_monitor_check(shuffle->job->monitor, error));
    }
    farout_monitor_advance(shuffle->job->monitor, (int64_t)count);
    return transfer(shuffle, bucket, ordered, true, error);
}

farout_status farout_shuffle_finish(struct shuffle *shuffle, farout_error *error)
{
    farout_monitor_phase(shuffle->job->monitor, "ordering rows", "rows", (int64_t)shuffle->count);
    for (size_t bucket = 0; bucket < shuffle->buckets; bucket++)
        FAROUT_TRY(order_bucket(shuffle, bucket, error));
    return FAROUT_OK;
}
