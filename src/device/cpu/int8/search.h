/* The searches of the CPU's int8 device. device/device.h describes them. */
#ifndef FAROUT_DEVICE_CPU_INT8_SEARCH_H
#define FAROUT_DEVICE_CPU_INT8_SEARCH_H

#include "device/cpu/int8/probes.h"

enum { VISITS_PER_TASK = 384 };

farout_status farout_int8_screen(struct device *device, const struct goal *goal,
                                 farout_error *error);
farout_status farout_int8_tighten(struct device *device, const struct queries *queries,
                                  const struct goal *goal, size_t reach, farout_error *error);
farout_status farout_int8_join(struct device *device, const struct goal *goal, farout_error *error);

/* Tightens the search's records, which are at most a batch, for a bounded goal. */
farout_status farout_int8_sweep(struct int8_search *search, farout_error *error);

/* Gives the probes of all the suspects a first bound, from their nearest cells. */
farout_status farout_int8_bound_rows(const struct int8_search *all, farout_error *error);

#endif
