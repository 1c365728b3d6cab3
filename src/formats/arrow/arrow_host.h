/* The services that a job gives the Arrow module: memory, temporary files and cancellation. */
#ifndef FAROUT_FORMATS_ARROW_ARROW_HOST_H
#define FAROUT_FORMATS_ARROW_ARROW_HOST_H

#include "formats/arrow/arrow_module.h"
#include "formats/arrow/arrow_reader.h"

#include <stdatomic.h>

struct arrow_host {
    struct job *job;
    bool uses_workers; /* it is used from the job's own thread, so it may use the others */
    const struct remote *remote; /* what a request's `read` reads */

    /* Why a callback refused, which the library passes on only as a failure of its own. */
    _Atomic farout_status refusal;
    farout_error reason;
};

/* A request with no file yet. The host must outlive whatever is made from it. */
struct arrow_request farout_arrow_request(struct arrow_host *host);

/* The record batches of a Parquet or Arrow file, as they are (arrow_file.c). They are decoded on
 * the job's workers. Close the origin before `stream`. */
farout_status farout_arrow_file_open(struct stream *stream, struct job *job, bool parquet,
                                     struct arrow_origin **origin, farout_error *error);

/* The record batches of a caller's Arrow stream (arrow_input.c). */
farout_status farout_arrow_input_open(const farout_input *input, struct arrow_origin **origin,
                                      farout_error *error);

#endif
