/* The conventions by which netCDF-4, and many other writers of HDF5, mark gaps, signs and packing.
 * They are in the appendix "Attribute Conventions" of the NetCDF User's Guide. */
#include "base/numbers.h"
#include "formats/records/hdf5/hdf5_module.h"

#include <limits.h>
#include <math.h>
#include <strings.h>

#define BARE_DIMENSION "This is a netCDF dimension but not a netCDF variable"
#define DEFAULT_REAL_FILL 0x1.ep122

/* ---- Kinds of dataset ---- */

bool farout_netcdf_is_variable(hid_t dataset)
{
    return H5Aexists(dataset, "_Netcdf4Coordinates") > 0 ||
           H5Aexists(dataset, "_Netcdf4Dimid") > 0 ||
           H5Aexists_by_name(dataset, "/", "_NCProperties", H5P_DEFAULT) > 0;
}

bool farout_netcdf_is_dimension(hid_t dataset)
{
    return !strncmp(farout_hdf5_text(dataset, "NAME").text, BARE_DIMENSION, strlen(BARE_DIMENSION));
}

bool farout_netcdf_is_coordinate(hid_t dataset)
{
    return !strcmp(farout_hdf5_text(dataset, "CLASS").text, "DIMENSION_SCALE");
}

bool farout_netcdf_is_bounds(hid_t file, const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    const char *suffix = strrchr(name, '_');
    if (!suffix || (strcmp(suffix, "_bnds") != 0 && strcmp(suffix, "_bounds") != 0))
        return false;
    char stem[PATH_MAX];
    snprintf(stem, sizeof stem, "%.*s", (int)(suffix - path), path);
    hid_t coordinate = H5Dopen2(file, stem, H5P_DEFAULT);
    bool is_named = !strcmp(farout_hdf5_text(coordinate, "bounds").text, name);
    H5Dclose(coordinate);
    return is_named;
}

/* ---- Integers ---- */

static const struct {
    enum value_type with_sign, without;
    long double default_fills[2]; /* of those two; a byte has none */
} integers[] = {
    {VALUE_INT8, VALUE_UINT8, {NAN, NAN}},
    {VALUE_INT16, VALUE_UINT16, {INT16_MIN + 1, UINT16_MAX}},
    {VALUE_INT32, VALUE_UINT32, {INT32_MIN + 1, UINT32_MAX}},
    {VALUE_INT64, VALUE_UINT64, {INT64_MIN + 2, UINT64_MAX - 1}},
};

static bool is_real(const struct field *field)
{
    return field->type >= VALUE_FLOAT16;
}

/* The field's place in `integers`. */
static size_t width_of(const struct field *field)
{
    return (size_t)__builtin_ctzl(field->size);
}

static bool is_unsigned(const struct field *field)
{
    return !is_real(field) && field->type == integers[width_of(field)].without;
}

/* How many values an integer field has. */
static long double span_of(const struct field *field)
{
    return ldexpl(1, CHAR_BIT * (int)field->size);
}

/* Classic netCDF has no unsigned types, so it marks one by _Unsigned or by a range that only an
 * unsigned type can reach. */
static void settle_sign(hid_t dataset, bool is_unpacked, struct field *field)
{
    if (is_real(field) || field->type == VALUE_BOOL)
        return;
    struct attribute_text stated = farout_hdf5_text(dataset, "_Unsigned");
    bool is_implied = !is_unpacked && field->size <= sizeof(int16_t) && field->lowest >= 0 &&
                      field->highest >= span_of(field) / 2 && field->highest < span_of(field);
    if (!strcasecmp(stated.text, "false"))
        field->type = integers[width_of(field)].with_sign;
    else if (!strcasecmp(stated.text, "true") || is_implied)
        field->type = integers[width_of(field)].without;
}

/* ---- The valid range ---- */

/* Returns whether the range is written in floats. */
static bool read_range(hid_t dataset, struct field *field)
{
    struct attribute_numbers range = farout_hdf5_numbers(dataset, "valid_range");
    struct attribute_numbers low = farout_hdf5_numbers(dataset, "valid_min");
    struct attribute_numbers high = farout_hdf5_numbers(dataset, "valid_max");
    bool is_pair = range.count == 2;
    field->has_range = is_pair || low.count || high.count;
    field->lowest = (double)(is_pair ? range.values[0] : low.count ? low.values[0] : -INFINITY);
    field->highest = (double)(is_pair ? range.values[1] : high.count ? high.values[0] : INFINITY);
    return range.is_float || low.is_float || high.is_float;
}

