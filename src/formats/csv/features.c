/* Measures the sample's columns, and holds single records against them. */
#include "formats/csv/features.h"

#include "base/numbers.h"

#include <math.h>

#define STEP_TOLERANCE 0.06 /* names such as 400.3, 402.4 and 404.4 are rounded */

int64_t farout_study_line(const struct study *study, size_t record)
{
    const struct text_sample *sample = study->sample;
    const char *at = record < sample->count ? sample->records[record].start : sample->end;
    return study->first_line + (int64_t)farout_count_lines(sample->start, at);
}

bool farout_text_has_any(struct text text, const char *bytes)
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

void farout_study_columns(struct study *study)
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
            enum cell_kind kind = farout_dialect_any_cell(dialect, field.text, &value);
            trait->words += kind == CELL_WORD;
            if (kind != CELL_NUMBER)
                continue;
            trait->numbers++;
            trait->fractions += farout_text_has_any(field.text, ".,eE");
            trait->percentages += field.text.bytes[field.text.length - 1] == '%';
        }
    }
    dialect->spare_column = all_end_empty;
}

static void add_number(struct profile *profile, struct text cell, double value)
{
    double step = value - profile->last_number, before = (double)profile->numbers++;
    if (before == 0) {
        profile->first_number = value;
    } else {
        profile->step = before == 1 ? step : profile->step;
        profile->rises &= step > 0;
        profile->falls &= step < 0;
        profile->even &= fabs(step - profile->step) < STEP_TOLERANCE * fabs(profile->step);
    }
    profile->last_number = value;
    profile->whole &= has_only(cell, "0123456789");
    profile->counts &= profile->whole && value == profile->first_number + before;
    profile->brackets_count &= has_only(cell, "(0123456789)") && *cell.bytes == '(' &&
                               value == profile->first_number - before;
}

/* A lone percentage above other numbers is a name, such as that of a quantile. */
static enum cell_kind kind_in(const struct study *study, size_t column, struct text cell,
                              double *value)
{
    enum cell_kind kind = farout_dialect_any_cell(study->dialect, cell, value);
    bool lone = kind == CELL_NUMBER && cell.bytes[cell.length - 1] == '%' &&
                is_numeric_column(study, column) && study->traits[column].percentages == 1 &&
                study->traits[column].numbers > 1;
    return lone ? CELL_WORD : kind;
}

/* Such as [kg], (m2) or %. */
static bool is_unit(struct text word)
{
    bool bracketed = *word.bytes == '[' || *word.bytes == '(';
    return bracketed ? !farout_text_has_any(word, "0456789") : has_only(word, "%$€£¥°");
}

static void add_first_field(struct profile *profile, const struct sample_record *record,
                            struct text_field field)
{
    profile->starts_filled = true;
    profile->starts_quoted = field.quoted;
    profile->labels_value = record->filled == 2 && field.text.bytes[field.text.length - 1] == ':';
}

struct profile farout_study_profile(const struct study *study, size_t record)
{
    const struct sample_record *line = &study->sample->records[record];
    const struct dialect *dialect = study->dialect;
    struct profile profile = {.fits = line->fields + dialect->spare_column >= dialect->width};
    profile.rule = line->filled > 0;
    profile.one_word = profile.counts = profile.brackets_count = true;
    profile.whole = profile.rises = profile.falls = profile.even = true;
    struct text previous = {"", 0}, word = previous;
    const char *at = line->start;
    for (size_t column = 0; column < line->fields; column++) {
        struct text_field field;
        double value;
        at = farout_field_read(at, line->end, dialect->delimiter, &field);
        struct text cell = field.text;
        if (cell.length == 0)
            continue;
        if (column == 0)
            add_first_field(&profile, line, field);
        enum cell_kind kind = kind_in(study, column, cell, &value);
        profile.fits &= column < dialect->width;
        profile.rule &= has_only(cell, "-=+: ");
        profile.distinct += !same_text(cell, previous);
        profile.all_words += kind == CELL_WORD;
        profile.longest = max_size(profile.longest, cell.length);
        previous = cell;
        if (!is_numeric_column(study, column))
            continue;
        profile.dashes += has_only(cell, "-");
        if (kind == CELL_NUMBER)
            add_number(&profile, cell, value);
        if (kind != CELL_WORD)
            continue;
        profile.one_word &= profile.words++ == 0 || same_text(cell, word);
        profile.has_unit |= is_unit(cell);
        word = cell;
    }
    return profile;
}
