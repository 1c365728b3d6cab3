/* Reads rows from the source, and fills, drops or refuses those that have gaps. */
#include "table/gather.h"

#include "base/vectors.h"
#include "io/file.h"
#include "table/state.h"

/* Adding 1 to an exponent carries into the sign bit only if the exponent is all ones. */
static ALSO_FOR_AVX2 bool floats_are_finite(const float *values, size_t count)
{
    uint32_t carries = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, &values[i], sizeof bits);
        carries |= (bits & 0x7f800000U) + 0x00800000U;
    }
    return carries >> 31 == 0;
}

static ALSO_FOR_AVX2 bool doubles_are_finite(const double *values, size_t count)
{
    uint64_t carries = 0;
    for (size_t i = 0; i < count; i++)
        carries |= (double_bits(values[i]) & 0x7ff0000000000000U) + 0x0010000000000000U;
    return carries >> 63 == 0;
}

bool farout_doubles_are_finite(const double *values, size_t count)
{
    return doubles_are_finite(values, count);
}

static bool is_finite(struct target target, size_t count)
{
    return target.type == FAROUT_FLOAT32 ? floats_are_finite(target.values, count)
                                         : doubles_are_finite(target.values, count);
}

farout_status farout_refuse_unexpected(struct table *table, int64_t position, farout_error *error)
{
    const char *name = farout_source_part(&table->source, position)->name;
    table->needs_revision = !table->scanned;
    return table->scanned ? refuse_change(name, error)
                          : FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s has a missing value", name);
}

farout_status farout_table_treat_gaps(struct table *table, int64_t first, size_t count,
                                      struct target target, int64_t *rows, farout_error *error)
{
    size_t width = target.column_count;
    if (table->gaps == GAPS_KEEP || (width == target.width && is_finite(target, count * width)))
        return FAROUT_OK;
    for (size_t i = 0; i < count; i++) {
        struct target row = target_after(target, i);
        if (rows[i] == NO_ROW || is_finite(row, width))
            continue;
        if (table->gaps == GAPS_UNEXPECTED)
            return farout_refuse_unexpected(table, first + (int64_t)i, error);
        if (table->gaps == GAPS_DROP) {
            rows[i] = NO_ROW;
            blank_row(row);
            continue;
        }
        double *values = row.values;
        for (size_t j = 0; j < width; j++)
            values[j] = isfinite(values[j]) ? values[j] : table->fills[j];
    }
    return FAROUT_OK;
}

farout_status farout_table_gather(struct table *table, size_t lane, int64_t first, size_t count,
                                  struct target target, int64_t *rows, farout_error *error)
{
    if (is_group(table))
        return farout_group_records_read(&table->group, lane, first, count, target, rows, error);
    FAROUT_TRY(farout_source_read(&table->source, lane, first, count, target, rows, error));
    return farout_table_treat_gaps(table, first, count, target, rows, error);
}
