/* The groups of --by. The table of queries and the reference are each copied once, sorted by group
 * and then by row, so that a group is a range of each copy. group_tables.h reads such a range as a
 * table, which any search can take. */
#ifndef FAROUT_TABLE_GROUPING_GROUPING_H
#define FAROUT_TABLE_GROUPING_GROUPING_H

#include "io/spill/mapped_array.h"
#include "table/state.h"

enum side { SIDE_QUERIES, SIDE_REFERENCE, SIDES };

struct group {
    uint64_t key;
    struct range records[SIDES];
};

static inline size_t group_size(const struct group *group, enum side side)
{
    return (size_t)range_length(group->records[side]);
}

static inline double group_pairs(const struct group *group)
{
    return (double)group_size(group, SIDE_QUERIES) * (double)group_size(group, SIDE_REFERENCE);
}

struct group_count {
    int64_t groups, rows; /* of queries */
};

struct grouping {
    struct table *tables[SIDES]; /* these are one table twice if there is no --against */
    struct sorter *sorted[SIDES];
    struct mapped_array places[SIDES]; /* for --window: by row number, the index of its record */

    struct spill_buffer list; /* the groups that can be searched, in the order of their keys */
    struct group_count listed, left_out;
    int64_t example;              /* the first record of a group that was left out */
    int64_t count;                /* of all the queries' groups */
    double pairs;                 /* of a query and a row of its reference, in the listed groups */
    int64_t largest;              /* the index of the group that has the most pairs */
    size_t least_size, most_size; /* of any listed group, on its larger side */

    _Atomic enum scale_kind scale; /* what --per-group has applied to any group so far */
};

/* Sorts the tables, which must not be packed, and sets their `grouping`. Free that before the
 * tables are closed, whether or not this succeeds. */
farout_status farout_grouping_new(struct table *queries, struct table *reference,
                                  farout_error *error);
/* Accepts NULL. */
void farout_grouping_free(struct grouping *grouping);

typedef bool group_test_fn(const void *context, const struct group *group);

/* Lists anew those of the queries' groups that are in the reference too, and pass the test if there
 * is one. */
farout_status farout_grouping_list(struct grouping *grouping, group_test_fn *test,
                                   const void *context, farout_error *error);
/* A test of whether the group has at least `*fewest`, an int64_t, of the reference's rows. */
group_test_fn farout_group_has_rows;
/* Makes `own` a grouping of the reference alone, which shares its sorted copy and lists all its
 * groups of `fewest` rows or more. End that list whether or not this succeeds. */
farout_status farout_grouping_of_reference(const struct grouping *grouping, int64_t fewest,
                                           struct grouping *own, farout_error *error);
/* Gives a notice about the groups that were left out, or fails if a single table has no other.
 * `lack` says what they have, such as "fewer than 6 rows". */
farout_status farout_grouping_report(const struct grouping *grouping, const char *lack,
                                     farout_error *error);

static inline enum side side_of(const struct table *table)
{
    return table == table->grouping->tables[SIDE_REFERENCE] ? SIDE_REFERENCE : SIDE_QUERIES;
}

/* Copies groups [first, first + count) of the list. */
static inline farout_status grouping_read(const struct grouping *grouping, int64_t first,
                                          size_t count, struct group *groups, farout_error *error)
{
    return farout_spill_read(&grouping->list, first * (int64_t)sizeof *groups, groups,
                             count * sizeof *groups, error);
}

/* For --window: the row that comes `steps` after `row` in its series, which is its group if the
 * table has a grouping. */
farout_status farout_series_row_after(const struct table *table, int64_t row, int64_t steps,
                                      int64_t *later, farout_error *error);

int64_t farout_grouping_spilled_bytes(const struct grouping *grouping);

#endif
