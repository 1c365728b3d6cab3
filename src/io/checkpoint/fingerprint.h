/* The fingerprint identifies the run that a checkpoint belongs to: its inputs, and the options that
 * decide its answer. */
#ifndef FAROUT_IO_CHECKPOINT_FINGERPRINT_H
#define FAROUT_IO_CHECKPOINT_FINGERPRINT_H

#include "job/job.h"

/* A list of entries, each a fact and then the name of the input that it is about, or "" for an
 * option. Both end with a NUL. Only facts are compared, so an input may be moved. */
struct fingerprint {
    char *bytes; /* from malloc; free it also after a failure */
    size_t size;
};

/* Fails on an input that could not be recognised in a later run, such as a pipe. */
farout_status farout_fingerprint_take(const struct job *job, const farout_input *input,
                                      struct fingerprint *fingerprint, farout_error *error);

/* Fails with a message that names the first difference, if there is one. `saved` must be followed
 * by two more NULs. */
farout_status farout_fingerprint_compare(struct fingerprint saved, struct fingerprint now,
                                         const char *folder, farout_error *error);

/* Whether the fingerprint says which defaults its run had. Those of farout 0.1 do not. */
bool farout_fingerprint_has_defaults(struct fingerprint fingerprint);

#endif
