/* Ranks the queries and the top of the reference, and goes down both rankings side by side. */
#include "neighbors/p_values.h"

#include "neighbors/calibration.h"
#include "outlier/detect.h"
#include "table/grouping/grouping.h"

#include <inttypes.h>

enum { READ_ROWS = 256 };

struct p_search {
    struct job *job;
    struct tables tables;
    struct search_stats *stats;
    struct calibration calibration;
    struct ranking *ranking; /* of the queries */
    struct ranking *passed;  /* with --per-group and a level: those of its rows that pass */
    struct sorter *p_values;
    bool by_row; /* that sorter is in the order of the rows, and not of the ranking */
};

/* The queries that are tested together: all of them, or with --per-group one group's. */
struct family {
    struct range entries, top; /* of their ranking, and of the calibration's */
    int64_t rows, reference_rows;
    int64_t first_row; /* of the group */
};

/* ---- One family ---- */

/* Reads a range of a ranking in order. */
struct cursor {
    const struct ranking *ranking;
    struct range range, held;
    struct scored_row entries[READ_ROWS];
};

static farout_status read_entry(struct cursor *cursor, int64_t index, struct scored_row *entry,
                                farout_error *error)
{
    index += cursor->range.first;
    if (index >= cursor->held.end) {
        cursor->held = overlap(cursor->range, index, READ_ROWS);
        FAROUT_TRY(farout_ranking_read(cursor->ranking, index, (size_t)range_length(cursor->held),
                                       cursor->entries, error));
    }
    *entry = cursor->entries[index - cursor->held.first];
    return FAROUT_OK;
}

struct merge {
    struct monitor *monitor;
    struct cursor queries, reference;
    struct scored_row entry; /* the latest query */
    int64_t reached;         /* the reference's ranked rows that score at least as high */
};

static void start_merge(struct merge *merge, const struct p_search *search,
                        const struct family *family)
{
    *merge = (struct merge){.monitor = search->job->monitor,
                            .queries = {search->ranking, family->entries},
                            .reference = {search->calibration.top, family->top}};
}

/* `rank` counts up from 0. */
static farout_status merge_next(struct merge *merge, int64_t rank, farout_error *error)
{
    if (rank % READ_ROWS == 0)
        FAROUT_TRY(farout_monitor_check(merge->monitor, error));
    FAROUT_TRY(read_entry(&merge->queries, rank, &merge->entry, error));
    for (; merge->reached < range_length(merge->reference.range); merge->reached++) {
        struct scored_row own;
        FAROUT_TRY(read_entry(&merge->reference, merge->reached, &own, error));
        if (own.score < merge->entry.score)
            break;
    }
    return FAROUT_OK;
}

/* Divides both by their greatest common divisor. */
static void reduce(int64_t *a, int64_t *b)
{
    int64_t divisor = *a;
    for (int64_t next = *b, rest; next != 0; divisor = next, next = rest)
        rest = divisor % next;
    *a /= divisor;
    *b /= divisor;
}

/* (a / b) (c / d), rounded once if its lowest terms fit in float64. A product that equals a decimal
 * level therefore rounds as that level did. */
static double product_of_ratios(int64_t a, int64_t b, int64_t c, int64_t d)
{
    if (fmax((double)a * (double)c, (double)b * (double)d) >= 0x1p53) {
        reduce(&a, &b);
        reduce(&c, &d);
        reduce(&a, &d);
        reduce(&c, &b);
    }
    return (double)a * (double)c / ((double)b * (double)d);
}

/* The rows up to the last that passes. For one that scores below the whole top, `reached` is too
 * low, but the top is so long that it fails even then. */
static farout_status count_passing(const struct p_search *search, const struct family *family,
                                   int64_t *count, farout_error *error)
{
    const struct outlier_settings *settings = search->job->outliers;
    struct merge merge;
    start_merge(&merge, search, family);
    *count = 0;
    for (int64_t rank = 0; rank < range_length(family->entries); rank++) {
        FAROUT_TRY(merge_next(&merge, rank, error));
        int64_t tests = settings->selection == SELECT_FDR ? family->rows : rank + 1;
        if (product_of_ratios(1 + merge.reached, 1 + family->reference_rows, tests, rank + 1) <=
            level_of(settings))
            *count = rank + 1;
    }
    return FAROUT_OK;
}

