/* A Parquet or Arrow file that the Arrow module writes from record batches. */
#ifndef FAROUT_RESULT_ARROW_FILE_H
#define FAROUT_RESULT_ARROW_FILE_H

#include "formats/arrow/arrow_host.h"

struct arrow_output {
    const struct arrow_module *module;
    enum arrow_container container;
    const char *name; /* for messages */
    struct arrow_host host;
    struct table_writer *writer;
    size_t charged; /* for the writer's columns */
    farout_error cause;
};

/* Fails if this build cannot write such a file. */
farout_status farout_arrow_output_check(enum arrow_container container, const char *name,
                                        farout_error *error);

/* Loads the module. End the output whether or not this succeeds. */
farout_status farout_arrow_output_start(struct arrow_output *output, enum arrow_container container,
                                        const char *name, struct job *job, farout_error *error);
void farout_arrow_output_end(struct arrow_output *output);

/* These are the module's functions of the same names, with messages. */
farout_status farout_arrow_output_create(struct arrow_output *output, FILE *stream,
                                         struct ArrowSchema *schema, farout_error *error);
farout_status farout_arrow_output_append(struct arrow_output *output, struct ArrowArray *batch,
                                         const uint8_t *keep, farout_error *error);
farout_status farout_arrow_output_release_batches(struct arrow_output *output, farout_error *error);
farout_status farout_arrow_output_finish(struct arrow_output *output, farout_error *error);

#endif
