/* The OpenCL 1.2 calls that farout makes. The system's loader is opened when they are first
 * needed, so the binary starts without one. */
#ifndef FAROUT_DEVICE_OPENCL_LOADER_H
#define FAROUT_DEVICE_OPENCL_LOADER_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <stdbool.h>

// clang-format off
#define OPENCL_CALLS(X)                                                                            \
    X(GetPlatformIDs) X(GetDeviceIDs) X(GetDeviceInfo) X(CreateContext)                            \
    X(CreateProgramWithSource) X(CreateProgramWithBinary) X(BuildProgram) X(GetProgramInfo)        \
    X(GetProgramBuildInfo) X(ReleaseProgram)                                                       \
    X(CreateKernel) X(GetKernelWorkGroupInfo) X(SetKernelArg) X(ReleaseKernel)                     \
    X(CreateBuffer) X(ReleaseMemObject)                                                            \
    X(CreateCommandQueue) X(Flush) X(Finish) X(ReleaseCommandQueue)                                \
    X(EnqueueNDRangeKernel) X(EnqueueFillBuffer) X(EnqueueCopyBuffer)                              \
    X(EnqueueReadBuffer) X(EnqueueWriteBuffer) X(EnqueueWriteBufferRect)                           \
    X(EnqueueMapBuffer) X(EnqueueUnmapMemObject)                                                   \
    X(EnqueueMarkerWithWaitList) X(EnqueueBarrierWithWaitList) X(WaitForEvents) X(ReleaseEvent)
// clang-format on

#define OPENCL_POINTER(name) __typeof__(cl##name) *name; // NOLINT(bugprone-macro-parentheses)

extern struct opencl_calls {
    OPENCL_CALLS(OPENCL_POINTER)
} farout_cl;

/* Fills `farout_cl`, or returns false. Call it once. */
bool farout_opencl_load(void);

#endif
