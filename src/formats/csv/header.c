/* Tells the titles, column names and units at the top of a text file from its first row.
 *
 * The sample's rows show which columns are numeric. A line with words in those columns is part
 * of the header. When in doubt a line is taken for a row, where a word or a wrong width is an
 * error that names it; every line that is skipped is reported. */
#include "base/numbers.h"
#include "formats/csv/features.h"
#include "job/settings/format.h"

#include <inttypes.h>

#define NONE SIZE_MAX

enum { LONGEST_GAP_DASHES = 3 };

/* ---- Headers of words ---- */

/* Whether a cell of the record comes again in its column. Categories and marks of a missing value
 * do, and names do not. */
static bool recurs(const struct header_search *search, size_t index, bool numeric_only)
{
    const struct sample_record *records = search->sample->records;
    for (size_t other = index + 1; other < search->sample->count; other++) {
        if (numeric_only && records[other].numbers <= records[index].numbers)
            continue; /* such as the header of a file that was joined on */
        const char *at = records[index].start, *below = records[other].start;
        struct text_field name = {0}, cell = {0};
        for (size_t column = 0; !name.last && !cell.last; column++) {
            double value;
            at = farout_field_read(at, records[index].end, search->dialect->delimiter, &name);
            below = farout_field_read(below, records[other].end, search->dialect->delimiter, &cell);
            if (name.text.length > 0 && same_text(name.text, cell.text) &&
                (!numeric_only ||
                 (is_numeric_column(search, column) &&
                  farout_dialect_any_cell(search->dialect, name.text, &value) == CELL_WORD)))
                return true;
        }
    }
    return false;
}

/* As in n.d.,n.d.,47.9, where an unknown mark of a missing value stands beside numbers. */
static bool is_row_with_marks(const struct header_search *search, size_t index,
                              struct record_features features)
{
    return (features.numbers > 0 && features.words > 1 && features.one_word) ||
           recurs(search, index, true);
}

static bool is_names(const struct header_search *search, size_t index,
                     struct record_features features)
{
    size_t filled = search->sample->records[index].filled;
    size_t width = search->dialect->width - search->dialect->spare_column;
    return features.fits && !features.is_ruler && features.words > features.numbers &&
           2 * filled >= width && !(filled == 1 && features.starts_filled && width > 1) &&
           (search->job->format->header == HEADER_YES ||
            !is_row_with_marks(search, index, features));
}

/* Units, a line of dashes, or the columns' numbers in brackets. In a single column, or beside
 * values, a dash is a gap. */
static bool is_units(const struct header_search *search, size_t index,
                     struct record_features features)
{
    if (features.is_ruler)
        return search->dialect->width > 1 || features.longest > LONGEST_GAP_DASHES;
    if (features.numbers > 1 && features.consecutive_in_brackets)
        return true;
    return features.fits && features.numbers == 0 && features.words > 0 &&
           (features.words + features.dashes >= 2 || features.has_unit) &&
           !recurs(search, index, true);
}

static bool is_title(const struct header_search *search, size_t index,
                     struct record_features features)
{
    const struct text_sample *sample = search->sample;
    const struct sample_record *record = &sample->records[index];
    bool set_apart = index + 1 < sample->count && record[1].after_gap;
    if (features.all_words == 0)
        return features.is_ruler && (!features.fits || features.longest > LONGEST_GAP_DASHES);
    if (features.fits)
        return search->job->format->header != HEADER_NO && record->numbers == 0 &&
               (set_apart || features.words > 0) && !recurs(search, index, true);
    return set_apart || record->numbers == 0 ||
           (search->dialect->delimiter == BLANKS && 2 * record->numbers < record->filled);
}

