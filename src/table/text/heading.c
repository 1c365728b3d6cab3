/* Tells the titles, column names and units at the top of a text file from its first row.
 *
 * The body of the sample shows which columns are numeric. A line with words in those columns is a
 * heading. When in doubt a line is taken for a row, where a word or a wrong width is an error that
 * names it; every line that is skipped is reported. */
#include "base/numbers.h"
#include "table/text/sample.h"

#include <inttypes.h>

#define NONE SIZE_MAX

enum { ENOUGH_ROWS = 5, LONG_ASCENT = 7, FIRST_YEAR = 1800, LAST_YEAR = 2200 };

/* One column, over the records that have the usual width and some number. */
struct trait {
    size_t numbers, words, fractions;
};

struct study {
    const struct text_sample *sample;
    struct dialect *dialect;
    struct trait *traits;
    size_t body; /* the records behind the traits */
    struct job *job;
    const char *file;
    int64_t first_line;
};

/* One record, held against the traits. */
struct profile {
    bool fits;             /* it has the table's width */
    size_t numbers, words; /* in the numeric columns */
    size_t all_words, distinct;
    bool starts_filled, starts_quoted, bracketed, rule; /* a rule is a line of dashes */
    bool labels_value;                                  /* as in Rows:,100 */
    bool counts;                                        /* the numbers are n, n + 1, ... */
    bool ascends;
    double first_number, last_number;
};

static int64_t line_of(const struct study *study, size_t record)
{
    const struct text_sample *sample = study->sample;
    const char *at = record < sample->count ? sample->records[record].start : sample->end;
    return study->first_line + (int64_t)farout_count_lines(sample->start, at);
}

static bool has_any(struct text text, const char *bytes)
{
    for (size_t i = 0; i < text.length; i++)
        if (text.bytes[i] && strchr(bytes, text.bytes[i]))
            return true;
    return false;
}

static bool has_only(struct text text, const char *bytes)
{
    for (size_t i = 0; i < text.length; i++)
        if (!strchr(bytes, text.bytes[i]))
            return false;
    return true;
}

static bool same_text(struct text a, struct text b)
{
    return a.length == b.length && memcmp(a.bytes, b.bytes, a.length) == 0;
}

static bool is_numeric_column(const struct study *study, size_t column)
{
    return column < study->sample->width &&
           study->traits[column].numbers >= max_size(study->traits[column].words, 1);
}

static void find_traits(struct study *study)
{
    const struct text_sample *sample = study->sample;
    struct dialect *dialect = study->dialect;
    bool all_end_empty = sample->width > 1;
    for (const struct sample_record *record = sample->records;
         record < sample->records + sample->count; record++) {
        if (record->fields != sample->width)
            continue;
        all_end_empty &= record->ends_empty;
        if (record->numbers == 0)
            continue;
        study->body++;
        const char *at = record->start;
        for (struct trait *trait = study->traits; trait < study->traits + sample->width; trait++) {
            struct text_field field;
            double value;
            at = farout_field_read(at, record->end, dialect->delimiter, &field);
            enum cell_kind kind = farout_dialect_cell(dialect, field.text, &value);
            trait->words += kind == CELL_WORD;
            trait->numbers += kind == CELL_NUMBER;
            trait->fractions += kind == CELL_NUMBER && has_any(field.text, ".,eE");
        }
    }
    dialect->spare_column = all_end_empty;
}

static struct profile profile_of(const struct study *study, size_t index)
{
    const struct sample_record *record = &study->sample->records[index];
    const struct dialect *dialect = study->dialect;
    struct profile profile = {.fits = record->fields + dialect->spare_column >= dialect->width,
                              .rule = true,
                              .counts = true,
                              .ascends = true};
    struct text previous = {"", 0};
    const char *at = record->start;
    for (size_t column = 0; column < record->fields; column++) {
        struct text_field field;
        double value;
        at = farout_field_read(at, record->end, dialect->delimiter, &field);
        if (field.text.length == 0)
            continue;
        enum cell_kind kind = farout_dialect_cell(dialect, field.text, &value);
        profile.fits &= column < dialect->width;
        profile.starts_filled |= column == 0;
        profile.starts_quoted |= column == 0 && field.quoted;
        profile.labels_value |=
            column == 0 && record->filled == 2 && field.text.bytes[field.text.length - 1] == ':';
        profile.rule &= has_only(field.text, "-=+: ");
        profile.distinct += !same_text(field.text, previous);
        profile.all_words += kind == CELL_WORD;
        previous = field.text;
        if (!is_numeric_column(study, column))
            continue;
        profile.words += kind == CELL_WORD;
        profile.bracketed |= kind == CELL_WORD &&
                             has_any((struct text){field.text.bytes, 1}, "[(") &&
                             !has_any(field.text, "0456789");
        if (kind == CELL_NUMBER) {
            profile.first_number = profile.numbers == 0 ? value : profile.first_number;
            profile.ascends &= profile.numbers == 0 || value > profile.last_number;
            profile.last_number = value;
            profile.counts &= value == profile.first_number + (double)profile.numbers++ &&
                              has_only(field.text, "0123456789");
        }
    }
    return profile;
}

