/* Writes and reads id records. Those of a store may be damaged, so every length is checked. */
#include "source/ids.h"

#include "base/text/utf8.h"
#include "source/part_read.h"

#define CACHE_BYTES (4 * KIB)

farout_status farout_ids_pack(const struct source *source, const struct cells *cells, size_t row,
                              struct buffer *buffer, size_t *used, farout_error *error)
{
    size_t start = *used, end = start + sizeof(uint32_t);
    for (size_t id = 0; id < source->id_count; id++) {
        char digits[NUMBER_TEXT_SIZE];
        struct text text = cell_text(&cells[id], row, digits);
        if (text.length + (end - start) > MAX_LINE_BYTES)
            return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                               "the ids of a row exceed the limit of %zu MiB",
                               MAX_LINE_BYTES / MIB);

        uint32_t length;
        FAROUT_TRY(farout_buffer_reserve(buffer, source->job->budget,
                                         end + sizeof length + UTF8_GROWTH * text.length,
                                         id > 0 ? end : start, error));
        length = (uint32_t)farout_text_to_utf8(text, buffer->bytes + end + sizeof length);
        memcpy(buffer->bytes + end, &length, sizeof length);
        end += sizeof length + length;
    }
    uint32_t size = (uint32_t)(end - start - sizeof size);
    memcpy(buffer->bytes + start, &size, sizeof size);
    *used = end;
    return FAROUT_OK;
}

farout_status farout_ids_store(struct source *source, struct id_rows rows, struct buffer *records,
                               int64_t *offsets, pthread_mutex_t *lock, farout_error *error)
{
    size_t used = 0;
    for (size_t i = 0; i < rows.count; i++) {
        offsets[i] = (int64_t)used;
        FAROUT_TRY(farout_ids_pack(source, rows.cells, rows.first + i, records, &used, error));
    }
    int64_t start;
    pthread_mutex_lock(lock);
    farout_status status = farout_spill_reserve(&source->id_records, used, &start, error);
    pthread_mutex_unlock(lock);
    FAROUT_TRY(status);
    for (size_t i = 0; i < rows.count; i++)
        offsets[i] += start;
    FAROUT_TRY(farout_spill_write(&source->id_records, start, records->bytes, used, error));
    return farout_spill_write(&source->id_index, rows.entry, offsets, rows.count * sizeof *offsets,
                              error);
}

static farout_status damaged(const struct spill_buffer *spill, farout_error *error)
{
    return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s is corrupted: its ids cannot be read",
                       spill->name);
}

static farout_status read_cached(const struct spill_buffer *spill, struct read_cache *cache,
                                 int64_t offset, size_t bytes, const char **data,
                                 farout_error *error)
{
    if (offset < 0 || offset > spill->size || bytes > (size_t)(spill->size - offset))
        return damaged(spill, error);
    *data = farout_spill_view(spill, offset, bytes);
    if (*data)
        return FAROUT_OK;
    if (offset < cache->start || offset + (int64_t)bytes > cache->end || !cache->buffer.bytes) {
        size_t size = clamp_size(CACHE_BYTES, bytes, (size_t)(spill->size - offset));
        cache->end = 0;
        FAROUT_TRY(farout_buffer_reserve(&cache->buffer, spill->job->budget, size, 0, error));
        FAROUT_TRY(farout_spill_read(spill, offset, cache->buffer.bytes, size, error));
        cache->start = offset;
        cache->end = offset + (int64_t)size;
    }
    *data = cache->buffer.bytes + (offset - cache->start);
    return FAROUT_OK;
}

static farout_status find_record(struct source *source, int64_t entry, struct text *record,
                                 farout_error *error)
{
    const char *data;
    int64_t offset;
    uint32_t size;
    FAROUT_TRY(
        read_cached(&source->id_index, &source->index_cache, entry, sizeof offset, &data, error));
    memcpy(&offset, data, sizeof offset);
    FAROUT_TRY(
        read_cached(&source->id_records, &source->record_cache, offset, sizeof size, &data, error));
    memcpy(&size, data, sizeof size);
    FAROUT_TRY(read_cached(&source->id_records, &source->record_cache, offset, sizeof size + size,
                           &data, error));
    *record = (struct text){data + sizeof size, size};
    return FAROUT_OK;
}

farout_status farout_ids_find(struct source *source, int64_t entry, size_t place, struct text *text,
                              farout_error *error)
{
    struct text rest;
    FAROUT_TRY(find_record(source, entry, &rest, error));
    for (size_t i = 0; i <= place; i++) {
        uint32_t length;
        if (rest.length < sizeof length)
            return damaged(&source->id_records, error);
        memcpy(&length, rest.bytes, sizeof length);
        if (length > rest.length - sizeof length)
            return damaged(&source->id_records, error);
        *text = (struct text){rest.bytes + sizeof length, length};
        rest = (struct text){text->bytes + length, rest.length - sizeof length - length};
    }
    return FAROUT_OK;
}

farout_status farout_ids_text(struct source *source, int64_t row, size_t column, struct text *text,
                              farout_error *error)
{
    int64_t position = row - source->origin;
    const struct part *part = farout_source_part(source, position);
    text->bytes = source->id_text;
    if (part->id_index == NO_ID_INDEX || !has_text(&source->columns[column]))
        return farout_part_format(source, part, position, column, &text->length, error);
    int64_t entry = part->id_index + (position - part->first) * (int64_t)sizeof entry;
    return farout_ids_find(source, entry, source->columns[column].text_place, text, error);
}

static void show(struct source *source, size_t column)
{
    size_t id = 0, *ids = source->ids;
    while (id < source->id_count && ids[id] != column)
        id++;
    if (id < source->shown_ids)
        return;
    source->id_count += id == source->id_count;
    if (source->label != NO_COLUMN && source->label >= source->shown_ids)
        source->label++;
    memmove(ids + source->shown_ids + 1, ids + source->shown_ids,
            (id - source->shown_ids) * sizeof *ids);
    ids[source->shown_ids++] = column;
    source->columns[column].roles &= ~(unsigned)ROLE_CAPTION;
}

void farout_ids_show_semantic(struct source *source)
{
    for (size_t c = 0; c < source->file_columns; c++)
        if (source->columns[c].semantic_type)
            show(source, c);
}
