/* Chooses the kernels at run time. */
#include "device/cpu/kernels.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_KERNELS = 3 };

static size_t supported(const struct kernels *found[MAX_KERNELS])
{
    size_t count = 0;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni"))
        found[count++] = &farout_kernels_avx512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        found[count++] = &farout_kernels_avx2;
#elif defined __aarch64__
    found[count++] = &farout_kernels_neon;
#endif
    found[count++] = &farout_kernels_scalar;
    return count;
}

void farout_kernels_names(char *text, size_t size)
{
    const struct kernels *found[MAX_KERNELS];
    size_t count = supported(found), length = 0;
    for (size_t i = 0; i < count && length < size; i++)
        length += (size_t)snprintf(text + length, size - length, i ? ", %s" : "%s", found[i]->name);
}

farout_status farout_kernels_choose(const struct kernels **kernels, farout_error *error)
{
    const char *wanted = getenv("FAROUT_ISA");
    const struct kernels *found[MAX_KERNELS];
    size_t count = supported(found);
    for (size_t i = 0; i < count; i++) {
        *kernels = found[i];
        if (!wanted || !*wanted || strcmp(wanted, found[i]->name) == 0)
            return FAROUT_OK;
    }
    char names[64];
    farout_kernels_names(names, sizeof names);
    return FAROUT_FAIL(error, FAROUT_ERROR_DEVICE,
                       "FAROUT_ISA asks for '%s', but this processor runs only: %s", wanted, names);
}
