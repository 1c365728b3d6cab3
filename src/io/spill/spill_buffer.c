/* A spill buffer's memory comes in segments of growing size, so no byte is ever moved. */
#include "io/spill/spill_buffer.h"

#include "base/numbers.h"
#include "io/file.h"
#include "io/spill/file.h"

#include <string.h>
#include <unistd.h>

#define SMALLEST_SEGMENT (16 * KIB)

void farout_spill_start(struct spill_buffer *buffer, struct job *job, size_t allowance)
{
    *buffer = (struct spill_buffer){
        .job = job, .name = TEMPORARY_FILE, .allowance = allowance, .file = -1};
}

void farout_spill_end(struct spill_buffer *buffer)
{
    for (size_t i = 0; i < buffer->segment_count; i++)
        farout_release(buffer->segments[i].bytes);
    if (buffer->name && buffer->file >= 0)
        close(buffer->file);
}

static int64_t in_file(const struct spill_buffer *buffer, int64_t offset)
{
    return buffer->file_start + offset - spill_memory_end(buffer);
}

static bool add_segment(struct spill_buffer *buffer, size_t wanted)
{
    int64_t start = spill_memory_end(buffer);
    size_t size = max_size(max_size(wanted, (size_t)start / 2), SMALLEST_SEGMENT);
    size = min_size(size, buffer->allowance);
    if (size < SMALLEST_SEGMENT || buffer->segment_count == SPILL_SEGMENTS)
        return false;
    char *bytes = farout_allocate(buffer->job->budget, size, 1, NULL);
    if (!bytes)
        return false;
    buffer->allowance -= size;
    buffer->segments[buffer->segment_count] = (struct segment){bytes, start, start + (int64_t)size};
    buffer->segment_count++;
    return true;
}

farout_status farout_spill_reserve(struct spill_buffer *buffer, size_t bytes, int64_t *offset,
                                   farout_error *error)
{
    *offset = buffer->size;
    int64_t size = buffer->size + (int64_t)bytes;
    while (buffer->file < 0 && size > spill_memory_end(buffer))
        if (!add_segment(buffer, (size_t)(size - spill_memory_end(buffer))))
            FAROUT_TRY(farout_spill_file(buffer->job, &buffer->file, error));
    buffer->size = size;
    return FAROUT_OK;
}

/* Returns the memory at `offset`, and cuts `*bytes` to what is contiguous there. Returns NULL if
 * that offset is in the file. */
static char *locate(const struct spill_buffer *buffer, int64_t offset, size_t *bytes)
{
    for (size_t i = 0, count = buffer->segment_count; i < count; i++) {
        const struct segment *segment = &buffer->segments[i];
        if (offset < segment->end) {
            *bytes = min_size(*bytes, (size_t)(segment->end - offset));
            return segment->bytes + (offset - segment->start);
        }
    }
    return NULL;
}

char *farout_spill_view(const struct spill_buffer *buffer, int64_t offset, size_t bytes)
{
    size_t together = bytes;
    char *memory = locate(buffer, offset, &together);
    return together == bytes ? memory : NULL;
}

farout_status farout_spill_write(struct spill_buffer *buffer, int64_t offset, const void *data,
                                 size_t bytes, farout_error *error)
{
    for (size_t done = 0, size; done < bytes; done += size, offset += (int64_t)size) {
        size = bytes - done;
        const char *from = (const char *)data + done;
        char *memory = locate(buffer, offset, &size);
        if (!memory)
            return farout_file_write(buffer->file, buffer->name, in_file(buffer, offset), from,
                                     size, error);
        memcpy(memory, from, size);
    }
    return FAROUT_OK;
}

farout_status farout_spill_append(struct spill_buffer *buffer, const void *data, size_t bytes,
                                  farout_error *error)
{
    int64_t offset;
    FAROUT_TRY(farout_spill_reserve(buffer, bytes, &offset, error));
    return farout_spill_write(buffer, offset, data, bytes, error);
}

farout_status farout_spill_read(const struct spill_buffer *buffer, int64_t offset, void *data,
                                size_t bytes, farout_error *error)
{
    for (size_t done = 0, size; done < bytes; done += size, offset += (int64_t)size) {
        size = bytes - done;
        char *to = (char *)data + done;
        const char *memory = locate(buffer, offset, &size);
        if (!memory)
            return farout_file_read(buffer->file, buffer->name, in_file(buffer, offset), to, size,
                                    error);
        memcpy(to, memory, size);
    }
    return FAROUT_OK;
}
