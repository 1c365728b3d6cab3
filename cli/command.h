/* The commands, and what the command line asks of one. */
#ifndef FAROUT_CLI_COMMAND_H
#define FAROUT_CLI_COMMAND_H

#include "job/options.h"

/* A parsed command line. A text that was not given is NULL. */
struct request {
    farout_options *options;
    farout_input *input; /* NULL for a command that reads none */
    const char *output, *output_format, *stats, *report;
    /* The inputs that directly follow those files' names, where a wildcard would have put them. */
    const char *after_output, *after_stats, *after_report;
    bool overwrite, quiet, help;
};

typedef farout_status command_fn(const struct request *request, farout_error *error);

struct subcommand {
    const char *name;
    command_fn *run;
    bool reads_input;
    unsigned bit;            /* IN_DETECT or the like */
    const char *summary;     /* one line */
    const char *description; /* whole lines */
    const char *examples;    /* whole lines, or NULL */
};

/* Each is defined in the file of its name, and listed in main.c. */
extern const struct subcommand farout_detect_subcommand;
extern const struct subcommand farout_score_subcommand;
extern const struct subcommand farout_neighbors_subcommand;
extern const struct subcommand farout_classify_subcommand;
extern const struct subcommand farout_distances_subcommand;
extern const struct subcommand farout_density_subcommand;
extern const struct subcommand farout_mapper_subcommand;
extern const struct subcommand farout_subspaces_subcommand;
extern const struct subcommand farout_inspect_subcommand;
extern const struct subcommand farout_prepare_subcommand;
extern const struct subcommand farout_devices_subcommand;

#endif
