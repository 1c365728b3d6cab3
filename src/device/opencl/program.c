/* Builds OpenCL programs from embedded source, once for each process and mostly from the cache. */
#include "device/opencl/cache.h"
#include "device/opencl/handle.h"

#include <pthread.h>
#include <stdlib.h>

extern const char farout_opencl_prelude[];

struct built {
    struct built *next;
    cl_device_id device;
    const char *source;
    cl_program program;
    char flags[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct built *programs;

/* The whole source, after a comment that names everything else that its binary depends on. The text
 * is thus the cache's key. */
static char *compose(const struct opencl_handle *handle, const char *source, const char *flags)
{
    char name[256], driver[256], version[256], *text;
    farout_opencl_text(handle->device, CL_DEVICE_NAME, name, sizeof name);
    farout_opencl_text(handle->device, CL_DRIVER_VERSION, driver, sizeof driver);
    farout_opencl_text(handle->device, CL_DEVICE_VERSION, version, sizeof version);
    if (asprintf(&text, "/* %s; %s; %s; %s */\n%s%s", name, driver, version, flags,
                 farout_opencl_prelude, source) < 0)
        return NULL;
    for (char *line = text; (line = strstr(line, "\n#include "));)
        memset(++line, '/', 2);
    return text;
}

static cl_program from_cache(const struct opencl_handle *handle, const char *text,
                             const char *flags)
{
    size_t size;
    unsigned char *binary = farout_cache_find(text, &size);
    if (!binary)
        return NULL;
    cl_program program = farout_cl.CreateProgramWithBinary(
        handle->context, 1, &handle->device, &size, (const unsigned char **)&binary, NULL, NULL);
    free(binary);
    if (program && farout_cl.BuildProgram(program, 1, &handle->device, flags, NULL, NULL)) {
        farout_cl.ReleaseProgram(program);
        return NULL;
    }
    return program;
}

static void to_cache(cl_program program, const char *text)
{
    size_t size = 0;
    farout_cl.GetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    unsigned char *binary = size ? malloc(size) : NULL;
    if (binary &&
        !farout_cl.GetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL))
        farout_cache_keep(text, binary, size);
    free(binary);
}

static farout_status fail_with_log(const struct opencl_handle *handle, cl_program program,
                                   farout_error *error)
{
    size_t size = 0;
    farout_cl.GetProgramBuildInfo(program, handle->device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (log)
        farout_cl.GetProgramBuildInfo(program, handle->device, CL_PROGRAM_BUILD_LOG, size, log,
                                      NULL);
    farout_describe(error, 0, "cannot use opencl:%d: its compiler fails: %s", handle->index,
                    log ? log : "");
    free(log);
    farout_cl.ReleaseProgram(program);
    return FAROUT_ERROR_DEVICE;
}

static farout_status compile(const struct opencl_handle *handle, const char *text,
                             const char *flags, cl_program *program, farout_error *error)
{
    /* PoCL has its own cache, and would compile every kernel again to hand over a binary. */
    char version[256];
    farout_opencl_text(handle->device, CL_DEVICE_VERSION, version, sizeof version);
    bool cached = !strcasestr(version, "pocl");
    if (cached && (*program = from_cache(handle, text, flags)))
        return FAROUT_OK;
    cl_int result;
    *program = farout_cl.CreateProgramWithSource(handle->context, 1, &text, NULL, &result);
    FAROUT_TRY(farout_opencl_status(handle, result, "compiling", error));
    if (farout_cl.BuildProgram(*program, 1, &handle->device, flags, NULL, NULL) != CL_SUCCESS)
        return fail_with_log(handle, *program, error);
    if (cached)
        to_cache(*program, text);
    return FAROUT_OK;
}

static farout_status find_or_build(const struct opencl_handle *handle, const char *source,
                                   const char *flags, cl_program *program, farout_error *error)
{
    for (const struct built *built = programs; built; built = built->next)
        if (built->device == handle->device && built->source == source &&
            strcmp(built->flags, flags) == 0) {
            *program = built->program;
            return FAROUT_OK;
        }
    char *text = compose(handle, source, flags);
    struct built *built = malloc(sizeof *built + strlen(flags) + 1);
    farout_status status =
        text && built ? compile(handle, text, flags, program, error) : FAROUT_FAIL_MEMORY(error);
    free(text);
    if (status != FAROUT_OK) {
        free(built);
        return status;
    }
    *built = (struct built){programs, handle->device, source, *program};
    memcpy(built->flags, flags, strlen(flags) + 1);
    programs = built;
    return FAROUT_OK;
}

farout_status farout_opencl_program(const struct opencl_handle *handle, const char *source,
                                    const char *flags, cl_program *program, farout_error *error)
{
    char all_flags[512];
    snprintf(all_flags, sizeof all_flags, "-cl-std=CL1.2 -w %s", flags);
    pthread_mutex_lock(&lock);
    farout_status status = find_or_build(handle, source, all_flags, program, error);
    pthread_mutex_unlock(&lock);
    return status;
}
