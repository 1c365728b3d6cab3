/* Appends to the journal, and keeps the checksum of its extent up to date. */
#include "io/checkpoint/journal.h"

#include "base/checksum.h"
#include "base/numbers.h"
#include "io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

farout_status farout_journal_open(struct journal *journal, const struct checkpoint *checkpoint,
                                  const char *name, struct journal_extent extent,
                                  farout_error *error)
{
    farout_checkpoint_path(checkpoint, name, journal->path);
    journal->extent = extent;
    journal->file = open(journal->path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (journal->file < 0)
        return FAROUT_FAIL_IO(error, errno, "cannot open %s", journal->path);
    FAROUT_TRY(farout_checkpoint_verify(checkpoint, journal->file, journal->path, extent.first,
                                        extent.end, (uint32_t)extent.checksum, error));
    if (ftruncate(journal->file, extent.end) != 0)
        return FAROUT_FAIL_IO(error, errno, "cannot write %s", journal->path);
    return FAROUT_OK;
}

void farout_journal_close(struct journal *journal)
{
    if (journal->file >= 0)
        close(journal->file);
}

void farout_journal_clear(struct journal *journal)
{
    journal->extent.first = journal->extent.end;
    journal->extent.checksum = 0;
}

farout_status farout_journal_append(struct journal *journal, const void *bytes, size_t size,
                                    farout_error *error)
{
    struct journal_extent *extent = &journal->extent;
    FAROUT_TRY(farout_file_write(journal->file, journal->path, extent->end, bytes, size, error));
    extent->checksum = farout_checksum((uint32_t)extent->checksum, bytes, size);
    extent->end += (int64_t)size;
    return FAROUT_OK;
}

farout_status farout_journal_copy(struct journal *journal, const struct spill_buffer *from,
                                  size_t first, size_t end, farout_error *error)
{
    char bytes[64 * KIB];
    for (size_t size; first < end; first += size) {
        size = min_size(end - first, sizeof bytes);
        FAROUT_TRY(farout_spill_read(from, (int64_t)first, bytes, size, error));
        FAROUT_TRY(farout_journal_append(journal, bytes, size, error));
    }
    return FAROUT_OK;
}

farout_status farout_journal_sync(const struct journal *journal, farout_error *error)
{
    if (fsync(journal->file) != 0)
        return FAROUT_FAIL_IO(error, errno, "cannot write %s", journal->path);
    return FAROUT_OK;
}

void farout_journal_view(const struct journal *journal, struct saved *view)
{
    view->file = journal->file;
    view->offset = journal->extent.first;
    view->left = (size_t)(journal->extent.end - journal->extent.first);
    memcpy(view->path, journal->path, sizeof view->path);
}
