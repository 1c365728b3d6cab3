/* Keeps ids as a sequence of (length, bytes), in a small buffer or, past that, in a temporary file.
 */
#include "result/ids.h"

#include "base/numbers.h"
#include "io/file.h"
#include "io/spill/file.h"
#include "table/state.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BUFFER_SIZE = 64 * 1024 };

struct ids {
    size_t columns;
    enum notation *notations;
    int file;         /* -1 while everything is in the buffer */
    int64_t size;     /* of the whole sequence */
    int64_t position; /* of the next byte to read */
    int64_t next;     /* the entry that starts there */

    char *buffer; /* holds bytes [first, first + held) of the sequence */
    int64_t first;
    size_t held;

    char *row; /* the texts last read */
    size_t longest_row;
    union datum data[]; /* and where each lies */
};

static farout_status spill(struct ids *ids, const struct job *job, farout_error *error)
{
    if (ids->file < 0)
        FAROUT_TRY(farout_spill_file(job, &ids->file, error));
    FAROUT_TRY(
        farout_file_write(ids->file, TEMPORARY_FILE, ids->first, ids->buffer, ids->held, error));
    ids->first += (int64_t)ids->held;
    ids->held = 0;
    return FAROUT_OK;
}

static farout_status append(struct ids *ids, const struct job *job, const void *bytes, size_t count,
                            farout_error *error)
{
    for (size_t done = 0; done < count;) {
        if (ids->held == BUFFER_SIZE)
            FAROUT_TRY(spill(ids, job, error));
        size_t part = min_size(count - done, BUFFER_SIZE - ids->held);
        memcpy(ids->buffer + ids->held, (const char *)bytes + done, part);
        ids->held += part;
        done += part;
    }
    ids->size += (int64_t)count;
    return FAROUT_OK;
}

static farout_status append_row(struct ids *ids, const struct job *job, struct table *table,
                                int64_t row, farout_error *error)
{
    size_t total = 0;
    for (size_t id = 0; id < ids->columns; id++) {
        const char *text;
        size_t length;
        FAROUT_TRY(farout_table_id(table, row, id, &text, &length, error));
        FAROUT_TRY(append(ids, job, &length, sizeof length, error));
        FAROUT_TRY(append(ids, job, text, length, error));
        total += length;
    }
    ids->longest_row = max_size(ids->longest_row, total);
    return FAROUT_OK;
}

/* Lays out a row's ids as append_row does, if `to` is not NULL, and adds their size to `*size`. */
static farout_status pack_row(struct table *table, int64_t row, char *to, int64_t *size,
                              farout_error *error)
{
    for (size_t id = 0; farout_table_has_ids(table, row) && id < farout_table_id_count(table);
         id++) {
        const char *text;
        size_t length;
        FAROUT_TRY(farout_table_id(table, row, id, &text, &length, error));
        if (to)
            to = mempcpy(mempcpy(to, &length, sizeof length), text, length);
        *size += (int64_t)(sizeof length + length);
    }
    return FAROUT_OK;
}

/* Each rank fills in the rows that it has, among zeros, so a sum over the ranks has them all. */
static farout_status append_from_shards(struct ids *ids, const struct job *job, struct table *table,
                                        const int64_t *rows, size_t count, farout_error *error)
{
    struct comm *comm = farout_table_shard(table).comm;
    int64_t sizes[MOST_ENTRIES] = {0}, *words;
    for (size_t i = 0; i < count; i++)
        FAROUT_TRY(pack_row(table, rows[i], NULL, &sizes[i], error));
    FAROUT_TRY(farout_comm_reduce(comm, REDUCE_SUM, sizes, count, error));
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        total += (size_t)sizes[i];
        ids->longest_row = max_size(ids->longest_row, (size_t)sizes[i]);
    }
    size_t word_count = divide_up(total, sizeof *words);
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, words, word_count, error));
    farout_status status = FAROUT_OK;
    for (size_t i = 0, done = 0; i < count && status == FAROUT_OK; done += (size_t)sizes[i++])
        status = pack_row(table, rows[i], (char *)words + done, &(int64_t){0}, error);
    if (status == FAROUT_OK)
        status = farout_comm_reduce(comm, REDUCE_SUM, words, word_count, error);
    if (status == FAROUT_OK)
        status = append(ids, job, words, total, error);
    farout_release(words);
    return status;
}

