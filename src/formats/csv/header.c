/* Tells the titles, column names and units at the top of a text file from its first row.
 *
 * The body of the sample shows which columns are numeric. A line with words in those columns is a
 * heading. When in doubt a line is taken for a row, where a word or a wrong width is an error that
 * names it; every line that is skipped is reported. */
#include "base/numbers.h"
#include "formats/csv/features.h"
#include "job/settings/format.h"

#include <inttypes.h>

#define NONE SIZE_MAX

enum { LONGEST_GAP_DASHES = 3 };

/* ---- Headings of words ---- */

/* Names, unlike categories and marks of a missing value, do not come again further down. */
static bool recurs(const struct study *study, size_t index, bool numeric_only)
{
    const struct sample_record *records = study->sample->records;
    for (size_t other = index + 1; other < study->sample->count; other++) {
        if (numeric_only && records[other].numbers <= records[index].numbers)
            continue; /* such as the header of a file that was joined on */
        const char *at = records[index].start, *below = records[other].start;
        struct text_field name = {0}, cell = {0};
        for (size_t column = 0; !name.last && !cell.last; column++) {
            double value;
            at = farout_field_read(at, records[index].end, study->dialect->delimiter, &name);
            below = farout_field_read(below, records[other].end, study->dialect->delimiter, &cell);
            if (name.text.length > 0 && same_text(name.text, cell.text) &&
                (!numeric_only ||
                 (is_numeric_column(study, column) &&
                  farout_dialect_any_cell(study->dialect, name.text, &value) == CELL_WORD)))
                return true;
        }
    }
    return false;
}

/* As in n.d.,n.d.,47.9, where an unknown mark of a missing value stands beside numbers. */
static bool is_row_with_marks(const struct study *study, size_t index, struct profile profile)
{
    return (profile.numbers > 0 && profile.words > 1 && profile.one_word) ||
           recurs(study, index, true);
}

static bool is_names(const struct study *study, size_t index, struct profile profile)
{
    size_t filled = study->sample->records[index].filled;
    size_t width = study->dialect->width - study->dialect->spare_column;
    return profile.fits && !profile.rule && profile.words > profile.numbers &&
           2 * filled >= width && !(filled == 1 && profile.starts_filled && width > 1) &&
           (study->job->format->header == HEADER_YES || !is_row_with_marks(study, index, profile));
}

/* Units, a line of dashes, or the columns' numbers in brackets. In a single column, or beside
 * values, a dash is a gap. */
static bool is_units(const struct study *study, size_t index, struct profile profile)
{
    if (profile.rule)
        return study->dialect->width > 1 || profile.longest > LONGEST_GAP_DASHES;
    if (profile.numbers > 1 && profile.brackets_count)
        return true;
    return profile.fits && profile.numbers == 0 && profile.words > 0 &&
           (profile.words + profile.dashes >= 2 || profile.has_unit) && !recurs(study, index, true);
}

static bool is_title(const struct study *study, size_t index, struct profile profile)
{
    const struct text_sample *sample = study->sample;
    const struct sample_record *record = &sample->records[index];
    bool set_apart = index + 1 < sample->count && record[1].after_gap;
    if (profile.all_words == 0)
        return profile.rule && (!profile.fits || profile.longest > LONGEST_GAP_DASHES);
    if (profile.fits)
        return study->job->format->header != HEADER_NO && record->numbers == 0 &&
               (set_apart || profile.words > 0) && !recurs(study, index, true);
    return set_apart || record->numbers == 0 ||
           (study->dialect->delimiter == BLANKS && 2 * record->numbers < record->filled);
}

