/* Permutes a table's runs by arithmetic alone. A last, shorter run stays last. */
#include "outlier/baselines/scan_order.h"

#include "metric/euclidean.h"

enum { RUNS = 1 << 14, LEAST_RUN_ROWS = 8, MOST_RUN_ROWS = 1 << 14, ROUNDS = 4 };

void farout_scan_order_start(struct scan_order *order, struct table *table, uint64_t seed)
{
    struct table_shape shape = farout_table_shape(table);
    *order = (struct scan_order){
        .table = table,
        .shape = shape,
        .run_rows = clamp_size((size_t)shape.positions / RUNS, LEAST_RUN_ROWS, MOST_RUN_ROWS),
        .seed = random_bits(seed)};
}

/* A Feistel network permutes the numbers of an even count of bits. Applying it until the result is
 * in range permutes those below `count`. */
size_t farout_permute(size_t index, size_t count, uint64_t seed)
{
    size_t half = divide_up((size_t)(64 - __builtin_clzll(count)), 2);
    uint64_t mask = ((uint64_t)1 << half) - 1;
    do {
        for (uint64_t round = 0; round < ROUNDS; round++) {
            uint64_t high = index >> half, low = index & mask;
            index = low << half | (high ^ (random_bits(seed + low * ROUNDS + round) & mask));
        }
    } while (index >= count);
    return index;
}

farout_status farout_scan_order_read(void *context, size_t first, const struct piece *piece,
                                     farout_error *error)
{
    struct scan_order *order = context;
    size_t length = order->run_rows, runs = (size_t)order->shape.positions / length;
    size_t row_bytes = order->shape.columns * type_bytes(order->shape.type);
    for (size_t done = 0, count; done < piece->count; done += count) {
        size_t run = (first + done) / length, offset = (first + done) % length;
        size_t start = (run < runs ? farout_permute(run, runs, order->seed) : run) * length;
        count = min_size(length - offset, piece->count - done);
        FAROUT_TRY(farout_table_read(order->table, piece->lane, (int64_t)(start + offset), count,
                                     (char *)piece->values + done * row_bytes, piece->rows + done,
                                     error));
    }
    order->positions_read += (int64_t)piece->count;
    return FAROUT_OK;
}
