/* Keeps a scan in the job's checkpoint, if there is one and the visitor has a state.
 *
 * A memo is named by a digest of everything that its scan depends on. One that no run asks for, say
 * because the state is laid out otherwise, is simply not used. */
#ifndef FAROUT_TABLE_SCAN_CHECKPOINT_H
#define FAROUT_TABLE_SCAN_CHECKPOINT_H

#include "io/checkpoint/journal.h"
#include "table/scan.h"

struct memo {
    struct checkpoint *checkpoint; /* NULL if the scan is not kept */
    const struct visitor *visitor;
    char name[32], journal_name[48];
    struct journal journal; /* of the visitor's trail */
    double started;
    bool exists;
};

/* Restores what the visitor had after its first `*stretches`, which is 0 without a memo. Close the
 * memo whether or not this succeeds. */
farout_status farout_memo_open(struct memo *memo, const struct table *table, struct range range,
                               const struct visitor *visitor, size_t *stretches,
                               farout_error *error);
/* Saves, if it is time to, that so many stretches are done, which may be the `last` of them. */
farout_status farout_memo_pause(struct memo *memo, size_t stretches, bool last,
                                farout_error *error);
void farout_memo_close(struct memo *memo);

#endif
