/* What the files of the HDF5 module share. Each function expects the library's lock to be held. */
#ifndef FAROUT_FORMATS_RECORDS_HDF5_HDF5_MODULE_H
#define FAROUT_FORMATS_RECORDS_HDF5_HDF5_MODULE_H

#include "formats/records/record_module.h"

#include <hdf5.h>

struct shape {
    int rank; /* 0 for a single value, and negative after a failure */
    hsize_t extent[H5S_MAX_RANK];
    bool transposed;   /* MATLAB stores the columns of a matrix as its rows */
    bool is_unlimited; /* the first axis can grow */
    hsize_t rows;
    size_t elements;      /* in a row; SIZE_MAX stands for any more than that */
    size_t string_length; /* of netCDF's strings, whose letters lie along the last axis; or 0 */
};

/* ---- hdf5.c ---- */

/* Must directly follow the call that failed, as the next one clears its errors. */
farout_status farout_hdf5_fail(farout_error *error);

/* ---- hdf5_list.c ---- */

farout_status farout_hdf5_list(hid_t file, dataset_fn *found, void *context, farout_error *error);

/* ---- hdf5_dataset.c ---- */

struct shape farout_hdf5_shape(hid_t dataset);

/* libhdf5 returns fill values for what a file does not store. This refuses a virtual dataset that
 * lacks a source, and says whether any other is a large one that was hardly written to. */
farout_status farout_hdf5_check_storage(hid_t dataset, bool *is_unwritten, farout_error *error);

/* The start of a text attribute. It is empty if the object has no such attribute. */
struct attribute_text {
    char text[128];
};

struct attribute_text farout_hdf5_text(hid_t object, const char *name);

/* The values of a numeric attribute. A long double holds every 64-bit integer. */
enum { MAX_ATTRIBUTE_NUMBERS = 64 };

struct attribute_numbers {
    long double values[MAX_ATTRIBUTE_NUMBERS];
    size_t count; /* 0 if the object has no such attribute */
    bool is_float;
};

struct attribute_numbers farout_hdf5_numbers(hid_t object, const char *name);

/* Opens the dimension scale of the dataset's first axis, or gives a negative id. */
hid_t farout_hdf5_first_scale(hid_t dataset);

/* ---- hdf5_fields.c ---- */

/* The type in which to read values that are stored as `stored`. The caller closes it. */
hid_t farout_hdf5_memory_type(hid_t stored);

/* Reports the fields of a row, whose values have the memory type `type`. */
farout_status farout_hdf5_fields(hid_t dataset, hid_t type, const struct shape *shape,
                                 field_fn *found, void *context, farout_error *error);

/* ---- netcdf.c ---- */

bool farout_netcdf_is_variable(hid_t dataset);
/* Whether the dataset holds no values, and only stands for a dimension. */
bool farout_netcdf_is_dimension(hid_t dataset);
/* Whether it holds the positions along a dimension. */
bool farout_netcdf_is_coordinate(hid_t dataset);
/* Whether `path` is such as time_bnds, and the coordinate beside it names it as its bounds. */
bool farout_netcdf_is_bounds(hid_t file, const char *path);

enum { NETCDF_NULL_BYTES = (MAX_ATTRIBUTE_NUMBERS + 2) * sizeof(double) };

/* Gives a numeric field the sign, gaps and packing that the dataset's attributes state. `nulls` is
 * room for field->null. */
void farout_netcdf_describe(hid_t dataset, hid_t type, struct field *field,
                            char nulls[NETCDF_NULL_BYTES]);

/* ---- netcdf_time.c ---- */

/* Whether the units are such as "days" or "months since 2020-01". */
bool farout_netcdf_has_time_units(hid_t dataset);
/* The unit of a time or of a duration, and otherwise none. */
struct time_unit farout_netcdf_time_unit(hid_t dataset);

#endif
