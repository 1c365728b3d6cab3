/* Keeps a scan in the job's checkpoint, if there is one and the visitor has a state.
 *
 * The saved file is named by a digest of everything that its scan depends on. One that no run asks
 * for, say because the state is laid out otherwise, is simply not used. */
#ifndef FAROUT_TABLE_SCAN_CHECKPOINT_H
#define FAROUT_TABLE_SCAN_CHECKPOINT_H

#include "io/checkpoint/journal.h"
#include "table/scan.h"

struct scan_saver {
    struct checkpoint *checkpoint; /* NULL if the scan is not kept */
    const struct visitor *visitor;
    char name[32], journal_name[48];
    struct journal journal; /* of the visitor's log */
    double started;
    bool exists;
};

/* Restores what the visitor had after its first `*chunks`, which is 0 if nothing was saved. Close
 * its journal whether or not this succeeds. */
farout_status farout_scan_saver_open(struct scan_saver *saver, const struct table *table,
                                     struct range range, const struct visitor *visitor,
                                     size_t *chunks, farout_error *error);
/* Saves the visitor's state after so many chunks, if a save is due or they are the `last`. */
farout_status farout_scan_saver_save(struct scan_saver *saver, size_t chunks, bool last,
                                     farout_error *error);

#endif
