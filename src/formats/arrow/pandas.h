/* What pandas' metadata adds to an Arrow schema: the data frame's index, and periods. */
#ifndef FAROUT_FORMATS_ARROW_PANDAS_H
#define FAROUT_FORMATS_ARROW_PANDAS_H

#include "base/text/text.h"

/* ---- The index (pandas_index.c) ---- */

/* The part of the schema's "pandas" metadata that follows the "[" of "index_columns". It is empty
 * if there is no such list. */
struct text farout_pandas_index_list(struct text metadata);

/* Whether the field is in that list, or has a name that stands for an index without one. */
bool farout_pandas_is_index(struct text list, const char *field);

/* ---- Periods, saved as a count of months, days or the like since 1970 (pandas_period.c) ---- */

enum period_unit { PERIOD_NONE, PERIOD_MONTHS, PERIOD_DAYS, PERIOD_WEEKDAYS, PERIOD_TICKS };

/* Period n starts `step` * n + `shift` units after the start of 1970. */
struct period {
    enum period_unit unit;
    int step, shift;
    int scale; /* a second has 10^scale ticks */
};

/* Reads the metadata of the extension type, such as {"freq": "Q-DEC"}. The unit of an unknown
 * frequency is PERIOD_NONE. */
struct period farout_period_parse(struct text metadata);

/* Gives the tick at which a period starts. Returns false if that is out of range. */
bool farout_period_start(struct period period, int64_t number, int64_t *ticks);

#endif
