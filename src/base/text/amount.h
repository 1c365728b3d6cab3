/* Amounts as spreadsheets and accounts show them: $5, 5 €, 5%, (5) and 5-. */
#ifndef FAROUT_BASE_TEXT_AMOUNT_H
#define FAROUT_BASE_TEXT_AMOUNT_H

#include "base/text/text.h"

/* Takes one currency or percent sign, and one sign of the value, off a cell that is not empty.
 * Returns whether what is left may be an unsigned number, which the caller reads. */
bool farout_amount_strip(struct text *cell, bool *negative);

/* Whether the cell is a currency and a dash, which is how accounting formats show 0. */
bool farout_amount_is_zero(struct text cell);

#endif