farout_status farout_ids_new(const struct table *table, struct ids **out, farout_error *error)
{
    size_t columns = farout_table_id_count(table);
    struct ids *ids = *out = calloc(1, sizeof *ids + columns * sizeof *ids->data);
    if (!ids)
        return FAROUT_FAIL_MEMORY(error);
    ids->columns = columns;
    ids->file = -1;
    FAROUT_TRY(FAROUT_ALLOCATE(table->job->budget, ids->buffer, BUFFER_SIZE, error));
    FAROUT_TRY(FAROUT_ALLOCATE(table->job->budget, ids->notations, columns, error));
    for (size_t id = 0; id < columns; id++)
        ids->notations[id] = farout_table_id_notation(table, 0, id);
    return FAROUT_OK;
}

farout_status farout_ids_append(struct ids *ids, struct table *table, const int64_t *rows,
                                size_t count, farout_error *error)
{
    if (farout_table_shard(table).comm)
        return append_from_shards(ids, table->job, table, rows, count, error);
    for (size_t i = 0; i < count; i++) {
        FAROUT_TRY(farout_monitor_check(table->job->monitor, error));
        FAROUT_TRY(append_row(ids, table->job, table, rows[i], error));
    }
    return FAROUT_OK;
}

farout_status farout_ids_finish(struct ids *ids, const struct table *table, farout_error *error)
{
    if (ids->file >= 0)
        FAROUT_TRY(spill(ids, table->job, error));
    return FAROUT_ALLOCATE(table->job->budget, ids->row, ids->longest_row + 1, error);
}

size_t farout_ids_columns(const struct ids *ids)
{
    return ids ? ids->columns : 0;
}

void farout_ids_free(struct ids *ids)
{
    if (!ids)
        return;
    if (ids->file >= 0)
        close(ids->file);
    farout_release(ids->buffer);
    farout_release(ids->row);
    farout_release(ids->notations);
    free(ids);
}

enum notation farout_ids_notation(const struct ids *ids, size_t column)
{
    return ids->notations[column];
}

static farout_status read_bytes(struct ids *ids, void *bytes, size_t count, farout_error *error)
{
    for (size_t done = 0; done < count;) {
        if (ids->position < ids->first || ids->position >= ids->first + (int64_t)ids->held) {
            size_t wanted = min_size((size_t)(ids->size - ids->position), BUFFER_SIZE);
            ids->first = ids->position;
            ids->held = 0;
            FAROUT_TRY(farout_file_read(ids->file, TEMPORARY_FILE, ids->first, ids->buffer, wanted,
                                        error));
            ids->held = wanted;
        }
        size_t offset = (size_t)(ids->position - ids->first);
        size_t part = min_size(count - done, ids->held - offset);
        memcpy((char *)bytes + done, ids->buffer + offset, part);
        ids->position += (int64_t)part;
        done += part;
    }
    return FAROUT_OK;
}

static farout_status read_row(struct ids *ids, farout_error *error)
{
    char *text = ids->row;
    for (size_t id = 0; id < ids->columns; id++) {
        size_t length;
        FAROUT_TRY(read_bytes(ids, &length, sizeof length, error));
        FAROUT_TRY(read_bytes(ids, text, length, error));
        ids->data[id] = (union datum){.text = text, .length = length};
        text += length;
    }
    return FAROUT_OK;
}

farout_status farout_ids_read(struct ids *ids, int64_t entry, const union datum **data,
                              farout_error *error)
{
    if (entry < ids->next - 1)
        ids->position = ids->next = 0;
    for (; ids->next <= entry; ids->next++) {
        farout_status status = read_row(ids, error);
        if (status != FAROUT_OK) {
            ids->position = ids->next = 0;
            return status;
        }
    }
    *data = ids->data;
    return FAROUT_OK;
}

farout_status farout_ids_put_json(struct ids *ids, const struct field *fields, int64_t entry,
                                  struct json *json, farout_error *error)
{
    const union datum *data;
    FAROUT_TRY(farout_ids_read(ids, entry, &data, error));
    farout_json_object(json, NULL);
    for (size_t id = 0; id < ids->columns; id++)
        farout_json_text(json, fields[id].name, datum_text(data[id]));
    farout_json_end(json);
    return FAROUT_OK;
}

int64_t farout_ids_spilled_bytes(const struct ids *ids)
{
    return ids->file < 0 ? 0 : ids->size;
}
