/* The state of a VOTable reader, and the XML parser that drives it. */
#ifndef FAROUT_FORMATS_ASTRO_VOTABLE_XML_H
#define FAROUT_FORMATS_ASTRO_VOTABLE_XML_H

#include "formats/astro/votable_field.h"
#include "formats/dataset.h"

#include <expat.h>

/* Where the parser stands with regard to the table that is read. */
enum place { BEFORE, IN_TABLE, IN_FIELD, IN_ROWS, IN_ROW, IN_CELL, IN_BINARY, IN_STREAM, AFTER };

/* A VALUES element that has an ID, by which later ones may refer to it. */
struct named_values {
    const struct named_values *earlier;
    const char *id, *null; /* `null` is NULL if it states no null value */
};

struct votable {
    struct reader reader;
    struct job *job;
    struct stream *stream;
    XML_Parser parser;
    farout_status status; /* of the handlers, whose message is in `error` */
    farout_error *error;
    bool is_suspended, is_finished;
    size_t depth, pending; /* of elements; bytes parsed since the last event */

    enum place place;
    struct datasets tables; /* those that have data */
    char table_name[256];
    int64_t table_count;
    const struct named_values *values; /* the latest; they lie in the pool of `tables` */

    struct schema schema;
    struct votable_field *fields;
    size_t field_count, field_capacity;
    struct batch_builder builder;
    size_t cell_count; /* so far in the row */
    struct buffer cell;
    struct votable_binary binary;
    int64_t rows;
};

/* Both describe a failure in `self->error`. */
farout_status farout_votable_xml_start(struct votable *self);
/* Parses on until the rows begin, the batch is full or one chunk of the file is used up. */
farout_status farout_votable_xml_advance(struct votable *self);

#endif
