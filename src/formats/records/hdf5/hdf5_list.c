/* Lists the datasets of an HDF5 file under each of their names. A group that another program has
 * given a structure of its own is listed as one dataset that is refused. */
#include "base/numbers.h"
#include "formats/records/hdf5/hdf5_module.h"
#include "formats/records/matlab.h"

#include <limits.h>

#if !H5_VERSION_GE(1, 12, 0)
#define H5Oget_info3 H5Oget_info2
#endif

enum { MOST_MARKS = 3, LINK_BYTES = 1024 };

/* A kind of group, known by marks that it must all have: @name is an attribute, and any other is
 * the path of a member. */
struct container {
    const char *marks[MOST_MARKS];
    const char *refusal;
    const char *table; /* the member that is read in its place, where it has one */
};

#define ANNDATA "an AnnData object with no matrix X; name one of its arrays with --dataset"
#define KERAS "a Keras model or its weights; name one of its arrays with --dataset"

static const struct container containers[] = {
    {{"@pandas_type"},
     "a pandas object in pandas' own layout; convert it with pandas.read_hdf(...).to_parquet(...)",
     NULL},
    {{"obs", "obsm"}, ANNDATA, "X"},
    {{"obs/.", "var/."}, ANNDATA, "X"},
    {{"barcodes", "indices", "indptr"},
     "a sparse matrix of 10x Genomics; read it with scanpy, and save X.toarray() as NPY",
     NULL},
    {{"data", "indices", "indptr"},
     "a sparse matrix; load it, and save its toarray() as NPY",
     NULL},
    {{"@MATLAB_sparse"}, MATLAB_SPARSE, NULL},
    {{"matrix", "row_attrs", "col_attrs"},
     "a loom file, with a column for each cell; save the transpose of its matrix as NPY, or take "
     "the genes as rows with --dataset matrix",
     NULL},
    {{"assays", "cell.names"}, "a Seurat object; name one of its arrays with --dataset", NULL},
    {{"@keras_version"}, KERAS, NULL},
    {{"@layer_names"}, KERAS, NULL},
    {{"layers/.", "vars/."}, KERAS, NULL},
    {{"@OCTAVE_NEW_FORMAT"}, "a variable in Octave's own layout; save it with save -v7", NULL},
};

struct listing {
    hid_t file, links; /* the second keeps a path from leading into another file */
    dataset_fn *found;
    void *context;
    farout_status status;
    farout_error *error;

    /* The outermost container around the current link */
    bool is_inside;
    char prefix[PATH_MAX]; /* its path and a slash; empty for the root */
    const char *table;     /* its member that is read, or NULL */
};

static farout_status refuse(struct listing *listing, const char *name, const char *refusal,
                            bool is_auxiliary)
{
    struct dataset dataset = {.name = name,
                              .index = -1,
                              .rows = -1,
                              .is_table = true,
                              .is_auxiliary = is_auxiliary,
                              .refusal = refusal};
    return listing->found(listing->context, &dataset, listing->error);
}

static bool is_main_table(const struct listing *listing, const char *name)
{
    return listing->is_inside && listing->table &&
           !strcmp(name + strlen(listing->prefix), listing->table);
}

static bool is_auxiliary(const struct listing *listing, const char *name)
{
    return listing->is_inside && !is_main_table(listing, name);
}

/* ---- Groups ---- */

static bool has_mark(const struct listing *listing, hid_t group, const char *mark)
{
    if (*mark == '@')
        return H5Aexists(group, mark + 1) > 0;
    return H5Oexists_by_name(group, mark, listing->links) > 0;
}

static const struct container *recognise(const struct listing *listing, hid_t group)
{
    for (const struct container *kind = containers; kind < containers + COUNT_OF(containers);
         kind++) {
        size_t i = 0;
        while (i < MOST_MARKS && kind->marks[i] && has_mark(listing, group, kind->marks[i]))
            i++;
        if (i == MOST_MARKS || !kind->marks[i])
            return kind;
    }
    return NULL;
}