/* Returns the record that has the names, or NONE, and sets the first row. */
static size_t find_worded_heading(const struct study *study, size_t *first_row)
{
    const struct text_sample *sample = study->sample;
    bool may_name = study->job->format->header != HEADER_NO;
    size_t names = NONE, distinct = 0;
    bool doubtful = false; /* rows with gaps have gone by, unless a blank line sets them apart */
    for (size_t i = 0; i < sample->count; i++) {
        const struct sample_record *record = &sample->records[i];
        struct profile profile = farout_study_profile(study, i);
        bool units = names != NONE && *first_row == i && is_units(study, i, profile);
        if (!units && profile.fits && profile.numbers >= max_size(profile.words, 1)) {
            bool full = record->filled + study->dialect->spare_column >= sample->width;
            if (!profile.labels_value && (full || names != NONE))
                break;
            doubtful = !profile.labels_value;
        }
        if (may_name && is_names(study, i, profile) && (!doubtful || record->after_gap) &&
            profile.distinct + record->after_gap > distinct) {
            names = i;
            distinct = profile.distinct;
            *first_row = i + 1;
        } else if (units || (names == NONE && *first_row == i && is_title(study, i, profile))) {
            *first_row = i + 1;
        }
    }
    return names;
}

/* ---- Headings that do not look like one ---- */

/* A title of the wrong width right above the rows may well be their names. */
static farout_status check_last_title(const struct study *study, struct heading *heading,
                                      size_t *names, farout_error *error)
{
    const struct sample_record *row = &study->sample->records[heading->first_row], *title = row - 1;
    const struct dialect *dialect = study->dialect;
    if (row->after_gap || title->filled < title->fields || title->fields == dialect->width ||
        farout_study_profile(study, heading->first_row - 1).rule)
        return FAROUT_OK;
    if (title->fields + 1 == dialect->width &&
        (farout_study_profile(study, heading->first_row).starts_quoted ||
         (title->fields > 1 && !is_numeric_column(study, 0)))) {
        heading->row_labels = 1; /* as R writes them */
        *names = heading->first_row - 1;
        return FAROUT_OK;
    }
    bool split_decimals = dialect->delimiter == ',' && dialect->width == 2 && title->fields == 1 &&
                          is_numeric_column(study, 0) && is_numeric_column(study, 1) &&
                          study->traits[0].fractions + study->traits[1].fractions == 0;
    if (!split_decimals && (title->fields == 1 || dialect->delimiter == BLANKS))
        return FAROUT_OK;
    int64_t line = farout_study_line(study, heading->first_row - 1);
    return FAROUT_FAIL(
        error, FAROUT_ERROR_DATA,
        "%s, line %" PRId64 " has %zu field%s, but the rows below it have %zu; if it "
        "is a title, give --skip-lines %" PRId64 "%s",
        study->file, line, title->fields, title->fields == 1 ? "" : "s", dialect->width, line,
        split_decimals ? "; if the commas are decimal marks, --decimal comma" : "");
}

static farout_status find_other_names(const struct study *study, struct heading *heading,
                                      size_t *names, farout_error *error)
{
    enum header_choice choice = study->job->format->header;
    size_t row = heading->first_row;
    if (row > 0)
        FAROUT_TRY(check_last_title(study, heading, names, error));
    if (*names != NONE || farout_comment_names_find(study, heading))
        return FAROUT_OK;
    bool named = choice == HEADER_YES ||
                 (study->body == 0 && farout_study_profile(study, row).all_words > 0 &&
                  !recurs(study, row, false));
    if (!named)
        FAROUT_TRY(farout_numeric_names_find(study, row, &named, error));
    if (named)
        *names = heading->first_row++;
    return FAROUT_OK;
}

static farout_status find(struct study *study, struct heading *heading, farout_error *error)
{
    farout_study_columns(study);
    if (study->job->format->header != HEADER_NO &&
        (farout_declared_names_find(study, heading) || farout_frame_names_find(study, heading)))
        return FAROUT_OK;
    size_t names = find_worded_heading(study, &heading->first_row);
    if (names == NONE && heading->first_row < study->sample->count &&
        study->job->format->header != HEADER_NO)
        FAROUT_TRY(find_other_names(study, heading, &names, error));
    if (names != NONE)
        heading->names = study->sample->records[names].start;
    return FAROUT_OK;
}

farout_status farout_heading_find(const struct text_sample *sample, struct job *job,
                                  const char *file, int64_t line, struct dialect *dialect,
                                  struct heading *heading, farout_error *error)
{
    struct study study = {
        .sample = sample, .dialect = dialect, .job = job, .file = file, .first_line = line};
    *heading = (struct heading){0};
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, study.traits, sample->width, error));
    farout_status status = find(&study, heading, error);
    farout_release(study.traits);
    return status;
}
