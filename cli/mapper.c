/* farout mapper: draws the shape of a table as a network of overlapping clusters. */
#include "commands/shared.h"

#include "delivery.h"

static farout_status run(const struct request *request, farout_error *error)
{
    return farout_deliver_as(request, farout_mapper, farout_mapper_command.kind.writers, error);
}

const struct subcommand farout_mapper_subcommand = {
    .name = "mapper",
    .run = run,
    .reads_input = true,
    .bit = IN_MAPPER,
    .summary = "show the shape of the data as a network of clusters",
    .description =
        "Covers one or two lenses with overlapping intervals, and runs DBSCAN on the\n"
        "rows of each. Reports the clusters as nodes, with their rows (counted from 0),\n"
        "and a link wherever two share a row. -k is for the knn lens and for the\n"
        "report's scores.\n",
    .examples = "  An interactive graph over the first two principal components:\n"
                "    farout mapper stars.csv --scale zscore --lens pca,pca -o stars.html\n"
                "  For Gephi or NetworkX, with the sparse outskirts drawn apart:\n"
                "    farout mapper stars.csv --lens knn,column:colour --id name -o stars.graphml\n",
};
