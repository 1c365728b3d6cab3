/* farout detect: ranks the outliers of a table. */
#include "delivery.h"

static farout_status run(const struct request *request, farout_error *error)
{
    struct delivery delivery;
    farout_result *result = NULL;
    farout_status status = farout_delivery_open(request, &delivery, error);
    if (status == FAROUT_OK)
        status = farout_detect(request->input, request->options, &result, error);
    if (status == FAROUT_OK)
        status = farout_delivery_send(&delivery, request, result, error);
    farout_result_free(result);
    farout_delivery_close(&delivery);
    return status;
}

const struct command farout_detect_command = {
    .name = "detect",
    .run = run,
    .reads_input = true,
    .groups =
        GROUP_SEARCH | GROUPS_TABLE | GROUP_DEVICE | GROUP_OUTPUT | GROUP_RESULT | GROUP_GENERAL,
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
