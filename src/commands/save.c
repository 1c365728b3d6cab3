/* farout_result_save: writes a result to a file, unless its run read that file. */
#include "io/input_files.h"
#include "job/options.h"
#include "result/result.h"

farout_status farout_result_save(const farout_result *result, const char *path, farout_error *error)
{
    if (!path)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "farout_result_save was given NULL");
    struct writer writer;
    struct output *output;
    FAROUT_TRY(farout_writer_for_path(result->kind.writers, path, &writer, error));
    farout_options options = {.reference = result->reference};
    FAROUT_TRY(farout_open_for_run(result->input, &options, path, &output, error));
    farout_status status = farout_result_write(result, &writer, farout_output_stream(output), path,
                                               &(struct callbacks){0}, error);
    if (status == FAROUT_OK)
        status = farout_output_commit(output, error);
    farout_output_close(output);
    return status;
}
