/* Maps a temporary file in place of an allocation that the budget cannot afford. */
#include "io/spill/mapped_array.h"

#include "io/spill/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

static farout_status map_file(struct mapped_array *array, int file, size_t bytes,
                              farout_error *error)
{
    /* With the space taken now, a full disk is an error here and not a signal later. */
    int failure = posix_fallocate(file, 0, (off_t)bytes);
    if (failure)
        return FAROUT_FAIL_IO(error, failure, "cannot write " TEMPORARY_FILE);
    void *items = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (items == MAP_FAILED)
        return FAROUT_FAIL_IO(error, errno, "cannot map " TEMPORARY_FILE);
    *array = (struct mapped_array){items, bytes};
    return FAROUT_OK;
}

farout_status farout_mapped_array_open(struct mapped_array *array, const struct job *job,
                                       size_t count, size_t size, size_t allowance,
                                       farout_error *error)
{
    if (count <= allowance / size) {
        *array = (struct mapped_array){.items = farout_allocate(job->budget, count, size, error)};
        return array->items ? FAROUT_OK : FAROUT_ERROR_MEMORY;
    }
    if (count > INT64_MAX / size)
        return FAROUT_FAIL_MEMORY(error);
    int file;
    FAROUT_TRY(farout_spill_file(job, &file, error));
    farout_status status = map_file(array, file, count * size, error);
    close(file);
    return status;
}

void farout_mapped_array_close(struct mapped_array *array)
{
    if (array->file_bytes > 0)
        munmap(array->items, array->file_bytes);
    else
        farout_release(array->items);
}

void farout_mapped_array_evict(const struct mapped_array *array)
{
    if (array->file_bytes > 0)
        madvise(array->items, array->file_bytes, MADV_DONTNEED);
}
