/* The --id text of a result's entries. Copying it lets a result outlive its input. */
#ifndef FAROUT_RESULT_IDS_H
#define FAROUT_RESULT_IDS_H

#include "base/text/json.h"
#include "base/text/number.h"
#include "result/frame.h"
#include "table/table.h"

struct ids;

/* The ids are appended in the order of the entries, and finished before any is read. All three take
 * the table that has them. Free `*ids` whether or not these succeed. */
farout_status farout_ids_new(const struct table *table, struct ids **ids, farout_error *error);
/* Adds those of up to MOST_ENTRIES rows. It is collective if the table is a shard. */
farout_status farout_ids_append(struct ids *ids, struct table *table, const int64_t *rows,
                                size_t count, farout_error *error);
farout_status farout_ids_finish(struct ids *ids, const struct table *table, farout_error *error);
void farout_ids_free(struct ids *ids);

/* 0 for NULL. */
size_t farout_ids_columns(const struct ids *ids);
/* How the first file of the input writes the numbers of a column. */
enum notation farout_ids_notation(const struct ids *ids, size_t column);

/* Gives one datum per id column, valid until the next call. Reading an earlier entry starts again
 * from entry 0. */
farout_status farout_ids_read(struct ids *ids, int64_t entry, const union datum **data,
                              farout_error *error);

/* Writes the ids of one entry as a JSON object. `fields` has their names. */
farout_status farout_ids_put_json(struct ids *ids, const struct field *fields, int64_t entry,
                                  struct json *json, farout_error *error);

int64_t farout_ids_spilled_bytes(const struct ids *ids);

#endif
