/* Opens the device for searching a table, with the filter that suits its rows. */
#ifndef FAROUT_SEARCH_TABLE_DEVICE_H
#define FAROUT_SEARCH_TABLE_DEVICE_H

#include "device/device.h"
#include "table/table.h"

/* As farout_device_open. It may read a sample of the rows, through lane 0. */
farout_status farout_table_device_open(struct job *job, struct table *table,
                                       const struct queries *layout, double queries,
                                       struct device **device, farout_error *error);

#endif
