/* The folder of --checkpoint. Its files are replaced whole, and are trusted only if they are intact
 * and match this run's fingerprint. Each rank has its own files.
 * docs/internals/checkpoint-format.md gives the format. */
#ifndef FAROUT_IO_CHECKPOINT_CHECKPOINT_H
#define FAROUT_IO_CHECKPOINT_CHECKPOINT_H

#include "job/job.h"

#include <limits.h>

/* Sets job->checkpoint if the options name a folder. Fails if another run is using the folder, or
 * has left there a checkpoint for other inputs or options. Close the checkpoint whether or not this
 * succeeds. */
farout_status farout_checkpoint_open(struct job *job, const farout_input *input,
                                     farout_error *error);
void farout_checkpoint_close(struct checkpoint *checkpoint);

/* The seconds between saves, unless saves are slow. */
double farout_checkpoint_interval(const struct checkpoint *checkpoint);
bool farout_checkpoint_is_due(const struct checkpoint *checkpoint);

void farout_checkpoint_path(const struct checkpoint *checkpoint, const char *name,
                            char path[PATH_MAX]);
/* Puts a literal before the names that are used from now on, so that a second search has files of
 * its own. Accepts a NULL checkpoint. */
void farout_checkpoint_set_prefix(struct checkpoint *checkpoint, const char *prefix);
/* Fails with the message for a damaged file. */
farout_status farout_checkpoint_damaged(const char *path, farout_error *error);

/* A file that is being saved. */
struct draft;
farout_status farout_draft_append(struct draft *draft, const void *bytes, size_t size,
                                  farout_error *error);

typedef farout_status contents_fn(void *context, struct draft *draft, farout_error *error);

/* Durably replaces the file `name` by what `write` appends, for all the ranks of `comm` at once.
 * Unless `comm` is NULL, that must start with an int64_t that counts the saves. */
farout_status farout_checkpoint_save(struct checkpoint *checkpoint, struct comm *comm,
                                     const char *name, contents_fn *write, void *context,
                                     farout_error *error);

/* A reader of a saved file that has passed every check. */
struct saved {
    int file; /* -1 if there is none */
    uint32_t version;
    int64_t offset;
    size_t left;
    char path[PATH_MAX];
};

/* Opens and verifies the file `name`, if it exists. Close `saved` whether or not this succeeds. */
farout_status farout_checkpoint_find(struct checkpoint *checkpoint, const char *name,
                                     struct saved *saved, farout_error *error);
/* The same for a file that the ranks saved together. All of them get the files of the same save. */
farout_status farout_checkpoint_find_together(struct checkpoint *checkpoint, struct comm *comm,
                                              const char *name, struct saved *saved,
                                              farout_error *error);
farout_status farout_saved_read(struct saved *saved, void *bytes, size_t size, farout_error *error);
void farout_saved_close(struct saved *saved);

/* Fails unless the CRC-32C of bytes [first, end) of a file is `expected`. */
farout_status farout_checkpoint_verify(const struct checkpoint *checkpoint, int file,
                                       const char *path, int64_t first, int64_t end,
                                       uint32_t expected, farout_error *error);

#endif
