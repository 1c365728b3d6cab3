/* The hash is two sums of UMAC's NH function, each folded to 64 bits. Its key is drawn anew for
 * each run, so no table is likelier than another to have unequal rows with the same 128 bits. */
#include "neighbors/row_hashes.h"

#include "base/arena.h"
#include "base/vectors.h"
#include "metric/metric.h"

#include <stdatomic.h>
#include <unistd.h>

enum { SORTER_SHARE = 2, LANES_SHARE = 8, PIECES_PER_TASK = 16 };
#define MOST_LANE_BYTES (256 * KIB)

/* Two unequal rows of length 1 are at distance 0 only if they differ in values below this. */
#define TINY_VALUE 0x1p-400

struct lane {
    char *values;
    int64_t *rows;
    uint64_t *words; /* one row as it is hashed, padded with zeros */
};

struct hashing {
    struct job *job;
    size_t columns, word_count, lane_rows;
    farout_type type; /* in which the rows of both tables are hashed */
    char *memory;
    uint64_t *key; /* `word_count` + 2 */
    struct lane *lanes;
    atomic_bool may_underflow;

    /* The positions being hashed */
    struct table *table;
    uint64_t tag;
    size_t first, count;
    struct row_hash *records;
};

/* ---- One row ---- */

/* Adding 0 makes -0 into 0. */
static ALSO_FOR_AVX2 void copy_words(const void *values, farout_type type, size_t columns,
                                     farout_type hashed_type, void *restrict words)
{
    typedef float __attribute__((may_alias)) narrow;
    typedef double __attribute__((may_alias)) wide;
    if (hashed_type == FAROUT_FLOAT32)
        for (size_t j = 0; j < columns; j++)
            ((narrow *)words)[j] = ((const float *)values)[j] + 0.0F;
    else
        for (size_t j = 0; j < columns; j++)
            ((wide *)words)[j] = value_at(values, type, j) + 0.0;
}

static ALSO_FOR_AVX2 bool has_tiny_value(const double *values, size_t count)
{
    int64_t tiny = 0;
    for (size_t i = 0; i < count; i++)
        tiny |= (fabs(values[i]) < TINY_VALUE) & (values[i] != 0);
    return tiny;
}

static uint64_t fold(__uint128_t sum)
{
    return random_bits(random_bits((uint64_t)(sum >> 64)) ^ (uint64_t)sum);
}

static struct row_hash hash_words(const struct hashing *hashing, const uint64_t *words, int64_t row)
{
    const uint64_t *key = hashing->key;
    __uint128_t first = 0, second = 0;
    for (size_t j = 0; j < hashing->word_count; j += 2) {
        first += (__uint128_t)(words[j] + key[j]) * (words[j + 1] + key[j + 1]);
        second += (__uint128_t)(words[j] + key[j + 2]) * (words[j + 1] + key[j + 3]);
    }
    return (struct row_hash){{fold(first), fold(second)}, (uint64_t)row | hashing->tag};
}

/* ---- A table ---- */

static farout_status hash_piece(struct hashing *hashing, size_t lane, size_t first, size_t count,
                                farout_error *error)
{
    const struct lane *own = &hashing->lanes[lane];
    farout_type type = farout_table_shape(hashing->table).type;
    size_t columns = hashing->columns;
    FAROUT_TRY(farout_table_read(hashing->table, lane, (int64_t)(hashing->first + first), count,
                                 own->values, own->rows, error));
    if (metric_is_angular(hashing->job->metric) &&
        has_tiny_value((const double *)own->values, count * columns))
        hashing->may_underflow = true;
    for (size_t i = 0; i < count; i++) {
        copy_words(own->values + i * columns * type_bytes(type), type, columns, hashing->type,
                   own->words);
        hashing->records[first + i] = hash_words(hashing, own->words, own->rows[i]);
    }
    farout_monitor_advance(hashing->job->monitor, (int64_t)count);
    return FAROUT_OK;
}

static farout_status hash_pieces(void *context, size_t task, size_t lane, farout_error *error)
{
    struct hashing *hashing = context;
    size_t rows = hashing->lane_rows, first = task * PIECES_PER_TASK * rows;
    for (size_t end = min_size(first + PIECES_PER_TASK * rows, hashing->count); first < end;
         first += rows)
        FAROUT_TRY(hash_piece(hashing, lane, first, min_size(rows, end - first), error));
    return FAROUT_OK;
}

/* Returns how many records are left without those of positions that have no row. */
static size_t keep_rows(struct row_hash *records, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        records[kept] = records[i];
        kept += records[i].tagged_row != (uint64_t)NO_ROW;
    }
    return kept;
}

