/* farout subspaces: finds the groups of rows that are close in some of the columns. */
#include "commands/shared.h"

#include "delivery.h"

static farout_status run(const struct request *request, farout_error *error)
{
    return farout_deliver_as(request, farout_subspaces, farout_subspaces_command.kind.writers,
                             error);
}

const struct subcommand farout_subspaces_subcommand = {
    .name = "subspaces",
    .run = run,
    .reads_input = true,
    .bit = IN_SUBSPACES,
    .summary = "find clusters that lie in only some of the columns",
    .description = "A dense unit is T + 1 rows that span less than --epsilon in a column, and its\n"
                   "subspace is all such columns. Unites the units of each subspace, divides them\n"
                   "by DBSCAN, and writes a line of JSON for each cluster: its dims (columns) and\n"
                   "rows, both counted from 0.\n",
    .examples = "  Rows within 1% of each other in at least four columns:\n"
                "    farout subspaces genes.csv --scale minmax --epsilon 0.01 --min-dims 4\n",
};