static farout_status add_group(struct listing *listing, hid_t group, const char *name)
{
    const struct container *kind = recognise(listing, group);
    if (!kind)
        return FAROUT_OK;
    if (!kind->table || H5Lexists(group, kind->table, listing->links) <= 0)
        FAROUT_TRY(refuse(listing, name, kind->refusal, is_auxiliary(listing, name)));
    if (!listing->is_inside) {
        listing->is_inside = true;
        listing->table = kind->table;
        snprintf(listing->prefix, sizeof listing->prefix, "%s%s", name, *name ? "/" : "");
    }
    return FAROUT_OK;
}

/* ---- Datasets ---- */

/* The same for every name of one object. */
static int64_t object_number(hid_t object)
{
    H5O_info_t info = {0};
    H5Oget_info3(object, &info, H5O_INFO_BASIC);
#if H5_VERSION_GE(1, 12, 0)
    int64_t address;
    memcpy(&address, &info.token, sizeof address);
    return address;
#else
    return (int64_t)info.addr;
#endif
}

/* The object number of the unlimited netCDF dimension along the dataset's rows, or 0. */
static int64_t unlimited_dimension(hid_t dataset, const struct shape *shape)
{
    if (!shape->is_unlimited || !farout_netcdf_is_variable(dataset))
        return 0;
    if (farout_netcdf_is_coordinate(dataset))
        return object_number(dataset);
    hid_t scale = farout_hdf5_first_scale(dataset);
    int64_t number = scale < 0 ? 0 : object_number(scale);
    H5Oclose(scale);
    return number;
}

static void check_matlab_class(hid_t id, const struct shape *shape, struct dataset *dataset)
{
    struct attribute_text class = farout_hdf5_text(id, "MATLAB_class");
    if (!strcmp(class.text, "char")) {
        dataset->refusal = MATLAB_TEXT;
        dataset->is_auxiliary = true;
    } else if (!strcmp(class.text, "cell")) {
        dataset->refusal = MATLAB_CELL;
    } else if (H5Aexists(id, "MATLAB_object_decode") > 0) {
        dataset->refusal = MATLAB_OBJECT;
    } else if (*class.text && shape->rank > 2) {
        dataset->refusal = MATLAB_AXES;
    }
    dataset->is_auxiliary |=
        *class.text && !dataset->refusal && !dataset->is_table && shape->rows == 1; /* a scalar */
}

static void check_type(hid_t id, const struct shape *shape, struct dataset *dataset)
{
    hid_t type = H5Dget_type(id);
    if (shape->string_length)
        dataset->columns /= shape->string_length;
    dataset->is_table |= dataset->columns > 1;
    dataset->is_label |= H5Tget_class(type) == H5T_STRING;
    if (H5Tget_class(type) == H5T_COMPOUND) {
        dataset->columns *= (size_t)H5Tget_nmembers(type);
        dataset->is_table = true;
    } else if (H5Tget_class(type) == H5T_REFERENCE && shape->rank > 1) {
        dataset->refusal = "an array of references, such as a field of a MATLAB struct array; "
                           "save its numbers as one matrix";
    }
    H5Tclose(type);
}

static farout_status add_dataset(struct listing *listing, hid_t id, const char *name)
{
    struct shape shape = farout_hdf5_shape(id);
    if (shape.rank <= 0 || shape.rows > INT64_MAX || farout_netcdf_is_dimension(id) ||
        H5Aexists(id, "MATLAB_empty") > 0)
        return FAROUT_OK;
    struct dataset dataset = {
        .name = name,
        .index = object_number(id),
        .rows = (int64_t)shape.rows,
        .columns = shape.elements,
        .is_table = is_main_table(listing, name),
        .is_auxiliary = is_auxiliary(listing, name) || farout_netcdf_is_bounds(listing->file, name),
        .is_label = farout_netcdf_is_coordinate(id),
        .dimension = unlimited_dimension(id, &shape),
    };
    check_type(id, &shape, &dataset);
    check_matlab_class(id, &shape, &dataset);
    dataset.is_table |= dataset.refusal != NULL;
    return listing->found(listing->context, &dataset, listing->error);
}

