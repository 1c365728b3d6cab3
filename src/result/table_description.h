/* What a table holds and what cleaning does to it, for farout_inspect and for the pages. */
#ifndef FAROUT_RESULT_TABLE_DESCRIPTION_H
#define FAROUT_RESULT_TABLE_DESCRIPTION_H

#include "search/tables.h"

/* Writes the description of a scanned table, and flushes the stream. */
farout_status farout_table_describe(const struct table *table, FILE *stream, bool json,
                                    farout_error *error);

/* What became of each table's rows and columns, as a JSON array that the caller frees. */
farout_status farout_cleaning_json(struct tables tables, char **json, farout_error *error);

#endif
