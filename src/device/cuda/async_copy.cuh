/* Copies from global to shared memory that run in the background, where the GPU can do that. */
#ifndef FAROUT_DEVICE_CUDA_ASYNC_COPY_CUH
#define FAROUT_DEVICE_CUDA_ASYNC_COPY_CUH

#include <stdint.h>

__device__ inline uint32_t shared_address(const void *pointer)
{
    return (uint32_t)__cvta_generic_to_shared(pointer);
}

__device__ inline void start_copy(uint4 *shared, const uint4 *global)
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(shared)),
                 "l"(global)
                 : "memory");
#else
    *shared = *global;
#endif
}

__device__ inline void end_copy_group()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

/* Waits for this thread's copies, which no tensor core is to read. A barrier must follow. */
__device__ inline void wait_for_own_copies()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

/* Waits until only this thread's latest PENDING groups are under way. A barrier must follow. */
template <unsigned PENDING> __device__ inline void wait_for_copies()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
#endif
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
#endif
}

#endif
