/* Finds the radius within which nine rows in ten, of a fixed sample, have k neighbours.
 *
 * The widest gap among n random points on a curve grows as log n times the mean gap, so a radius
 * that only makes most rows core rows would cut a circle into arcs. Hence k grows as log n too. */
#include "base/text/decimal.h"
#include "clustering/mapper/network.h"
#include "metric/order.h"
#include "search/block_loader.h"

enum { SAMPLE_ROWS = 500 };

/* Chooses k. A small table has small clusters, so the log n term is at most a tenth of the rows. */
static size_t neighbors_wanted(size_t rows, size_t min_points)
{
    size_t connecting = min_size(2 * (size_t)(ilogb((double)rows) + 1), rows / 10);
    return clamp_size(max_size(connecting, min_points - 1), 1, rows - 1);
}

static farout_status draw_sample(const struct row_scan *scan, const struct lens *lens,
                                 const struct queries *sample, farout_error *error)
{
    size_t rows = (size_t)scan->reader.shape.rows, row = 0, kept = 0;
    for (size_t i = 0; i < sample->count; i++) {
        for (size_t wanted = sample_member(rows, sample->count, i, 0); kept <= wanted; row++)
            kept += !isnan(lens->values[row]);
        FAROUT_TRY(farout_row_scan_read_row(scan, row - 1, query_values(sample, i), error));
        query_start(sample, i, number_of_row(scan->numbers, row - 1));
    }
    return FAROUT_OK;
}

static farout_status find_neighbors(const struct row_scan *scan, struct queries *sample,
                                    farout_error *error)
{
    const struct row_reader *reader = &scan->reader;
    struct goal goal = {
        .k = sample->k, .score = SCORE_KTH, .threshold = threshold_above(-INFINITY)};
    struct device *device = NULL;
    struct block_loader *loader = NULL;
    farout_status status = farout_device_open(scan->job, &reader->shape, sample,
                                              (double)sample->count, &device, error);
    if (status == FAROUT_OK)
        status = farout_loader_new(reader->table, device, &loader, error);
    if (status == FAROUT_OK)
        farout_monitor_phase(scan->job->monitor, "choosing epsilon", "rows",
                             reader->shape.positions);
    for (size_t block = 0; status == FAROUT_OK && block < farout_loader_blocks(loader); block++) {
        status = farout_loader_load(loader, farout_loader_block(loader, block), NULL, error);
        if (status == FAROUT_OK)
            status = device->ops->tighten(device, sample, &goal, ALL_ROWS, error);
    }
    farout_loader_close(loader, device, scan->stats);
    return status;
}

static farout_status estimate_epsilon(const struct row_scan *scan, const struct lens *lens,
                                      struct queries *sample, double *epsilon, farout_error *error)
{
    FAROUT_TRY(draw_sample(scan, lens, sample, error));
    FAROUT_TRY(find_neighbors(scan, sample, error));
    struct scored_row distances[SAMPLE_ROWS];
    for (size_t i = 0; i < sample->count; i++)
        distances[i] = (struct scored_row){query_heap(sample, i)[0], (int64_t)i};
    farout_order_sort(distances, sample->count);
    *epsilon = min_real(distances[sample->count / 10].score, DBL_MAX);

    char text[DECIMAL_SIZE];
    farout_monitor_notice(scan->job->monitor,
                          "epsilon is %.*s, within which 9 rows in 10 have %zu neighbour%s; see "
                          "--epsilon",
                          (int)farout_decimal_real(*epsilon, text), text, sample->k,
                          sample->k == 1 ? "" : "s");
    return FAROUT_OK;
}

farout_status farout_epsilon_choose(struct row_scan *scan, const struct lens *lens,
                                    size_t min_points, double *epsilon, farout_error *error)
{
    size_t rows = (size_t)scan->reader.shape.rows;
    *epsilon = 0;
    if (rows == 1)
        return FAROUT_OK;
    struct queries sample = {.count = min_size(rows, SAMPLE_ROWS),
                             .columns = scan->columns,
                             .k = neighbors_wanted(rows, min_points)};
    FAROUT_TRY(FAROUT_ALLOCATE(scan->job->budget, sample.records,
                               sample.count * query_bytes(&sample), error));
    farout_status status = estimate_epsilon(scan, lens, &sample, epsilon, error);
    farout_release(sample.records);
    return status;
}
