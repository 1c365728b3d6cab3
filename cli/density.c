/* farout density: measures how crowded the surroundings of every row are. */
#include "delivery.h"

static farout_status run(const struct request *request, farout_error *error)
{
    return farout_deliver(request, farout_density, error);
}

const struct subcommand farout_density_subcommand = {
    .name = "density",
    .run = run,
    .reads_input = true,
    .bit = IN_DENSITY,
    .summary = "measure the Gaussian density at every row",
    .description = "Reports row (counted from 0) and density: the sum over all rows, itself\n"
                   "included, of exp(-d^2 / 2S^2), where d is the distance and S the bandwidth.\n",
    .examples = "  The logarithm of the density, at half a standard deviation:\n"
                "    farout density stars.csv --scale zscore --bandwidth 0.5 --log --id name\n",
};
