/* What a probe does with the rows that pass the filter.
 *
 * A float64 distance costs as much as filtering hundreds of pairs, so it is put off. The rows that
 * pass are listed as pending, and their upper bounds narrow the filter. Most are then ruled out by
 * nearer rows, or their query misses the goal, before any distance is needed. */
#ifndef FAROUT_DEVICE_CPU_INT8_PROBES_H
#define FAROUT_DEVICE_CPU_INT8_PROBES_H

#include "device/cpu/int8/state.h"

struct int8_search {
    struct int8_cpu *cpu;
    struct probes probes;
    const struct goal *goal;
    /* A screen only asks whether k rows lie within the radius. Its heaps start at that, so they
     * give no score. */
    bool screening;
    double radius;       /* of the goal */
    double inner_radius; /* the same between points */
};

struct int8_search farout_int8_search_of(struct int8_cpu *cpu, struct probes probes,
                                         const struct goal *goal, bool screening);

static inline float probe_limit(const struct int8_search *search, size_t index)
{
    return atomic_load_explicit(&search->probes.limits[index], memory_order_relaxed);
}

static inline bool probe_is_done(const struct int8_search *search, size_t index)
{
    return probe_limit(search, index) == -INFINITY;
}

/* The first starts a probe for a query in the search's records. The second starts a probe and its
 * record for the block's row at `position`. */
void farout_probe_start(const struct int8_search *search, size_t index,
                        struct int8_scratch *scratch);
void farout_probe_start_own(const struct int8_search *search, size_t index, size_t position);

/* Tells a probe that has just started that k rows lie within `upper`, between points. */
void farout_probe_limit(const struct int8_search *search, size_t index, double upper);

/* Offers a probe the row at `place`. One thread at a time may do this to a probe. */
void farout_probe_offer(const struct int8_search *search, size_t index, size_t place,
                        struct int8_interval interval, struct int8_scratch *scratch);

/* Whether the exact distances of the pending rows might end the probe's search. */
bool farout_probe_may_end(const struct int8_search *search, size_t index);
/* Enters the pending rows in the probe's exact heap. */
void farout_probe_resolve(const struct int8_search *search, size_t index,
                          struct int8_scratch *scratch);

#endif
