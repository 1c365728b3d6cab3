/* The numbers of a source's row groups, at random access.
 *
 * If they fit in their share of the budget, they are decoded once. Otherwise they are divided into
 * windows, of which two are in memory, and each pass decodes them again. A read that is far from
 * the last decodes only its own rows. Only if such reads have cost more than several passes are the
 * windows copied to a temporary file. */
#ifndef FAROUT_SOURCE_GROUPS_WINDOWS_H
#define FAROUT_SOURCE_GROUPS_WINDOWS_H

#include "source/state.h"
#include "source/target.h"

struct windows;

/* Comes after the first pass. Free `*windows` whether or not this succeeds. */
farout_status farout_windows_new(struct source *source, struct windows **windows,
                                 farout_error *error);
/* Accepts NULL. */
void farout_windows_free(struct windows *windows);

/* Reads the target's columns that are not derived, for positions of parts with PLACE_GROUPS. It
 * leaves the rows of rejected groups as they are. `buffer` has source->lane_bytes. */
farout_status farout_windows_read(struct windows *windows, size_t lane, char *buffer,
                                  struct range positions, struct target target,
                                  farout_error *error);

/* As farout_source_expect. */
void farout_windows_expect(struct windows *windows, size_t lane, struct range positions);

/* The bytes that have been decoded so far, and those that were written to a temporary file. */
int64_t farout_windows_decoded_bytes(const struct windows *windows);
int64_t farout_windows_copied_bytes(const struct windows *windows);

#endif
