/* The --id text of the reported rows, in rank order. Copying it lets a result outlive its input. */
#ifndef FAROUT_REPORT_IDS_H
#define FAROUT_REPORT_IDS_H

#include "outlier/ranking.h"
#include "report/frame.h"
#include "table/table.h"

struct ids;

/* Free `*ids` whether or not this succeeds. The job's budget must outlive it. */
farout_status farout_ids_gather(struct job *job, struct table *table, const struct ranking *ranking,
                                struct ids **ids, farout_error *error);
void farout_ids_free(struct ids *ids);

/* Gives one datum per id column, valid until the next call. `entry` is 0 or follows the last. */
farout_status farout_ids_read(struct ids *ids, int64_t entry, union datum *data,
                              farout_error *error);

int64_t farout_ids_spilled_bytes(const struct ids *ids);

#endif