static bool cuts(const struct p_search *search)
{
    return selects_by_p(search->job->outliers) && !search->by_row;
}

static farout_status test_family(struct p_search *search, const struct family *family,
                                 farout_error *error)
{
    int64_t count = range_length(family->entries);
    if (cuts(search))
        FAROUT_TRY(count_passing(search, family, &count, error));
    struct merge merge;
    start_merge(&merge, search, family);
    for (int64_t rank = 0; rank < count; rank++) {
        FAROUT_TRY(merge_next(&merge, rank, error));
        struct row_value p = {search->by_row ? merge.entry.row : family->entries.first + rank,
                              (double)(1 + merge.reached) / (double)(1 + family->reference_rows)};
        FAROUT_TRY(farout_sorter_add_one(search->p_values, &p, error));
        struct group_outliers one = {family->first_row, rank, &merge.entry, 1};
        if (search->passed)
            FAROUT_TRY(farout_ranking_add_group(search->passed, one, error));
    }
    return FAROUT_OK;
}

/* ---- All the families ---- */

static farout_status test_group(struct p_search *search, int64_t index, farout_error *error)
{
    const struct grouping *grouping = search->tables.queries->grouping;
    struct group group;
    int64_t first_rows[SIDES];
    FAROUT_TRY(grouping_read(grouping, index, 1, &group, error));
    for (enum side side = 0; side < SIDES; side++)
        FAROUT_TRY(group_row_at(grouping->sorted[side], group.records[side].first,
                                &first_rows[side], error));
    struct family family = {.rows = range_length(group.records[SIDE_QUERIES]),
                            .reference_rows = range_length(group.records[SIDE_REFERENCE]),
                            .first_row = first_rows[SIDE_QUERIES]};
    FAROUT_TRY(
        farout_ranking_find_group(search->ranking, family.first_row, &family.entries, error));
    FAROUT_TRY(farout_ranking_find_group(search->calibration.top, first_rows[SIDE_REFERENCE],
                                         &family.top, error));
    return test_family(search, &family, error);
}

static farout_status test_groups(struct p_search *search, farout_error *error)
{
    if (cuts(search))
        FAROUT_TRY(farout_ranking_new_per_group(search->job, farout_ranking_count(search->ranking),
                                                &search->passed, error));
    for (int64_t i = 0; i < search->tables.queries->grouping->listed.groups; i++)
        FAROUT_TRY(test_group(search, i, error));
    if (!search->passed)
        return FAROUT_OK;
    farout_ranking_free(search->ranking);
    search->ranking = search->passed;
    search->passed = NULL;
    return farout_ranking_finish(search->ranking, error);
}

/* The least p-value may be too high for Benjamini and Hochberg's first steps. */
static void notice_hidden(const struct p_search *search, const struct family *family)
{
    double fdr = search->job->outliers->fdr;
    if (search->job->outliers->selection != SELECT_FDR || family->rows == 0 ||
        product_of_ratios(1, 1 + family->reference_rows, family->rows, 1) <= fdr)
        return;
    farout_monitor_notice(search->job->monitor,
                          "--fdr %g can pick no lone outlier among %" PRId64
                          " rows, however far it lies; that takes a reference of about %.0f rows, "
                          "and %s has %" PRId64,
                          fdr, family->rows, (double)family->rows / fdr,
                          farout_table_name(search->tables.reference), family->reference_rows);
}

static farout_status test_whole(struct p_search *search, farout_error *error)
{
    struct family family = {.entries = {0, farout_ranking_count(search->ranking)},
                            .top = {0, farout_ranking_count(search->calibration.top)},
                            .rows = farout_ranked_rows(search->job, search->tables.queries),
                            .reference_rows = search->calibration.rows};
    FAROUT_TRY(test_family(search, &family, error));
    farout_ranking_truncate(search->ranking, farout_sorter_count(search->p_values));
    if (farout_ranking_count(search->ranking) == 0)
        notice_hidden(search, &family);
    return FAROUT_OK;
}

