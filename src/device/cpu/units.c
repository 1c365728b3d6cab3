/* The search for dense units on the host. A lane is the caller's own memory and thread. */
#include "device/back_end.h"
#include "device/cpu/kernel_choice.h"
#include "device/cpu/kernels.h"
#include "device/units/signatures.h"
#include "device/units/walk.h"

#include <stdlib.h>
#include <string.h>

struct unit_cpu;

typedef void kernel_fn(const struct unit_cpu *cpu, enum unit_kernel kernel, uint32_t *lane);

struct unit_cpu {
    struct unit_device base;
    const void *blocks[UNIT_BLOCKS];
    kernel_fn *run;
};

static void run_generic(const struct unit_cpu *cpu, enum unit_kernel kernel, uint32_t *lane)
{
    if (kernel == KERNEL_WALK)
        walk(cpu->blocks[BLOCK_RANKS], lane, 0);
    else
        hash_units(cpu->blocks[BLOCK_RANKS], cpu->blocks[BLOCK_CHUNKS], lane, 0);
}

#ifdef __x86_64__
/* Baseline x86-64 has no instruction to count bits, but every processor with AVX2 does. */
__attribute__((flatten, target("popcnt"))) static void
run_with_popcnt(const struct unit_cpu *cpu, enum unit_kernel kernel, uint32_t *lane)
{
    run_generic(cpu, kernel, lane);
}
#endif

static farout_status share(struct unit_device *device, enum unit_block block, const void *content,
                           size_t bytes, farout_error *error)
{
    (void)bytes, (void)error;
    ((struct unit_cpu *)device)->blocks[block] = content;
    return FAROUT_OK;
}

static farout_status open_lane(struct unit_device *device, struct unit_lane lane, size_t words,
                               farout_error *error)
{
    (void)device, (void)lane, (void)words, (void)error;
    return FAROUT_OK;
}

static farout_status clear(struct unit_device *device, struct unit_lane lane, size_t first,
                           size_t count, farout_error *error)
{
    (void)device, (void)error;
    memset(lane.host + first, 0, count * sizeof *lane.host);
    return FAROUT_OK;
}

static farout_status send(struct unit_device *device, struct unit_lane lane, size_t first,
                          size_t count, farout_error *error)
{
    (void)device, (void)lane, (void)first, (void)count, (void)error;
    return FAROUT_OK;
}

static farout_status run(struct unit_device *device, struct unit_lane lane, enum unit_kernel kernel,
                         uint32_t threads, farout_error *error)
{
    (void)threads, (void)error;
    const struct unit_cpu *cpu = (const struct unit_cpu *)device;
    cpu->run(cpu, kernel, lane.host);
    return FAROUT_OK;
}

static farout_status fetch(struct unit_device *device, struct unit_lane lane, size_t first,
                           size_t count, size_t to, farout_error *error)
{
    (void)device, (void)error;
    if (to != first)
        memmove(lane.host + to, lane.host + first, count * sizeof *lane.host);
    return FAROUT_OK;
}

static void close_cpu(struct unit_device *device)
{
    free(device);
}

static const struct unit_ops OPS = {share, open_lane, clear, send, run, fetch, close_cpu};

farout_status farout_cpu_open_units(struct job *job, int index, struct unit_device **device,
                                    farout_error *error)
{
    (void)index;
    const struct kernels *kernels;
    FAROUT_TRY(farout_kernels_choose(&kernels, error));
    struct unit_cpu *cpu = malloc(sizeof *cpu);
    if (!cpu)
        return FAROUT_FAIL_MEMORY(error);
    *cpu = (struct unit_cpu){
        .base = {.ops = &OPS, .on_host = true, .most_lanes = job->threads, .threads = job->threads},
        .run = run_generic};
#ifdef __x86_64__
    if (kernels != &farout_kernels_scalar)
        cpu->run = run_with_popcnt;
#endif
    snprintf(cpu->base.name, sizeof cpu->base.name, "cpu (%s)", kernels->name);
    *device = &cpu->base;
    return FAROUT_OK;
}
