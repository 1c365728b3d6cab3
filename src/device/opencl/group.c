/* The steps of grouping a block, as sequences of OpenCL kernels. Until the cells are made, `marks`
 * holds the rows' labels and `suspects` a copy of the order. */
#include "device/opencl/opencl.h"

static void send_cells(struct opencl *opencl, size_t count)
{
    queue_send(&opencl->queue, opencl->cells, opencl->host.cells,
               count * sizeof *opencl->host.cells);
}

static farout_status choose_map_frame(struct opencl *opencl, farout_error *error)
{
    const struct device *base = &opencl->gpu.base;
    size_t columns = base->columns, count = min_size(base->block_rows, MAP_SAMPLE);
    for (size_t i = 0; i < count; i++)
        opencl->host.indices[i] = (uint32_t)sample_member(base->block_rows, count, i, 0);
    FAROUT_TRY(farout_opencl_gather(opencl, count, false, error));
    const double *rows[MAP_SAMPLE];
    double *origin = opencl->host.origin;
    for (size_t i = 0; i < count; i++) {
        rows[i] = opencl->host.centres + i * columns;
        farout_opencl_widen(opencl, i, opencl->host.centres + i * columns);
    }
    opencl->map_scale = farout_map_frame(rows, count, columns, origin);
    opencl->block.map_exponent = ilogb(opencl->map_scale);
    queue_send(&opencl->queue, opencl->origin, origin, columns * sizeof *origin);
    return FAROUT_OK;
}

static farout_status list_rows(struct gpu *gpu, size_t slot, size_t count, farout_error *error)
{
    struct opencl *opencl = (struct opencl *)gpu;
    uint32_t positions = (uint32_t)count;
    opencl->current = opencl->slots[slot];
    opencl->block.unindexed = gpu->base.unindexed;
    farout_queue_follow(&opencl->queue, &opencl->upload.queue);
    OPENCL_RUN(opencl, MARK_PRESENT, divide_up(count, opencl->group),
               ARGUMENT(opencl->current.rows), ARGUMENT(positions), ARGUMENT(opencl->marks));

    /* list_marked works on cells, so equal runs of positions stand in for them. */
    size_t runs = divide_up(count, gpu->cell_rows);
    for (size_t i = 0; i < runs; i++)
        opencl->host.cells[i] = (struct cell_info){
            .first = (uint32_t)(i * gpu->cell_rows),
            .count = (uint32_t)min_size(count - i * gpu->cell_rows, gpu->cell_rows)};
    send_cells(opencl, runs);
    FAROUT_TRY(
        farout_opencl_list_marked(opencl, runs, opencl->order, &gpu->base.block_rows, error));
    return gpu->base.block_rows ? choose_map_frame(opencl, error) : FAROUT_OK;
}

static void place_centres(struct opencl *opencl, uint32_t seeding)
{
    OPENCL_RUN(opencl, PLACE_CENTRES, opencl->gpu.part_count, ARGUMENT(opencl->block),
               BLOCK_ROWS(opencl), ARGUMENT(opencl->origin), ARGUMENT(opencl->parts),
               ARGUMENT(seeding), ARGUMENT(opencl->marks), ARGUMENT(opencl->child_centres));
}

static void label_rows(struct opencl *opencl, uint32_t training)
{
    const struct gpu *gpu = &opencl->gpu;
    size_t sample_groups = divide_up((size_t)MAX_FANOUT * SAMPLE_PER_CENTRE, opencl->group);
    OPENCL_RUN(opencl, LABEL_ROWS, training ? gpu->part_count * sample_groups : gpu->tiles,
               ARGUMENT(opencl->block), BLOCK_ROWS(opencl), ARGUMENT(opencl->origin),
               ARGUMENT(opencl->parts), ARGUMENT(gpu->part_count), ARGUMENT(training),
               ARGUMENT(opencl->child_centres), ARGUMENT(opencl->marks),
               ARGUMENT(opencl->child_counts));
}

static farout_status label(struct gpu *gpu, farout_error *error)
{
    struct opencl *opencl = (struct opencl *)gpu;
    struct opencl_queue *queue = &opencl->queue;
    queue_send(queue, opencl->parts, gpu->parts, gpu->part_count * sizeof *gpu->parts);
    place_centres(opencl, true);
    for (size_t round = 0; round < TRAINING_ROUNDS; round++) {
        label_rows(opencl, true);
        place_centres(opencl, false);
    }
    farout_queue_fill(queue, opencl->child_counts, gpu->children * sizeof *gpu->counts, 0);
    label_rows(opencl, false);
    queue_receive(queue, gpu->counts, opencl->child_counts, gpu->children * sizeof *gpu->counts);
    return opencl_wait(opencl, error);
}

static farout_status move(struct gpu *gpu, farout_error *error)
{
    struct opencl *opencl = (struct opencl *)gpu;
    queue_send(&opencl->queue, opencl->child_counts, gpu->counts,
               gpu->children * sizeof *gpu->counts);
    farout_queue_copy(&opencl->queue, opencl->suspects, opencl->order,
                      gpu->base.block_rows * sizeof(uint32_t));
    OPENCL_RUN(opencl, MOVE_ROWS, gpu->tiles, ARGUMENT(opencl->parts), ARGUMENT(gpu->part_count),
               ARGUMENT(opencl->marks), ARGUMENT(opencl->child_counts), ARGUMENT(opencl->suspects),
               ARGUMENT(opencl->order));
    return opencl_wait(opencl, error);
}