/* A range in floats on packed integers is that of the unpacked values. */
static void pack_range(struct field *field)
{
    double first = round((field->lowest - field->zero) / field->scale);
    double second = round((field->highest - field->zero) / field->scale);
    field->lowest = fmin(first, second);
    field->highest = fmax(first, second);
}

/* A bound as the field's own type has it. */
static double stored_bound(const struct field *field, double bound, bool was_signed)
{
    if (field->type == VALUE_FLOAT32)
        return (float)bound;
    bool wraps = was_signed && is_unsigned(field) && bound < 0 && bound >= -span_of(field) / 2;
    return wraps ? (double)(bound + span_of(field)) : bound;
}

static void describe_range(hid_t dataset, struct field *field)
{
    bool was_signed = !is_unsigned(field);
    bool is_unpacked =
        read_range(dataset, field) && !is_real(field) && (field->scale != 1 || field->zero != 0);
    if (is_unpacked)
        pack_range(field);
    settle_sign(dataset, is_unpacked, field);
    field->lowest = stored_bound(field, field->lowest, was_signed && !is_unpacked);
    field->highest = stored_bound(field, field->highest, was_signed && !is_unpacked);
}

/* ---- Values that stand for gaps ---- */

/* Writes the value as the field stores it. Returns false if the field cannot hold it. */
static bool encode(const struct field *field, bool was_signed, hid_t type, long double value,
                   char *out)
{
    if (is_real(field)) {
        bool is_converted = H5Tconvert(H5T_NATIVE_LDOUBLE, type, 1, &value, NULL, H5P_DEFAULT) >= 0;
        memcpy(out, &value, field->size);
        return is_converted;
    }
    /* Where an attribute has changed the sign, the value may be written with either. */
    long double span = span_of(field);
    long double lowest = was_signed || !is_unsigned(field) ? -span / 2 : 0;
    long double end = was_signed && !is_unsigned(field) ? span / 2 : span;
    if (value != truncl(value) || value < lowest || value >= end)
        return false;
    uint64_t bits = (uint64_t)(value < 0 ? value + span : value);
    memcpy(out, (char *)&bits + (HOST_IS_BIG_ENDIAN ? sizeof bits - field->size : 0), field->size);
    return true;
}

/* What netCDF puts where nothing was written, unless _FillValue names another value; or NaN. Files
 * from before netCDF 4.4 show it only in the dataset's own fill value. */
static long double default_fill(hid_t dataset, const struct field *field)
{
    long double fill = is_real(field) ? DEFAULT_REAL_FILL
                                      : integers[width_of(field)].default_fills[is_unsigned(field)];
    long double own = 0;
    hid_t creation = H5Dget_create_plist(dataset);
    H5Pget_fill_value(creation, H5T_NATIVE_LDOUBLE, &own);
    H5Pclose(creation);
    return own == fill || farout_netcdf_is_variable(dataset) ? fill : NAN;
}

static double number_or(hid_t dataset, const char *name, double otherwise)
{
    struct attribute_numbers numbers = farout_hdf5_numbers(dataset, name);
    return numbers.count == 1 ? (double)numbers.values[0] : otherwise;
}

void farout_netcdf_describe(hid_t dataset, hid_t type, struct field *field,
                            char nulls[NETCDF_NULL_BYTES])
{
    struct attribute_numbers stated = farout_hdf5_numbers(dataset, "_FillValue");
    struct attribute_numbers missing = farout_hdf5_numbers(dataset, "missing_value");
    long double fill = stated.count ? stated.values[0] : default_fill(dataset, field);
    bool was_signed = !is_unsigned(field);
    field->scale = number_or(dataset, "scale_factor", 1);
    field->zero = number_or(dataset, "add_offset", 0);
    describe_range(dataset, field);

    field->null = (struct text){nulls, 0};
    for (size_t i = 0; i <= missing.count; i++) {
        long double value = i < missing.count ? missing.values[i] : fill;
        if (!isnan(value) && encode(field, was_signed, type, value, nulls + field->null.length))
            field->null.length += field->size;
    }
    /* xarray stores NumPy's NaT as it is, and declares no fill value for it. */
    if (field->type == VALUE_INT64 && farout_netcdf_has_time_units(dataset) &&
        encode(field, true, type, INT64_MIN, nulls + field->null.length))
        field->null.length += field->size;
}
