/* The options that say what a result holds and how it is written. */
#ifndef FAROUT_JOB_SETTINGS_OUTPUT_H
#define FAROUT_JOB_SETTINGS_OUTPUT_H

#include <stdbool.h>

enum emit {
    EMIT_NONE,
    EMIT_ALL,
    EMIT_UNSCORED,
    EMIT_OUTLIERS,
    EMIT_INLIERS,
    EMIT_DUPLICATES,
    EMIT_UNIQUE
};

struct output_settings {
    enum emit emit;
    bool raw_text, explain;
    bool top_column;    /* detect names the column that contributes most, as on a terminal */
    bool text_ids;      /* the format writes ids as text, so their types are not looked for */
    bool report;        /* gather what the "html" format shows */
    char *command_line; /* shown on that page; NULL when not given */
};

#endif
