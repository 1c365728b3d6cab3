/* Finds in each later file of a source the columns of the first. */
#include "table/columns.h"

#define NOT_FOUND SIZE_MAX

static bool has_name(const struct column *column, const char *name)
{
    return column->name && strcmp(column->name, name) == 0;
}

static size_t find_name(const struct reader *reader, const char *name, size_t expected)
{
    if (expected < reader->column_count && has_name(&reader->columns[expected], name))
        return expected;
    for (size_t i = 0; i < reader->column_count; i++)
        if (has_name(&reader->columns[i], name))
            return i;
    return NOT_FOUND;
}

farout_status farout_columns_match(const struct source *source, const struct reader *reader,
                                   const char *file, size_t *places, farout_error *error)
{
    const char *first_file = source->first_file;
    if (reader->column_count != source->file_columns)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s has %zu columns, but %s has %zu", file,
                           reader->column_count, first_file, source->file_columns);
    bool by_name = false;
    for (size_t i = 0; i < reader->column_count; i++)
        by_name |= reader->columns[i].name && !source->job->options->names;

    for (size_t i = 0; i < source->file_columns; i++) {
        const struct source_column *column = &source->columns[i];
        bool first = file == first_file;
        places[i] = by_name && column->named && !first ? find_name(reader, column->name, i) : i;
        if (places[i] == NOT_FOUND)
            return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                               "%s has no column '%s', which %s has; give --names to join the "
                               "files by position",
                               file, column->name, first_file);
    }
    return FAROUT_OK;
}
