/* Lists the devices and chooses one. */
#include "device/device.h"

#include "device/dense.h"
#include "metric/total.h"

/* About what starting and stopping CUDA takes; the work itself is then far quicker there. */
#define GPU_OVERHEAD_SECONDS 1.0

enum { CPU_BATCH_ROWS = 1 << 14, GPU_BATCH_ROWS = 1 << 18 };

#ifndef FAROUT_WITH_CUDA
#define NO_CUDA "this build has no CUDA back end; put nvcc on the PATH and build again"

farout_status farout_cuda_open(const struct device *base, int index, struct device **device,
                               farout_error *error)
{
    (void)base;
    *device = NULL;
    return FAROUT_FAIL(error, FAROUT_ERROR_DEVICE, "cannot use cuda:%d: " NO_CUDA, index);
}

farout_status farout_cuda_dense_open(const struct dense *base, int index, struct dense **dense,
                                     farout_error *error)
{
    (void)base;
    *dense = NULL;
    return FAROUT_FAIL(error, FAROUT_ERROR_DEVICE, "cannot use cuda:%d: " NO_CUDA, index);
}

void farout_cuda_list(farout_device_fn *callback, void *context)
{
    callback(context, "cuda", 0, NO_CUDA);
}
#endif

void farout_devices(farout_device_fn *callback, void *context)
{
    farout_cpu_list(callback, context);
    farout_cuda_list(callback, context);
}

/* Reading and grouping cost each value a few nanoseconds, and each query a fraction of one. */
static double cpu_seconds(const struct table_shape *shape, double queries, size_t threads)
{
    double values = (double)shape->rows * ((double)shape->columns + 8);
    return values * (8e-9 + queries * 8e-12) / (double)threads;
}

farout_status farout_device_open(struct job *job, const struct table_shape *shape,
                                 const struct queries *layout, double queries,
                                 struct device **device, farout_error *error)
{
    struct device base = {
        .job = job,
        .columns = shape->columns,
        .layout = {.columns = layout->columns, .k = layout->k, .with_rows = layout->with_rows},
        .mostly_queries = 8 * queries > (double)shape->rows,
        .type = shape->type,
        .batch_rows = GPU_BATCH_ROWS};
    enum device_kind kind = job->options->device;
    if (kind == DEVICE_CUDA)
        return farout_cuda_open(&base, job->options->device_index, device, error);
    if (kind == DEVICE_AUTO && cpu_seconds(shape, queries, job->threads) > GPU_OVERHEAD_SECONDS &&
        farout_cuda_open(&base, 0, device, NULL) == FAROUT_OK)
        return FAROUT_OK;
    base.batch_rows = CPU_BATCH_ROWS;
    return farout_cpu_open(&base, device, error);
}

/* Each pair costs a few nanoseconds, and each of its columns a small fraction of one. */
static double dense_cpu_seconds(const struct dense *base, double pairs)
{
    double term = total_kind_of(base->metric) == TOTAL_POWERS ? 1e-9 : 5e-11;
    return pairs * (2e-9 + (double)base->columns * term) / (double)base->job->threads;
}

farout_status farout_dense_open(const struct dense *base, double pairs, struct dense **dense,
                                farout_error *error)
{
    const farout_options *options = base->job->options;
    if (options->device == DEVICE_CUDA)
        return farout_cuda_dense_open(base, options->device_index, dense, error);
    if (options->device == DEVICE_AUTO && dense_cpu_seconds(base, pairs) > GPU_OVERHEAD_SECONDS &&
        farout_cuda_dense_open(base, 0, dense, NULL) == FAROUT_OK)
        return FAROUT_OK;
    return farout_cpu_dense_open(base, dense, error);
}
