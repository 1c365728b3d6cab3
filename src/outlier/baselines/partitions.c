/* Divisive clustering: k-means on a sample places a few centres, and each row joins the nearest.
 * Only speed depends on how well that goes, so rows that will not separate are just halved. */
#include "outlier/baselines/partitions.h"

#include "metric/euclidean.h"

#include <string.h>

enum { FANOUT = 4, ITERATIONS = 5, TRAINING_ROWS = 512, MAX_DEPTH = 32, TASK_ROWS = 4096 };

struct division {
    struct rig *rig;
    size_t most_rows, columns, row_bytes;
    char *values;
    int64_t *rows;
    uint32_t *order, *spare; /* positions, partition by partition */
    uint8_t *labels;
    bool *starts;           /* by index into `order` */
    double *centres, *sums; /* [column][FANOUT], so that all the centres advance together */
    size_t first, count;    /* of `order`: the part being split */
    size_t partitions;
};

static const void *row_at(const struct division *division, size_t index)
{
    return division->values + division->order[index] * division->row_bytes;
}

static double value_of(const struct division *division, size_t index, size_t column)
{
    return value_at(row_at(division, index), division->rig->table.shape.type, column);
}

static uint8_t nearest_centre(const struct division *division, size_t index)
{
    double squares[FANOUT] = {0};
    for (size_t j = 0; j < division->columns; j++) {
        double value = value_of(division, index, j);
        for (size_t c = 0; c < FANOUT; c++) {
            double difference = value - division->centres[j * FANOUT + c];
            squares[c] += difference * difference;
        }
    }
    uint8_t best = 0;
    for (size_t c = 1; c < FANOUT; c++)
        best = squares[c] < squares[best] ? (uint8_t)c : best;
    return best;
}

/* Member `index` of a sample of the part. */
static size_t sampled(const struct division *division, size_t sample, size_t index)
{
    return division->first +
           sample_member(division->count, sample, index, division->rig->table.seed);
}

static void train(const struct division *division)
{
    size_t columns = division->columns, sample = min_size(division->count, TRAINING_ROWS);
    for (size_t c = 0; c < FANOUT; c++)
        for (size_t j = 0; j < columns; j++)
            division->centres[j * FANOUT + c] =
                value_of(division, sampled(division, sample, c * sample / FANOUT), j);
    for (size_t iteration = 0; iteration < ITERATIONS; iteration++) {
        size_t members[FANOUT] = {0};
        memset(division->sums, 0, columns * FANOUT * sizeof *division->sums);
        for (size_t i = 0; i < sample; i++) {
            size_t index = sampled(division, sample, i), c = nearest_centre(division, index);
            members[c]++;
            for (size_t j = 0; j < columns; j++)
                division->sums[j * FANOUT + c] += value_of(division, index, j);
        }
        for (size_t i = 0; i < columns * FANOUT; i++)
            if (members[i % FANOUT] > 0)
                division->centres[i] = division->sums[i] / (double)members[i % FANOUT];
    }
}

static farout_status label_rows(void *context, size_t task, size_t worker, farout_error *error)
{
    (void)worker, (void)error;
    const struct division *division = context;
    size_t end = division->first + min_size((task + 1) * TASK_ROWS, division->count);
    for (size_t index = division->first + task * TASK_ROWS; index < end; index++) {
        __builtin_prefetch(row_at(division, min_size(index + 8, end - 1)));
        division->labels[index] = nearest_centre(division, index);
    }
    return FAROUT_OK;
}

/* Sorts the part by nearest centre, and gives how many rows each has. */
static farout_status comm(struct division *division, size_t *sizes, farout_error *error)
{
    size_t first = division->first, count = division->count, next[FANOUT] = {first};
    train(division);
    FAROUT_TRY(farout_workers_run(division->rig->job.workers, divide_up(count, TASK_ROWS),
                                  label_rows, division, error));
    for (size_t index = first; index < first + count; index++)
        sizes[division->labels[index]]++;
    for (size_t c = 1; c < FANOUT; c++)
        next[c] = next[c - 1] + sizes[c - 1];
    for (size_t index = first; index < first + count; index++)
        division->spare[next[division->labels[index]]++] = division->order[index];
    memcpy(division->order + first, division->spare + first, count * sizeof *division->order);
    return FAROUT_OK;
}

static farout_status split(struct division *division, size_t first, size_t count, size_t depth,
                           farout_error *error)
{
    if (count <= division->most_rows) {
        division->starts[first] = true;
        division->partitions++;
        return FAROUT_OK;
    }
    size_t sizes[FANOUT] = {0};
    division->first = first;
    division->count = count;
    if (depth < MAX_DEPTH)
        FAROUT_TRY(comm(division, sizes, error));
    for (size_t c = 0; c < FANOUT; c++)
        if (sizes[c] == count || depth >= MAX_DEPTH) {
            FAROUT_TRY(split(division, first, count / 2, depth + 1, error));
            return split(division, first + count / 2, count - count / 2, depth + 1, error);
        }
    for (size_t c = 0; c < FANOUT; first += sizes[c++])
        if (sizes[c] > 0)
            FAROUT_TRY(split(division, first, sizes[c], depth + 1, error));
    return FAROUT_OK;
}

static farout_status read_rows(void *context, size_t task, size_t lane, farout_error *error)
{
    const struct division *division = context;
    struct rig *rig = division->rig;
    size_t first = task * TASK_ROWS;
    struct piece piece = {.lane = lane,
                          .count = min_size(TASK_ROWS, (size_t)rig->table.shape.positions - first),
                          .values = division->values + first * division->row_bytes,
                          .rows = division->rows + first};
    farout_monitor_advance(rig->job.monitor, (int64_t)piece.count);
    return farout_itinerary_read(&rig->table, first, &piece, error);
}

