/* The totals of metric/total.h, a vector at a time. */
#ifndef FAROUT_METRIC_VECTOR_TOTAL_H
#define FAROUT_METRIC_VECTOR_TOTAL_H

#include "base/vectors.h"
#include "metric/total.h"

/* The total of a pair at this distance, in any metric but the angular ones. */
INLINED double total_at(enum total_kind kind, size_t columns, double distance)
{
    return kind == TOTAL_SQUARES   ? distance * distance
           : kind == TOTAL_UNEQUAL ? distance * (double)columns
                                   : distance;
}

/* For TOTAL_POWERS this keeps the largest difference, which is only a lower bound. Vectors go by
 * address, since their calling convention depends on the instruction set. */
INLINED void add_term(enum total_kind kind, double_vector *total, const double_vector *difference)
{
    double_vector size = (double_vector)((mask_vector)*difference & INT64_MAX);
    mask_vector larger = size > *total;
    if (kind == TOTAL_SQUARES)
        *total += *difference * *difference;
    else if (kind == TOTAL_ABSOLUTES)
        *total += size;
    else if (kind == TOTAL_UNEQUAL)
        *total += (double_vector)((size > 0) & (int64_t)double_bits(1));
    else
        *total = (double_vector)(((mask_vector)size & larger) | ((mask_vector)*total & ~larger));
}

/* The same for keys, which differ by their weight or not at all. */
INLINED void add_key_term(enum total_kind kind, double_vector *total, const mask_vector *unequal,
                          const double_vector *weights)
{
    double_vector difference = (double_vector)(*unequal & (mask_vector)*weights);
    add_term(kind, total, &difference);
}

#endif
