/* What a dataset says of itself: its shape, its storage and its attributes. */
#include "formats/records/hdf5/hdf5_module.h"
#include "formats/records/matlab.h"

#include <limits.h>
#include <unistd.h>

/* Up to this many values, reading an unwritten dataset is quick, so it is not refused. */
#define FEW_VALUES 0x1p20
#define LEAST_STORED_SHARE 1e-3

/* ---- Shape ---- */

static bool is_transposed(hid_t dataset, const struct shape *shape)
{
    char path[sizeof "/X" + 1] = "/";
    if (shape->rank != 2 || H5Aexists(dataset, "MATLAB_class") <= 0)
        return false;
    H5Iget_name(dataset, path, sizeof path);
    return !matlab_is_row_vector(path + 1, shape->extent[1]);
}

static bool holds_letters(hid_t dataset)
{
    hid_t type = H5Dget_type(dataset);
    bool is_letter = H5Tget_class(type) == H5T_STRING && H5Tget_size(type) == 1;
    H5Tclose(type);
    return is_letter && farout_netcdf_is_variable(dataset);
}

struct shape farout_hdf5_shape(hid_t dataset)
{
    struct shape shape = {.elements = 1};
    hid_t space = H5Dget_space(dataset);
    hsize_t limits[H5S_MAX_RANK] = {0};
    shape.rank = H5Sget_simple_extent_dims(space, shape.extent, limits);
    shape.is_unlimited = limits[0] == H5S_UNLIMITED;
    H5Sclose(space);
    shape.transposed = is_transposed(dataset, &shape);
    shape.rows = shape.extent[shape.transposed];
    for (int axis = 0; axis < shape.rank; axis++)
        if (axis != shape.transposed &&
            __builtin_mul_overflow(shape.elements, shape.extent[axis], &shape.elements))
            shape.elements = SIZE_MAX;
    if (shape.rank > 1 && holds_letters(dataset))
        shape.string_length = shape.extent[shape.rank - 1];
    return shape;
}

/* ---- Storage ---- */

/* The library looks for a source where its name says, and beside the file that names it. */
static bool source_exists(hid_t dataset, const char *source)
{
    if (!strcmp(source, ".") || strchr(source, '%') || access(source, R_OK) == 0)
        return true;
    char own[PATH_MAX] = "", path[2 * PATH_MAX];
    H5Fget_name(dataset, own, sizeof own);
    const char *slash = strrchr(own, '/');
    snprintf(path, sizeof path, "%.*s%s", slash ? (int)(slash + 1 - own) : 0, own,
             *source == '/' ? strrchr(source, '/') + 1 : source);
    return access(path, R_OK) == 0;
}

static farout_status check_sources(hid_t dataset, hid_t creation, farout_error *error)
{
    size_t count = 0;
    H5Pget_virtual_count(creation, &count);
    for (size_t i = 0; i < count; i++) {
        char source[PATH_MAX] = "";
        H5Pget_virtual_filename(creation, i, source, sizeof source - 1);
        if (!source_exists(dataset, source))
            return FAROUT_FAIL(error, FAROUT_ERROR_IO,
                               "the dataset is virtual, and its source %s is missing; put that "
                               "file beside this one",
                               source);
    }
    return FAROUT_OK;
}

/* An upper bound on the values that the file stores of a dataset that declares `declared`. */
static double stored_values(hid_t dataset, hid_t creation, hid_t space, double declared)
{
    if (H5Pget_layout(creation) == H5D_VIRTUAL) {
        size_t sources = 0;
        H5Pget_virtual_count(creation, &sources);
        return sources ? declared : 0;
    }
    if (H5Pget_layout(creation) != H5D_CHUNKED)
        return H5Dget_storage_size(dataset) ? declared : 0;
    hsize_t chunks, extent[H5S_MAX_RANK];
    if (H5Dget_num_chunks(dataset, space, &chunks) < 0)
        return declared; /* reading will say what is wrong */
    double values = (double)chunks;
    for (int axis = H5Pget_chunk(creation, H5S_MAX_RANK, extent); axis-- > 0;)
        values *= (double)extent[axis];
    return values;
}

