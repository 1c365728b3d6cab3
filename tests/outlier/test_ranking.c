/* A ranking gives the same rows whether it stays in memory, or spills and merges in several
 * passes. */
#include "check.h"
#include "job/options.h"
#include "outlier/ranking.h"

enum { ROWS = 40000 };

static struct scored_row entries[ROWS], expected[ROWS], found[ROWS];

static int compare(const void *left, const void *right)
{
    const struct scored_row *a = left, *b = right;
    return ranks_before(*b, *a) - ranks_before(*a, *b);
}

static void check_rows(struct ranking *ranking, size_t count, size_t keep)
{
    farout_error error;
    memcpy(expected, entries, count * sizeof *entries);
    qsort(expected, count, sizeof *expected, compare);
    farout_ranking_clear(ranking);
    CHECK_OK(farout_ranking_add_all(ranking, entries, count, &error), error);
    CHECK_OK(farout_ranking_finish(ranking, &error), error);
    size_t kept = min_size(count, keep);
    CHECK(farout_ranking_count(ranking) == (int64_t)kept);
    CHECK_OK(farout_ranking_read(ranking, 0, kept, found, &error), error);
    for (size_t i = 0; i < kept; i++)
        CHECK(compare(&found[i], &expected[i]) == 0);
}

/* With 64 rows in memory, the counts lie on both sides of one run and of one merge of 16 runs. The
 * ranking is reused, so a small count follows one that spilled. */
static void check_ranking(const struct job *job, size_t keep, size_t bytes, bool spills)
{
    static const size_t counts[] = {0, 1, 64, 65, 1024, 1025, ROWS, 3, 16384, 16385};
    farout_error error;
    struct ranking *ranking;
    CHECK_OK(farout_ranking_new(job, (int64_t)keep, bytes, &ranking, &error), error);
    size_t available = farout_budget_available(job->budget);
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        check_rows(ranking, counts[i], keep);
    CHECK(farout_budget_available(job->budget) == available);
    CHECK((farout_ranking_spilled_bytes(ranking) > 0) == spills);
    farout_ranking_free(ranking);
}

int main(void)
{
    for (size_t i = 0; i < ROWS; i++) {
        uint64_t level = random_bits(i) % 500; /* so scores tie */
        entries[i] = (struct scored_row){level == 1 ? INFINITY : (double)level / 7,
                                         (int64_t)(i * 7919 % ROWS)};
    }
    farout_error error;
    farout_options *options;
    struct job job;
    CHECK_OK(farout_options_new(&options, &error), error);
    CHECK_OK(farout_job_start(&job, options, &error), error);
    check_ranking(&job, ROWS, MIB, false);
    check_ranking(&job, 32, KIB, false);
    check_ranking(&job, 33, KIB, true);
    check_ranking(&job, ROWS, KIB, true);
    check_ranking(&job, 5000, 16 * KIB, true);
    farout_job_end(&job);
    farout_options_free(options);
    return 0;
}
