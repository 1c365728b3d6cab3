/* Flattens compound and array datatypes into fields. */
#include "formats/records/hdf5/hdf5_module.h"

enum { NAME_SIZE = 512 };

hid_t farout_hdf5_memory_type(hid_t stored)
{
    if (H5Tget_class(stored) == H5T_FLOAT && H5Tget_size(stored) > sizeof(double))
        return H5Tcopy(H5T_NATIVE_DOUBLE);
    return H5Tget_native_type(stored, H5T_DIR_ASCEND);
}

/* Gives VALUE_OTHER for anything but a plain number. */
static enum value_type number_type(hid_t type)
{
    size_t size = H5Tget_size(type);
    switch (H5Tget_class(type)) {
    case H5T_FLOAT:
        if (size == 2)
            return H5Tget_ebias(type) == 15 ? VALUE_FLOAT16 : VALUE_OTHER;
        return size == 4 ? VALUE_FLOAT32 : size == 8 ? VALUE_FLOAT64 : VALUE_OTHER;
    case H5T_BITFIELD: /* a boolean of PyTables */
        return size == 1 ? VALUE_UINT8 : VALUE_OTHER;
    case H5T_ENUM:
        if (size == 1 && H5Tget_nmembers(type) == 2 && H5Tget_member_index(type, "TRUE") >= 0)
            return VALUE_BOOL; /* a boolean of h5py */
        break;
    case H5T_INTEGER:
        break;
    default:
        return VALUE_OTHER;
    }
    bool is_signed = H5Tget_sign(type) == H5T_SGN_2;
    switch (size) {
    case 1:
        return is_signed ? VALUE_INT8 : VALUE_UINT8;
    case 2:
        return is_signed ? VALUE_INT16 : VALUE_UINT16;
    case 4:
        return is_signed ? VALUE_INT32 : VALUE_UINT32;
    case 8:
        return is_signed ? VALUE_INT64 : VALUE_UINT64;
    default:
        return VALUE_OTHER;
    }
}

struct field_visitor {
    field_fn *found;
    void *context;
    farout_error *error;
};

static farout_status add_fields(const struct field_visitor *visitor, hid_t type,
                                struct field field);

static farout_status add_members(const struct field_visitor *visitor, hid_t type,
                                 struct field whole)
{
    int members = H5Tget_nmembers(type);
    farout_status status = FAROUT_OK;
    for (int i = 0; i < members && status == FAROUT_OK; i++) {
        char name[NAME_SIZE];
        char *own = H5Tget_member_name(type, (unsigned)i);
        snprintf(name, sizeof name, "%.250s%s%.250s", whole.name ? whole.name : "",
                 whole.name ? "." : "", own ? own : "");
        H5free_memory(own);

        struct field field = whole;
        field.name = name;
        field.offset += H5Tget_member_offset(type, (unsigned)i);
        hid_t member = H5Tget_member_type(type, (unsigned)i);
        status = add_fields(visitor, member, field);
        H5Tclose(member);
    }
    return status;
}

static farout_status add_compounds(const struct field_visitor *visitor, hid_t type,
                                   struct field vector)
{
    for (size_t i = 0; i < vector.count; i++) {
        char name[NAME_SIZE];
        snprintf(name, sizeof name, "%.480s[%zu]", vector.name ? vector.name : "", i);
        struct field field = vector;
        field.name = vector.count > 1 ? name : vector.name;
        field.offset += i * vector.size;
        field.count = 1;
        FAROUT_TRY(add_members(visitor, type, field));
    }
    return FAROUT_OK;
}

static farout_status add_fields(const struct field_visitor *visitor, hid_t type, struct field field)
{
    H5T_class_t class = H5Tget_class(type);
    field.size = H5Tget_size(type);
    if (class == H5T_COMPOUND)
        return add_compounds(visitor, type, field);
    if (class == H5T_ARRAY) {
        hid_t element = H5Tget_super(type);
        size_t size = H5Tget_size(element);
        if (!size || __builtin_mul_overflow(field.count, field.size / size, &field.count))
            field.count = SIZE_MAX;
        farout_status status = add_fields(visitor, element, field);
        H5Tclose(element);
        return status;
    }

    field.type = number_type(type);
    if (class == H5T_STRING)
        field.kind = H5Tis_variable_str(type) > 0 ? FIELD_STRING : FIELD_CHARS;
    else if (field.type != VALUE_OTHER)
        field.kind = FIELD_NUMBER;
    return visitor->found(visitor->context, &field, visitor->error);
}

farout_status farout_hdf5_fields(hid_t dataset, hid_t type, const struct shape *shape,
                                 field_fn *found, void *context, farout_error *error)
{
    struct field field = {.count = shape->elements,
                          .is_index = farout_netcdf_is_coordinate(dataset),
                          .type = number_type(type),
                          .size = H5Tget_size(type),
                          .scale = 1};
    char nulls[NETCDF_NULL_BYTES];
    if (shape->string_length) {
        field.kind = FIELD_CHARS;
        field.size = shape->string_length;
        field.count /= shape->string_length;
    } else if (field.type != VALUE_OTHER) {
        field.kind = FIELD_NUMBER;
        farout_netcdf_describe(dataset, type, &field, nulls);
        field.unit = farout_netcdf_time_unit(dataset);
    } else {
        return add_fields(&(struct field_visitor){found, context, error}, type, field);
    }
    return found(context, &field, error);
}
