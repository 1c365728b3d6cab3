/* The --id text of a result's entries. Copying it lets a result outlive its input. */
#ifndef FAROUT_RESULT_IDS_H
#define FAROUT_RESULT_IDS_H

#include "base/text/json.h"
#include "base/text/number.h"
#include "result/result.h"

struct ids;

/* Looks up in `table` the row `shift` after that in each entry's `field`. Free `*ids` whether or
 * not this succeeds. */
farout_status farout_ids_gather(const farout_result *result, size_t field, int64_t shift,
                                struct table *table, struct ids **ids, farout_error *error);
void farout_ids_free(struct ids *ids);

/* 0 for NULL. */
size_t farout_ids_columns(const struct ids *ids);
/* How the first file of the input writes the numbers of a column. */
enum notation farout_ids_notation(const struct ids *ids, size_t column);

/* Gives one datum per id column, valid until the next call. Going back starts from entry 0. */
farout_status farout_ids_read(struct ids *ids, int64_t entry, const union datum **data,
                              farout_error *error);

/* Writes the ids of one entry as a JSON object. `fields` has their names. */
farout_status farout_ids_put_json(struct ids *ids, const struct field *fields, int64_t entry,
                                  struct json *json, farout_error *error);

int64_t farout_ids_spilled_bytes(const struct ids *ids);

#endif
