/* Opens the system's OpenCL loader. It stays open, since drivers keep threads of their own. */
#include "device/opencl/loader.h"

#include <dlfcn.h>

struct opencl_calls farout_cl;

bool farout_opencl_load(void)
{
    void *library = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_GLOBAL);
    bool whole = library != NULL;
    /* By the global name, so that a tool such as Oclgrind can stand in for the loader. */
#define FIND(name) whole = whole && (*(void **)&farout_cl.name = dlsym(RTLD_DEFAULT, "cl" #name));
    OPENCL_CALLS(FIND)
    return whole;
}
