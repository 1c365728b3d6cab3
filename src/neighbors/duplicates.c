/* Equal rows are found by their hashes, and only the first of each set takes part in the search. A
 * later copy is never anyone's original, since the first is as near and has a lower number.
 *
 * Under an angular metric, values below 2^-400 can put unequal rows at distance 0, so then all
 * the rows take part. The search has k = 1, and a goal that pairs a query only with lower rows. */
#include "neighbors/duplicates.h"

#include "neighbors/row_hashes.h"
#include "search/nearest.h"
#include "table/subset.h"

enum { PAIRS_SHARE = 8, COPIES_SHARE = 8, READ_HASHES = 512 };

struct duplicates {
    struct job *job;
    struct tables tables;
    double radius;
    struct search_stats *stats;
    struct sorter *pairs;

    /* The rows to search among, and with two tables those to search for */
    struct row_set distinct, distinct_queries;
    struct tables subsets; /* of those; each is NULL if it would be the whole table */
    /* With two tables, triples of a distinct query and a later copy of it, which has the same
     * original. */
    struct sorter *copies;
};

/* ---- Equal rows ---- */

static int64_t row_of(struct row_hash record)
{
    return (int64_t)(record.tagged_row & ~FROM_QUERIES);
}

static bool is_query(struct row_hash record)
{
    return record.tagged_row & FROM_QUERIES;
}

/* `first` is the first of the rows that equal `record`, and may be the same. */
static farout_status take_row(struct duplicates *found, struct row_hash first,
                              struct row_hash record, farout_error *error)
{
    int64_t row = row_of(record);
    bool is_first = record.tagged_row == first.tagged_row, searches = found->radius > 0;
    if (is_first && searches)
        farout_row_set_add(is_query(record) ? &found->distinct_queries : &found->distinct, row);
    if (is_first || (tables_differ(found->tables) && !is_query(record)))
        return FAROUT_OK;
    if (!is_query(first))
        return add_pair(found->pairs, (struct row_pair){row, 0, row_of(first)}, error);
    struct triple copy = {{(uint64_t)row_of(first), (uint64_t)row}};
    return searches ? farout_triples_add(found->copies, copy, error) : FAROUT_OK;
}

static farout_status take_rows(struct duplicates *found, const struct sorter *hashes,
                               farout_error *error)
{
    struct row_hash records[READ_HASHES], first = {0};
    for (int64_t done = 0, total = farout_sorter_count(hashes); done < total; done += READ_HASHES) {
        size_t count = min_size((size_t)(total - done), READ_HASHES);
        FAROUT_TRY(farout_monitor_check(found->job->monitor, error));
        FAROUT_TRY(farout_sorter_read(hashes, done, count, records, error));
        for (size_t i = 0; i < count; i++) {
            if ((done == 0 && i == 0) ||
                memcmp(first.hash, records[i].hash, sizeof first.hash) != 0)
                first = records[i];
            FAROUT_TRY(take_row(found, first, records[i], error));
        }
    }
    return FAROUT_OK;
}

static farout_status make_room_for_search(struct duplicates *found, farout_error *error)
{
    struct tables tables = found->tables;
    FAROUT_TRY(farout_row_set_open(&found->distinct, tables.reference, error));
    if (!tables_differ(tables))
        return FAROUT_OK;
    FAROUT_TRY(farout_row_set_open(&found->distinct_queries, tables.queries, error));
    return farout_triples_new(found->job, (double)farout_table_shape(tables.queries).rows,
                              COPIES_SHARE, &found->copies, error);
}

/* Sets `*settled` unless hashes cannot tell which rows are at distance 0. */
static farout_status settle_equal_rows(struct duplicates *found, bool *settled, farout_error *error)
{
    struct row_hashes hashes = {0};
    if (found->radius > 0)
        FAROUT_TRY(make_room_for_search(found, error));
    farout_status status =
        farout_row_hashes_find(found->job, found->tables, &hashes, found->stats, error);
    *settled = !hashes.may_underflow;
    if (status == FAROUT_OK && *settled)
        status = take_rows(found, hashes.sorted, error);
    farout_sorter_free(hashes.sorted);
    if (status == FAROUT_OK && found->copies)
        status = farout_sorter_finish(found->copies, error);
    return status;
}

/* ---- Near rows ---- */

