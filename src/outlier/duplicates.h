/* Warns when many of a table's rows have too many copies to be outliers. */
#ifndef FAROUT_OUTLIER_DUPLICATES_H
#define FAROUT_OUTLIER_DUPLICATES_H

#include "table/table.h"

/* Gives a notice if many rows of a small sample have k or more duplicates within it. */
farout_status farout_notice_duplicates(struct job *job, struct table *table, size_t k,
                                       farout_error *error);

#endif
