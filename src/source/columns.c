/* Takes the columns' names from the first file, and finds those columns in later files. */
#include "source/columns.h"

#include "base/text/utf8.h"
#include "job/settings/columns.h"

#include <stdlib.h>

enum { NAMES_SHOWN = 12 };

static farout_status set_name(struct source *source, size_t index, struct text name,
                              farout_error *error)
{
    char number[24];
    struct source_column *column = &source->columns[index];
    column->named = name.length > 0;
    if (!column->named)
        name = (struct text){number, (size_t)snprintf(number, sizeof number, "%zu", index)};
    free(column->name);
    column->name = farout_text_copy(name);
    return column->name ? FAROUT_OK : FAROUT_FAIL_MEMORY(error);
}

/* Names are separated by commas or by line ends. */
static farout_status set_names(struct source *source, struct text list, bool spare_column,
                               farout_error *error)
{
    size_t count = 0, stored = stored_columns(source);
    list = farout_text_trim(list);
    for (size_t start = 0, end = 0; end <= list.length; end++) {
        if (end < list.length && list.bytes[end] != ',' && list.bytes[end] != '\n')
            continue;
        struct text name = farout_text_trim((struct text){list.bytes + start, end - start});
        if (count < stored)
            FAROUT_TRY(set_name(source, count, name, error));
        count++;
        start = end + 1;
    }
    if (count != stored && count + spare_column != stored)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "--names gives %zu names, but %s has %zu columns", count,
                           source->first_file, stored);
    return FAROUT_OK;
}

static farout_status peek_names(struct stream *stream, struct text *names, farout_error *error)
{
    FAROUT_TRY(farout_stream_decode_text(stream, error));
    for (size_t size = 4 * KIB; size <= MAX_HEADER_BYTES; size *= 2) {
        FAROUT_TRY(farout_stream_peek(stream, size, &names->bytes, &names->length, error));
        if (names->length < size)
            return FAROUT_OK;
    }
    return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s: the names exceed the limit of %zu MiB",
                       farout_stream_name(stream), MAX_HEADER_BYTES / MIB);
}

static farout_status rename_columns(struct source *source, bool spare_column, farout_error *error)
{
    const char *option = source->job->columns->names;
    struct text names = text_of(option);
    if (*option != '@')
        return set_names(source, names, spare_column, error);
    struct stream *stream;
    FAROUT_TRY(farout_stream_open(option + 1, source->job, &stream, error));
    farout_status status = peek_names(stream, &names, error);
    if (status == FAROUT_OK)
        status = set_names(source, names, spare_column, error);
    farout_stream_close(stream);
    return status;
}

/* --names is for the original files. Of two tables, a store keeps the names that it has, and the
 * second has them from the first unless that is a store. */
static bool takes_names(const struct source *source)
{
    const struct source *reference = source->reference.source;
    if (!source->job->columns->names || (source->store && source->job->reference))
        return false;
    return !reference || reference->store;
}

farout_status farout_columns_adopt(struct source *source, const struct reader *reader,
                                   farout_error *error)
{
    FAROUT_TRY(FAROUT_ALLOCATE(source->job->budget, source->columns, reader->column_count, error));
    source->column_count = source->file_columns = reader->column_count;
    source->folder_columns = reader->folder_columns;
    source->is_matrix = !reader->guessed;
    for (size_t i = 0; i < reader->column_count; i++) {
        const struct column *column = &reader->columns[i];
        source->columns[i].type = column->type;
        bool in_file = i < stored_columns(source), guessed = reader->guessed && in_file;
        source->columns[i].guessed = guessed;
        source->columns[i].unit = column->unit;
        if (column->format && !(source->columns[i].format = strdup(column->format)))
            return FAROUT_FAIL_MEMORY(error);
        source->columns[i].key_rule = source->job->legacy_keys                 ? KEYS_LEGACY
                                      : column->type == VALUE_TEXT && !guessed ? KEYS_BY_TEXT
                                                                               : KEYS_BY_VALUE;
        source->columns[i].roles = column->is_partition ? ROLE_PARTITION
                                   : column->is_index   ? ROLE_INDEX
                                                        : 0;
        source->is_matrix &= !column->name || !in_file;
        /* farout 0.1 used an index that has a name, and left out one that has none. */
        if (source->job->legacy_defaults && column->is_index && column->name &&
            strstr(column->name, "__index_level_"))
            source->columns[i].roles = ROLE_ROW_LABELS;
        FAROUT_TRY(set_name(source, i, text_of(column->name ? column->name : ""), error));
    }
    if (takes_names(source))
        FAROUT_TRY(rename_columns(source, reader->spare_column, error));
    struct source_column *first = source->columns;
    if (reader->guessed && stored_columns(source) > 1 && !first->named && first[1].named)
        first->roles = ROLE_ROW_LABELS;
    return FAROUT_OK;
}

void farout_column_spell(const struct source_column *column, double value,
                         char text[NUMBER_TEXT_SIZE])
{
    float single = (float)value;
    struct numbers number = {&value, 0, VALUE_FLOAT64, false};
    if (column->type == VALUE_FLOAT32 && single == value)
        number = (struct numbers){&single, 0, VALUE_FLOAT32, false};
    farout_numbers_format(number, 0, text);
}

static char lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

bool farout_name_starts_with(const char *name, struct text text, bool any_case)
{
    for (size_t i = 0; i < text.length; i++)
        if (name[i] != text.bytes[i] && !(any_case && lower(name[i]) == lower(text.bytes[i])))
            return false;
    return true;
}

farout_error farout_columns_lack(const struct source *source, struct text name)
{
    farout_error lack;
    char known[512] = "";
    for (size_t i = 0; i < min_size(source->column_count, NAMES_SHOWN); i++) {
        size_t used = strlen(known);
        if (source->columns[i].named)
            snprintf(known + used, sizeof known - used, "%s%s", used ? ", " : ": ",
                     farout_excerpt(text_of(source->columns[i].name)).text);
    }
    const char *more = source->column_count > NAMES_SHOWN ? ", ..." : "";
    farout_describe(&lack, 0, "%s has no column '%s'; its columns are 0 to %zu%s%s",
                    source_name(source), farout_excerpt(name).text, source->column_count - 1, known,
                    *known ? more : " and have no names (see --header and --names)");
    return lack;
}

/* ---- Later files ---- */

static bool has_name(const struct column *column, const char *name)
{
    return column->name && strcmp(column->name, name) == 0;
}

static bool goes_by_position(const struct source *source, const struct reader *reader)
{
    bool named = false, in_order = true;
    for (size_t c = 0; c < source->file_columns; c++) {
        named |= reader->columns[c].name && c < reader->column_count - reader->folder_columns;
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
    if (reader->matrix && source->folder_columns > 0)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "%s is a matrix, so the names of its folders give it no columns, but "
                           "they do give %s some",
                           file, source->first_file);
    if (reader->column_count != source->file_columns)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s has %zu columns, but %s has %zu", file,
                           reader->column_count - reader->folder_columns, source->first_file,
                           stored_columns(source));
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

static bool same_format(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

void farout_columns_note_types(struct source *source, const struct reader *reader,
                               const size_t *places)
{
    for (size_t c = 0; c < source->file_columns; c++) {
        const struct column *own = &reader->columns[places[c]];
        struct source_column *column = &source->columns[c];
        if (reader->guessed && c < stored_columns(source))
            column->seen_types |= SEEN_UNDECLARED;
        else if (!own->is_untyped)
            column->seen_types |=
                1U << own->type |
                (same_format(own->format, column->format) ? 0 : SEEN_OTHER_FORMAT);
    }
}
