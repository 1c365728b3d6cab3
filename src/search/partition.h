/* A temporary copy of a table in which nearby rows are stored together. A block of it holds most of
 * its rows' neighbours, and a query can tell which other blocks are out of its range.
 *
 * There is none under MPI, for wide rows or for Hamming distance. */
#ifndef FAROUT_SEARCH_PARTITION_H
#define FAROUT_SEARCH_PARTITION_H

#include "search/block_loader.h"

struct partition;

/* Whether a partition can rule out blocks for this device, and --temp-dir has room for it and for
 * `other_bytes`. */
bool farout_partition_possible(struct table *table, const struct device *device,
                               double other_bytes);

/* How finely to divide a table that will be searched in about that many blocks. */
size_t farout_partition_leaves_for(size_t blocks);

/* Reads the table twice. It may use all that is left of the budget, and keeps a small part. The
 * order of the copy depends only on the table and on `leaves`, which is lowered if the budget is
 * too small for it. Free `*partition` whether or not this succeeds. */
farout_status farout_partition_new(struct job *job, struct table *table, size_t leaves,
                                   struct search_stats *stats, struct partition **partition,
                                   farout_error *error);
void farout_partition_free(struct partition *partition);

/* Makes a loader of the copy, which has no NO_ROW positions. */
farout_status farout_partition_loader(struct partition *partition, struct device *device,
                                      struct block_loader **loader, farout_error *error);

size_t farout_partition_leaves(const struct partition *partition);
/* Two partitions of a table that have the same checksum are in the same order. */
uint32_t farout_partition_checksum(const struct partition *partition);

/* A position whose rows are near the point. */
size_t farout_partition_locate(const struct partition *partition, const double *point);

/* The first position from `first` on that may hold a row within `distance` of the point, in the
 * job's metric. If none does before `end`, it returns `end`. */
size_t farout_partition_next(const struct partition *partition, const double *point,
                             double distance, size_t first, size_t end);

#endif
