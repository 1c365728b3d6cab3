/* The records of a table that has been sorted by group, and one group's rows among them. */
#ifndef FAROUT_TABLE_GROUPING_RECORDS_H
#define FAROUT_TABLE_GROUPING_RECORDS_H

#include "io/spill/sorter.h"
#include "source/target.h"

/* A record is a `struct grouped_row`, and then the row's values as they were gathered. They are NaN
 * in a row that stands for a gap in a series. */
static inline size_t group_record_bytes(size_t values, farout_type type)
{
    return sizeof(struct grouped_row) + round_up(values * type_bytes(type), sizeof(int64_t));
}

/* The row number in one record. */
static inline farout_status group_row_at(const struct sorter *sorted, int64_t record, int64_t *row,
                                         farout_error *error)
{
    struct grouped_row start = {0};
    farout_status status = farout_sorter_read_starts(sorted, record, 1, &start, error);
    *row = start.row;
    return status;
}

struct group_records {
    const struct sorter *sorted;
    int64_t first; /* the record at the group's position 0 */
    farout_type type;
    size_t record_bytes;
    char *lanes; /* `lane_records` for each thread */
    size_t lane_records;
};

/* As farout_table_gather, for a target that has all the used columns. */
farout_status farout_group_records_read(const struct group_records *group, size_t lane,
                                        int64_t first, size_t count, struct target target,
                                        int64_t *rows, farout_error *error);

#endif
