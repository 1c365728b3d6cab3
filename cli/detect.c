/* farout detect: ranks the outliers of a table. */
#include "report/detect.h"
#include "delivery.h"

static farout_status run(const struct request *request, farout_error *error)
{
    return farout_deliver_as(request, farout_detect, farout_detect_writers, error);
}

const struct command farout_detect_command = {
    .name = "detect",
    .run = run,
    .reads_input = true,
    .groups = GROUP_K | GROUP_SEARCH | GROUP_SCORE | GROUP_METRIC | GROUP_AGAINST | GROUP_REPORT |
              GROUPS_RUN,
    .summary = "find the rows that lie farthest from their neighbours",
    .description = "Scores each row by the distance to its nearest neighbours, and reports the\n"
                   "highest scores as rank, row (counted from 0) and score. Several inputs are\n"
                   "read as one table; - is standard input.\n",
    .examples = "  The 30 most unusual rows, with the columns put on one scale:\n"
                "    farout detect sales.csv --scale zscore --id customer\n"
                "  The top 1,000 by the 12th neighbour, within 4 GiB, to a file:\n"
                "    farout detect survey.npy -k 12 -n 1000 --memory 4G -o outliers.csv\n"
                "  Every row that has fewer than 10 others within a distance of 2.5:\n"
                "    farout detect part-*.csv.gz -k 10 --radius 2.5\n",
};