/* ---- Links ---- */

/* `object` is what a soft link leads to, which is a group or nothing. */
static farout_status refuse_link(struct listing *listing, const char *name, H5L_type_t type,
                                 hid_t object)
{
    char value[LINK_BYTES + 2] = "", refusal[2 * LINK_BYTES];
    H5Lget_val(listing->file, name, value, LINK_BYTES, listing->links);
    const char *file = "", *path = value;
    if (type == H5L_TYPE_EXTERNAL) {
        H5Lunpack_elink_val(value, sizeof value, NULL, &file, &path);
        snprintf(refusal, sizeof refusal,
                 "an external link; give farout the file %.900s, with --dataset %.900s", file,
                 path);
    } else {
        snprintf(refusal, sizeof refusal,
                 object < 0 ? "a broken link; this file has no %s"
                            : "a link to a group; give --dataset %s",
                 path);
    }
    return refuse(listing, name, refusal, object >= 0 || is_auxiliary(listing, name));
}

/* MATLAB keeps the contents of cells and objects in such groups, and PyTables its indexes. */
static bool is_hidden(const char *name)
{
    return !strncmp(name, "#refs#", strlen("#refs#")) ||
           !strncmp(name, "#subsystem#", strlen("#subsystem#")) ||
           (strchr(name, '/') && !strncmp(name, "_i_", strlen("_i_"))) || strstr(name, "/_i_");
}

static farout_status add_link(struct listing *listing, const char *name, H5L_type_t type)
{
    if (strncmp(name, listing->prefix, strlen(listing->prefix)) != 0)
        listing->is_inside = false;
    hid_t object = H5Oopen(listing->file, name, listing->links);
    if (object < 0)
        return type == H5L_TYPE_HARD ? farout_hdf5_fail(listing->error)
                                     : refuse_link(listing, name, type, object);
    farout_status status = FAROUT_OK;
    if (H5Iget_type(object) == H5I_DATASET)
        status = add_dataset(listing, object, name);
    else if (H5Iget_type(object) == H5I_GROUP)
        status = type == H5L_TYPE_HARD ? add_group(listing, object, name)
                                       : refuse_link(listing, name, type, object);
    H5Oclose(object);
    return status;
}

static herr_t visit_link(hid_t root, const char *name, const H5L_info_t *link, void *context)
{
    (void)root;
    struct listing *listing = context;
    if (!is_hidden(name))
        listing->status = add_link(listing, name, link->type);
    return listing->status != FAROUT_OK;
}

/* NOLINTBEGIN(readability-non-const-parameter): the library sets this signature */
static herr_t stay_in_file(const char *file, const char *group, const char *other_file,
                           const char *object, unsigned *flags, hid_t access, void *context)
{
    (void)file, (void)group, (void)other_file, (void)object, (void)flags, (void)access;
    (void)context;
    return -1;
}
/* NOLINTEND(readability-non-const-parameter) */

farout_status farout_hdf5_list(hid_t file, dataset_fn *found, void *context, farout_error *error)
{
    struct listing listing = {.file = file,
                              .links = H5Pcreate(H5P_DATASET_ACCESS),
                              .found = found,
                              .context = context,
                              .error = error};
    H5Pset_elink_cb(listing.links, stay_in_file, NULL);
    listing.status = add_group(&listing, file, "");
    if (listing.status == FAROUT_OK &&
        H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, visit_link, &listing) < 0)
        listing.status = farout_hdf5_fail(error);
    H5Pclose(listing.links);
    return listing.status;
}
