/* What MATLAB's variables mean to farout, in MAT files of any version. */
#ifndef FAROUT_FORMATS_RECORDS_MATLAB_H
#define FAROUT_FORMATS_RECORDS_MATLAB_H

#include "formats/values.h"

#define MATLAB_SPARSE "a sparse MATLAB matrix; save full() of it"
#define MATLAB_CELL "a MATLAB cell array; save cell2mat() of it"
#define MATLAB_TEXT "MATLAB text; choose a numeric variable with --dataset"
#define MATLAB_OBJECT                                                                              \
    "a MATLAB object, such as a table; write it with writetable() or parquetwrite()"
#define MATLAB_AXES "a MATLAB array of more than two axes; reshape() it to one row for each case"

/* MATLAB has no array of one axis, so a single row is taken for a column. The exception is X,
 * which is the table by convention, and may be a batch of one case. */
static inline bool matlab_is_row_vector(const char *name, uint64_t rows)
{
    return rows == 1 && strcmp(name, "X") != 0;
}

#endif
