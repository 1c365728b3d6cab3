/* The common part of the readers whose files have a row on each line: ARFF and IPAC. */
#ifndef FAROUT_FORMATS_LINE_READER_H
#define FAROUT_FORMATS_LINE_READER_H

#include "formats/batch_builder.h"
#include "formats/lines.h"

struct line_reader;

struct line_format {
    size_t state_bytes; /* of the format's own state, which starts with a line_reader */
    /* Fills the schema, and leaves `lines` before the first row. */
    farout_status (*read_header)(struct line_reader *reader, farout_error *error);
    /* Puts the line's row, if it has one, in the builder. */
    farout_status (*take_line)(struct line_reader *reader, struct text line, farout_error *error);
    /* Optional: releases what the format's state holds outside the schema's pool. */
    void (*release)(struct line_reader *reader);
};

struct line_reader {
    struct reader reader;
    const struct line_format *format;
    struct job *job;
    struct lines lines;
    struct schema schema;
    struct batch_builder builder;
};

/* Follows the rules of a format's `open`. */
farout_status farout_line_reader_open(const struct line_format *format, struct stream *stream,
                                      struct job *job, struct reader **reader, farout_error *error);

/* Fails with a message that names the file and the current line. */
#define FAIL_AT_LINE(reader, error, ...)                                                           \
    (farout_describe(error, 0, __VA_ARGS__), farout_line_reader_locate(reader, error),             \
     FAROUT_ERROR_DATA)
void farout_line_reader_locate(const struct line_reader *reader, farout_error *error);

#endif
