/* The columns of a table whose Parquet or Arrow files do not all have the same ones. */
#ifndef FAROUT_FORMATS_LAKE_MERGE_H
#define FAROUT_FORMATS_LAKE_MERGE_H

#include "formats/lake/lake.h"

/* Opens each file, and fills `lake->merged` unless the first file's columns serve for all. */
farout_status farout_lake_merge(struct lake *lake, struct job *job, farout_error *error);

#endif
