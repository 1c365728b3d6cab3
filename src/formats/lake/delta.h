/* A Delta table: its log says which of the folder's files hold its rows. */
#ifndef FAROUT_FORMATS_LAKE_DELTA_H
#define FAROUT_FORMATS_LAKE_DELTA_H

#include "formats/lake/lake.h"

/* Adds the columns and the files of the table's latest version. `log` lists the log's files. A
 * build without a JSON library lacks this. */
farout_status farout_delta_add(struct lake *lake, const char *folder, const struct texts *log,
                               struct job *job, farout_error *error);

#endif
