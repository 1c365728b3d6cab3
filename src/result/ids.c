/* Keeps ids as a sequence of (length, bytes). They go to a spill buffer in chunks of whole entries,
 * each after its size, so that one read serves many entries. */
#include "result/ids.h"

#include "table/state.h"

#include <stdlib.h>

enum { CHUNK_BYTES = 16 * KIB, MEMORY_BYTES = 64 * KIB };

farout_status farout_ids_new(const struct table *table, size_t first_id, size_t columns,
                             struct ids **out, farout_error *error)
{
    struct ids *ids = *out = calloc(1, sizeof *ids + columns * sizeof *ids->data);
    if (!ids)
        return FAROUT_FAIL_MEMORY(error);
    ids->first_id = first_id;
    ids->columns = columns;
    farout_spill_start(&ids->chunks, table->job, MEMORY_BYTES);
    FAROUT_TRY(FAROUT_ALLOCATE(table->job->budget, ids->notations, columns, error));
    for (size_t id = 0; id < columns; id++)
        ids->notations[id] = farout_table_id_notation(table, 0, first_id + id);
    return FAROUT_OK;
}

void farout_ids_free(struct ids *ids)
{
    if (!ids)
        return;
    farout_spill_end(&ids->chunks);
    farout_release(ids->chunk.bytes);
    farout_release(ids->notations);
    free(ids);
}

/* ---- Adding ---- */

farout_status farout_ids_flush(struct ids *ids, farout_error *error)
{
    size_t size = ids->chunk.length;
    ids->chunk.length = 0;
    FAROUT_TRY(farout_spill_append(&ids->chunks, &size, sizeof size, error));
    return farout_spill_append(&ids->chunks, ids->chunk.bytes, size, error);
}

static farout_status add_row(struct ids *ids, struct table *table, int64_t row, farout_error *error)
{
    struct budget *budget = table->job->budget;
    for (size_t id = 0; id < ids->columns; id++) {
        const char *text;
        size_t length;
        FAROUT_TRY(farout_table_id(table, row, ids->first_id + id, &text, &length, error));
        FAROUT_TRY(farout_buffer_append(&ids->chunk, budget, &length, sizeof length, error));
        FAROUT_TRY(farout_buffer_append(&ids->chunk, budget, text, length, error));
    }
    return FAROUT_OK;
}

/* Adds again the chunk's last entry, which begins at `start`. */
static farout_status repeat_row(struct ids *ids, struct budget *budget, size_t start,
                                farout_error *error)
{
    size_t size = ids->chunk.length - start;
    FAROUT_TRY(farout_buffer_extend(&ids->chunk, budget, size, error));
    return farout_buffer_append(&ids->chunk, budget, ids->chunk.bytes + start, size, error);
}

/* Each rank fills in the rows that it has, among zeros, so a sum over the ranks has them all. A
 * first round only measures the rows. */
static farout_status append_from_shards(struct ids *ids, struct table *table, const int64_t *rows,
                                        size_t count, farout_error *error)
{
    struct comm *comm = farout_table_shard(table).comm;
    struct buffer *chunk = &ids->chunk;
    int64_t ends[MOST_ENTRIES]; /* of each row, in the chunk */
    for (size_t i = 0; i < count; i++) {
        if (farout_table_has_ids(table, rows[i]))
            FAROUT_TRY(add_row(ids, table, rows[i], error));
        ends[i] = (int64_t)chunk->length;
    }
    FAROUT_TRY(farout_comm_reduce(comm, REDUCE_SUM, ends, count, error));
    size_t words = divide_up((size_t)ends[count - 1], sizeof(int64_t));
    FAROUT_TRY(farout_buffer_reserve(chunk, table->job->budget, words * sizeof(int64_t), 0, error));
    memset(chunk->bytes, 0, words * sizeof(int64_t));
    chunk->length = 0;
    for (size_t i = 0; i < count; i++) {
        if (farout_table_has_ids(table, rows[i]))
            FAROUT_TRY(add_row(ids, table, rows[i], error));
        chunk->length = (size_t)ends[i];
    }
    FAROUT_TRY(farout_comm_reduce(comm, REDUCE_SUM, (int64_t *)chunk->bytes, words, error));
    return farout_ids_flush(ids, error);
}

farout_status farout_ids_append(struct ids *ids, struct table *table, const int64_t *rows,
                                size_t count, farout_error *error)
{
    if (farout_table_shard(table).comm)
        return append_from_shards(ids, table, rows, count, error);
    for (size_t i = 0, last = 0; i < count; i++) {
        size_t start = ids->chunk.length;
        if (i > 0 && rows[i] == rows[i - 1] && start > 0) {
            FAROUT_TRY(repeat_row(ids, table->job->budget, last, error));
        } else {
            FAROUT_TRY(farout_monitor_check(table->job->monitor, error));
            FAROUT_TRY(add_row(ids, table, rows[i], error));
        }
        last = start;
        if (ids->chunk.length >= CHUNK_BYTES)
            FAROUT_TRY(farout_ids_flush(ids, error));
    }
    return FAROUT_OK;
}

/* ---- Reading ---- */

/* The buffer once held each chunk, so it has room. After a failure it holds no entry. */
static farout_status read_chunk(struct ids *ids, farout_error *error)
{
    size_t size;
    int64_t start = ids->next_chunk + (int64_t)sizeof size;
    ids->position = ids->chunk.length = 0;
    FAROUT_TRY(farout_spill_read(&ids->chunks, ids->next_chunk, &size, sizeof size, error));
    FAROUT_TRY(farout_spill_read(&ids->chunks, start, ids->chunk.bytes, size, error));
    ids->chunk.length = size;
    ids->next_chunk = start + (int64_t)size;
    return FAROUT_OK;
}

farout_status farout_ids_read(struct ids *ids, int64_t entry, farout_error *error)
{
    if (entry < ids->next - 1 || ids->chunk.length == 0) {
        ids->next = ids->next_chunk = 0;
        ids->position = ids->chunk.length; /* as if that chunk were used up */
    }
    for (; ids->next <= entry; ids->next++) {
        if (ids->position == ids->chunk.length)
            FAROUT_TRY(read_chunk(ids, error));
        for (union datum *id = ids->data; id < ids->data + ids->columns; id++) {
            memcpy(&id->length, ids->chunk.bytes + ids->position, sizeof id->length);
            id->text = ids->chunk.bytes + ids->position + sizeof id->length;
            ids->position += sizeof id->length + id->length;
        }
    }
    return FAROUT_OK;
}
