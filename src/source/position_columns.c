/* The usual names are looked for in pairs, so that a month `dec` beside `lat` and `lon` is not
 * taken for a declination. */
#include "source/position_columns.h"

#include "job/settings/columns.h"

enum { COORDINATES = 2, MOST_NAMES = 6 }; /* with the NULL that ends them */

static const struct coordinate {
    const char *name;
    unsigned role;
} coordinates[COORDINATES] = {{"latitude", ROLE_LATITUDE}, {"longitude", ROLE_LONGITUDE}};

/* On the Earth, and then on the sky. */
static const char *const usual_names[][COORDINATES][MOST_NAMES] = {
    {{"lat", "latitude"}, {"lon", "longitude", "lng", "long"}},
    {{"dec", "dej2000", "decj2000", "de_icrs", "target_dec"},
     {"ra", "raj2000", "ra_icrs", "target_ra"}}};

static bool is_left_out(const struct source *source, const struct source_column *column)
{
    return column->roles & (ROLE_EXCLUDED | ROLE_ID | ROLE_LABEL | ROLE_STORED_ID) ||
           (source->job->columns->columns && !(column->roles & ROLE_CHOSEN));
}

/* The first column that is free and has the earliest of the names, or NO_COLUMN. */
static size_t find_named(const struct source *source, const char *const *names)
{
    for (; *names; names++) {
        for (size_t c = 0; c < source->column_count; c++) {
            const struct source_column *column = &source->columns[c];
            if (!is_left_out(source, column) && !(column->roles & ROLES_POSITION) &&
                farout_text_is_any_case(text_of(column->name), *names))
                return c;
        }
    }
    return NO_COLUMN;
}

/* Fills in what `found` lacks, if one pair of names gives all of it. */
static bool find_by_names(const struct source *source, size_t found[COORDINATES])
{
    for (size_t pair = 0; pair < COUNT_OF(usual_names); pair++) {
        size_t both[COORDINATES];
        for (size_t i = 0; i < COORDINATES; i++)
            both[i] = found[i] == NO_COLUMN ? find_named(source, usual_names[pair][i]) : found[i];
        if (both[0] != NO_COLUMN && both[1] != NO_COLUMN) {
            memcpy(found, both, sizeof both);
            return true;
        }
    }
    return false;
}

/* Of just two columns without names the latitude is the first, as in scikit-learn. */
static bool find_by_order(const struct source *source, size_t found[COORDINATES])
{
    size_t count = 0;
    if (found[0] != NO_COLUMN || found[1] != NO_COLUMN)
        return false;
    for (size_t c = 0; c < source->column_count; c++) {
        if (is_left_out(source, &source->columns[c]))
            continue;
        if (source->columns[c].named || count == COORDINATES)
            return false;
        found[count++] = c;
    }
    return count == COORDINATES;
}

/* The column that the coordinate's option names, or NO_COLUMN. */
static farout_status find_given(const struct source *source, struct coordinate coordinate,
                                size_t *found, farout_error *error)
{
    *found = NO_COLUMN;
    for (size_t c = 0; c < source->column_count; c++) {
        const struct source_column *column = &source->columns[c];
        if (!(column->roles & coordinate.role))
            continue;
        const char *fault = *found != NO_COLUMN ? "is a second one"
                            : (column->roles & ROLES_POSITION) == ROLES_POSITION
                                ? "is named for both coordinates"
                            : is_left_out(source, column) ? "is left out of the distances"
                                                          : NULL;
        if (fault)
            return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                               "--%s takes one column, and column %s of %s %s", coordinate.name,
                               column->name, source->first_file, fault);
        *found = c;
    }
    return FAROUT_OK;
}

static farout_status leave_out_others(struct source *source, farout_error *error)
{
    for (size_t c = 0; c < source->column_count; c++) {
        struct source_column *column = &source->columns[c];
        bool position = column->roles & ROLES_POSITION;
        if (!position && column->roles & ROLE_CHOSEN && !is_left_out(source, column))
            return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                               "--metric haversine uses only a latitude and a longitude, but "
                               "--columns also names column %s",
                               column->name);
        column->roles |= position ? ROLE_CHOSEN : ROLE_EXCLUDED;
    }
    return FAROUT_OK;
}

farout_status farout_position_columns_choose(struct source *source, farout_error *error)
{
    size_t found[COORDINATES];
    for (size_t i = 0; i < COORDINATES; i++)
        FAROUT_TRY(find_given(source, coordinates[i], &found[i], error));
    bool given = found[0] != NO_COLUMN && found[1] != NO_COLUMN;
    if (!find_by_names(source, found) && !find_by_order(source, found))
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "--metric haversine finds no columns such as lat and lon, or dec and "
                           "ra, to use in %s; name them in --latitude and --longitude",
                           source->first_file);
    for (size_t i = 0; i < COORDINATES; i++)
        source->columns[found[i]].roles |= coordinates[i].role;
    FAROUT_TRY(leave_out_others(source, error));
    if (!given && source->column_count > COORDINATES)
        farout_monitor_notice(source->job->monitor,
                              "the distances use only column %s as the latitude and column %s as "
                              "the longitude; see --latitude and --longitude",
                              source->columns[found[0]].name, source->columns[found[1]].name);
    return FAROUT_OK;
}
