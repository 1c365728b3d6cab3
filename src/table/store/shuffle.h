/* Writes the records of a store in any order, in bounded memory and with no temporary file. */
#ifndef FAROUT_TABLE_STORE_SHUFFLE_H
#define FAROUT_TABLE_STORE_SHUFFLE_H

#include "job/job.h"

struct shuffle {
    /* Set these, and zero the rest. */
    struct job *job;
    int file;
    const char *name;
    int64_t offset; /* of the first record in the file */
    size_t count, record_bytes;

    size_t bucket_records, buckets, waiting_records;
    char *memory;
    size_t *filled; /* the records added to each bucket */
};

/* End the shuffle whether or not this succeeds. */
farout_status farout_shuffle_start(struct shuffle *shuffle, farout_error *error);
/* Takes the record for one of the `count` positions. Its checksum is filled in later. */
farout_status farout_shuffle_add(struct shuffle *shuffle, const char *record, size_t position,
                                 farout_error *error);
farout_status farout_shuffle_finish(struct shuffle *shuffle, farout_error *error);
void farout_shuffle_end(struct shuffle *shuffle);

/* Where `index` goes in a random order of [0, count) that depends only on the count and
 * the seed. */
uint64_t farout_random_position(uint64_t index, uint64_t count, uint64_t seed);

#endif
