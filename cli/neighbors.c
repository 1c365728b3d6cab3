/* farout neighbors: lists the nearest neighbours of every row. */
#include "delivery.h"

static farout_status run(const struct request *request, farout_error *error)
{
    return farout_deliver(request, farout_neighbors, error);
}

const struct subcommand farout_neighbors_subcommand = {
    .name = "neighbors",
    .run = run,
    .reads_input = true,
    .bit = IN_NEIGHBORS,
    .summary = "list the nearest neighbours of every row",
    .description = "Reports row (counted from 0), rank (from 1), neighbor and distance for the K\n"
                   "nearest neighbours of every row. Of equally near rows the lowest come first.\n",
    .examples = "  The 12 nearest neighbours of every row, for NumPy:\n"
                "    farout neighbors survey.npy -k 12 -o graph.npy\n"
                "  The most similar known part for each new one:\n"
                "    farout neighbors new.csv --against known.csv -k 1 --id part\n",
};
