/* Measures the sample's columns, and compares single records with them. */
#include "formats/csv/features.h"

#include "base/numbers.h"

#include <math.h>

#define STEP_TOLERANCE 0.06 /* names such as 400.3, 402.4 and 404.4 are rounded */

int64_t farout_record_line(const struct header_search *search, size_t record)
{
    const struct text_sample *sample = search->sample;
    const char *at = record < sample->count ? sample->records[record].start : sample->end;
    return search->first_line + (int64_t)farout_count_lines(sample->start, at);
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

void farout_measure_columns(struct header_search *search)
{
    const struct text_sample *sample = search->sample;
    struct dialect *dialect = search->dialect;
    bool all_end_empty = sample->width > 1;
    for (const struct sample_record *record = sample->records;
         record < sample->records + sample->count; record++) {
        if (record->fields != sample->width)
            continue;
        all_end_empty &= record->ends_empty;
        if (record->numbers == 0)
            continue;
        search->numeric_records++;
        const char *at = record->start;
        for (struct column_stats *stats = search->stats; stats < search->stats + sample->width;
             stats++) {
            struct text_field field;
            double value;
            at = farout_field_read(at, record->end, dialect->delimiter, &field);
            enum cell_kind kind = farout_dialect_any_cell(dialect, field.text, &value);
            stats->words += kind == CELL_WORD;
            if (kind != CELL_NUMBER)
                continue;
            stats->numbers++;
            stats->fractions += farout_text_has_any(field.text, ".,eE");
            stats->percentages += field.text.bytes[field.text.length - 1] == '%';
        }
    }
    dialect->spare_column = all_end_empty;
}

static void add_number(struct record_features *features, struct text cell, double value)
{
    double step = value - features->last_number, before = (double)features->numbers++;
    if (before == 0) {
        features->first_number = value;
    } else {
        features->step = before == 1 ? step : features->step;
        features->rises &= step > 0;
        features->falls &= step < 0;
        features->even &= fabs(step - features->step) < STEP_TOLERANCE * fabs(features->step);
    }
    features->last_number = value;
    features->whole &= has_only(cell, "0123456789");
    features->consecutive &= features->whole && value == features->first_number + before;
    features->consecutive_in_brackets &= has_only(cell, "(0123456789)") && *cell.bytes == '(' &&
                                         value == features->first_number - before;
}

/* A lone percentage above other numbers is a name, such as that of a quantile. */
static enum cell_kind kind_in(const struct header_search *search, size_t column, struct text cell,
                              double *value)
{
    enum cell_kind kind = farout_dialect_any_cell(search->dialect, cell, value);
    bool lone = kind == CELL_NUMBER && cell.bytes[cell.length - 1] == '%' &&
                is_numeric_column(search, column) && search->stats[column].percentages == 1 &&
                search->stats[column].numbers > 1;
    return lone ? CELL_WORD : kind;
}

/* Such as [kg], (m2) or %. */
static bool is_unit(struct text word)
{
    bool bracketed = *word.bytes == '[' || *word.bytes == '(';
    return bracketed ? !farout_text_has_any(word, "0456789") : has_only(word, "%$€£¥°");
}

static void add_first_field(struct record_features *features, const struct sample_record *record,
                            struct text_field field)
{
    features->starts_filled = true;
    features->starts_quoted = field.quoted;
    features->labels_value = record->filled == 2 && field.text.bytes[field.text.length - 1] == ':';
}

struct record_features farout_record_features(const struct header_search *search, size_t record)
{
    const struct sample_record *line = &search->sample->records[record];
    const struct dialect *dialect = search->dialect;
    struct record_features features = {.fits =
                                           line->fields + dialect->spare_column >= dialect->width};
    features.is_ruler = line->filled > 0;
    features.one_word = features.consecutive = features.consecutive_in_brackets = true;
    features.whole = features.rises = features.falls = features.even = true;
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
            add_first_field(&features, line, field);
        enum cell_kind kind = kind_in(search, column, cell, &value);
        features.fits &= column < dialect->width;
        features.is_ruler &= has_only(cell, "-=+: ");
        features.distinct += !same_text(cell, previous);
        features.all_words += kind == CELL_WORD;
        features.longest = max_size(features.longest, cell.length);
        previous = cell;
        if (!is_numeric_column(search, column))
            continue;
        features.dashes += has_only(cell, "-");
        if (kind == CELL_NUMBER)
            add_number(&features, cell, value);
        if (kind != CELL_WORD)
            continue;
        features.one_word &= features.words++ == 0 || same_text(cell, word);
        features.has_unit |= is_unit(cell);
        word = cell;
    }
    return features;
}
