/* Finds a reader's module beside the program or library that holds this code, and loads it. */
#include "io/module.h"

#include "base/numbers.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define QUOTED(name) #name
#define NAME_OF(macro) QUOTED(macro)

static const struct {
    const char *name, *remedy;
} modules[] = {
    [MODULE_ARROW] = {"arrow", "install pyarrow (pip install pyarrow) and a C++ compiler"},
    [MODULE_FITS] = {"fits", "install the package libcfitsio-dev"},
    [MODULE_HDF5] = {"hdf5", "install the package libhdf5-dev"},
    [MODULE_MAT] = {"mat", "install the package libmatio-dev"},
    [MODULE_S3] = {"s3", "install pyarrow (pip install pyarrow) and a C++ compiler"},
    [MODULE_ZIP] = {"zip", "install the package libzip-dev"},
};

/* The folder of the shared library that holds this code, or else of the running program. */
static bool own_folder(char folder[PATH_MAX])
{
    Dl_info symbol;
    struct link_map *object = NULL;
    bool shared = dladdr1(modules, &symbol, (void **)&object, RTLD_DL_LINKMAP) && *object->l_name;
    if (!realpath(shared ? object->l_name : "/proc/self/exe", folder))
        return false;
    *strrchr(folder, '/') = '\0';
    return true;
}

static bool module_in(const char *folder, const char *place, const char *name, char path[PATH_MAX])
{
    int length = snprintf(path, PATH_MAX, "%s%s/farout-%s.so", folder, place, name);
    return length < PATH_MAX && access(path, F_OK) == 0;
}

static bool find_module(const char *name, char path[PATH_MAX])
{
    /* As seen from a build folder, an installed library and an installed command. */
    static const char *const places[] = {"", "/farout", ("/../" FAROUT_MODULE_FOLDER)};
    char folder[PATH_MAX];
    if (own_folder(folder))
        for (size_t i = 0; i < COUNT_OF(places); i++)
            if (module_in(folder, places[i], name, path))
                return true;
    /* A program that links the static library may be anywhere. */
    return module_in(FAROUT_INSTALL_PREFIX, "/" FAROUT_MODULE_FOLDER, name, path);
}

farout_status farout_module_load(enum module module, const char *file, const char *kind,
                                 const void **table, farout_error *error)
{
    static const void *_Atomic loaded[COUNT_OF(modules)];
    *table = loaded[module];
    if (*table)
        return FAROUT_OK;
    char path[PATH_MAX];
    if (!find_module(modules[module].name, path))
        return FAROUT_FAIL(
            error, FAROUT_ERROR_DATA,
            "%s is %s, for which this build has no module; %s, then build farout again", file, kind,
            modules[module].remedy);

    /* Never unloaded: the libraries behind it keep threads and exit handlers. */
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    *table = library ? dlsym(library, NAME_OF(MODULE_TABLE)) : NULL;
    if (!*table)
        farout_describe(error, 0,
                        "%s is %s, and its reader did not load (%s); %s, then build farout again",
                        file, kind, dlerror(), modules[module].remedy);
    if (library)
        dlclose(library);
    loaded[module] = *table;
    return *table ? FAROUT_OK : FAROUT_ERROR_IO;
}
