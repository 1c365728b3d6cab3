/* What a page borrows from farout_inspect. */
#ifndef FAROUT_RESULT_TABLE_DESCRIPTION_H
#define FAROUT_RESULT_TABLE_DESCRIPTION_H

#include "search/tables.h"

/* What became of each table's rows and columns, as a JSON array that the caller frees. */
farout_status farout_cleaning_json(struct tables tables, char **json, farout_error *error);

#endif
