/* The commands, and what the command line asks of one. */
#ifndef FAROUT_CLI_COMMAND_H
#define FAROUT_CLI_COMMAND_H

#include "base/error.h"

#include <stdbool.h>

/* Options come in groups, and a command takes whole groups. */
enum group {
    GROUP_SEARCH = 1 << 0,
    GROUP_COLUMNS = 1 << 1,
    GROUP_CLEANING = 1 << 2,
    GROUP_FORMAT = 1 << 3,
    GROUP_DEVICE = 1 << 4,
    GROUP_RESOURCES = 1 << 5,
    GROUP_OUTPUT = 1 << 6,
    GROUP_RESULT = 1 << 7,
    GROUP_GENERAL = 1 << 8,
    GROUP_STORE = 1 << 9,
    GROUP_DESCRIPTION = 1 << 10,
    GROUP_K = 1 << 11,
    GROUP_SCORE = 1 << 12,
    GROUP_METRIC = 1 << 13,
    GROUP_AGAINST = 1 << 14,
    GROUP_CLASSIFY = 1 << 15,
    GROUP_STATS = 1 << 16,
    GROUP_MATRIX = 1 << 17,
    GROUP_DENSITY = 1 << 18,
    GROUP_REPORT = 1 << 19,
    GROUP_MAPPER = 1 << 20,
    GROUP_SUBSPACES = 1 << 21,
    GROUP_TEXT = 1 << 22,
    GROUPS_TABLE = GROUP_COLUMNS | GROUP_CLEANING | GROUP_FORMAT | GROUP_RESOURCES,
    GROUPS_WORK = GROUPS_TABLE | GROUP_DEVICE | GROUP_OUTPUT | GROUP_STATS | GROUP_GENERAL,
    GROUPS_RUN = GROUPS_WORK | GROUP_RESULT | GROUP_TEXT, /* with the usual output formats */
};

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

struct command {
    const char *name;
    command_fn *run;
    bool reads_input;
    unsigned groups;
    const char *summary;     /* one line */
    const char *description; /* whole lines */
    const char *examples;    /* whole lines, or NULL */
};

/* Each is defined in the file of its name, and listed in main.c. */
extern const struct command farout_detect_command;
extern const struct command farout_score_command;
extern const struct command farout_neighbors_command;
extern const struct command farout_classify_command;
extern const struct command farout_distances_command;
extern const struct command farout_density_command;
extern const struct command farout_mapper_command;
extern const struct command farout_subspaces_command;
extern const struct command farout_inspect_command;
extern const struct command farout_prepare_command;
extern const struct command farout_devices_command;

#endif
