/* A part of a checkpoint that only grows, and so need not be written again at each save. */
#ifndef FAROUT_IO_CHECKPOINT_JOURNAL_H
#define FAROUT_IO_CHECKPOINT_JOURNAL_H

#include "io/checkpoint/checkpoint.h"
#include "io/spill/spill_buffer.h"

/* The bytes that count. Those before are an abandoned attempt's, and those after were not saved. */
struct journal_extent {
    int64_t first, end, checksum;
};

struct journal {
    int file; /* -1 unless it is open */
    struct journal_extent extent;
    char path[PATH_MAX];
};

/* Opens it for appending after `extent`, which it verifies. */
farout_status farout_journal_open(struct journal *journal, const struct checkpoint *checkpoint,
                                  const char *name, struct journal_extent extent,
                                  farout_error *error);
void farout_journal_close(struct journal *journal);

/* Leaves in place what it disowns, which the last save still needs. */
void farout_journal_clear(struct journal *journal);

farout_status farout_journal_append(struct journal *journal, const void *bytes, size_t size,
                                    farout_error *error);
/* Appends bytes [first, end) of a temporary file. */
farout_status farout_journal_copy(struct journal *journal, const struct spill_buffer *from,
                                  size_t first, size_t end, farout_error *error);
farout_status farout_journal_sync(const struct journal *journal, farout_error *error);

/* A view for reading the extent, which is not to be closed. */
void farout_journal_view(const struct journal *journal, struct saved *view);

#endif
