/* No branch depends on the values: it lists the rows that have any inside, and then takes those. */
#include "table/quartile_sieve.h"

static ALSO_FOR_AVX2 void sift(struct sieve *sieve, const double *values, size_t width,
                               size_t count)
{
    mask_vector below[QUARTILES] = {0}, masks[SIEVE_ROWS];
    const double *rows[SIEVE_ROWS];
    size_t found = 0, counts[VECTOR_LANES] = {0};
    for (size_t i = 0; i < count; i++, values += width) {
        double_vector x = VECTOR_AT(values);
        mask_vector inside = {0};
        for (size_t q = 0; q < QUARTILES; q++) {
            mask_vector lower = x < sieve->low[q];
            below[q] -= lower;
            inside |= (x <= sieve->high[q]) & ~lower;
        }
        masks[found] = inside;
        rows[found] = values;
        found -= (size_t)(inside[0] | inside[1] | inside[2] | inside[3]);
    }
    for (size_t i = 0; i < found; i++) {
        for (size_t lane = 0; lane < VECTOR_LANES; lane++) {
            sieve->values[lane][counts[lane]] = rows[i][lane];
            counts[lane] -= (size_t)masks[i][lane];
        }
    }
    memcpy(sieve->below, below, sizeof below);
    memcpy(sieve->counts, counts, sizeof counts);
}

void farout_sieve_sift(struct sieve *sieve, const double *values, size_t width, size_t count)
{
    sift(sieve, values, width, count);
}
