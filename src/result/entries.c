/* A view of the ids or of the extra columns shares their stored bytes, and has its own buffer. */
#include "result/entries.h"

#include "base/numbers.h"

void farout_entry_reader_start(struct entry_reader *reader, const farout_result *result)
{
    *reader = (struct entry_reader){.result = result, .extra = result->extra};
    memcpy(reader->ids, result->ids, sizeof reader->ids);
}

static farout_status view_ids(const struct ids *ids, struct budget *budget, struct ids **view,
                              farout_error *error)
{
    *view = farout_allocate(budget, 1, sizeof *ids + ids->columns * sizeof *ids->data, error);
    if (!*view)
        return FAROUT_ERROR_MEMORY;
    (*view)->columns = ids->columns;
    (*view)->chunks = ids->chunks;
    return farout_buffer_reserve(&(*view)->chunk, budget, ids->chunk.capacity, 0, error);
}

static farout_status view_extra(const struct extra_columns *extra, struct budget *budget,
                                struct extra_columns **view, farout_error *error)
{
    FAROUT_TRY(FAROUT_ALLOCATE(budget, *view, 1, error));
    **view = *extra;
    (*view)->text = (struct buffer){0};
    return farout_buffer_reserve(&(*view)->text, budget, extra->text.capacity, 0, error);
}

farout_status farout_entry_reader_start_apart(struct entry_reader *reader,
                                              const farout_result *result, farout_error *error)
{
    struct budget *budget = result->job.budget;
    *reader = (struct entry_reader){.result = result};
    for (size_t i = 0; i < ID_SOURCES; i++)
        if (result->ids[i])
            FAROUT_TRY(view_ids(result->ids[i], budget, &reader->ids[i], error));
    return result->extra ? view_extra(result->extra, budget, &reader->extra, error) : FAROUT_OK;
}

void farout_entry_reader_end(struct entry_reader *reader)
{
    for (size_t i = 0; i < ID_SOURCES; i++) {
        if (reader->ids[i])
            farout_release(reader->ids[i]->chunk.bytes);
        farout_release(reader->ids[i]);
    }
    if (reader->extra)
        farout_release(reader->extra->text.bytes);
    farout_release(reader->extra);
}

farout_status farout_entry_read(struct entry_reader *reader, int64_t entry, union datum *data,
                                farout_error *error)
{
    const farout_result *result = reader->result;
    size_t index = (size_t)entry % MOST_ENTRIES, width = result->kind.width;
    if (index == 0) {
        size_t count = min_size((size_t)(result->count - entry), MOST_ENTRIES);
        FAROUT_TRY(result->kind.read(result->content, entry, count, reader->own, error));
    }
    data = mempcpy(data, reader->own + index * width, width * sizeof *data);
    for (size_t i = 0; i < ID_SOURCES; i++) {
        struct ids *ids = reader->ids[i];
        if (!ids)
            continue;
        FAROUT_TRY(farout_ids_read(ids, entry, error));
        data = mempcpy(data, ids->data, ids->columns * sizeof *data);
    }
    if (reader->extra)
        return farout_extra_columns_read(reader->extra, entry, 0, reader->extra->width, data,
                                         error);
    return FAROUT_OK;
}
