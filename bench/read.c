/* Times the opening of a table, and one pass over it as the search makes it.
 *
 *     build/bench-read FILE [KEY VALUE]...      such as: threads 16 drop-cache yes */
#include "base/numbers.h"
#include "table/table.h"

#define BLOCK_BYTES (2 * MIB)

struct pass {
    struct table *table;
    size_t positions, block_rows, row_bytes;
    char *values; /* a block for each worker */
    int64_t *rows;
};

static farout_status read_block(void *context, size_t item, size_t worker, farout_error *error)
{
    const struct pass *pass = context;
    size_t first = item * pass->block_rows, own = worker * pass->block_rows;
    return farout_table_read(pass->table, worker, (int64_t)first,
                             min_size(pass->block_rows, pass->positions - first),
                             pass->values + own * pass->row_bytes, pass->rows + own, error);
}

static farout_status measure(const farout_input *input, struct job *job, struct pass *pass,
                             farout_error *error)
{
    double start = farout_clock();
    FAROUT_TRY(farout_table_open(input, job, &pass->table, error));
    printf("opened in %.3f ms\n", 1e3 * (farout_clock() - start));

    struct table_shape shape = farout_table_shape(pass->table);
    pass->positions = (size_t)shape.positions;
    pass->row_bytes =
        shape.columns * (shape.type == FAROUT_FLOAT32 ? sizeof(float) : sizeof(double));
    pass->block_rows = divide_up(BLOCK_BYTES, pass->row_bytes);
    size_t rows = job->threads * pass->block_rows;
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, pass->values, rows * pass->row_bytes, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, pass->rows, rows, error));

    start = farout_clock();
    FAROUT_TRY(farout_workers_run(job->workers, divide_up(pass->positions, pass->block_rows),
                                  read_block, pass, error));
    double gigabytes = 1e-9 * (double)pass->positions * (double)pass->row_bytes;
    printf("read %.3g GB at %.2f GB/s on %zu threads\n", gigabytes,
           gigabytes / (farout_clock() - start), job->threads);
    return FAROUT_OK;
}

int main(int count, char **words)
{
    if (count % 2 != 0) {
        fputs("usage: bench-read FILE [KEY VALUE]...\n", stderr);
        return 2;
    }
    farout_error error;
    farout_options *options = NULL;
    farout_input *input = NULL;
    struct job job = {0};
    struct pass pass = {0};
    bool failed = farout_options_new(&options, &error) ||
                  farout_input_files((const char *const *)words + 1, 1, &input, &error);
    for (int i = 2; i < count && !failed; i += 2)
        failed = farout_options_set(options, words[i], words[i + 1], &error);
    failed =
        failed || farout_job_start(&job, options, &error) || measure(input, &job, &pass, &error);
    if (failed)
        fprintf(stderr, "%s\n", error.message);

    farout_release(pass.values);
    farout_release(pass.rows);
    farout_table_close(pass.table);
    farout_job_end(&job);
    farout_input_free(input);
    farout_options_free(options);
    return failed;
}
