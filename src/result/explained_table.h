/* Explained outliers as people read them: a line for each cause, with rounded values. */
#ifndef FAROUT_RESULT_EXPLAINED_TABLE_H
#define FAROUT_RESULT_EXPLAINED_TABLE_H

#include "result/extra_columns.h"
#include "result/writers/writer.h"

/* farout_write_frame for the aligned table, given a frame that ends with the extra columns. */
farout_status farout_write_explained_table(const struct writer *writer, const struct frame *whole,
                                           const struct extra_columns *extra,
                                           const struct destination *destination,
                                           farout_error *error);

#endif