/* Returns the record that has the names, or NONE, and sets the first row. */
static size_t find_header_of_words(const struct header_search *search, size_t *first_row)
{
    const struct text_sample *sample = search->sample;
    bool may_name = search->job->format->header != HEADER_NO;
    size_t names = NONE, distinct = 0;
    bool doubtful = false; /* rows with gaps have gone by, unless a blank line sets them apart */
    for (size_t i = 0; i < sample->count; i++) {
        const struct sample_record *record = &sample->records[i];
        struct record_features features = farout_record_features(search, i);
        bool units = names != NONE && *first_row == i && is_units(search, i, features);
        if (!units && features.fits && features.numbers >= max_size(features.words, 1)) {
            bool full = record->filled + search->dialect->spare_column >= sample->width;
            if (!features.labels_value && (full || names != NONE))
                break;
            doubtful = !features.labels_value;
        }
        if (may_name && is_names(search, i, features) && (!doubtful || record->after_gap) &&
            features.distinct + record->after_gap > distinct) {
            names = i;
            distinct = features.distinct;
            *first_row = i + 1;
        } else if (units || (names == NONE && *first_row == i && is_title(search, i, features))) {
            *first_row = i + 1;
        }
    }
    return names;
}

/* ---- Headers without words over the numeric columns ---- */

/* A title of the wrong width right above the rows may well be their names. */
static farout_status check_last_title(const struct header_search *search,
                                      struct header_layout *header, size_t *names,
                                      farout_error *error)
{
    const struct sample_record *row = &search->sample->records[header->first_row], *title = row - 1;
    const struct dialect *dialect = search->dialect;
    if (row->after_gap || title->filled < title->fields || title->fields == dialect->width ||
        farout_record_features(search, header->first_row - 1).is_ruler)
        return FAROUT_OK;
    if (title->fields + 1 == dialect->width &&
        (farout_record_features(search, header->first_row).starts_quoted ||
         (title->fields > 1 && !is_numeric_column(search, 0)))) {
        header->row_labels = 1; /* as R writes them */
        *names = header->first_row - 1;
        return FAROUT_OK;
    }
    bool split_decimals = dialect->delimiter == ',' && dialect->width == 2 && title->fields == 1 &&
                          is_numeric_column(search, 0) && is_numeric_column(search, 1) &&
                          search->stats[0].fractions + search->stats[1].fractions == 0;
    if (!split_decimals && (title->fields == 1 || dialect->delimiter == BLANKS))
        return FAROUT_OK;
    int64_t line = farout_record_line(search, header->first_row - 1);
    return FAROUT_FAIL(
        error, FAROUT_ERROR_DATA,
        "%s, line %" PRId64 " has %zu field%s, but the rows below it have %zu; if it "
        "is a title, give --skip-lines %" PRId64 "%s",
        search->file, line, title->fields, title->fields == 1 ? "" : "s", dialect->width, line,
        split_decimals ? "; if the commas are decimal marks, --decimal comma" : "");
}

static farout_status find_other_names(const struct header_search *search,
                                      struct header_layout *header, size_t *names,
                                      farout_error *error)
{
    enum header_choice choice = search->job->format->header;
    size_t row = header->first_row;
    if (row > 0)
        FAROUT_TRY(check_last_title(search, header, names, error));
    if (*names != NONE || farout_comment_names_find(search, header))
        return FAROUT_OK;
    bool named = choice == HEADER_YES ||
                 (search->numeric_records == 0 &&
                  farout_record_features(search, row).all_words > 0 && !recurs(search, row, false));
    if (!named)
        FAROUT_TRY(farout_numeric_names_find(search, row, &named, error));
    if (named)
        *names = header->first_row++;
    return FAROUT_OK;
}

static farout_status find(struct header_search *search, struct header_layout *header,
                          farout_error *error)
{
    farout_measure_columns(search);
    if (search->job->format->header != HEADER_NO &&
        (farout_declared_names_find(search, header) || farout_frame_names_find(search, header)))
        return FAROUT_OK;
    size_t names = find_header_of_words(search, &header->first_row);
    if (names == NONE && header->first_row < search->sample->count &&
        search->job->format->header != HEADER_NO)
        FAROUT_TRY(find_other_names(search, header, &names, error));
    if (names != NONE)
        header->names = search->sample->records[names].start;
    return FAROUT_OK;
}

farout_status farout_header_find(const struct text_sample *sample, struct job *job,
                                 const char *file, int64_t line, struct dialect *dialect,
                                 struct header_layout *header, farout_error *error)
{
    struct header_search search = {
        .sample = sample, .dialect = dialect, .job = job, .file = file, .first_line = line};
    *header = (struct header_layout){0};
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, search.stats, sample->width, error));
    farout_status status = find(&search, header, error);
    farout_release(search.stats);
    return status;
}
