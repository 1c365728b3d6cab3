/* The parameters of the dense OpenCL kernel. See struct dense and struct tile in device/dense.h. */
#ifndef FAROUT_DEVICE_OPENCL_DENSE_PARAMS_H
#define FAROUT_DEVICE_OPENCL_DENSE_PARAMS_H

#include <stdint.h>

enum { DENSE_DEPTH = 16 }; /* the columns in local memory */

struct dense_params {
    double p, bandwidth, least;
    uint32_t metric, columns;
    uint32_t is_float64, float64_distances; /* whether the rows are float64, and the distances */
    uint32_t height, width, pitch;
    uint32_t diagonal;
    uint32_t across, unused;
};

#endif
