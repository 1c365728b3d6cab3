/* What a reader needs from the YAML header of an ECSV file. */
#ifndef FAROUT_FORMATS_ASTRO_ECSV_HEADER_H
#define FAROUT_FORMATS_ASTRO_ECSV_HEADER_H

#include "base/pool.h"

/* Each is NULL where the header does not give it. */
struct ecsv_column {
    const char *name, *datatype, *subtype;
};

struct ecsv_header {
    const char *delimiter;
    struct ecsv_column *columns; /* ended by farout_release, even after a failure */
    size_t count, capacity;
};

/* `yaml` has had its comment marks removed. The strings go in `pool`. `file` is for messages. */
farout_status farout_ecsv_header_parse(struct text yaml, const char *file, struct pool *pool,
                                       struct ecsv_header *header, farout_error *error);

#endif
