/* Scratch space. Memory comes in growing segments, so nothing is ever moved. */
#include "io/spill/spill_buffer.h"

#include "base/numbers.h"
#include "io/file.h"
#include "io/spill/file.h"

#include <string.h>
#include <unistd.h>

#define SMALLEST_SEGMENT (16 * KIB)

void farout_spill_start(struct spill_buffer *scratch, struct job *job, size_t allowance)
{
    *scratch = (struct spill_buffer){
        .job = job, .name = TEMPORARY_FILE, .allowance = allowance, .file = -1};
}

void farout_spill_end(struct spill_buffer *scratch)
{
    for (size_t i = 0; i < scratch->segment_count; i++)
        farout_release(scratch->segments[i].bytes);
    if (scratch->file >= 0)
        close(scratch->file);
}

static int64_t memory_end(const struct spill_buffer *scratch)
{
    size_t count = scratch->segment_count;
    return count ? scratch->segments[count - 1].end : 0;
}

static int64_t in_file(const struct spill_buffer *scratch, int64_t offset)
{
    return scratch->file_start + offset - memory_end(scratch);
}

static bool add_segment(struct spill_buffer *scratch, size_t wanted)
{
    int64_t start = memory_end(scratch);
    size_t size = max_size(max_size(wanted, (size_t)start / 2), SMALLEST_SEGMENT);
    size = min_size(size, scratch->allowance);
    if (size < SMALLEST_SEGMENT || scratch->segment_count == SPILL_SEGMENTS)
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

farout_status farout_spill_reserve(struct spill_buffer *scratch, size_t bytes, int64_t *offset,
                                   farout_error *error)
{
    *offset = scratch->size;
    int64_t size = scratch->size + (int64_t)bytes;
    while (scratch->file < 0 && size > memory_end(scratch))
        if (!add_segment(scratch, (size_t)(size - memory_end(scratch))))
            FAROUT_TRY(farout_spill_file(scratch->job, &scratch->file, error));
    scratch->size = size;
    return FAROUT_OK;
}

/* The memory at `offset`, with `*bytes` cut to what lies together; NULL if it is in the file. */
static char *locate(const struct spill_buffer *scratch, int64_t offset, size_t *bytes)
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

char *farout_spill_view(const struct spill_buffer *scratch, int64_t offset, size_t bytes)
{
    size_t together = bytes;
    char *memory = locate(scratch, offset, &together);
    return together == bytes ? memory : NULL;
}

farout_status farout_spill_write(struct spill_buffer *scratch, int64_t offset, const void *buffer,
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

farout_status farout_spill_append(struct spill_buffer *scratch, const void *buffer, size_t bytes,
                                  farout_error *error)
{
    int64_t offset;
    FAROUT_TRY(farout_spill_reserve(scratch, bytes, &offset, error));
    return farout_spill_write(scratch, offset, buffer, bytes, error);
}

farout_status farout_spill_read(const struct spill_buffer *scratch, int64_t offset, void *buffer,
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
