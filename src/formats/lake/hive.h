/* Columns from the names of folders, as in year=2024/country=fr. */
#ifndef FAROUT_FORMATS_LAKE_HIVE_H
#define FAROUT_FORMATS_LAKE_HIVE_H

#include "formats/lake/lake.h"

/* Adds a file, with a value for each such folder in its path from byte `start` on. */
farout_status farout_hive_add_file(struct lake *lake, const char *path, int64_t size, size_t start,
                                   farout_error *error);

/* Gives each of those columns a type, once all the files have been added. */
void farout_hive_choose_types(struct lake *lake);

#endif
