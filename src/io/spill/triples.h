/* A sorter for records of three whole numbers, in order of the first, the second and the third. */
#ifndef FAROUT_IO_SPILL_TRIPLES_H
#define FAROUT_IO_SPILL_TRIPLES_H

#include "io/spill/sorter.h"

struct triple {
    uint64_t words[3];
};

/* Makes a sorter that takes at most 1 / `parts` of what is left of the budget, and no more than
 * `most` triples need. Free `*sorter` whether or not this succeeds. */
farout_status farout_triples_new(const struct job *job, double most, size_t parts,
                                 struct sorter **sorter, farout_error *error);

farout_status farout_triples_add(struct sorter *sorter, struct triple triple, farout_error *error);

/* In a finished sorter, finds the first triple whose first word is at least `word`. */
farout_status farout_triples_find(const struct sorter *sorter, uint64_t word, int64_t *index,
                                  farout_error *error);

#endif
