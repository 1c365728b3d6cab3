/* The ids of rows in row groups, which are decoded only when they are asked for: those of a few
 * rows alone, and those of all once many have been asked for. */
#ifndef FAROUT_SOURCE_GROUPS_FETCHED_IDS_H
#define FAROUT_SOURCE_GROUPS_FETCHED_IDS_H

#include "source/state.h"

struct fetched_ids;

/* As farout_source_expect_ids. */
farout_status farout_fetched_ids_expect(struct source *source, const int64_t *rows, size_t count,
                                        farout_error *error);

/* As farout_source_text, for a position of a part with PLACE_GROUPS and one of source->ids. */
farout_status farout_fetched_id(struct source *source, int64_t position, size_t column,
                                struct text *text, farout_error *error);

/* Accepts NULL. */
void farout_fetched_ids_free(struct fetched_ids *ids);

#endif
