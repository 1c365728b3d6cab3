/* A reader over one dataset of a record module. */
#ifndef FAROUT_FORMATS_RECORDS_RECORDS_H
#define FAROUT_FORMATS_RECORDS_RECORDS_H

#include "formats/archive.h"
#include "formats/records/record_module.h"

struct record_file {
    struct archive archive;
    const struct record_module *module;
    void *handle;
    const char *kind; /* "a FITS file" */
    bool is_plain;    /* the input is the very file that the module reads, not a copy */
    size_t unwritten_parts;
};

/* Implements archive_methods.open for a struct record_file. */
farout_status farout_records_open(struct archive *archive, const struct dataset *dataset,
                                  size_t parts, struct reader **reader, farout_error *error);

/* Adds the file's name to the cause, if `status` says that the module found a fault in it. */
farout_status farout_records_name_file(const struct record_file *file, farout_status status,
                                       farout_error *error);

#endif
