/* Tells whether a line that would be passed over has the table's shape: its number of fields, with
 * numbers where the table has them. Such a line is a row or an error. */
#ifndef FAROUT_FORMATS_CSV_SHAPE_H
#define FAROUT_FORMATS_CSV_SHAPE_H

#include "formats/csv/dialect.h"

enum hash_line {
    HASH_COMMENT,
    HASH_ROW,          /* such as #N/A,1,2, or #1001,4,5 in a first column of text */
    HASH_ROW_IF_ID,    /* #1001,4,5 in a first column of numbers */
    HASH_COMMENTED_ROW /* # 1001,4,5 */
};

/* What the line [line, end), whose first field starts with #, is. */
enum hash_line farout_hash_line(const struct dialect *dialect, const char *line, const char *end);

/* Whether several lines of the record [record, end) would be rows but for a quote. */
bool farout_record_swallows_rows(const struct dialect *dialect, const char *record,
                                 const char *end);

#endif
