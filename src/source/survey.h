/* What the text files of a table show together: the notation of its numbers, and the lines that are
 * not rows. Neither depends on how the rows are divided among files, lanes or ranks. */
#ifndef FAROUT_SOURCE_SURVEY_H
#define FAROUT_SOURCE_SURVEY_H

#include "formats/csv/delimited.h"
#include "io/input_files.h"
#include "source/state.h"

/* Start it zeroed, and release `marks`. */
struct text_survey {
    struct text_findings findings;
    uint8_t *marks; /* for each of the files' columns */
};

/* Adds a file that has been read. `places` is from farout_columns_match. */
farout_status farout_survey_add(struct text_survey *survey, const struct source *source,
                                const struct reader *reader, size_t file, const size_t *places,
                                farout_error *error);

/* Adds what the other ranks have found. Collective. */
farout_status farout_survey_join(struct text_survey *survey, const struct source *source,
                                 farout_error *error);

void farout_survey_notice_skipped(const struct text_survey *survey, const struct source *source);

/* Decides the table's decimal mark, or refuses the table if it could be either (notation.c). */
farout_status farout_survey_notation(const struct text_survey *survey, const struct source *source,
                                     bool *decimal_comma, farout_error *error);

static inline const char *file_name_of(const struct source *source, struct line_tally place)
{
    return farout_input_name(source->files.items[place.file]);
}

#endif
