/* Finds the columns' names in the comments above a table. */
#include "base/text/utf8.h"
#include "formats/csv/features.h"

#include <stdio.h>
#include <stdlib.h>

/* ---- One line of names ---- */

static bool fits_as_names(const struct header_search *search, const char *at, const char *end)
{
    size_t count = 0;
    for (struct text_field field = {0}; !field.last; count++) {
        double value;
        at = farout_field_read(at, end, search->dialect->delimiter, &field);
        if (farout_dialect_any_cell(search->dialect, field.text, &value) == CELL_NUMBER)
            return false;
    }
    size_t width = search->dialect->width;
    return count == width || count + search->dialect->spare_column == width;
}

static bool take_names(const struct header_search *search, const char *line, const char *names,
                       struct header_layout *header)
{
    const char *end = farout_line_end(line, search->sample->end);
    if (!fits_as_names(search, names, end))
        return false;
    header->names = names;
    header->comments = line;
    header->comments_end = end;
    return true;
}

bool farout_comment_names_find(const struct header_search *search, struct header_layout *header)
{
    const struct text_sample *sample = search->sample;
    const char *end = sample->records[header->first_row].start;
    if (end == sample->start || sample->hash_rows)
        return false;
    const char *line = farout_last_line(sample->start, end);
    const char *hash = skip_blanks(line, search->dialect->delimiter);
    return *hash == '#' && !farout_text_has_any((struct text){line, (size_t)(end - line)}, ":=") &&
           take_names(search, line, hash + strspn(hash, "#"), header);
}

/* What follows Zeek's #fields or the #Fields: of a web server's log, or else NULL. */
static const char *after_fields_keyword(const char *line, const char *end)
{
    size_t length = strlen("#fields");
    if ((size_t)(end - line) <= length ||
        !farout_text_is_any_case((struct text){line, length}, "#fields"))
        return NULL;
    const char *at = line + length + (line[length] == ':');
    return *at == '\t' || *at == ' ' ? at + 1 : NULL;
}

/* ---- A line for each name ---- */

/* SExtractor's "#   2 MAG_AUTO  Kron magnitude". Columns count from 1, and those that it passes
 * over are further elements of the one before. */
struct listed_name {
    size_t column; /* 0 if the line is not of this form */
    struct text name;
};

static struct listed_name read_listed_name(const char *line, const char *end)
{
    struct text_field number, name;
    __int128_t column;
    if (*line != '#')
        return (struct listed_name){0};
    const char *at = farout_field_read(line + 1, end, BLANKS, &number);
    if (number.last || !farout_whole_parse(number.text, &column) || column < 1 ||
        column > MAX_COLUMNS)
        return (struct listed_name){0};
    farout_field_read(at, end, BLANKS, &name);
    bool is_name = name.text.length > 0 && (*name.text.bytes | 0x20) >= 'a' &&
                   (*name.text.bytes | 0x20) <= 'z';
    return (struct listed_name){is_name ? (size_t)column : 0, name.text};
}

/* The list starts at column 1 and rises, down to the last comment. */
static bool take_list(const struct header_search *search, const char *first, const char *end,
                      struct header_layout *header)
{
    size_t column = 0, count = 0;
    for (const char *line = first, *next; line < end; line = next, count++) {
        next = farout_line_end(line, end);
        size_t listed = read_listed_name(line, next).column;
        if (listed <= column || listed > (count ? search->dialect->width : 1))
            return false;
        column = listed;
    }
    if (count < 2 && column < search->dialect->width)
        return false;
    header->comments = first;
    header->comments_end = end;
    return true;
}

static farout_status name_columns(struct text name, struct column *columns, size_t count,
                                  farout_error *error)
{
    char *stem = farout_text_copy(name);
    if (count == 1 || !stem) {
        columns->name = stem;
        return stem ? FAROUT_OK : FAROUT_FAIL_MEMORY(error);
    }
    size_t named = 0;
    for (char *element; named < count && asprintf(&element, "%s[%zu]", stem, named) >= 0; named++)
        columns[named].name = element;
    free(stem);
    return named == count ? FAROUT_OK : FAROUT_FAIL_MEMORY(error);
}

farout_status farout_listed_names_read(const struct header_layout *header, struct column *columns,
                                       size_t width, farout_error *error)
{
    size_t next_column = width;
    for (const char *end = header->comments_end, *line; end > header->comments; end = line) {
        line = farout_last_line(header->comments, end);
        struct listed_name listed = read_listed_name(line, end);
        size_t column = listed.column - 1;
        FAROUT_TRY(name_columns(listed.name, columns + column, next_column - column, error));
        next_column = column;
    }
    return FAROUT_OK;
}

bool farout_declared_names_find(const struct header_search *search, struct header_layout *header)
{
    const struct text_sample *sample = search->sample;
    const char *end = sample->count > 0 ? sample->records[0].start : sample->start;
    /* Comments may also describe the columns of a table that has a header of its own. */
    bool starts_with_row = sample->count > 0 && sample->records[0].numbers > 0;
    for (const char *line = sample->start, *next; line < end; line = next) {
        next = farout_line_end(line, end);
        const char *names = after_fields_keyword(line, next);
        if (names ? take_names(search, line, names, header)
                  : starts_with_row && take_list(search, line, end, header))
            return true;
    }
    return false;
}
