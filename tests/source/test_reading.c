/* The table as the search sees it: no scan before it is needed, revision, and the budget's
 * share. */
#include "base/numbers.h"
#include "check.h"
#include "table/table.h"

#include <math.h>
#include <stdatomic.h>

enum { WIDTH = 3, BLOCK = 100 };

/* A table that exists only as a formula. */
struct formula {
    int64_t gap_row, failing_row;
    atomic_llong rows_read;
};

static int read_formula(void *context, int64_t first, int64_t count, void *values)
{
    struct formula *formula = context;
    formula->rows_read += count;
    for (int64_t i = 0; i < count * WIDTH; i++) {
        int64_t row = first + i / WIDTH;
        ((float *)values)[i] = row == formula->gap_row ? NAN : (float)(row % 1000 + i % WIDTH);
    }
    return first <= formula->failing_row && formula->failing_row < first + count;
}

struct run {
    farout_options *options;
    farout_input *input;
    struct job job;
    struct table *table;
    farout_error error;
    float values[BLOCK * WIDTH];
    int64_t rows[BLOCK];
};

static void start(struct run *run, struct formula *formula, int64_t rows)
{
    farout_error error;
    CHECK_OK(farout_options_new(&run->options, &error), error);
    CHECK_OK(farout_options_set(run->options, "memory", "1M", &error), error);
    CHECK_OK(farout_input_callback(read_formula, formula, FAROUT_FLOAT32, rows, WIDTH, &run->input,
                                   &error),
             error);
    CHECK_OK(farout_job_start(&run->job, run->options, &error), error);
    CHECK_OK(farout_table_open(run->input, &run->job, &run->table, &error), error);
}

static farout_status read_block(struct run *run, int64_t first)
{
    return farout_table_read(run->table, 0, first, BLOCK, run->values, run->rows, &run->error);
}

static void end(struct run *run)
{
    CHECK(farout_budget_available(run->job.budget) >= MIB - MIB / 8);
    farout_table_close(run->table);
    CHECK(farout_budget_available(run->job.budget) == MIB);
    farout_job_end(&run->job);
    farout_input_free(run->input);
    farout_options_free(run->options);
}

static void check_huge_table_is_not_scanned(void)
{
    const int64_t rows = 5000000000;
    struct formula formula = {.gap_row = -1, .failing_row = 777};
    struct run run;
    start(&run, &formula, rows);
    struct table_shape shape = farout_table_shape(run.table);
    CHECK(shape.rows == rows && shape.columns == WIDTH && shape.type == FAROUT_FLOAT32);
    CHECK(formula.rows_read < 1000);

    CHECK_OK(read_block(&run, rows - BLOCK), run.error);
    CHECK(run.rows[BLOCK - 1] == rows - 1 && run.values[BLOCK * WIDTH - 1] == 1001);
    CHECK(read_block(&run, 700) == FAROUT_ERROR_IO && !farout_table_needs_revision(run.table));
    CHECK_TEXT(run.error.message, "the read callback failed for rows 700 to 799");
    end(&run);
}

static void check_revision(void)
{
    struct formula formula = {.gap_row = 1050, .failing_row = -1};
    struct run run;
    start(&run, &formula, 100000);
    CHECK(read_block(&run, 1000) != FAROUT_OK && farout_table_needs_revision(run.table));
    CHECK_OK(farout_table_revise(run.table, &run.error), run.error);
    struct table_shape shape = farout_table_shape(run.table);
    CHECK(shape.positions == 100000 && shape.rows == 99999);

    CHECK_OK(read_block(&run, 1000), run.error);
    CHECK(run.rows[50] == NO_ROW && run.values[50 * WIDTH] == 0);
    CHECK(run.rows[51] == 1051 && run.values[51 * WIDTH] == 51);
    end(&run);
}

int main(void)
{
    check_huge_table_is_not_scanned();
    check_revision();
    return 0;
}