/* The threads write straight into the sorter's buffer. */
static farout_status hash_table(struct hashing *hashing, struct table *table, uint64_t tag,
                                struct sorter *sorter, farout_error *error)
{
    struct sort_buffer *buffer = farout_sorter_buffer(sorter);
    size_t positions = (size_t)farout_table_shape(table).positions;
    hashing->table = table;
    hashing->tag = tag;
    for (hashing->first = 0; hashing->first < positions; hashing->first += hashing->count) {
        if (buffer->count == buffer->capacity)
            FAROUT_TRY(farout_sorter_flush(sorter, error));
        hashing->count = min_size(positions - hashing->first, buffer->capacity - buffer->count);
        hashing->records = (struct row_hash *)buffer->records + buffer->count;
        FAROUT_TRY(farout_workers_run(
            hashing->job->workers, divide_up(hashing->count, PIECES_PER_TASK * hashing->lane_rows),
            hash_pieces, hashing, error));
        buffer->count += keep_rows(hashing->records, hashing->count);
    }
    return FAROUT_OK;
}

/* ---- Both tables ---- */

/* Returns the bytes used. */
static size_t lay_out(struct hashing *hashing, char *memory)
{
    struct arena arena = {memory, 0};
    ARENA_TAKE(&arena, hashing->key, hashing->word_count + 2);
    ARENA_TAKE(&arena, hashing->lanes, hashing->job->threads);
    for (size_t i = 0; i < hashing->job->threads; i++) {
        struct lane unused, *own = hashing->lanes ? &hashing->lanes[i] : &unused;
        ARENA_TAKE(&arena, own->values,
                   hashing->lane_rows * hashing->columns * type_bytes(hashing->type));
        ARENA_TAKE(&arena, own->rows, hashing->lane_rows);
        ARENA_TAKE(&arena, own->words, hashing->word_count);
    }
    return arena.used;
}

static void draw_key(struct hashing *hashing)
{
    uint64_t seed;
    if (getentropy(&seed, sizeof seed) != 0)
        seed = double_bits(farout_clock());
    for (size_t j = 0; j < hashing->word_count + 2; j++)
        hashing->key[j] = random_bits(seed + j);
}

static farout_status start_hashing(struct hashing *hashing, struct tables tables,
                                   farout_error *error)
{
    struct table_shape shape = farout_table_shape(tables.reference);
    struct budget *budget = hashing->job->budget;
    hashing->columns = shape.columns;
    hashing->type =
        shape.type == farout_table_shape(tables.queries).type ? shape.type : FAROUT_FLOAT64;
    size_t row_bytes = shape.columns * type_bytes(hashing->type);
    size_t lane_bytes = min_size(
        farout_budget_available(budget) / LANES_SHARE / hashing->job->threads, MOST_LANE_BYTES);
    hashing->word_count = round_up(divide_up(row_bytes, sizeof(uint64_t)), 2);
    hashing->lane_rows = max_size(lane_bytes / (row_bytes + sizeof(int64_t)), 1);
    FAROUT_TRY(FAROUT_ALLOCATE(budget, hashing->memory, lay_out(hashing, NULL), error));
    lay_out(hashing, hashing->memory);
    draw_key(hashing);
    return FAROUT_OK;
}

static farout_status hash_tables(struct hashing *hashing, struct tables tables,
                                 struct sorter **sorter, farout_error *error)
{
    struct job *job = hashing->job;
    int64_t positions = farout_table_shape(tables.reference).positions +
                        (tables_differ(tables) ? farout_table_shape(tables.queries).positions : 0);
    FAROUT_TRY(start_hashing(hashing, tables, error));
    FAROUT_TRY(farout_triples_new(job, (double)positions, SORTER_SHARE, sorter, error));
    farout_monitor_phase(job->monitor, "finding equal rows", "rows", positions);
    FAROUT_TRY(hash_table(hashing, tables.reference, 0, *sorter, error));
    if (tables_differ(tables))
        FAROUT_TRY(hash_table(hashing, tables.queries, FROM_QUERIES, *sorter, error));
    return farout_sorter_finish(*sorter, error);
}

farout_status farout_row_hashes_find(struct job *job, struct tables tables,
                                     struct row_hashes *hashes, struct search_stats *stats,
                                     farout_error *error)
{
    struct hashing hashing = {.job = job};
    farout_status status = hash_tables(&hashing, tables, &hashes->sorted, error);
    farout_release(hashing.memory);
    FAROUT_TRY(status);
    hashes->may_underflow = hashing.may_underflow;
    stats->passes++;
    stats->spilled_bytes += farout_sorter_spilled_bytes(hashes->sorted);
    return FAROUT_OK;
}
