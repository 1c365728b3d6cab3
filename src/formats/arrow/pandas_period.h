/* pandas' periods, which it saves as a count of years, months, days or the like since 1970. */
#ifndef FAROUT_FORMATS_ARROW_PANDAS_PERIOD_H
#define FAROUT_FORMATS_ARROW_PANDAS_PERIOD_H

#include "base/text/text.h"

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
