/* Signatures that collide change nothing. Real keys are too long for a test to meet a collision, so
 * these are cut down, as far as to nothing. */
#include "check.h"

#include "clustering/subspace/search.h"

enum { ROWS = 40, COLUMNS = 6 };

static farout_error error;

struct outcome {
    struct groups *groups;
    struct unit_group *list;
    size_t count;
    double units;
};

/* Without a mask it uses the method of pairs, which has no signatures. */
static struct outcome search_with(const struct unit_index *index, const uint64_t *key_mask)
{
    struct job *job = index->job;
    struct outcome outcome;
    CHECK_OK(farout_groups_new(job->budget, index->shape.members, &outcome.groups, &error), error);
    struct unit_search search = {.job = job, .index = index, .groups = outcome.groups};
    CHECK_OK(farout_host_units_open(job, &search.device, &error), error);
    CHECK_OK(farout_search_upload_ranks(&search, search.device, &error), error);
    CHECK_OK(key_mask ? farout_search_signatures(&search, *key_mask, &error)
                      : farout_search_pairs(&search, &error),
             error);
    search.device->ops->close(search.device);
    outcome.units = farout_groups_units(outcome.groups);
    CHECK_OK(farout_groups_list(outcome.groups, job, &outcome.list, &outcome.count, &error), error);
    return outcome;
}

static void free_outcome(struct outcome outcome)
{
    farout_release(outcome.list);
    farout_groups_free(outcome.groups);
}

static void compare(struct outcome found, struct outcome expected)
{
    CHECK(found.units == expected.units && found.count == expected.count);
    for (size_t i = 0; i < found.count; i++) {
        struct unit_group a = found.list[i], b = expected.list[i];
        CHECK(a.width == b.width && memcmp(a.columns, b.columns, a.width * sizeof *a.columns) == 0);
        CHECK(a.size == b.size && memcmp(a.rows, b.rows, a.size * sizeof *a.rows) == 0);
    }
}

int main(void)
{
    double values[ROWS * COLUMNS];
    uint32_t positions[ROWS];
    for (size_t i = 0; i < COUNT_OF(values); i++)
        values[i] = (double)(random_bits(i) % 100);
    for (uint32_t row = 0; row < ROWS; row++)
        positions[row] = row;
    const struct loaded_table data = {ROWS,           COLUMNS,   FAROUT_FLOAT64,
                                      (char *)values, positions, NULL};

    farout_options *options;
    struct job job;
    CHECK_OK(farout_options_new(&options, &error), error);
    CHECK_OK(farout_job_start(&job, options, &error), error);
    struct unit_index index = {&job, &data, .shape = {ROWS, COLUMNS, 4, 2}};
    CHECK_OK(farout_unit_index_build(&index, 25, &error), error);
    struct outcome expected = search_with(&index, NULL);
    CHECK(expected.count > 10 && 4 * expected.units < index.units);

    /* One signature; a few; and many that all want the same place, which exhausts the probes. */
    const uint64_t masks[] = {0, 0xc0000000c0000000, 0xffffffff00000000};
    for (size_t i = 0; i < COUNT_OF(masks); i++) {
        struct outcome found = search_with(&index, &masks[i]);
        compare(found, expected);
        free_outcome(found);
    }
    free_outcome(expected);
    farout_unit_index_free(&index);
    farout_job_end(&job);
    farout_options_free(options);
    return 0;
}
