/* The memory that libparquet takes for a file's footer, found before the library parses it. */
#ifndef FAROUT_FORMATS_ARROW_PARQUET_FOOTER_H
#define FAROUT_FORMATS_ARROW_PARQUET_FOOTER_H

#include "formats/row_groups.h"

/* Returns whether it has read all the bytes. */
typedef bool footer_read_fn(void *context, int64_t offset, void *buffer, size_t bytes);

struct parquet_footer {
    size_t columns, groups;
    struct metadata_memory memory;
};

/* `size` is the file's. A footer that cannot be read gives zeros, and is left for the library to
 * report. */
struct parquet_footer farout_parquet_footer(footer_read_fn *read, void *context, int64_t size);

#endif
