/* Finds in each later file of a source the columns of the first. */
#include "job/settings/columns.h"
#include "source/columns.h"

static bool has_name(const struct column *column, const char *name)
{
    return column->name && strcmp(column->name, name) == 0;
}

static bool goes_by_position(const struct source *source, const struct reader *reader)
{
    bool named = false, in_order = true;
    for (size_t c = 0; c < source->file_columns; c++) {
        named |= reader->columns[c].name != NULL;
        in_order &=
            !source->columns[c].named || has_name(&reader->columns[c], source->columns[c].name);
    }
    return source->job->columns->names || !named || in_order;
}

/* The first of the reader's columns from `place` on that is not taken, or else their number. */
static size_t next_free(const struct reader *reader, const char *taken, size_t place)
{
    const char *found = memchr(taken + place, 0, reader->column_count - place);
    return found ? (size_t)(found - taken) : reader->column_count;
}

/* Columns that share a name keep their order. */
static farout_status match_names(const struct source *source, const struct reader *reader,
                                 const char *file, size_t *places, char *taken, farout_error *error)
{
    for (size_t c = 0; c < source->file_columns; c++) {
        const char *name = source->columns[c].name;
        if (!source->columns[c].named)
            continue;
        size_t place = next_free(reader, taken, 0);
        while (place < reader->column_count && !has_name(&reader->columns[place], name))
            place = next_free(reader, taken, place + 1);
        if (place == reader->column_count)
            return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                               "%s has no column '%s', which %s has; give --names to join the "
                               "files by position",
                               file, name, source->first_file);
        places[c] = place;
        taken[place] = 1;
    }
    return FAROUT_OK;
}

/* Columns without a name take those that are left, in order. */
static void match_rest(const struct source *source, const struct reader *reader, size_t *places,
                       const char *taken)
{
    for (size_t c = 0, place = 0; c < source->file_columns; c++) {
        if (source->columns[c].named)
            continue;
        places[c] = next_free(reader, taken, place);
        place = places[c] + 1;
    }
}

farout_status farout_columns_match(const struct source *source, const struct reader *reader,
                                   const char *file, size_t *places, farout_error *error)
{
    if (reader->column_count != source->file_columns)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s has %zu columns, but %s has %zu", file,
                           reader->column_count, source->first_file, source->file_columns);
    for (size_t c = 0; c < source->file_columns; c++)
        places[c] = c;
    if (file == source->first_file || goes_by_position(source, reader))
        return FAROUT_OK;
    char *taken;
    FAROUT_TRY(FAROUT_ALLOCATE(source->job->budget, taken, source->file_columns, error));
    farout_status status = match_names(source, reader, file, places, taken, error);
    if (status == FAROUT_OK)
        match_rest(source, reader, places, taken);
    farout_release(taken);
    return status;
}
