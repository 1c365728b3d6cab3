/* A part of a checkpoint that only grows, and so need not be written again at each save. */
#ifndef FAROUT_IO_CHECKPOINT_JOURNAL_H
#define FAROUT_IO_CHECKPOINT_JOURNAL_H

#include "io/checkpoint/checkpoint.h"
#include "io/spill/spill_buffer.h"

/* The valid range of the journal. Earlier bytes are from an abandoned attempt, and later ones were
 * appended after the last save. */
struct journal_extent {
    int64_t first, end, checksum;
};

struct journal {
    int file; /* -1 unless the journal is open */
    struct journal_extent extent;
    char path[PATH_MAX];
};

/* Verifies `extent`, and opens the journal for appending after it. */
farout_status farout_journal_open(struct journal *journal, const struct checkpoint *checkpoint,
                                  const char *name, struct journal_extent extent,
                                  farout_error *error);
void farout_journal_close(struct journal *journal);

/* Empties the extent. The bytes stay in the file, because the last save still refers to them. */
void farout_journal_clear(struct journal *journal);

farout_status farout_journal_append(struct journal *journal, const void *bytes, size_t size,
                                    farout_error *error);
/* Appends bytes [first, end) of a spill buffer. */
farout_status farout_journal_copy(struct journal *journal, const struct spill_buffer *from,
                                  size_t first, size_t end, farout_error *error);
farout_status farout_journal_sync(const struct journal *journal, farout_error *error);

/* Makes a reader of the extent. It shares the journal's file, so it must not be closed. */
void farout_journal_view(const struct journal *journal, struct saved *view);

#endif
