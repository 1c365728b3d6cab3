/* Guesses from a sample where the quartiles of a large table lie. */
#ifndef FAROUT_TABLE_QUARTILE_GUESS_H
#define FAROUT_TABLE_QUARTILE_GUESS_H

#include "table/summary.h"

struct guess_request {
    size_t first, count; /* among the used columns */
    /* Is given narrow intervals that very likely hold the quartiles of column `first + j`. Threads
     * call it at once for different columns. */
    void (*take)(void *context, size_t j, const struct bounds guesses[QUARTILES]);
    void *context;
};

/* It does not guess if the table, or the budget, is too small for that to pay. All ranks get the
 * same guesses. Collective. */
farout_status farout_quartiles_guess(struct table *table, struct guess_request request,
                                     bool *guessed, farout_error *error);

#endif