static farout_status read_table(struct division *division, farout_error *error)
{
    const struct rig *rig = division->rig;
    struct budget *budget = rig->job.budget;
    size_t positions = (size_t)rig->table.shape.positions;
    /* The rows are held as read, and again by the devices, with a 16-bit copy. */
    size_t needed = positions * (2 * division->row_bytes + 2 * division->columns + 48);
    if (needed > farout_budget_available(budget) || positions > MAX_BLOCK_ROWS)
        return FAROUT_FAIL(error, FAROUT_ERROR_MEMORY,
                           "--algorithm %s keeps the whole table in memory, which takes at least "
                           "%zu MiB; raise --memory",
                           rig->question->stats->algorithm, divide_up(needed, MIB));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, division->values, positions * division->row_bytes, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, division->rows, positions, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, division->order, positions, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, division->spare, positions, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, division->labels, positions, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, division->starts, positions, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, division->centres, division->columns * FANOUT, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, division->sums, division->columns * FANOUT, error));
    farout_monitor_phase(rig->job.monitor, "reading", "rows", (int64_t)positions);
    FAROUT_TRY(farout_workers_run(rig->job.workers, divide_up(positions, TASK_ROWS), read_rows,
                                  division, error));
    for (size_t position = 0, index = 0; position < positions; position++)
        if (division->rows[position] != NO_ROW)
            division->order[index++] = (uint32_t)position;
    return FAROUT_OK;
}

static farout_status copy_rows(void *context, size_t first, const struct piece *piece,
                               farout_error *error)
{
    (void)error;
    const struct division *division = context;
    for (size_t i = 0; i < piece->count; i++) {
        memcpy((char *)piece->values + i * division->row_bytes, row_at(division, first + i),
               division->row_bytes);
        piece->rows[i] = division->rows[division->order[first + i]];
    }
    return FAROUT_OK;
}

static void measure(const struct division *division, size_t first, struct partition *partition)
{
    double *low = partition->low, *high = partition->high, share = 1 / (double)partition->count;
    for (size_t j = 0; j < division->columns; j++)
        low[j] = high[j] = value_of(division, first, j);
    for (size_t index = first; index < first + partition->count; index++)
        for (size_t j = 0; j < division->columns; j++) {
            double value = value_of(division, index, j);
            low[j] = min_real(low[j], value);
            high[j] = max_real(high[j], value);
            partition->mean[j] += value * share;
        }
    partition->diagonal = euclidean(low, high, FAROUT_FLOAT64, division->columns);
}

/* Makes a partition of the run of `order` that starts at `first`. */
static farout_status settle(struct division *division, size_t first, struct partition *partition,
                            farout_error *error)
{
    size_t end = first + 1;
    while (end < (size_t)division->rig->table.shape.rows && !division->starts[end])
        end++;
    partition->count = end - first;
    FAROUT_TRY(farout_rig_new_device(division->rig, &partition->device, error));
    FAROUT_TRY(partition->device->ops->reserve(partition->device, 1, partition->count, error));
    FAROUT_TRY(farout_loader_once(partition->device, (struct row_source){copy_rows, division},
                                  first, partition->count, error));
    measure(division, first, partition);
    farout_monitor_advance(division->rig->job.monitor, (int64_t)partition->count);
    return FAROUT_OK;
}

static farout_status divide(struct division *division, struct partitions *partitions,
                            farout_error *error)
{
    const struct rig *rig = division->rig;
    FAROUT_TRY(read_table(division, error));
    farout_monitor_phase(rig->job.monitor, "partitioning", "rows", rig->table.shape.rows);
    FAROUT_TRY(split(division, 0, (size_t)rig->table.shape.rows, 0, error));
    size_t count = division->partitions, columns = division->columns;
    FAROUT_TRY(FAROUT_ALLOCATE(rig->job.budget, partitions->vectors, 3 * columns * count, error));
    FAROUT_TRY(FAROUT_ALLOCATE(rig->job.budget, partitions->all, count, error));
    partitions->count = count;
    for (size_t i = 0, first = 0; i < count; i++) {
        struct partition *partition = &partitions->all[farout_permute(i, count, rig->table.seed)];
        partition->low = partitions->vectors + 3 * columns * i;
        partition->high = partition->low + columns;
        partition->mean = partition->high + columns;
        FAROUT_TRY(settle(division, first, partition, error));
        first += partition->count;
    }
    return FAROUT_OK;
}

farout_status farout_partitions_open(struct partitions *partitions, struct rig *rig,
                                     size_t most_rows, farout_error *error)
{
    const struct table_shape *shape = &rig->table.shape;
    struct division division = {.rig = rig,
                                .most_rows = most_rows,
                                .columns = shape->columns,
                                .row_bytes = shape->columns * type_bytes(shape->type)};
    *partitions = (struct partitions){0};
    farout_status status = divide(&division, partitions, error);
    void *held[] = {division.values, division.rows,   division.order,   division.spare,
                    division.labels, division.starts, division.centres, division.sums};
    for (size_t i = 0; i < COUNT_OF(held); i++)
        farout_release(held[i]);
    return status;
}

void farout_partitions_close(struct partitions *partitions, struct search_stats *stats)
{
    stats->blocks = (int64_t)partitions->count;
    for (size_t i = 0; i < partitions->count; i++)
        farout_loader_retire(NULL, partitions->all[i].device, stats);
    farout_release(partitions->all);
    farout_release(partitions->vectors);
}
