/* Measurements of the sample's columns and records, on which the rules for finding a header work. A
 * cell is a number here if it is one in either notation. */
#ifndef FAROUT_FORMATS_CSV_FEATURES_H
#define FAROUT_FORMATS_CSV_FEATURES_H

#include "formats/csv/header.h"
#include "formats/csv/marks.h"

/* One column, over the records that have the usual width and some number. */
struct column_stats {
    uint8_t numbers, words, fractions, percentages;
};

struct header_search {
    const struct text_sample *sample;
    struct dialect *dialect;
    struct column_stats *stats;
    size_t numeric_records; /* the number of records that `stats` covers */
    struct job *job;
    const char *file;
    int64_t first_line;
};

/* What one record holds, given which columns are numeric. */
struct record_features {
    bool fits;                     /* it has the table's width */
    size_t numbers, words, dashes; /* in the numeric columns */
    bool one_word;                 /* those words are all the same */
    size_t all_words, distinct, longest;
    bool starts_filled, starts_quoted, has_unit, is_ruler; /* a ruler is a line of dashes */
    bool labels_value;                                     /* as in Rows:,100 */

    /* Of the numbers */
    bool consecutive;             /* they are n, n + 1, ... */
    bool consecutive_in_brackets; /* they are (n), (n + 1), ... */
    bool whole, rises, falls, even;
    double first_number, last_number, step;
};

static inline bool is_numeric_column(const struct header_search *search, size_t column)
{
    return column < search->sample->width && search->stats[column].numbers > 0 &&
           search->stats[column].numbers >= search->stats[column].words;
}

static inline bool same_text(struct text a, struct text b)
{
    return a.length == b.length && memcmp(a.bytes, b.bytes, a.length) == 0;
}

bool farout_text_has_any(struct text text, const char *bytes);

/* Fills `stats`, and sets the dialect's `spare_column`. */
void farout_measure_columns(struct header_search *search);
struct record_features farout_record_features(const struct header_search *search, size_t record);
int64_t farout_record_line(const struct header_search *search, size_t record);

/* ---- Names in comments (comment_names.c). Each fills `header` if it finds them. ---- */

/* Takes comments that declare the columns, as Zeek's and SExtractor's do. */
bool farout_declared_names_find(const struct header_search *search, struct header_layout *header);
/* Takes the comment just above header->first_row, if it has a name for each column. */
bool farout_comment_names_find(const struct header_search *search, struct header_layout *header);

/* Fills `header` if the file starts as a data frame does that was printed, or saved with several
 * levels of column names (frame_names.c). */
bool farout_frame_names_find(const struct header_search *search, struct header_layout *header);

/* ---- Names that are numbers (numeric_names.c) ---- */

/* Whether a record of numbers names the columns. Refuses the file if that is in doubt. */
farout_status farout_numeric_names_find(const struct header_search *search, size_t record,
                                        bool *found, farout_error *error);

#endif
