/* Recognises a table of two-valued columns, and makes its codes and masks. */
#include "device/cpu/screen/bit_codes.h"

enum { CODING_SAMPLE = 256 };

bool farout_cpu_find_coding(const struct grouping *block, struct bit_coding *coding)
{
    size_t columns = block->cpu->base.columns, ones[CODE_BITS] = {0};
    if (columns > CODE_BITS || block->count < CODING_SAMPLE)
        return false;
    double others[CODE_BITS] = {0};
    *coding = (struct bit_coding){.columns = columns, .least_gap = INFINITY};
    values_to_doubles(grouped_row(block, 0), block->type, columns, coding->zeros);
    for (size_t i = 0; i < CODING_SAMPLE; i++) {
        const void *row = grouped_row(block, sample_member(block->count, CODING_SAMPLE, i, 0));
        for (size_t j = 0; j < columns; j++) {
            double value = value_at(row, block->type, j);
            if (value == coding->zeros[j])
                continue;
            if (ones[j]++ > 0 && value != others[j])
                return false;
            others[j] = value;
            coding->least_gap = min_real(coding->least_gap, fabs(value - coding->zeros[j]));
        }
    }
    for (size_t j = 0; j < columns; j++) {
        double share = (double)ones[j] / CODING_SAMPLE;
        coding->agreement[j] = share * share + (1 - share) * (1 - share);
    }
    return coding->least_gap < INFINITY;
}

uint64_t farout_cpu_code_of(const struct bit_coding *coding, const struct grouping *block,
                            size_t place)
{
    const void *row = grouped_row(block, place);
    uint64_t code = 0;
    for (size_t j = 0; j < coding->columns; j++)
        code |= (uint64_t)(value_at(row, block->type, j) != coding->zeros[j]) << j;
    return code;
}

uint32_t farout_cpu_bits_beyond(const struct bit_coding *coding, struct metric metric,
                                double radius, bool with_ties)
{
    double origin[CODE_BITS] = {0}, row[CODE_BITS] = {0};
    for (uint32_t bits = 0; bits <= coding->columns; bits++) {
        if (bits > 0)
            row[bits - 1] = coding->least_gap;
        double distance = metric_distance(metric, origin, row, FAROUT_FLOAT64, coding->columns);
        if (with_ties ? distance > radius : distance >= radius)
            return bits;
    }
    return (uint32_t)coding->columns + 1;
}

uint64_t farout_cpu_choose_mask(const struct bit_coding *coding, double share, uint64_t seed)
{
    uint64_t mask = 0, counter = random_bits(seed);
    double agreeing = 1;
    for (size_t chosen = 0; agreeing > share;) {
        if (4 * chosen > 3 * coding->columns)
            return 0;
        size_t column = random_bits(counter++) % coding->columns;
        if (mask >> column & 1)
            continue;
        mask |= (uint64_t)1 << column;
        agreeing *= coding->agreement[column];
        chosen++;
    }
    return mask;
}
