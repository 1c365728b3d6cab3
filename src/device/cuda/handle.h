/* A job's handle on a CUDA GPU: starting it, its memory, its errors, and the upload of rows. */
#ifndef FAROUT_DEVICE_CUDA_HANDLE_H
#define FAROUT_DEVICE_CUDA_HANDLE_H

#include "device/back_end.h"
#include "device/cuda/kernels.h"

struct cuda_handle {
    int index;
    struct budget *budget; /* is told when memory is refused */
    size_t processors, memory_limit;
    char name[DEVICE_NAME_SIZE];
};

/* Fills the handle, and makes the GPU the calling thread's current device. */
farout_status farout_cuda_start(struct cuda_handle *handle, int index, const struct job *job,
                                farout_error *error);

/* FAROUT_OK, or an error that says what the GPU was `doing`. */
farout_status farout_cuda_status(const struct cuda_handle *handle, cudaError_t result,
                                 const char *doing, farout_error *error);

/* Copies in either direction after the stream's kernels, waits, and reports their errors. */
farout_status farout_cuda_copy_on(const struct cuda_handle *handle, cudaStream_t stream, void *to,
                                  const void *from, size_t bytes, farout_error *error);

/* Makes a job's one allocation on the GPU. Release it with cudaFree. */
farout_status farout_cuda_allocate(const struct cuda_handle *handle, size_t bytes, char **memory,
                                   farout_error *error);

/* A reading thread's two pinned buffers: it fills one while the other is being copied. */
struct lane {
    char *buffers[2];
    cudaEvent_t copied[2];
    size_t turn;
};

/* Set the first three members and zero the rest. */
struct upload {
    struct job *job;
    const struct cuda_handle *handle;
    size_t row_bytes;

    size_t piece_rows;
    cudaStream_t stream;
    struct lane *lanes;
    char *pinned;
    size_t pinned_bytes;
};

/* Pieces get at most `most_rows` rows. Close the upload whether or not this succeeds. */
farout_status farout_upload_open(struct upload *upload, size_t most_rows, farout_error *error);
void farout_upload_close(struct upload *upload);

/* The first gives the piece a buffer. The second queues its copy into the arrays of its slot. */
farout_status farout_upload_take(struct upload *upload, struct piece *piece, farout_error *error);
farout_status farout_upload_send(const struct upload *upload, const struct piece *piece,
                                 struct cuda_slot slot, farout_error *error);

#endif
