/* The services that a job gives the Arrow module: memory, temporary files and cancellation. */
#ifndef FAROUT_FORMATS_ARROW_ARROW_HOST_H
#define FAROUT_FORMATS_ARROW_ARROW_HOST_H

#include "base/buffer.h"
#include "formats/arrow/arrow_module.h"
#include "formats/arrow/arrow_reader.h"

#include <stdatomic.h>

struct arrow_host {
    struct job *job;
    bool uses_workers; /* it is used from the job's own thread, so it may use the others */
    const struct remote *remote; /* what a request's `read` reads */
    struct buffer remote_end;    /* its last bytes, if they have been fetched */
    size_t metadata_bytes;       /* what the budget has been charged for the open file */

    /* Why a callback refused, which the library passes on only as a failure of its own. */
    _Atomic farout_status refusal;
    farout_error reason;
};

/* A request with no file yet. The host must outlive whatever is made from it. */
struct arrow_request farout_arrow_request(struct arrow_host *host);
/* Sets the request's sizes from what the host's `metadata_bytes` leave of the budget. */
void farout_arrow_share_memory(const struct arrow_host *host, struct arrow_request *request);

/* The record batches of a Parquet or Arrow file, as they are (arrow_file.c). They are decoded on
 * the job's workers. Close the origin before `stream`. */
farout_status farout_arrow_file_open(struct stream *stream, struct job *job, bool parquet,
                                     struct arrow_origin **origin, farout_error *error);

/* The record batches of a caller's Arrow stream (arrow_input.c). */
farout_status farout_arrow_input_open(const farout_input *input, struct arrow_origin **origin,
                                      farout_error *error);

#endif
