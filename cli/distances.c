/* farout distances: writes the matrix of distances between rows. */
#include "commands/shared.h"
#include "delivery.h"
#include "spelling.h"

static farout_status run(const struct request *request, farout_error *error)
{
    if (!request->output)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "distances needs -o FILE.npy");
    FAROUT_TRY(
        farout_check_extension(request->output, ".npy", "distances writes NPY, so -o", error));

    struct delivery delivery;
    farout_result *result = NULL;
    farout_status status = farout_delivery_open(request, NULL, &delivery, error);
    if (status == FAROUT_OK)
        status = farout_distances_to(farout_output_stream(delivery.output), request->output,
                                     request->input, request->options, &result, error);
    if (status == FAROUT_OK)
        status = farout_delivery_complete(&delivery, request, result, error);
    farout_result_free(result);
    farout_delivery_close(&delivery);
    return status;
}

const struct subcommand farout_distances_subcommand = {
    .name = "distances",
    .run = run,
    .reads_input = true,
    .bit = IN_DISTANCES,
    .summary = "write the matrix of distances between all rows",
    .description = "Writes an NPY file in which entry [i, j] is the distance from row i to row j,\n"
                   "or NaN if either was dropped. The matrix need not fit in memory.\n",
    .examples = "  SciPy's condensed form, for scipy.cluster.hierarchy.linkage:\n"
                "    farout distances genes.csv --metric correlation --condensed -o pairs.npy\n"
                "  From each new row to each known one, in half the space:\n"
                "    farout distances new.npy --against known.npy --precision float32 -o d.npy\n",
};