/* ---- Headings of words ---- */

static bool is_names(const struct study *study, size_t index, struct profile profile)
{
    size_t filled = study->sample->records[index].filled;
    size_t width = study->dialect->width - study->dialect->spare_column;
    return profile.fits && !profile.rule && profile.words > profile.numbers &&
           2 * filled >= width && !(filled == 1 && profile.starts_filled && width > 1);
}

static bool is_units(struct profile profile)
{
    return profile.rule ||
           (profile.fits && profile.numbers == 0 && (profile.words >= 2 || profile.bracketed));
}

static bool is_title(const struct study *study, size_t index, struct profile profile)
{
    const struct text_sample *sample = study->sample;
    const struct sample_record *record = &sample->records[index];
    bool set_apart = index + 1 < sample->count && record[1].after_gap;
    if (profile.all_words == 0)
        return false;
    if (profile.fits)
        return study->job->options->header != HEADER_NO && record->numbers == 0 &&
               (set_apart || profile.words > 0);
    return set_apart || record->numbers == 0 ||
           (study->dialect->delimiter == BLANKS && 2 * record->numbers < record->filled);
}

/* Returns the record that has the names, or NONE, and sets the first row. */
static size_t find_worded_heading(const struct study *study, size_t *first_row)
{
    const struct text_sample *sample = study->sample;
    bool may_name = study->job->options->header != HEADER_NO;
    size_t names = NONE, distinct = 0;
    bool doubtful = false; /* rows with gaps have gone by, unless a blank line sets them apart */
    for (size_t i = 0; i < sample->count; i++) {
        const struct sample_record *record = &sample->records[i];
        struct profile profile = profile_of(study, i);
        if (profile.fits && profile.numbers >= max_size(profile.words, 1)) {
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
        } else if (*first_row == i &&
                   (names == NONE ? is_title(study, i, profile) : is_units(profile))) {
            *first_row = i + 1;
        }
    }
    return names;
}

/* With no numeric column to go by: names, unlike categories, do not come again further down. */
static bool recurs(const struct study *study, size_t index)
{
    const struct sample_record *records = study->sample->records;
    for (size_t other = index + 1; other < study->sample->count; other++) {
        const char *at = records[index].start, *below = records[other].start;
        for (struct text_field name = {0}, cell = {0}; !name.last && !cell.last;) {
            at = farout_field_read(at, records[index].end, study->dialect->delimiter, &name);
            below = farout_field_read(below, records[other].end, study->dialect->delimiter, &cell);
            if (name.text.length > 0 && same_text(name.text, cell.text))
                return true;
        }
    }
    return false;
}

/* ---- Headings that do not look like one ---- */

static bool is_year(double value)
{
    return value >= FIRST_YEAR && value <= LAST_YEAR;
}

/* pandas names columns 0, 1, 2, ..., and statistics name them by year. */
static bool is_numbered_names(const struct study *study, size_t index)
{
    struct profile profile = profile_of(study, index);
    if (!profile.fits || !profile.counts || profile.numbers == 0 ||
        index + 1 == study->sample->count)
        return false;
    if (profile.first_number == 0 && !profile.starts_filled &&
        profile.numbers + 1 == study->dialect->width && profile_of(study, index + 1).starts_filled)
        return true;
    if (profile.numbers < 2)
        return false;
    if (is_year(profile.first_number))
        return profile.all_words > 0 && !is_year(profile_of(study, index + 1).first_number);
    if (profile.first_number != 0 || profile.all_words > 0)
        return false;
    for (size_t column = 0; column < study->sample->width && study->body > ENOUGH_ROWS; column++)
        if (study->traits[column].fractions + 1 == study->body)
            return true;
    return false;
}

