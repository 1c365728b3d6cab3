/* Uploads rows: each reading thread fills one of its two buffers while the other is being
 * copied. */
#include "device/opencl/upload.h"

#include "device/gpu/gpu.h"

#include <stdlib.h>

#define DOING "receiving rows"

struct opencl_lane {
    cl_event copied[2];
    size_t turn;
};

farout_status farout_opencl_upload_open(struct opencl_upload *upload,
                                        const struct opencl_handle *handle, const struct job *job,
                                        size_t row_bytes, size_t most_rows, farout_error *error)
{
    size_t rows = farout_gpu_piece_rows(job, row_bytes, most_rows);
    *upload =
        (struct opencl_upload){.row_bytes = row_bytes,
                               .piece_rows = rows,
                               .buffer_bytes = round_up(rows * (row_bytes + sizeof(int64_t)), 64),
                               .lanes = calloc(job->threads, sizeof *upload->lanes)};
    if (!upload->lanes)
        return FAROUT_FAIL_MEMORY(error);
    upload->lane_count = job->threads;
    FAROUT_TRY(farout_queue_open(&upload->queue, handle, error));
    return farout_queue_pin(&upload->queue, job->budget, 2 * job->threads * upload->buffer_bytes,
                            error);
}

void farout_opencl_upload_close(struct opencl_upload *upload)
{
    farout_queue_close(&upload->queue);
    for (size_t i = 0; i < 2 * upload->lane_count; i++)
        if (upload->lanes[i / 2].copied[i % 2])
            farout_cl.ReleaseEvent(upload->lanes[i / 2].copied[i % 2]);
    free(upload->lanes);
}

farout_status farout_opencl_take(struct opencl_upload *upload, struct piece *piece,
                                 farout_error *error)
{
    struct opencl_lane *lane = &upload->lanes[piece->lane];
    lane->turn ^= 1;
    piece->rows = (int64_t *)(upload->queue.pinned_memory +
                              (2 * piece->lane + lane->turn) * upload->buffer_bytes);
    piece->values = piece->rows + upload->piece_rows;
    cl_event copied = lane->copied[lane->turn];
    if (!copied)
        return FAROUT_OK;
    lane->copied[lane->turn] = NULL;
    cl_int result = farout_cl.WaitForEvents(1, &copied);
    farout_cl.ReleaseEvent(copied);
    return farout_opencl_status(upload->queue.handle, result, DOING, error);
}

farout_status farout_opencl_send(const struct opencl_upload *upload, const struct piece *piece,
                                 struct opencl_slot slot, farout_error *error)
{
    struct opencl_lane *lane = &upload->lanes[piece->lane];
    cl_command_queue commands = upload->queue.commands;
    if (piece->count == 0)
        return FAROUT_OK;
    cl_int result = farout_cl.EnqueueWriteBuffer(
        commands, slot.values, CL_FALSE, piece->first * upload->row_bytes,
        piece->count * upload->row_bytes, piece->values, 0, NULL, NULL);
    if (result == CL_SUCCESS)
        result = farout_cl.EnqueueWriteBuffer(
            commands, slot.rows, CL_FALSE, piece->first * sizeof *piece->rows,
            piece->count * sizeof *piece->rows, piece->rows, 0, NULL, &lane->copied[lane->turn]);
    if (result == CL_SUCCESS)
        result = farout_cl.Flush(commands);
    return farout_opencl_status(upload->queue.handle, result, DOING, error);
}
