/* The external sorter: it takes records of one size in any order, and gives them back sorted. Every
 * sort whose records may not fit in the budget goes through it.
 *
 * The calls come in this order: create a sorter, add records, finish it, read records by their
 * index, and free it. All its memory is taken when it is created, so adding and finishing work
 * while a search holds the rest of the budget.
 *
 * Records collect in a buffer. If they all fit, they are sorted there and no file is made.
 * Otherwise each full buffer is sorted and appended to a temporary file as a run. Finishing then
 * merges up to 16 runs at a time into a second file, with the buffer divided among them, and
 * repeats that until one run is left.
 *
 * The usual order is by row number. Those records may be large, so they stay where they were
 * written, and only their keys are sorted. The same goes for the order by group and then by row. A
 * caller may supply another order instead.
 *
 * One thread adds and finishes, although farout_sorter_add has the job's workers write the records.
 * Any number of threads may read a finished sorter. */
#ifndef FAROUT_IO_SPILL_SORTER_H
#define FAROUT_IO_SPILL_SORTER_H

#include "job/job.h"

struct sorter;

/* ---- In the order of rows ---- */

/* The simplest record. Every record starts with its row number, and no two have the same. */
struct row_value {
    int64_t row;
    double value;
};

/* Makes a sorter for `count` records, whose size is a multiple of 8. It takes at most a quarter of
 * what is left of the budget. Free `*sorter` whether or not this succeeds. */
farout_status farout_sorter_new(const struct job *job, size_t record_bytes, int64_t count,
                                struct sorter **sorter, farout_error *error);

/* Writes record `index` of those being added. `worker` is as for a task_fn. */
typedef void record_fn(const void *context, size_t index, size_t worker, void *record);

/* Adds `count` records, which the job's workers write. */
farout_status farout_sorter_add(struct sorter *sorter, size_t count, record_fn *write,
                                const void *context, farout_error *error);
farout_status farout_sorter_add_one(struct sorter *sorter, const void *record, farout_error *error);

/* Makes room for at least one record, and says for how many. */
farout_status farout_sorter_make_room(struct sorter *sorter, size_t *room, farout_error *error);
/* Copies records into that room. Any number of threads may call it at once. */
void farout_sorter_append(struct sorter *sorter, const void *records, size_t count);

/* ---- In the order of groups, and within each of rows ---- */

/* The start of every such record. No two have the same row, even in different groups. */
struct grouped_row {
    int64_t row;
    uint64_t group;
};

/* As farout_sorter_new, and records are added in the same ways. */
farout_status farout_sorter_new_grouped(const struct job *job, size_t record_bytes, int64_t count,
                                        struct sorter **sorter, farout_error *error);

/* Copies only the starts of records [first, first + count) of a finished sorter. */
farout_status farout_sorter_read_starts(const struct sorter *sorter, int64_t first, size_t count,
                                        struct grouped_row *starts, farout_error *error);
/* The same, but quicker, since it need not set their rows. */
farout_status farout_sorter_read_groups(const struct sorter *sorter, int64_t first, size_t count,
                                        struct grouped_row *starts, farout_error *error);

/* ---- In the caller's order ---- */

struct record_order {
    size_t record_bytes;
    bool (*precedes)(const void *a, const void *b);
    void (*sort)(void *records, size_t count); /* in place, in the order of `precedes` */
};

/* The records that have not been written to a file. Until the sorter is finished, the caller may
 * append to them, reorder them and remove some. */
struct sort_buffer {
    void *records;
    size_t count, capacity;
};

/* Makes a sorter that holds `capacity` records in memory, which must be at least 3. Free `*sorter`
 * whether or not this succeeds. */
farout_status farout_sorter_new_ordered(const struct job *job, const struct record_order *order,
                                        size_t capacity, struct sorter **sorter,
                                        farout_error *error);
struct sort_buffer *farout_sorter_buffer(struct sorter *sorter);
/* Empties the buffer, which must be full, by writing it as a run. Its memory still holds that run,
 * sorted. */
farout_status farout_sorter_flush(struct sorter *sorter, farout_error *error);
/* Removes all the records, so that others may be added, even if the sorter was finished. */
void farout_sorter_clear(struct sorter *sorter);

/* ---- In any order ---- */

void farout_sorter_free(struct sorter *sorter);

/* Sorts the records. No more may be added, and of the job only the budget is used from here on. */
farout_status farout_sorter_finish(struct sorter *sorter, farout_error *error);

int64_t farout_sorter_count(const struct sorter *sorter);
int64_t farout_sorter_spilled_bytes(const struct sorter *sorter);

/* Copies records [first, first + count) of a finished sorter. */
farout_status farout_sorter_read(const struct sorter *sorter, int64_t first, size_t count,
                                 void *records, farout_error *error);
/* Copies `bytes` from byte `offset` on, as if the sorted records lay end to end. */
farout_status farout_sorter_read_bytes(const struct sorter *sorter, int64_t offset, size_t bytes,
                                       void *to, farout_error *error);

#endif
