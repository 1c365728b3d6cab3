/* Lists a block's rows on the device, and reads chosen ones back. */
#include "device/opencl/opencl.h"

farout_status farout_opencl_list_marked(struct opencl *opencl, size_t count, cl_mem list,
                                        size_t *listed, farout_error *error)
{
    farout_queue_fill(&opencl->queue, opencl->counters, COUNTERS * sizeof(uint32_t), 0);
    OPENCL_RUN(opencl, LIST_MARKED, count, ARGUMENT(opencl->cells), ARGUMENT(opencl->marks),
               ARGUMENT(list), ARGUMENT(opencl->counters));
    queue_receive(&opencl->queue, opencl->host.cells, opencl->cells,
                  count * sizeof *opencl->host.cells);
    FAROUT_TRY(opencl_wait(opencl, error));
    *listed = 0;
    for (size_t i = 0; i < count; i++)
        *listed += opencl->host.cells[i].suspects;
    return FAROUT_OK;
}

farout_status farout_opencl_gather_hits(struct opencl *opencl, uint32_t first, uint32_t count,
                                        uint32_t listed, farout_error *error)
{
    OPENCL_RUN(opencl, GATHER_ROWS, divide_up(count, opencl->side), ARGUMENT(opencl->block),
               BLOCK_ROWS(opencl), ARGUMENT(opencl->current.rows), ARGUMENT(opencl->suspects),
               ARGUMENT(listed), ARGUMENT(opencl->hit_places), ARGUMENT(first), ARGUMENT(count),
               ARGUMENT(opencl->gathered_values), ARGUMENT(opencl->gathered_rows));
    farout_queue_start_read(&opencl->queue, opencl->host.values, opencl->gathered_values, 0,
                            count * opencl->gpu.row_bytes);
    queue_receive(&opencl->queue, opencl->host.rows, opencl->gathered_rows,
                  count * sizeof *opencl->host.rows);
    return opencl_wait(opencl, error);
}

farout_status farout_opencl_gather(struct opencl *opencl, size_t count, bool listed,
                                   farout_error *error)
{
    farout_queue_start_send(&opencl->queue, opencl->hit_places, opencl->host.indices,
                            count * sizeof *opencl->host.indices);
    return farout_opencl_gather_hits(opencl, 0, (uint32_t)count, listed, error);
}

void farout_opencl_widen(const struct opencl *opencl, size_t index, double *row)
{
    const struct device *device = &opencl->gpu.base;
    values_to_doubles(opencl->host.values + index * opencl->gpu.row_bytes, device->type,
                      device->columns, row);
}

farout_status farout_opencl_fetch(struct device *device, size_t sample, size_t first,
                                  const struct queries *into, farout_error *error)
{
    struct opencl *opencl = (struct opencl *)device;
    for (size_t done = 0, count; done < into->count; done += count) {
        count = min_size(into->count - done, opencl->gather_capacity);
        for (size_t i = 0; i < count; i++)
            opencl->host.indices[i] =
                (uint32_t)sample_member(device->suspects, sample, first + done + i, 0);
        FAROUT_TRY(
            farout_opencl_gather(opencl, count, device->suspects < device->block_rows, error));
        for (size_t i = 0; i < count; i++) {
            farout_opencl_widen(opencl, i, query_values(into, done + i));
            query_start(into, done + i, opencl->host.rows[i]);
        }
    }
    return FAROUT_OK;
}
