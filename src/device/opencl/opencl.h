/* The state of the OpenCL back end, and the steps that its files share.
 *
 * The kernels use no float64, so that they run on any device. They filter in float32 and list the
 * pairs that pass; the host reads those rows back, and keeps the heaps. */
#ifndef FAROUT_DEVICE_OPENCL_OPENCL_H
#define FAROUT_DEVICE_OPENCL_OPENCL_H

#include "device/gpu/gpu.h"
#include "device/opencl/params.h"
#include "device/opencl/upload.h"

enum { CENTRE_SAMPLE = 64 };

/* In the order of their names in kernels.c. Those from MAKE_PROBES on are built for the metric. */
enum kernel {
    MARK_PRESENT,
    LIST_MARKED,
    PLACE_CENTRES,
    LABEL_ROWS,
    MOVE_ROWS,
    PACK_CELLS,
    MOVE_LOWEST_FIRST,
    CLEAR_COPIES,
    GATHER_ROWS,
    FIND_AXES,
    PLAN_ROUTES,
    PICK_CELLS,
    MAKE_PROBES,
    RAISE_CUTS,
    COUNT_NEAR,
    LIST_NEAR,
    KERNELS
};

struct opencl {
    struct gpu gpu;
    struct opencl_handle handle;
    struct opencl_queue queue;
    struct opencl_upload upload;
    cl_kernel kernels[KERNELS];
    size_t side, group, tile; /* see params.h */
    size_t task_capacity, hit_capacity, gather_capacity;

    struct block_params block;
    struct search_params search;
    double map_scale;
    /* A cell is central if its extent is at most this, as the cells without remote rows are. */
    double central_radius;
    size_t rounds; /* that the current batch has finished */

    /* On the device */
    struct opencl_slot slots[2], current;
    cl_mem order, suspects, marks, panels, half_squares;  /* by place; see group.c */
    cl_mem cells, centres, map, map_radii, picker_counts; /* by cell */
    cl_mem origin, counters, axes;
    cl_mem parts, child_centres, child_counts;
    cl_mem queries, bounds, reaches, found, anchors, routes,
        pickers;                   /* by query, and by cell too */
    cl_mem tasks, probes, cutoffs; /* by task */
    cl_mem hit_queries, hit_places, gathered_values, gathered_rows;

    /* On the host; all carved out of `memory` */
    char *memory;
    struct {
        struct cell_info *cells;
        uint32_t *picker_counts;
        float *map_radii, *reaches;
        double *bounds; /* by query: for any cell, and then for a central one */
        double *centres, *origin;
        double *extents; /* by cell: none of its rows is farther from the map's origin */
        struct tile_task *tasks;
        /* The input and the output of farout_opencl_gather */
        uint32_t *indices;
        char *values;
        int64_t *rows;
    } host;
};

/* Queues a kernel on so many work-groups; the arguments are wrapped in ARGUMENT. */
#define OPENCL_RUN(opencl, kernel, groups, ...)                                                    \
    farout_queue_run(&(opencl)->queue, (opencl)->kernels[kernel], groups, (opencl)->group,         \
                     (const struct argument[]){__VA_ARGS__, {0}})

/* The leading arguments of the kernels that read rows. */
#define BLOCK_ROWS(opencl) ARGUMENT((opencl)->current.values), ARGUMENT((opencl)->order)

/* Waits for the kernels, and reports their errors or a cancellation. */
static inline farout_status opencl_wait(struct opencl *opencl, farout_error *error)
{
    FAROUT_TRY(farout_queue_wait(&opencl->queue, "searching", error));
    return farout_monitor_check(opencl->gpu.base.job->monitor, error);
}

/* ---- kernels.c ---- */

/* Opens the queue, and sets the kernels, their shape and that of the cells. */
farout_status farout_opencl_build(struct opencl *opencl, farout_error *error);

/* ---- rows.c ---- */

/* Lists the marked places of the first `count` cells, and reads those cells back. */
farout_status farout_opencl_list_marked(struct opencl *opencl, size_t count, cl_mem list,
                                        size_t *listed, farout_error *error);
/* Reads back the rows of entries [first, first + count) of `hit_places`, which are places or, if
 * `listed`, indices into the suspects. */
farout_status farout_opencl_gather_hits(struct opencl *opencl, uint32_t first, uint32_t count,
                                        uint32_t listed, farout_error *error);
/* The same for the host's `indices`. */
farout_status farout_opencl_gather(struct opencl *opencl, size_t count, bool listed,
                                   farout_error *error);
/* Converts one of the rows that were read back to float64. */
void farout_opencl_widen(const struct opencl *opencl, size_t index, double *row);

farout_status farout_opencl_fetch(struct device *device, size_t sample, size_t first,
                                  const struct queries *into, farout_error *error);

/* ---- decide.c ---- */

/* Brings the scores up to date, and tells the device how far each query must still look. Returns
 * whether any must. */
bool farout_opencl_send_bounds(struct opencl *opencl, const struct query_batch *batch);
/* Enters the listed pairs in the heaps, and sends the bounds that they give. */
farout_status farout_opencl_decide(struct opencl *opencl, const struct query_batch *batch,
                                   farout_error *error);

/* ---- tile_tasks.c ---- */

/* Takes through each cell the queries that picked it, or its own suspects. Each query has picked
 * about `cells` cells. */
farout_status farout_opencl_run_tasks(struct opencl *opencl, const struct query_batch *batch,
                                      size_t cells, farout_error *error);

/* ---- group.c and search.c ---- */

extern const struct grouping_steps farout_opencl_grouping;
extern const struct searching_steps farout_opencl_searching;

#endif
