/* HDF5 datatypes as the fields of a record. */
#ifndef FAROUT_TABLE_FORMATS_MODULES_HDF5_FIELDS_H
#define FAROUT_TABLE_FORMATS_MODULES_HDF5_FIELDS_H

#include "table/formats/record_module.h"

#include <hdf5.h>

/* The type in which to read values that are stored as `stored`. The caller closes it. */
hid_t farout_hdf5_memory_type(hid_t stored);

/* Reports the fields of a record that consists of `elements` values of the memory type `type`. */
farout_status farout_hdf5_fields(hid_t dataset, hid_t type, size_t elements, field_fn *found,
                                 void *context, farout_error *error);

#endif