/* Columns are also named by wavelength or by time, which looks just like a row. */
static void notice_ascending_row(const struct study *study, size_t index)
{
    if (index + 1 == study->sample->count)
        return;
    struct profile first = profile_of(study, index), second = profile_of(study, index + 1);
    if (first.counts ? first.numbers > 2 && !second.counts
                     : first.numbers >= LONG_ASCENT && first.ascends && !second.ascends)
        farout_monitor_notice(study->job->monitor,
                              "%s, line %" PRId64 " is read as a row; if it names the columns, "
                              "give --header yes",
                              study->file, line_of(study, index));
}

/* The comment just above the first row, if it has a name for each column. */
static const char *commented_names(const struct study *study, size_t first_row)
{
    const struct text_sample *sample = study->sample;
    const char *end = sample->records[first_row].start;
    if (end == sample->start || sample->hash_rows)
        return NULL;
    const char *feed = memrchr(sample->start, '\n', (size_t)(end - 1 - sample->start));
    const char *line = feed ? feed + 1 : sample->start;
    if (*line != '#' || has_any((struct text){line, (size_t)(end - line)}, ":="))
        return NULL;
    line += strspn(line, "#");

    size_t count = 0;
    const char *at = line;
    for (struct text_field field = {0}; !field.last; count++) {
        double value;
        at = farout_field_read(at, end, study->dialect->delimiter, &field);
        if (farout_dialect_cell(study->dialect, field.text, &value) == CELL_NUMBER)
            return NULL;
    }
    size_t width = study->dialect->width;
    return count == width || count + study->dialect->spare_column == width ? line : NULL;
}

/* A title of the wrong width right above the rows may well be their names. */
static farout_status check_last_title(const struct study *study, struct heading *heading,
                                      size_t *names, farout_error *error)
{
    const struct sample_record *row = &study->sample->records[heading->first_row], *title = row - 1;
    const struct dialect *dialect = study->dialect;
    if (row->after_gap || title->filled < title->fields || title->fields == dialect->width ||
        profile_of(study, heading->first_row - 1).rule)
        return FAROUT_OK;
    if (title->fields + 1 == dialect->width &&
        (profile_of(study, heading->first_row).starts_quoted ||
         (title->fields > 1 && !is_numeric_column(study, 0)))) {
        heading->row_labels = true; /* as R writes them */
        *names = heading->first_row - 1;
        return FAROUT_OK;
    }
    bool split_decimals = dialect->delimiter == ',' && dialect->width == 2 && title->fields == 1 &&
                          is_numeric_column(study, 0) && is_numeric_column(study, 1) &&
                          study->traits[0].fractions + study->traits[1].fractions == 0;
    if (!split_decimals && (title->fields == 1 || dialect->delimiter == BLANKS))
        return FAROUT_OK;
    int64_t line = line_of(study, heading->first_row - 1);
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
    enum header_choice choice = study->job->options->header;
    size_t row = heading->first_row;
    if (row > 0)
        FAROUT_TRY(check_last_title(study, heading, names, error));
    if (*names != NONE || (heading->names = commented_names(study, row)))
        return FAROUT_OK;
    bool numbered = choice == HEADER_GUESS && is_numbered_names(study, row);
    if (numbered)
        farout_monitor_notice(study->job->monitor,
                              "%s, line %" PRId64 " is read as the columns' names; if it is a row, "
                              "give --header no",
                              study->file, line_of(study, row));
    if (choice == HEADER_YES || numbered ||
        (study->body == 0 && profile_of(study, row).all_words > 0 && !recurs(study, row)))
        *names = heading->first_row++;
    else
        notice_ascending_row(study, row);
    return FAROUT_OK;
}

static void notice_skipped(const struct study *study, size_t first, size_t end, const char *what)
{
    if (first + 1 == end)
        farout_monitor_notice(study->job->monitor, "%s: skipped line %" PRId64 " as %s",
                              study->file, line_of(study, first), what);
    else if (first < end)
        farout_monitor_notice(study->job->monitor,
                              "%s: skipped lines %" PRId64 " to %" PRId64 " as %s", study->file,
                              line_of(study, first), line_of(study, end - 1), what);
}

static farout_status find(struct study *study, struct heading *heading, farout_error *error)
{
    find_traits(study);
    size_t names = find_worded_heading(study, &heading->first_row);
    if (names == NONE && heading->first_row < study->sample->count &&
        study->job->options->header != HEADER_NO)
        FAROUT_TRY(find_other_names(study, heading, &names, error));

    notice_skipped(study, 0, names == NONE ? heading->first_row : names, "a title");
    if (names != NONE) {
        notice_skipped(study, names + 1, heading->first_row, "part of the header");
        heading->names = study->sample->records[names].start;
    }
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