farout_status farout_hdf5_check_storage(hid_t dataset, bool *is_unwritten, farout_error *error)
{
    struct shape shape = farout_hdf5_shape(dataset);
    double declared = (double)shape.rows * (double)shape.elements;
    hid_t creation = H5Dget_create_plist(dataset), space = H5Dget_space(dataset);
    *is_unwritten = declared > FEW_VALUES && stored_values(dataset, creation, space, declared) <
                                                 LEAST_STORED_SHARE * declared;
    farout_status status = H5Pget_layout(creation) == H5D_VIRTUAL
                               ? check_sources(dataset, creation, error)
                               : FAROUT_OK;
    H5Sclose(space);
    H5Pclose(creation);
    return status;
}

/* ---- Attributes ---- */

struct attribute {
    hid_t id, type;
    hssize_t count;
};

/* If it returns true, the caller closes the attribute. */
static bool open_attribute(hid_t object, const char *name, struct attribute *attribute)
{
    if (H5Aexists(object, name) <= 0)
        return false;
    attribute->id = H5Aopen(object, name, H5P_DEFAULT);
    attribute->type = H5Aget_type(attribute->id);
    hid_t space = H5Aget_space(attribute->id);
    attribute->count = H5Sget_simple_extent_npoints(space);
    H5Sclose(space);
    return true;
}

static void close_attribute(struct attribute attribute)
{
    H5Tclose(attribute.type);
    H5Aclose(attribute.id);
}

static void read_text(struct attribute attribute, struct attribute_text *out)
{
    char *allocated = NULL;
    if (H5Tis_variable_str(attribute.type) > 0) {
        if (H5Aread(attribute.id, attribute.type, (void *)&allocated) >= 0 && allocated)
            snprintf(out->text, sizeof out->text, "%s", allocated);
        H5free_memory(allocated);
        return;
    }
    hid_t fixed = H5Tcopy(attribute.type);
    H5Tset_size(fixed, sizeof out->text - 1);
    H5Aread(attribute.id, fixed, out->text);
    H5Tclose(fixed);
}

struct attribute_text farout_hdf5_text(hid_t object, const char *name)
{
    struct attribute_text result = {""};
    struct attribute attribute;
    if (!open_attribute(object, name, &attribute))
        return result;
    if (attribute.count == 1 && H5Tget_class(attribute.type) == H5T_STRING)
        read_text(attribute, &result);
    close_attribute(attribute);
    return result;
}

struct attribute_numbers farout_hdf5_numbers(hid_t object, const char *name)
{
    struct attribute_numbers result = {0};
    struct attribute attribute;
    if (!open_attribute(object, name, &attribute))
        return result;
    result.is_float = H5Tget_class(attribute.type) == H5T_FLOAT;
    if (attribute.count > 0 && attribute.count <= MAX_ATTRIBUTE_NUMBERS &&
        H5Aread(attribute.id, H5T_NATIVE_LDOUBLE, result.values) >= 0)
        result.count = (size_t)attribute.count;
    close_attribute(attribute);
    return result;
}

hid_t farout_hdf5_first_scale(hid_t dataset)
{
    struct attribute attribute;
    if (!open_attribute(dataset, "DIMENSION_LIST", &attribute))
        return H5I_INVALID_HID;
    hvl_t scales[H5S_MAX_RANK] = {0}; /* a list of references for each axis */
    hid_t type = H5Tvlen_create(H5T_STD_REF_OBJ), scale = H5I_INVALID_HID;
    if (attribute.count <= H5S_MAX_RANK && H5Aread(attribute.id, type, scales) >= 0) {
        if (scales[0].len > 0)
            scale = H5Rdereference2(dataset, H5P_DEFAULT, H5R_OBJECT, scales[0].p);
        for (hssize_t axis = 0; axis < attribute.count; axis++)
            H5free_memory(scales[axis].p);
    }
    H5Tclose(type);
    close_attribute(attribute);
    return scale;
}
