/* Counts equal rows in a sample by their hashes. A sample misses some of a row's copies, so for a
 * larger table the fraction reported errs on the low side. */
#include "metric/euclidean.h"
#include "outlier/request.h"

enum { RUNS = 64, MOST_BYTES = 1 << 20, MOST_ROWS = 1 << 14, NOTABLE_PERCENT = 10 };

struct tally {
    uint64_t hash;
    size_t count;
};

struct sample {
    size_t run_rows, rows, slots;
    char *values;
    int64_t *numbers;
    uint64_t *hashes;
    struct tally *tallies;
};

static uint64_t hash_row(const struct sample *sample, const struct table_shape *shape, size_t index)
{
    uint64_t hash = 0;
    for (size_t j = 0; j < shape->columns; j++) {
        double value = value_at(sample->values, shape->type, index * shape->columns + j) + 0.0;
        hash += random_bits(double_bits(value) ^ j * 0xd1342543de82ef95U);
    }
    return hash;
}

static void count_hash(struct sample *sample, uint64_t hash)
{
    size_t slot = hash % sample->slots;
    while (sample->tallies[slot].count > 0 && sample->tallies[slot].hash != hash)
        slot = (slot + 1) % sample->slots;
    sample->tallies[slot].hash = hash;
    sample->tallies[slot].count++;
}

static farout_status hash_runs(struct table *table, struct sample *sample, farout_error *error)
{
    struct table_shape shape = farout_table_shape(table);
    struct shard shard = farout_table_shard(table);
    size_t positions = (size_t)shard.all_positions;
    for (size_t run = 0; run < RUNS; run++) {
        size_t first = part_start(positions, RUNS, run);
        size_t count = min_size(part_start(positions, RUNS, run + 1) - first, sample->run_rows);
        struct range held = overlap((struct range){0, shape.positions},
                                    (int64_t)first - shard.origin, (int64_t)count);
        count = (size_t)range_length(held);
        FAROUT_TRY(
            farout_table_read(table, 0, held.first, count, sample->values, sample->numbers, error));
        for (size_t i = 0; i < count; i++)
            if (sample->numbers[i] != NO_ROW)
                sample->hashes[sample->rows++] = hash_row(sample, &shape, i);
    }
    return farout_comm_concatenate(shard.comm, sample->hashes, &sample->rows,
                                   sizeof *sample->hashes, error);
}

static farout_status count_sample(struct job *job, struct table *table, struct sample *sample,
                                  farout_error *error)
{
    struct table_shape shape = farout_table_shape(table);
    size_t row_bytes = shape.columns * type_bytes(shape.type);
    size_t affordable = farout_budget_available(job->budget) / 8 / sizeof *sample->tallies;
    sample->run_rows =
        divide_up(min_size(min_size(MOST_BYTES / row_bytes, MOST_ROWS), affordable) + 1, RUNS);
    FAROUT_TRY(farout_comm_size(job->comm, REDUCE_MIN, &sample->run_rows, error));
    sample->slots = 2 * RUNS * sample->run_rows;
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, sample->values, sample->run_rows * row_bytes, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, sample->numbers, sample->run_rows, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, sample->tallies, sample->slots, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, sample->hashes, RUNS * sample->run_rows, error));
    FAROUT_TRY(hash_runs(table, sample, error));
    for (size_t i = 0; i < sample->rows; i++)
        count_hash(sample, sample->hashes[i]);
    return FAROUT_OK;
}

farout_status farout_notice_duplicates(const struct outlier_request *request, farout_error *error)
{
    struct job *job = request->job;
    size_t k = request->goal.k;
    if (!job->callbacks->notice)
        return FAROUT_OK;
    struct sample sample = {0};
    farout_status status = count_sample(job, request->table, &sample, error);
    size_t copied = 0;
    for (size_t i = 0; status == FAROUT_OK && i < sample.slots; i++)
        copied += sample.tallies[i].count > k ? sample.tallies[i].count : 0;
    if (copied > 0 && 100 * copied >= NOTABLE_PERCENT * sample.rows)
        farout_monitor_notice(
            job->monitor,
            "%zu%% of %s have %zu or more duplicates, so they score 0 and "
            "cannot be outliers; a larger -k sees past small groups of copies",
            100 * copied / sample.rows,
            (int64_t)sample.rows == request->shape.rows ? "the rows" : "a sample of the rows", k);
    farout_release(sample.values);
    farout_release(sample.numbers);
    farout_release(sample.hashes);
    farout_release(sample.tallies);
    return status;
}
