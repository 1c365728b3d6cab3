/* The output formats. Each streams a frame in memory that does not grow with the rows. */
#ifndef FAROUT_REPORT_WRITER_H
#define FAROUT_REPORT_WRITER_H

#include "base/job.h"
#include "report/frame.h"
#include "report/sink.h"

#include <stdbool.h>

struct writer;

farout_status farout_writer_named(const char *name, const struct writer **writer,
                                  farout_error *error);
/* By the extension. A name without one, such as /dev/stdout, means CSV. */
farout_status farout_writer_for_path(const char *path, const struct writer **writer,
                                     farout_error *error);

struct destination {
    FILE *stream;
    const char *name; /* for messages */
    bool raw_text;
    struct monitor *monitor;
    const struct job *job; /* its budget and number of threads serve a frame that can `read_many` */
};

/* Writes the whole frame and flushes the stream. */
farout_status farout_write_frame(const struct writer *writer, const struct frame *frame,
                                 const struct destination *destination, farout_error *error);

/* ---- For the layouts of the formats ---- */

/* The room that a column's widest values take, in a format's own unit. */
struct extent {
    size_t left, right; /* of the point where the values line up */
};

struct writing {
    const struct frame *frame;
    bool raw_text, terminal;
    struct extent *extents; /* one per field, filled if the format measures */
    int64_t row;
    struct sink sink;
};

/* All but `row` may be NULL. */
struct layout {
    /* Asks for a pass over the rows before any is written. */
    struct extent (*measure)(struct sink *scratch, enum field_type type, const union datum *datum);
    bool measures_only_text;
    void (*begin)(struct writing *writing);
    void (*row)(struct writing *writing, const union datum *data);
    void (*end)(struct writing *writing);
};

/* bulk.c: the rows of a frame that can `read_many`, in a layout that needs no extents for them. */
farout_status farout_write_in_bulk(const struct layout *layout, struct writing *writing,
                                   const struct destination *destination, farout_error *error);

extern const struct layout farout_csv_layout, farout_tsv_layout;
extern const struct layout farout_json_layout, farout_jsonl_layout;
extern const struct layout farout_npy_layout, farout_aligned_layout;

#endif
