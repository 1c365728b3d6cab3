/* What the steps of a screen share. */
#ifndef FAROUT_DEVICE_CPU_SCREEN_STATE_H
#define FAROUT_DEVICE_CPU_SCREEN_STATE_H

#include "device/cpu/cpu.h"

/* What clears a row. */
struct screen_rule {
    const struct cpu *cpu;
    double radius;
    int64_t last_tied_row; /* see goal_last_tied_row */
    size_t rows_needed;    /* where the row itself counts as one */
};

static inline bool counts_ties(const struct screen_rule *rule, size_t place)
{
    return grouped_row_number(&rule->cpu->block, place) > rule->last_tied_row;
}

/* Whether the row at `other` counts for the one at `place`, by their float64 distance. */
static inline bool is_near(const struct screen_rule *rule, struct cpu_scratch *scratch,
                           size_t place, size_t other)
{
    const struct cpu *cpu = rule->cpu;
    const struct grouping *block = &cpu->block;
    values_to_doubles(grouped_row(block, place), block->type, cpu->base.columns, scratch->origin);
    double distance = metric_distance(cpu->model.chords.metric, scratch->origin,
                                      grouped_row(block, other), block->type, cpu->base.columns);
    return distance < rule->radius || (distance == rule->radius && counts_ties(rule, place));
}

/* Without a target flag for popcnt, __builtin_popcount is a slow library call. */
static inline uint32_t count_ones(uint64_t bits)
{
    bits -= bits >> 1 & 0x5555555555555555U;
    bits = (bits & 0x3333333333333333U) + (bits >> 2 & 0x3333333333333333U);
    return (uint32_t)(((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0fU) * 0x0101010101010101U >> 56);
}

/* The screening of one cell's rows, by one thread. A "suspect" is an index among those rows. */
struct screening {
    struct screen_rule rule;
    struct cpu_scratch *scratch;
    size_t own;   /* the cell */
    size_t first; /* its first place */
    /* Whether float64 decides each pair that may be within the radius. Otherwise a pair counts only
     * if the filter shows that it is, which the filter cannot for a pair at the radius. */
    bool exact;

    size_t count;
    uint16_t suspects[MAX_CELL_ROWS]; /* those not yet cleared */
    int64_t missing[MAX_CELL_ROWS];   /* by suspect, the rows still to find */
};

/* count.c: takes a cell's near rows off what these suspects are missing. */
void farout_cpu_count_in_cell(struct screening *screening, size_t cell, const uint16_t *suspects,
                              size_t count);

/* buckets.c: clears rows of a block whose columns have two values each. Others it leaves alone. */
farout_status farout_cpu_screen_by_buckets(const struct screen_rule *rule, farout_error *error);

#endif
