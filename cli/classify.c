/* farout classify: labels each row by the vote of its nearest training rows. */
#include "delivery.h"

static farout_status run(const struct request *request, farout_error *error)
{
    return farout_deliver(request, farout_classify, error);
}

const struct subcommand farout_classify_subcommand = {
    .name = "classify",
    .run = run,
    .reads_input = true,
    .bit = IN_CLASSIFY,
    .summary = "label each row as its nearest training rows are labelled",
    .description = "Reports row (counted from 0) and the label that most of its neighbours in the\n"
                   "training table have. If the input has the label column too, notices give the\n"
                   "accuracy and a confusion matrix.\n",
    .examples = "  Label new rows by their five nearest known ones:\n"
                "    farout classify new.csv --train known.csv --label species\n"
                "  Take the best k up to 40, and save the accuracy on a test set:\n"
                "    farout classify test.csv --train train.csv --label y -k 40 --select-k \\\n"
                "      --stats accuracy.json\n",
};
