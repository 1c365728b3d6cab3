/* farout_distances: puts the matrix in an NPY file, or in the caller's array. */
#include "pairwise/distances.h"
#include "base/text/escape.h"
#include "commands/shared.h"
#include "io/file.h"
#include "io/input_files.h"
#include "result/writers/npy.h"

#include <errno.h>
#include <fcntl.h>

enum { HEADER_BYTES = 128 }; /* for any shape, once it is padded */

/* A file, if there is a path, and otherwise an array. */
struct matrix_target {
    const char *path;
    int file;
    char *values;
    size_t bytes;
};

static farout_status put_in_array(void *context, size_t offset, const void *bytes, size_t count,
                                  farout_error *error)
{
    (void)error;
    memcpy(((const struct matrix_target *)context)->values + offset, bytes, count);
    return FAROUT_OK;
}

static farout_status put_in_file(void *context, size_t offset, const void *bytes, size_t count,
                                 farout_error *error)
{
    const struct matrix_target *target = context;
    return farout_file_write(target->file, target->path, (int64_t)(HEADER_BYTES + offset), bytes,
                             count, error);
}

static void put_dictionary(struct sink *sink, const void *context)
{
    const struct matrix *matrix = context;
    size_t size = matrix->type == FAROUT_FLOAT32 ? sizeof(float) : sizeof(double);
    sink_text(sink, HOST_IS_BIG_ENDIAN ? "{'descr': '>f" : "{'descr': '<f");
    farout_put_integer(sink, (int64_t)size);
    sink_text(sink, "', 'fortran_order': False, 'shape': (");
    farout_put_integer(sink, (int64_t)(matrix->condensed ? matrix->bytes / size : matrix->height));
    sink_text(sink, matrix->condensed ? "," : ", ");
    if (!matrix->condensed)
        farout_put_integer(sink, (int64_t)matrix->width);
    sink_text(sink, "), }");
}

/* Reserving the space now finds a disk that is too small before the work starts, and keeps the file
 * in one piece although it is written out of order. */
static farout_status start_file(const struct matrix_target *target, const struct matrix *matrix,
                                farout_error *error)
{
    size_t bytes = HEADER_BYTES + matrix->bytes;
    if (fallocate(target->file, 0, 0, (off_t)bytes) != 0 &&
        (errno == ENOSPC || errno == EFBIG || errno == EDQUOT))
        return FAROUT_FAIL_IO(error, errno, "cannot write %zu MiB to %s", divide_up(bytes, MIB),
                              target->path);

    char header[HEADER_BYTES];
    struct sink sink = {.memory = header};
    farout_put_npy_header(&sink, put_dictionary, matrix);
    farout_sink_drain(&sink);
    return farout_file_write(target->file, target->path, 0, header, HEADER_BYTES, error);
}

static farout_status search(struct run *run, farout_error *error)
{
    struct matrix_target *target = run->context;
    struct matrix matrix;
    FAROUT_TRY(farout_matrix_plan(run->job->pairwise, run->tables, &matrix, error));
    if (target->path)
        FAROUT_TRY(start_file(target, &matrix, error));
    else if (target->bytes != matrix.bytes)
        return FAROUT_FAIL(
            error, FAROUT_ERROR_USAGE,
            "the distances of %zu rows from %zu take %zu bytes, but the array has %zu",
            matrix.height, matrix.width, matrix.bytes, target->bytes);
    return farout_matrix_fill(run->job, run->tables, &matrix,
                              target->path ? put_in_file : put_in_array, target, &run->stats.search,
                              error);
}

static const struct field fields[] = {{"row", FIELD_INTEGER}, {"distance", FIELD_REAL}};

static const struct command command = {
    .kind = {"farout_distances", .fields = fields, .width = COUNT_OF(fields)}, .search = search};

farout_status farout_distances_to(FILE *file, const char *path, const farout_input *input,
                                  const farout_options *options, farout_result **result,
                                  farout_error *error)
{
    struct matrix_target target = {.path = path, .file = fileno(file)};
    if (fcntl(target.file, F_GETFL) & O_APPEND) /* a pipe or a device */
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "a matrix is written out of order, so %s must be a regular file", path);
    return farout_run(&command, &target, input, options, result, error);
}

farout_status farout_distances(const farout_input *input, const farout_options *options,
                               const char *path, farout_result **result, farout_error *error)
{
    *result = NULL;
    if (!input || !options || !path)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "farout_distances needs an input, options and a path");
    struct output *output;
    FAROUT_TRY(farout_open_for_run(input, options, path, &output, error));
    farout_status status =
        farout_distances_to(farout_output_stream(output), path, input, options, result, error);
    return farout_run_commit(output, status, result, error);
}

farout_status farout_distances_array(const farout_input *input, const farout_options *options,
                                     void *values, size_t bytes, farout_result **result,
                                     farout_error *error)
{
    struct matrix_target target = {.values = values, .bytes = values ? bytes : 0};
    return farout_run(&command, &target, input, options, result, error);
}
