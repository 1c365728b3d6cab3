/* The options that choose a device. */
#ifndef FAROUT_JOB_SETTINGS_DEVICE_H
#define FAROUT_JOB_SETTINGS_DEVICE_H

#include <stdbool.h>
#include <stddef.h>

enum device_kind { DEVICE_AUTO, DEVICE_CPU, DEVICE_CUDA, DEVICE_OPENCL };

struct device_settings {
    enum device_kind kind;
    int index;
    bool numbered; /* as in cuda:0, rather than cuda */
    size_t memory; /* 0 when not given */
};

static inline bool names_gpu(const struct device_settings *settings)
{
    return settings->kind != DEVICE_AUTO && settings->kind != DEVICE_CPU;
}

#endif
