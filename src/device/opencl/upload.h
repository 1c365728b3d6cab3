/* Carries rows to an OpenCL device through small pinned buffers, on a queue of their own, so that
 * reading, copying and computing all overlap. */
#ifndef FAROUT_DEVICE_OPENCL_UPLOAD_H
#define FAROUT_DEVICE_OPENCL_UPLOAD_H

#include "device/opencl/queue.h"

struct opencl_slot {
    cl_mem values, rows;
};

struct opencl_upload {
    struct opencl_queue queue;
    size_t row_bytes, piece_rows, buffer_bytes;
    size_t lane_count;
    struct opencl_lane *lanes;
};

/* Pieces get at most `most_rows` rows. Close the upload, which may also be all zeros, whether or
 * not this succeeds. */
farout_status farout_opencl_upload_open(struct opencl_upload *upload,
                                        const struct opencl_handle *handle, const struct job *job,
                                        size_t row_bytes, size_t most_rows, farout_error *error);
void farout_opencl_upload_close(struct opencl_upload *upload);

/* The first gives the piece a buffer. The second queues its copy into the slot. */
farout_status farout_opencl_take(struct opencl_upload *upload, struct piece *piece,
                                 farout_error *error);
farout_status farout_opencl_send(const struct opencl_upload *upload, const struct piece *piece,
                                 struct opencl_slot slot, farout_error *error);

#endif
