/* Finds the headers in which pandas and R give a data frame's index a line of its own, or no
 * field. */
#include "formats/csv/features.h"

enum { MOST_LEVELS = 4 };

/* ---- Printed: by pandas' to_string, or by R's print ---- */

/* Reads a field of the record, and gives the number of UTF-8 characters up to the field's end. */
static size_t take_field_edge(const struct sample_record *record, const char **at)
{
    struct text_field field;
    *at = farout_field_read(*at, record->end, BLANKS, &field);
    size_t characters = 0;
    for (const char *byte = record->start; byte < field.text.bytes + field.text.length; byte++)
        characters += (*byte & 0xc0) != 0x80;
    return characters;
}

/* Whether `names` has no fields above the row's first ones, and is aligned right with the
 * others. */
static bool is_printed_above(const struct sample_record *names, const struct sample_record *row)
{
    const char *name = names->start, *cell = row->start;
    bool is_numbered =
        names->numbers == names->fields && !strncmp(skip_blanks(name, BLANKS), "0 ", 2);
    if (*name != ' ' || names->fields >= row->fields || (names->numbers > 0 && !is_numbered))
        return false;
    for (size_t column = 0; column < row->fields; column++) {
        size_t edge = take_field_edge(row, &cell);
        if (column >= row->fields - names->fields && take_field_edge(names, &name) != edge)
            return false;
    }
    return true;
}

static bool find_printed(const struct text_sample *sample, struct header_layout *header)
{
    size_t first = 0;
    while (first < sample->count && sample->records[first].fields != sample->width)
        first++;
    const struct sample_record *row = &sample->records[first];
    /* If the index has a name, that stands on a line between the columns' names and the rows. */
    for (size_t above = 1; first < sample->count && above <= first && above <= 2; above++) {
        const struct sample_record *names = row - above;
        if (is_printed_above(names, row) &&
            (above == 1 ||
             (row[-1].numbers == 0 && row[-1].fields + names->fields <= row->fields))) {
            *header = (struct header_layout){.names = names->start,
                                             .row_labels = row->fields - names->fields,
                                             .first_row = first};
            return true;
        }
    }
    return false;
}

/* ---- Saved with several levels of column names ---- */

/* Such as k,,, where words fill the first fields, and the others are empty. */
static bool is_index_names(const struct header_search *search, size_t index)
{
    const struct sample_record *record = &search->sample->records[index];
    const char *at = record->start;
    for (size_t column = 0; column < record->filled; column++) {
        struct text_field field;
        at = farout_field_read(at, record->end, search->dialect->delimiter, &field);
        if (field.text.length == 0)
            return false;
    }
    return record->filled > 0 && record->numbers == 0 && record->ends_empty &&
           farout_record_features(search, index).all_words == record->filled;
}

/* The top level repeats its names, or leaves the first field empty. Only the first sign is strong
 * enough to take a line of numbers, such as years, for a further level. */
static bool find_levels(const struct header_search *search, struct header_layout *header)
{
    const struct text_sample *sample = search->sample;
    const struct sample_record *records = sample->records;
    struct record_features top = farout_record_features(search, 0);
    bool repeats = top.distinct < records[0].filled;
    if (top.words == 0 || (top.starts_filled && !repeats))
        return false;
    size_t names = 0, most_distinct = 0;
    for (size_t i = 0; i < sample->count && i <= MOST_LEVELS; i++) {
        if (records[i].fields != sample->width)
            return false;
        if (i >= 2 && is_index_names(search, i)) {
            *header = (struct header_layout){.names = records[names].start, .first_row = i + 1};
            return true;
        }
        struct record_features level = farout_record_features(search, i);
        if (level.words <= level.numbers && !(repeats && level.whole))
            return false;
        if (level.distinct > most_distinct) {
            names = i;
            most_distinct = level.distinct;
        }
    }
    return false;
}

bool farout_frame_names_find(const struct header_search *search, struct header_layout *header)
{
    if (search->numeric_records == 0)
        return false;
    return search->dialect->delimiter == BLANKS ? find_printed(search->sample, header)
                                                : find_levels(search, header);
}
