/* Compares a batch of windows with all the windows of a series, which are made a block at a
 * time. */
#ifndef FAROUT_OUTLIER_DISCORDS_WINDOW_SCAN_H
#define FAROUT_OUTLIER_DISCORDS_WINDOW_SCAN_H

#include "device/device.h"
#include "outlier/discords/anchors.h"
#include "search/tables.h"

struct window_scan {
    struct job *job;
    struct anchors *anchors;
    struct search_stats *stats;

    struct device *device;
    struct queries batch; /* a record's `due` is the index of its anchor */
    size_t capacity;
    size_t blocks, loads; /* the blocks are loaded in cyclic order, from the first */
};

/* The first three members must be set and the others zero. This opens the anchors too, and leaves
 * little of the budget. Close the scan even if this fails. */
farout_status farout_window_scan_open(struct window_scan *scan, farout_error *error);
void farout_window_scan_close(struct window_scan *scan);

/* Searches for the anchors' neighbours, and enters their scores in the profile. Each ends up exact,
 * or with a bound that the profile's goal does not admit. */
farout_status farout_window_scan_run(struct window_scan *scan, farout_error *error);

#endif