/* The mean of a sample, taken as offsets from one row so that equal rows give exactly that row. */
static void find_centre(const struct opencl *opencl, size_t first, double *centre)
{
    size_t columns = opencl->gpu.base.columns;
    farout_opencl_widen(opencl, first, centre);
    for (size_t j = 0; j < columns; j++) {
        double sum = 0;
        for (size_t i = first; i < first + CENTRE_SAMPLE; i++)
            sum +=
                value_at(opencl->host.values, opencl->gpu.base.type, i * columns + j) - centre[j];
        double mean = centre[j] + sum / CENTRE_SAMPLE;
        centre[j] = isfinite(mean) ? mean : centre[j];
    }
}

static farout_status send_centres(struct opencl *opencl, farout_error *error)
{
    const struct gpu *gpu = &opencl->gpu;
    size_t columns = gpu->base.columns, bytes = columns * sizeof(double);
    for (size_t first = 0, count; first < gpu->cell_count; first += count) {
        count = min_size(gpu->cell_count - first, opencl->gather_capacity / CENTRE_SAMPLE);
        for (size_t i = 0; i < count * CENTRE_SAMPLE; i++) {
            struct run run = gpu->runs[first + i / CENTRE_SAMPLE];
            opencl->host.indices[i] =
                run.first + (uint32_t)part_start(run.count, CENTRE_SAMPLE, i % CENTRE_SAMPLE);
        }
        FAROUT_TRY(farout_opencl_gather(opencl, count * CENTRE_SAMPLE, false, error));
        for (size_t i = 0; i < count; i++) {
            double *centre = opencl->host.centres + i * columns;
            find_centre(opencl, i * CENTRE_SAMPLE, centre);
            opencl->host.extents[first + i] =
                euclidean(centre, opencl->host.origin, FAROUT_FLOAT64, columns);
        }
        farout_queue_write(&opencl->queue, opencl->centres, first * bytes, opencl->host.centres,
                           count * bytes);
    }
    return FAROUT_OK;
}

static double cell_radius(const struct opencl *opencl, size_t index)
{
    struct cell_info cell = opencl->host.cells[index];
    return opencl->gpu.base.unindexed ? INFINITY : ldexp(cell.radius, -cell.exponent);
}

/* The extents must so far be those of the centres. Doubling them covers every rounding. */
static void find_central_cells(struct opencl *opencl)
{
    double limit = min_real(8 * REMOTE_LENGTH / opencl->map_scale, DBL_MAX);
    opencl->central_radius = 0;
    for (size_t i = 0; i < opencl->gpu.cell_count; i++) {
        double extent = opencl->host.extents[i] =
            2 * (opencl->host.extents[i] + cell_radius(opencl, i));
        if (extent <= limit)
            opencl->central_radius = max_real(opencl->central_radius, extent);
    }
}

static void send_map_radii(struct opencl *opencl)
{
    const struct gpu *gpu = &opencl->gpu;
    for (size_t i = 0; i < gpu->cell_count; i++)
        opencl->host.map_radii[i] =
            map_distance(cell_radius(opencl, i), opencl->map_scale, gpu->base.columns);
    queue_send(&opencl->queue, opencl->map_radii, opencl->host.map_radii,
               gpu->cell_count * sizeof *opencl->host.map_radii);
}

static farout_status pack(struct gpu *gpu, farout_error *error)
{
    struct opencl *opencl = (struct opencl *)gpu;
    FAROUT_TRY(send_centres(opencl, error));
    for (size_t i = 0; i < gpu->cell_count; i++)
        opencl->host.cells[i] =
            (struct cell_info){.first = gpu->runs[i].first, .count = gpu->runs[i].count};
    opencl->block.cell_count = (uint32_t)gpu->cell_count;
    send_cells(opencl, gpu->cell_count);
    OPENCL_RUN(opencl, PACK_CELLS, gpu->cell_count, ARGUMENT(opencl->block), BLOCK_ROWS(opencl),
               ARGUMENT(opencl->origin), ARGUMENT(opencl->centres), ARGUMENT(opencl->cells),
               ARGUMENT(opencl->map), ARGUMENT(opencl->panels), ARGUMENT(opencl->half_squares));
    uint32_t leading = (uint32_t)min_size(gpu->base.layout.k + 1, UINT32_MAX);
    if (gpu->base.layout.with_rows)
        OPENCL_RUN(opencl, MOVE_LOWEST_FIRST, divide_up(gpu->cell_count, opencl->group),
                   ARGUMENT(opencl->block), ARGUMENT(opencl->current.rows), ARGUMENT(opencl->cells),
                   ARGUMENT(leading), ARGUMENT(opencl->order));
    farout_queue_fill(&opencl->queue, opencl->marks, round_up(gpu->base.block_rows, 4), 0x01010101);
    FAROUT_TRY(gpu->searching->list_suspects(gpu, error));
    send_map_radii(opencl);
    find_central_cells(opencl);
    return FAROUT_OK;
}

const struct grouping_steps farout_opencl_grouping = {list_rows, label, move, pack};
