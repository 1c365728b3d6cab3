/* The cells of the int8 search: making them, and ordering them for a query. */
#ifndef FAROUT_DEVICE_CPU_INT8_CELLS_H
#define FAROUT_DEVICE_CPU_INT8_CELLS_H

#include "device/cpu/int8/state.h"

/* The cells of a block of that many rows. A bounded search has no use for more than one. */
size_t farout_int8_cell_count(const struct int8_cpu *cpu, size_t rows);

/* Encodes the first `count` positions of the block, sorts them into cells and makes them
 * suspects. */
farout_status farout_int8_make_cells(struct int8_cpu *cpu, size_t count, farout_error *error);

/* Writes the routes of the batch's probes [first, end). */
void farout_int8_plan_routes(const struct int8_cpu *cpu, size_t first, size_t end,
                             struct int8_scratch *scratch);

/* `codes` is NULL for a place that only pads its panel. */
void farout_int8_put_row(const struct panels *panels, size_t place, const int8_t *codes,
                         struct int8_row row);

#endif
