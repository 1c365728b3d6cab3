/* Lists the devices and chooses one. */
#include "device/device.h"

#include "device/dense.h"
#include "job/settings/device.h"
#include "metric/total.h"

#include <string.h>

/* About what starting and stopping a GPU takes; the work itself is then far quicker there. */
#define GPU_OVERHEAD_SECONDS 1.0

enum { CPU_BATCH_ROWS = 1 << 14, GPU_BATCH_ROWS = 1 << 18 };

/* A kind of GPU. One that is not built in has only a name and the reason. */
static const struct back_end {
    const char *name, *absence;
    void (*list)(farout_device_fn *callback, void *context);
    farout_status (*open)(const struct device *base, int index, struct device **device,
                          farout_error *error);
    farout_status (*open_dense)(const struct dense *base, int index, struct dense **dense,
                                farout_error *error);
    bool (*is_quick)(void); /* whether "auto" may take its first device; NULL for always */
} back_ends[] = {
#ifdef FAROUT_WITH_CUDA
    [DEVICE_CUDA] = {"cuda", NULL, farout_cuda_list, farout_cuda_open, farout_cuda_dense_open,
                     NULL},
#else
    [DEVICE_CUDA] = {"cuda", .absence = "this build has no CUDA back end; put nvcc on the PATH "
                                        "and build again"},
#endif
#ifdef FAROUT_WITH_OPENCL
    [DEVICE_OPENCL] = {"opencl", NULL, farout_opencl_list, farout_opencl_open,
                       farout_opencl_dense_open, farout_opencl_is_quick},
#else
    [DEVICE_OPENCL] = {"opencl", .absence = "this build has no OpenCL back end; install the OpenCL "
                                            "headers and build again"},
#endif
};

void farout_devices(farout_device_fn *callback, void *context)
{
    farout_cpu_list(callback, context);
    for (size_t kind = DEVICE_CUDA; kind < COUNT_OF(back_ends); kind++) {
        if (back_ends[kind].absence)
            callback(context, back_ends[kind].name, 0, back_ends[kind].absence);
        else
            back_ends[kind].list(callback, context);
    }
}

/* The first device of a kind, and those after it of the same model: OpenCL lists CPUs too. */
struct fleet {
    char model[256];
    size_t listed, count;
};

static void count_alike(void *context, const char *name, int usable, const char *description)
{
    (void)name, (void)usable;
    struct fleet *fleet = context;
    if (fleet->listed == 0)
        snprintf(fleet->model, sizeof fleet->model, "%s", description);
    fleet->count += fleet->count == fleet->listed++ && strcmp(fleet->model, description) == 0;
}

/* The ranks of a machine take its GPUs in turn, unless the options give a number. */
static int choose_index(const struct job *job, const struct back_end *gpu)
{
    struct comm *comm = job->comm;
    if (!comm || !gpu->list || job->device->numbered)
        return job->device->index;
    struct fleet fleet = {0};
    gpu->list(count_alike, &fleet);
    size_t count = max_size(fleet.count, 1), index = comm->local_rank % count;
    comm->gpu_ranks = divide_up(comm->local_ranks - index, count);
    return (int)index;
}

farout_status farout_device_choose(const struct job *job, double cpu_seconds,
                                   device_opener_fn *open, void *context, farout_error *error)
{
    const struct back_end *named = &back_ends[job->device->kind];
    if (named->absence)
        return FAROUT_FAIL(error, FAROUT_ERROR_DEVICE, "cannot use %s:%d: %s", named->name,
                           job->device->index, named->absence);
    if (job->device->kind != DEVICE_AUTO)
        return open(context, job->device->kind, choose_index(job, named), error);
    for (size_t kind = DEVICE_CUDA; kind < COUNT_OF(back_ends); kind++) {
        const struct back_end *gpu = &back_ends[kind];
        if (cpu_seconds > GPU_OVERHEAD_SECONDS && !gpu->absence &&
            (!gpu->is_quick || gpu->is_quick()) &&
            open(context, kind, choose_index(job, gpu), NULL) == FAROUT_OK)
            return FAROUT_OK;
    }
    return open(context, DEVICE_CPU, 0, error);
}

/* Reading and grouping cost each value a few nanoseconds, and each query a fraction of one. */
static double search_cpu_seconds(const struct table_shape *shape, double queries, size_t threads)
{
    double values = (double)shape->rows * ((double)shape->columns + 8);
    return values * (8e-9 + queries * 8e-12) / (double)threads;
}

struct opening {
    struct device base;
    struct device **device;
};

static farout_status open_device(void *context, enum device_kind kind, int index,
                                 farout_error *error)
{
    struct opening *opening = context;
    opening->base.batch_rows = kind == DEVICE_CPU ? CPU_BATCH_ROWS : GPU_BATCH_ROWS;
    if (kind == DEVICE_CPU)
        return farout_cpu_open(&opening->base, opening->device, error);
    return back_ends[kind].open(&opening->base, index, opening->device, error);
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
        .type = shape->type};
    *device = NULL;
    size_t threads = job->threads * comm_ranks(job->comm);
    return farout_device_choose(job, search_cpu_seconds(shape, queries, threads), open_device,
                                &(struct opening){base, device}, error);
}

/* Each pair costs a few nanoseconds, and each of its columns a small fraction of one. */
static double dense_cpu_seconds(const struct dense *base, double pairs)
{
    double term = total_kind_of(base->metric) == TOTAL_POWERS ? 1e-9 : 5e-11;
    return pairs * (2e-9 + (double)base->columns * term) / (double)base->job->threads;
}

struct dense_opening {
    const struct dense *base;
    struct dense **dense;
};

static farout_status open_dense(void *context, enum device_kind kind, int index,
                                farout_error *error)
{
    const struct dense_opening *opening = context;
    if (kind == DEVICE_CPU)
        return farout_cpu_dense_open(opening->base, opening->dense, error);
    return back_ends[kind].open_dense(opening->base, index, opening->dense, error);
}

farout_status farout_dense_open(const struct dense *base, double pairs, struct dense **dense,
                                farout_error *error)
{
    *dense = NULL;
    return farout_device_choose(base->job, dense_cpu_seconds(base, pairs), open_dense,
                                &(struct dense_opening){base, dense}, error);
}
