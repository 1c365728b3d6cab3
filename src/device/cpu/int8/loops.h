/* The two loops of the int8 search: over ranges on every thread, and of queries over a cell. */
#ifndef FAROUT_DEVICE_CPU_INT8_LOOPS_H
#define FAROUT_DEVICE_CPU_INT8_LOOPS_H

#include "device/cpu/int8/state.h"

/* Runs `step` on the ranges of `grain` items that make up [0, count). */
typedef void range_fn(void *context, size_t first, size_t end, struct int8_scratch *scratch);
farout_status farout_int8_for_ranges(struct int8_cpu *cpu, size_t count, size_t grain,
                                     range_fn *step, void *context, farout_error *error);

/* Queries that each meet the same consecutive panels. */
struct scan {
    const struct int8_cpu *cpu;
    size_t first_panel, panel_count;
    enum int8_test test;
    const float *row_limits; /* by place; NULL unless the rows are queries too */
    void *context;

    /* Sets up the query at `index` of the tile, limit included, or returns false to skip it. This
     * is repeated for each part of the panels that fits in the cache. */
    bool (*enter)(const struct scan *scan, size_t query, struct int8_tile *tile, size_t index);
    /* Takes that query's hits in the panel at `place`. It may lower the limit, to -infinity if the
     * query needs no more rows. */
    void (*take_hits)(const struct scan *scan, size_t query, struct int8_scratch *scratch,
                      size_t index, size_t place);
};

/* Scans for the queries [first, end). */
void farout_int8_scan(const struct scan *scan, size_t first, size_t end,
                      struct int8_scratch *scratch);

#endif
