/* The release callbacks of Arrow schemas and arrays that own nothing. They only mark them. */
#ifndef FAROUT_RESULT_EMIT_ARROW_UNOWNED_H
#define FAROUT_RESULT_EMIT_ARROW_UNOWNED_H

#include "formats/arrow/arrow_abi.h"

#include <stddef.h>

static inline void release_borrowed_schema(struct ArrowSchema *schema)
{
    schema->release = NULL;
}

static inline void release_borrowed_array(struct ArrowArray *array)
{
    array->release = NULL;
}

#endif
