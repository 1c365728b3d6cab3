/* farout prepare: saves a cleaned table as a store. */
#include "command.h"
#include "spelling.h"

static farout_status run(const struct request *request, farout_error *error)
{
    if (!request->output)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "prepare needs -o FILE.farout");
    FAROUT_TRY(
        farout_check_extension(request->output, ".farout", "prepare writes a store, so -o", error));
    return farout_prepare(request->input, request->options, request->output, error);
}

const struct subcommand farout_prepare_subcommand = {
    .name = "prepare",
    .run = run,
    .reads_input = true,
    .bit = IN_PREPARE,
    .summary = "clean a table once, and save it for fast reading",
    .description = "Parses, cleans and measures a table, and writes a binary store that every\n"
                   "command reads at once. The store keeps the names, scaling, row numbers and\n"
                   "ids, so later runs need none of those options and give the same results.\n",
    .examples = "  Prepare a catalogue, and then search it twice:\n"
                "    farout prepare stars-*.csv.gz --id name -o stars.farout\n"
                "    farout detect stars.farout -k 5\n"
                "    farout detect stars.farout -k 50 --score mean\n",
};
