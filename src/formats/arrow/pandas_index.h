/* Which fields of an Arrow schema hold the index of the data frame that was saved in it. */
#ifndef FAROUT_FORMATS_ARROW_PANDAS_INDEX_H
#define FAROUT_FORMATS_ARROW_PANDAS_INDEX_H

#include "formats/values.h"

/* The part of the schema's "pandas" metadata that follows the "[" of "index_columns". It is empty
 * if there is no such list. */
struct text farout_pandas_index_list(struct text metadata);

/* Whether the field is in that list, or has a name that stands for an index without one. */
bool farout_pandas_is_index(struct text list, const char *field);

#endif
