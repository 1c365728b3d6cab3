/* Turns latitudes and longitudes into unit vectors, with the same bits on every machine. */
#include "table/position.h"

#include "base/text/decimal.h"
#include "metric/transcendental.h"
#include "table/table.h"

#include <inttypes.h>

farout_status farout_position_check(const struct table *table, const double degrees[2], int64_t row,
                                    farout_error *error)
{
    static const int limits[] = {[LATITUDE] = 90, [LONGITUDE] = 360};
    for (size_t j = 0; j < COUNT_OF(limits); j++) {
        if (fabs(degrees[j]) <= limits[j])
            continue;
        char text[DECIMAL_SIZE];
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "%s, row %" PRId64 ", column %s: a %s of %.*s is not between -%d and %d "
                           "degrees; see --latitude, --longitude and --na",
                           farout_table_file(table, row), row, used_column(table, j)->name,
                           j == LATITUDE ? "latitude" : "longitude",
                           (int)farout_decimal_real(degrees[j], text), text, limits[j], limits[j]);
    }
    return FAROUT_OK;
}

/* Adding 0 turns -0 into 0. */
void farout_position_vector(const double degrees[2], double vector[POSITION_COLUMNS])
{
    struct sine_cosine latitude = farout_sine_cosine(degrees[LATITUDE]);
    struct sine_cosine longitude = farout_sine_cosine(degrees[LONGITUDE]);
    vector[0] = latitude.cosine * longitude.cosine + 0.0;
    vector[1] = latitude.cosine * longitude.sine + 0.0;
    vector[2] = latitude.sine + 0.0;
}

/* The roots of the two terms of the haversine formula. */
double farout_position_difference(const double a[2], const double b[2], size_t coordinate)
{
    double chord = 2 * fabs(farout_sine_cosine((a[coordinate] - b[coordinate]) / 2).sine);
    if (coordinate == LONGITUDE)
        chord *=
            sqrt(farout_sine_cosine(a[LATITUDE]).cosine * farout_sine_cosine(b[LATITUDE]).cosine);
    return chord * (180 / M_PI);
}
