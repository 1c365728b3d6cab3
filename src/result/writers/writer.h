/* The output formats. Each streams a frame in memory that does not grow with the rows. */
#ifndef FAROUT_RESULT_WRITERS_WRITER_H
#define FAROUT_RESULT_WRITERS_WRITER_H

#include "base/text/sink.h"
#include "formats/arrow/arrow_module.h"
#include "io/compress.h"
#include "job/job.h"
#include "result/frame.h"

#include <strings.h>

/* Writes a whole result. The caller flushes the sink, and reports its failure. */
typedef farout_status result_write_fn(const farout_result *result, struct sink *sink,
                                      struct monitor *monitor, farout_error *error);

/* A format. The common ones lay out any frame; a kind of result may add its own, which `write` the
 * whole result or show it as a `page`. Its own are a list that ends with {0}, and they hide common
 * ones of the same name. */
struct writer {
    const char *name, *extension;
    const struct layout *layout;
    result_write_fn *write;
    const struct page *page;
    bool usual; /* used in place of CSV and of the aligned table, when no format is asked for */
    bool binary;
    bool typed; /* ids keep their types in it; the Arrow module writes it, as this `container` */
    enum arrow_container container;
    enum compression compression; /* from the end of the name that chose it, as in csv.gz */
};

/* The last dot of the file's name and what follows it, or NULL. */
static inline const char *extension_of(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && !strchr(dot, '/') ? dot : NULL;
}

/* Whether the path ends in `extension`, such as ".npy" or ".csv.gz", in any letter case. */
static inline bool has_extension(const char *path, const char *extension)
{
    size_t length = strlen(path), wanted = strlen(extension);
    return length >= wanted && strcasecmp(path + length - wanted, extension) == 0;
}

/* These three choose a format. `own` is the list of a kind's own formats, or NULL. */
struct writer farout_writer_usual(const struct writer *own, bool terminal);
farout_status farout_writer_named(const struct writer *own, const char *name, struct writer *writer,
                                  farout_error *error);
/* By the extension. A name without one, such as /dev/stdout, means the usual format. */
farout_status farout_writer_for_path(const struct writer *own, const char *path,
                                     struct writer *writer, farout_error *error);

/* Fails if the format is binary and the stream a terminal, or if this build cannot write it. */
farout_status farout_writer_check(const struct writer *writer, FILE *stream, const char *name,
                                  farout_error *error);

struct destination {
    FILE *stream;
    const char *name; /* for messages */
    bool raw_text;
    struct monitor *monitor;
    const struct job *job; /* its budget and threads are used if the frame has `read_many` */
};

/* Writes the whole frame and flushes the stream. */
farout_status farout_write_frame(const struct writer *writer, const struct frame *frame,
                                 const struct destination *destination, farout_error *error);

/* ---- For the layouts of the formats ---- */

/* The room that a column's widest values take, in a format's own unit. */
struct extent {
    size_t left, right; /* of the point where the values line up */
};

/* A frame that is being written. */
struct writing {
    const struct frame *frame;
    const struct layout *layout;
    const struct destination *destination;
    bool terminal;
    struct extent *extents; /* one per field, filled if the format measures */
    int64_t row;
    struct sink sink;
};

/* All but `row` may be NULL. */
struct layout {
    /* Asks for a pass over the rows before any is written. */
    struct extent (*measure)(struct sink *counter, enum field_type type, const union datum *datum);
    bool measures_only_text;
    char delimiter; /* of CSV and TSV */
    void (*begin)(struct writing *writing);
    void (*row)(struct writing *writing, const union datum *data);
    void (*end)(struct writing *writing);
};

/* bulk.c: the rows of a frame that can `read_many`, in a layout that needs no extents for them. */
farout_status farout_write_in_bulk(struct writing *writing, farout_error *error);

extern const struct layout farout_csv_layout, farout_tsv_layout;
extern const struct layout farout_json_layout, farout_jsonl_layout;
extern const struct layout farout_npy_layout, farout_aligned_layout;

#endif
