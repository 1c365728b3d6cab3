/* The formats parquet and arrow of a result. */
#ifndef FAROUT_RESULT_ARROW_SAVE_H
#define FAROUT_RESULT_ARROW_SAVE_H

#include "result/result.h"

/* Writes every entry and flushes the stream. */
farout_status farout_result_write_arrow(const farout_result *result, enum arrow_container container,
                                        const struct destination *destination, farout_error *error);

#endif
