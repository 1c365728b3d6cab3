/* farout score: scores every row of a table. */
#include "delivery.h"

static farout_status run(const struct request *request, farout_error *error)
{
    return farout_deliver(request, farout_score, error);
}

const struct subcommand farout_score_subcommand = {
    .name = "score",
    .run = run,
    .reads_input = true,
    .bit = IN_SCORE,
    .summary = "score every row by its nearest neighbours",
    .description = "Reports row (counted from 0) and score for every row, in the input's order.\n"
                   "For only the highest scores, detect is much faster.\n",
    .examples = "  The local outlier factor of every row:\n"
                "    farout score sales.csv -k 20 --score lof --id customer\n"
                "  How far each of today's rows is from those of last year:\n"
                "    farout score today.csv --against last-year.csv -o scores.csv\n",
};