static farout_status test_all(struct p_search *search, farout_error *error)
{
    FAROUT_TRY(farout_sorter_new(search->job, sizeof(struct row_value),
                                 farout_ranking_count(search->ranking), &search->p_values, error));
    FAROUT_TRY(search->job->table->per_group ? test_groups(search, error)
                                             : test_whole(search, error));
    FAROUT_TRY(farout_sorter_finish(search->p_values, error));
    search->stats->spilled_bytes += farout_sorter_spilled_bytes(search->p_values);
    return FAROUT_OK;
}

/* ---- The two rankings. The first limits how much of the second is needed. ---- */

static struct outlier_settings selecting(const struct p_search *search, enum selection selection,
                                         double value)
{
    struct outlier_settings settings = *search->job->outliers;
    settings.selection = selection;
    settings.fraction = settings.min_score = value;
    settings.threshold_hint = NAN;
    return settings;
}

static farout_status calibrate(struct p_search *search, struct outlier_settings wanted,
                               farout_error *error)
{
    return farout_calibrate(search->job, search->tables.reference, &wanted, &search->calibration,
                            search->stats, error);
}

static farout_status rank_above(struct p_search *search, const struct sorter *scores, double score,
                                farout_error *error)
{
    struct outlier_settings wanted = selecting(search, SELECT_MIN_SCORE, score);
    return farout_rank_tables(search->job, search->tables, &wanted, scores, &search->ranking,
                              search->stats, error);
}

static farout_status lowest_score(const struct ranking *ranking, double *score, farout_error *error)
{
    struct scored_row last = {INFINITY, 0};
    int64_t count = farout_ranking_count(ranking);
    if (count > 0)
        FAROUT_TRY(farout_ranking_read(ranking, count - 1, 1, &last, error));
    *score = last.score;
    return FAROUT_OK;
}

/* A row that ceil(level N) of the reference's N rows reach has a p-value above the level, unless
 * that is 1. Neither cut-off passes such a row. */
static farout_status rank_by_level(struct p_search *search, const struct sorter *scores,
                                   farout_error *error)
{
    double level = level_of(search->job->outliers), threshold = -INFINITY;
    FAROUT_TRY(calibrate(search, selecting(search, SELECT_FRACTION, level), error));
    if (!search->job->table->per_group && level < 1)
        FAROUT_TRY(lowest_score(search->calibration.top, &threshold, error));
    FAROUT_TRY(rank_above(search, scores, threshold, error));
    return test_all(search, error);
}

static farout_status test_ranked(struct p_search *search, farout_error *error)
{
    double lowest = -INFINITY;
    if (!search->job->table->per_group && !search->by_row)
        FAROUT_TRY(lowest_score(search->ranking, &lowest, error));
    FAROUT_TRY(calibrate(search, selecting(search, SELECT_MIN_SCORE, nextafter(lowest, -INFINITY)),
                         error));
    return test_all(search, error);
}

farout_status farout_p_values_detect(struct job *job, struct tables tables,
                                     const struct sorter *scores, struct ranking **ranking,
                                     struct sorter **p_values, struct search_stats *stats,
                                     farout_error *error)
{
    struct p_search search = {.job = job, .tables = tables, .stats = stats};
    farout_status status =
        cuts(&search) ? rank_by_level(&search, scores, error)
                      : farout_detect_tables(job, tables, scores, &search.ranking, stats, error);
    if (status == FAROUT_OK && !cuts(&search))
        status = test_ranked(&search, error);
    farout_ranking_free(search.calibration.top);
    farout_ranking_free(search.passed);
    *ranking = search.ranking;
    *p_values = search.p_values;
    return status;
}

farout_status farout_p_values_score(struct job *job, struct tables tables,
                                    const struct sorter *scores, struct sorter **p_values,
                                    struct search_stats *stats, farout_error *error)
{
    struct p_search search = {.job = job, .tables = tables, .stats = stats, .by_row = true};
    farout_status status = rank_above(&search, scores, -INFINITY, error);
    if (status == FAROUT_OK)
        status = test_ranked(&search, error);
    farout_ranking_free(search.calibration.top);
    farout_ranking_free(search.ranking);
    *p_values = search.p_values;
    return status;
}