static farout_status add_copies(struct duplicates *found, struct row_pair pair, farout_error *error)
{
    uint64_t first = (uint64_t)pair.row;
    int64_t index;
    FAROUT_TRY(farout_triples_find(found->copies, first, &index, error));
    for (int64_t total = farout_sorter_count(found->copies); index < total;) {
        struct triple copies[16];
        size_t count = min_size((size_t)(total - index), COUNT_OF(copies));
        FAROUT_TRY(farout_sorter_read(found->copies, index, count, copies, error));
        for (size_t i = 0; i < count; i++, index++) {
            if (copies[i].words[0] != first)
                return FAROUT_OK;
            pair.row = (int64_t)copies[i].words[1];
            FAROUT_TRY(add_pair(found->pairs, pair, error));
        }
    }
    return FAROUT_OK;
}

static farout_status add_originals(void *context, const struct queries *finished,
                                   farout_error *error)
{
    struct duplicates *found = context;
    for (size_t i = 0; i < finished->count; i++) {
        struct row_pair pair = {query_at(finished, i)->row, *query_heap(finished, i),
                                *query_neighbors(finished, i)};
        if (pair.neighbor == EMPTY_ENTRY)
            continue;
        FAROUT_TRY(add_pair(found->pairs, pair, error));
        if (found->copies)
            FAROUT_TRY(add_copies(found, pair, error));
    }
    return FAROUT_OK;
}

static farout_status search(struct duplicates *found, struct tables tables, farout_error *error)
{
    struct nearest nearest = {.job = found->job,
                              .tables = tables,
                              .k = 1,
                              .with_rows = true,
                              .radius = &found->radius,
                              .earlier = !tables_differ(tables),
                              .finished = add_originals,
                              .context = found,
                              .stats = found->stats};
    return farout_nearest(&nearest, error);
}

/* Replaces `*table` by a subset, unless the set has all its rows. */
static farout_status narrow(struct table **table, struct row_set *set, struct table **subset,
                            farout_error *error)
{
    if (set->count < farout_table_shape(*table).rows) {
        FAROUT_TRY(farout_subset_of_rows(*table, set, subset, error));
        *table = *subset;
    }
    farout_row_set_close(set);
    return FAROUT_OK;
}

static farout_status search_distinct(struct duplicates *found, farout_error *error)
{
    struct tables tables = found->tables;
    bool foreign = tables_differ(tables);
    if (foreign ? found->distinct_queries.count == 0 : found->distinct.count == 1)
        return FAROUT_OK;
    FAROUT_TRY(narrow(&tables.reference, &found->distinct, &found->subsets.reference, error));
    if (foreign)
        FAROUT_TRY(
            narrow(&tables.queries, &found->distinct_queries, &found->subsets.queries, error));
    else
        tables.queries = tables.reference;
    return search(found, tables, error);
}

static farout_status find_all(struct duplicates *found, farout_error *error)
{
    bool settled;
    FAROUT_TRY(settle_equal_rows(found, &settled, error));
    if (!settled)
        FAROUT_TRY(search(found, found->tables, error));
    else if (found->radius > 0)
        FAROUT_TRY(search_distinct(found, error));
    FAROUT_TRY(farout_sorter_finish(found->pairs, error));

    struct search_stats *stats = found->stats;
    stats->spilled_bytes += farout_sorter_spilled_bytes(found->pairs);
    if (!stats->algorithm) {
        stats->algorithm = "hash";
        snprintf(stats->device, sizeof stats->device, "cpu");
    }
    return FAROUT_OK;
}

farout_status farout_duplicates_find(struct job *job, struct tables tables, double radius,
                                     struct sorter **pairs, struct search_stats *stats,
                                     farout_error *error)
{
    FAROUT_TRY(farout_tables_check(tables, 0, error));
    FAROUT_TRY(farout_triples_new(job, (double)farout_table_shape(tables.queries).rows, PAIRS_SHARE,
                                  pairs, error));
    struct duplicates found = {job, tables, radius, stats, .pairs = *pairs};
    farout_status status = find_all(&found, error);
    farout_row_set_close(&found.distinct);
    farout_row_set_close(&found.distinct_queries);
    farout_subset_free(found.subsets.queries);
    farout_subset_free(found.subsets.reference);
    farout_sorter_free(found.copies);
    return status;
}
