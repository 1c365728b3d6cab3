/* Scratch space. Memory comes in growing segments, so nothing is ever moved. */
#include "io/spill/spill_buffer.h"

#include "base/numbers.h"
#include "io/file.h"

#include <string.h>
#include <unistd.h>

#define SMALLEST_SEGMENT (16 * KIB)

void farout_scratch_start(struct scratch *scratch, struct job *job, size_t allowance)
{
    *scratch =
        (struct scratch){.job = job, .name = TEMPORARY_FILE, .allowance = allowance, .file = -1};
}

void farout_scratch_end(struct scratch *scratch)
{
    for (size_t i = 0; i < scratch->segment_count; i++)
        farout_release(scratch->segments[i].bytes);
    if (scratch->file >= 0)
        close(scratch->file);
}

static int64_t memory_end(const struct scratch *scratch)
{
    size_t count = scratch->segment_count;
    return count ? scratch->segments[count - 1].end : 0;
}

static int64_t in_file(const struct scratch *scratch, int64_t offset)
{
    return scratch->file_start + offset - memory_end(scratch);
}

static bool add_segment(struct scratch *scratch, size_t wanted)
{
    int64_t start = memory_end(scratch);
    size_t size = max_size(max_size(wanted, (size_t)start / 2), SMALLEST_SEGMENT);
    size = min_size(size, scratch->allowance);
    if (size < SMALLEST_SEGMENT || scratch->segment_count == SCRATCH_SEGMENTS)
        return false;
    char *bytes = farout_allocate(scratch->job->budget, size, 1, NULL);
    if (!bytes)
        return false;
    scratch->allowance -= size;
    scratch->segments[scratch->segment_count] =
        (struct segment){bytes, start, start + (int64_t)size};
    scratch->segment_count++;
    return true;
}

farout_status farout_scratch_reserve(struct scratch *scratch, size_t bytes, int64_t *offset,
                                     farout_error *error)
{
    *offset = scratch->size;
    int64_t size = scratch->size + (int64_t)bytes;
    while (scratch->file < 0 && size > memory_end(scratch))
        if (!add_segment(scratch, (size_t)(size - memory_end(scratch))))
            FAROUT_TRY(
                farout_file_temporary(scratch->job->options->temp_dir, &scratch->file, error));
    scratch->size = size;
    return FAROUT_OK;
}

/* The memory at `offset`, with `*bytes` cut to what lies together; NULL if it is in the file. */
static char *locate(const struct scratch *scratch, int64_t offset, size_t *bytes)
{
    for (size_t i = 0, count = scratch->segment_count; i < count; i++) {
        const struct segment *segment = &scratch->segments[i];
        if (offset < segment->end) {
            *bytes = min_size(*bytes, (size_t)(segment->end - offset));
            return segment->bytes + (offset - segment->start);
        }
    }
    return NULL;
}

char *farout_scratch_view(const struct scratch *scratch, int64_t offset, size_t bytes)
{
    size_t together = bytes;
    char *memory = locate(scratch, offset, &together);
    return together == bytes ? memory : NULL;
}

farout_status farout_scratch_write(struct scratch *scratch, int64_t offset, const void *buffer,
                                   size_t bytes, farout_error *error)
{
    for (size_t done = 0, size; done < bytes; done += size, offset += (int64_t)size) {
        size = bytes - done;
        const char *from = (const char *)buffer + done;
        char *memory = locate(scratch, offset, &size);
        if (!memory)
            return farout_file_write(scratch->file, scratch->name, in_file(scratch, offset), from,
                                     size, error);
        memcpy(memory, from, size);
    }
    return FAROUT_OK;
}

farout_status farout_scratch_append(struct scratch *scratch, const void *buffer, size_t bytes,
                                    farout_error *error)
{
    int64_t offset;
    FAROUT_TRY(farout_scratch_reserve(scratch, bytes, &offset, error));
    return farout_scratch_write(scratch, offset, buffer, bytes, error);
}

farout_status farout_scratch_read(const struct scratch *scratch, int64_t offset, void *buffer,
                                  size_t bytes, farout_error *error)
{
    for (size_t done = 0, size; done < bytes; done += size, offset += (int64_t)size) {
        size = bytes - done;
        char *to = (char *)buffer + done;
        const char *memory = locate(scratch, offset, &size);
        if (!memory)
            return farout_file_read(scratch->file, scratch->name, in_file(scratch, offset), to,
                                    size, error);
        memcpy(to, memory, size);
    }
    return FAROUT_OK;
}

farout_status farout_buffer_reserve(struct buffer *buffer, struct budget *budget, size_t size,
                                    size_t keep, farout_error *error)
{
    if (buffer->bytes && size <= buffer->capacity)
        return FAROUT_OK;
    size_t capacity = max_size(size + size / 8, keep + keep / 2);
    if (keep == 0) {
        farout_release(buffer->bytes);
        *buffer = (struct buffer){0};
    }
    char *bytes;
    FAROUT_TRY(FAROUT_ALLOCATE(budget, bytes, capacity, error));
    if (buffer->bytes)
        memcpy(bytes, buffer->bytes, keep);
    farout_release(buffer->bytes);
    *buffer = (struct buffer){bytes, capacity};
    return FAROUT_OK;
}
