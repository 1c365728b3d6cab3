/* The release callbacks of Arrow schemas and arrays that own no memory: they only mark them as
 * released. */
#ifndef FAROUT_FORMATS_ARROW_ARROW_UNOWNED_H
#define FAROUT_FORMATS_ARROW_ARROW_UNOWNED_H

#include "formats/arrow/arrow_abi.h"

#include <stddef.h>

static inline void release_unowned_schema(struct ArrowSchema *schema)
{
    schema->release = NULL;
}

static inline void release_unowned_array(struct ArrowArray *array)
{
    array->release = NULL;
}

#endif
