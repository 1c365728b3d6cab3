/* Synchronous copies between the host and the GPU. The errors of kernels surface here. */
#include "device/cuda/cuda.h"

farout_status farout_cuda_copy(const struct cuda *cuda, void *to, const void *from, size_t bytes,
                               farout_error *error)
{
    FAROUT_TRY(farout_cuda_copy_on(&cuda->handle, cuda->block.stream, to, from, bytes, error));
    return farout_monitor_check(cuda->gpu.base.job->monitor, error);
}

farout_status farout_cuda_counters(struct cuda *cuda, struct counters *counters,
                                   farout_error *error)
{
    FAROUT_TRY(farout_cuda_copy(cuda, counters, cuda->batch.counters, sizeof *counters, error));
    cuda->gpu.base.pairs = (int64_t)counters->pairs;
    return FAROUT_OK;
}
