/* Asks the processor and Linux which instructions this process may use. */
#include "device/cpu/kernel_choice.h"

#include "device/cpu/int8/kernels.h"
#include "device/cpu/kernels.h"

#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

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

#ifdef __x86_64__
/* A process must ask Linux for AMX's registers. That fails if one of its threads has a stack for
 * signal handlers that is too small to save them. */
static bool may_use_amx(void)
{
    enum { TILE_AND_INT8 = 3 << 24, REQUEST_PERMISSION = 0x1023, TILE_DATA = 18 };
    unsigned a, b, c, d;
    return __get_cpuid_count(7, 0, &a, &b, &c, &d) && (d & TILE_AND_INT8) == TILE_AND_INT8 &&
           syscall(SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA) == 0;
}
#endif

farout_status farout_int8_kernels_choose(const struct int8_kernels **kernels, farout_error *error)
{
    const struct kernels *isa;
    FAROUT_TRY(farout_kernels_choose(&isa, error));
    *kernels = &farout_int8_scalar;
#ifdef __x86_64__
    const char *wanted = getenv("FAROUT_ISA");
    if (isa == &farout_kernels_avx512)
        *kernels = (!wanted || !*wanted) && may_use_amx() ? &farout_int8_amx : &farout_int8_avx512;
    else if (isa == &farout_kernels_avx2)
        *kernels = &farout_int8_avx2;
#elif defined __aarch64__
    if (isa == &farout_kernels_neon)
        *kernels = getauxval(AT_HWCAP) & HWCAP_ASIMDDP ? &farout_int8_neon : NULL;
#endif
    return FAROUT_OK;
}
