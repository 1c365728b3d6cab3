/* The formats that need no library, and the choice among all formats. */
#ifndef FAROUT_FORMATS_REGISTRY_H
#define FAROUT_FORMATS_REGISTRY_H

#include "formats/reader.h"

extern const struct format farout_npy_format, farout_raw_format, farout_delimited_format;

#define STORE_MAGIC "\211FAROUT\n"

/* A prepared store is only recognised here. It has no reader: the source opens it. */
extern const struct format farout_store_format;

/* The format that --format names, or else the one that the stream's first bytes show. */
farout_status farout_format_choose(struct stream *stream, const char *name,
                                   const struct format **format, farout_error *error);

/* Refuses a table with no columns, or with more than MAX_COLUMNS. */
farout_status farout_check_column_count(const char *name, size_t count, farout_error *error);

#endif
