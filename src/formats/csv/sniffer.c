/* Sniffs a text file's dialect: the delimiter, notation, names and types that no option gives. */
#include "base/text/utf8.h"
#include "formats/csv/header.h"
#include "formats/csv/marks.h"
#include "formats/csv/totals.h"
#include "job/settings/format.h"

struct sniffer {
    struct text_sample sample;
    struct dialect *dialect;
    struct job *job;
    const char *file;
    int64_t first_line; /* of the sample */
    farout_error *error;
};

/* ---- Delimiter ---- */

/* Excel reads, and some programs write, a first line such as sep=; */
static char declared_delimiter(const struct text_sample *sample)
{
    const char *line = sample->start;
    bool declared = sample->end - line > 5 &&
                    farout_text_is_any_case((struct text){line, 4}, "sep=") && line[4] != '\n' &&
                    line[4] != '\r' && line[4] != '"' && farout_line_is_empty(line + 5, line[4]);
    return (char)(declared ? line[4] : 0);
}

static farout_status choose_delimiter(struct sniffer *sniffer)
{
    const struct format_settings *settings = sniffer->job->format;
    struct text_sample *sample = &sniffer->sample;
    char delimiter = declared_delimiter(sample);
    if (delimiter) {
        sample->start = farout_line_end(sample->start, sample->end);
        sniffer->first_line++;
    }
    if (settings->delimiter)
        delimiter = settings->delimiter;
    else if (settings->format && strcmp(settings->format, "tsv") == 0)
        delimiter = '\t';
    if (!delimiter) {
        bool or_tabs;
        delimiter = farout_sample_find_delimiter(sample, &or_tabs);
        if (or_tabs && settings->decimal == DECIMAL_GUESS)
            return FAROUT_FAIL(sniffer->error, FAROUT_ERROR_DATA,
                               "%s: its lines have both commas and tabs, and either may separate "
                               "the columns; give --delimiter tab or --delimiter comma",
                               sniffer->file);
        if (delimiter != ',' || settings->decimal != DECIMAL_COMMA ||
            memchr(sample->start, '"', (size_t)(sample->end - sample->start))) {
            sniffer->dialect->delimiter = delimiter;
            return FAROUT_OK;
        }
        delimiter = or_tabs ? '\t' : NO_DELIMITER;
    }
    farout_sample_split(sample, delimiter);
    sniffer->dialect->delimiter = delimiter;
    return FAROUT_OK;
}

/* ---- Columns ---- */

static farout_status read_names(const struct sniffer *sniffer, const struct header_layout *header,
                                struct column *columns)
{
    struct dialect *dialect = sniffer->dialect;
    const char *at = header->names, *end = sniffer->sample.end;
    if (header->comments)
        end = farout_line_end(at, end);
    struct text_field field = {0};
    for (size_t c = header->row_labels; c < dialect->width && !field.last; c++) {
        at = farout_field_read(at, end, dialect->delimiter, &field);
        if (field.escaped)
            farout_text_unescape(&field.text);
        struct text name = farout_text_trim(field.text);
        if (name.length > 0 && !(columns[c].name = farout_text_copy(name)))
            return FAROUT_FAIL_MEMORY(sniffer->error);
    }
    /* A header settles whether an empty last column is one. */
    if (dialect->spare_column && !columns[dialect->width - 1].name)
        dialect->width--;
    dialect->spare_column = false;
    return FAROUT_OK;
}

/* One column of the sample's rows. */
struct cell_counts {
    uint8_t numbers, words, addresses, marks;
    bool has_stray_word; /* one of the words is not where the label of totals would be */
};

static bool may_label_totals(const struct text_sample *sample, size_t record, size_t column,
                             struct text word)
{
    return column == 0 && (record + 1 == sample->count || sample->records[record + 1].after_gap ||
                           farout_text_names_total(word));
}

_Static_assert(SAMPLE_RECORDS <= UINT8_MAX, "cell_counts counts in bytes");

static void count_cells(const struct sniffer *sniffer, size_t first_row, struct cell_counts *counts)
{
    const struct dialect *dialect = sniffer->dialect;
    for (size_t i = first_row; i < sniffer->sample.count; i++) {
        const struct sample_record *record = &sniffer->sample.records[i];
        const char *at = record->start;
        for (size_t c = 0; c < dialect->width && c < record->fields; c++) {
            struct text_field field;
            at = farout_field_read(at, record->end, dialect->delimiter, &field);
            uint8_t mark = farout_cell_mark(dialect, field.text);
            counts[c].marks |= mark;
            counts[c].words += mark == MARK_WORD;
            counts[c].has_stray_word |=
                mark == MARK_WORD && !may_label_totals(&sniffer->sample, i, c, field.text);
            counts[c].addresses += farout_cell_is_address(field.text);
            counts[c].numbers += mark && mark != MARK_WORD;
        }
    }
}

/* The whole table decides the notation. A right forecast here only saves a second reading. */
static void sniff_notation(const struct sniffer *sniffer, const struct cell_counts *counts)
{
    struct dialect *dialect = sniffer->dialect;
    unsigned shown = 0;
    for (size_t c = 0; c < dialect->width; c++)
        shown |= counts[c].words || !dialect->numeric[c] ? 0 : counts[c].marks & MARKS_DECISIVE;
    enum decimal_mark given = sniffer->job->format->decimal;
    if (given != DECIMAL_GUESS)
        shown = given == DECIMAL_COMMA ? MARK_COMMA : MARK_POINT;
    dialect->notation = shown == MARK_COMMA ? NOTATION_COMMA : NOTATION_POINT;
    dialect->notation_known = shown == MARK_COMMA || shown == MARK_POINT;
}

/* A column with a stray word will never be used as numbers, so it need not be kept. */
static farout_status sniff_types(const struct sniffer *sniffer, size_t first_row,
                                 struct column *columns)
{
    struct dialect *dialect = sniffer->dialect;
    struct budget *budget = sniffer->job->budget;
    struct cell_counts *counts;
    FAROUT_TRY(FAROUT_ALLOCATE(budget, dialect->numeric, dialect->width, sniffer->error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, dialect->addresses, dialect->width, sniffer->error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, counts, dialect->width, sniffer->error));
    count_cells(sniffer, first_row, counts);
    for (size_t c = 0; c < dialect->width; c++) {
        dialect->addresses[c] = 2 * counts[c].addresses > counts[c].numbers + counts[c].words;
        dialect->numeric[c] = counts[c].numbers >= counts[c].words && !dialect->addresses[c];
        columns[c].type =
            dialect->numeric[c] && !counts[c].has_stray_word ? VALUE_FLOAT64 : VALUE_TEXT;
    }
    sniff_notation(sniffer, counts);
    farout_release(counts);
    return FAROUT_OK;
}

/* Whether the first row is the totals of the others. If the file goes on past the sample, this is
 * a forecast, which the reader checks at the end. */
static bool starts_with_totals(const struct sniffer *sniffer, size_t first_row)
{
    const struct text_sample *sample = &sniffer->sample;
    struct totals totals;
    farout_totals_start(&totals, sniffer->dialect);
    totals.skips_first = true;
    for (size_t j = 0; j < totals.count; j++)
        totals.slots[j] = j;
    for (size_t i = first_row; i < sample->count; i++) {
        const struct sample_record *record = &sample->records[i];
        const char *at = record->start;
        double numbers[SUMMED_COLUMNS];
        for (size_t column = 0, j = 0; j < totals.count; column++) {
            struct text_field field = {.text = {at, 0}};
            if (column < record->fields)
                at = farout_field_read(at, record->end, sniffer->dialect->delimiter, &field);
            if (column == totals.columns[j])
                farout_dialect_any_cell(sniffer->dialect, field.text, &numbers[j++]);
        }
        bool ends_block = i + 1 < sample->count ? record[1].after_gap : sample->whole;
        farout_totals_take(&totals,
                           (struct totals_row){numbers, record->start, record->end, ends_block});
    }
    bool has_all_rows = sample->whole && sample->count + 1 < SAMPLE_RECORDS;
    return farout_totals_first_is_sum(&totals) ||
           (!has_all_rows && farout_totals_first_may_be_sum(&totals));
}

/* ---- The lines above the rows ---- */

/* Where the reader starts. Below a header, the reader judges every line. Without one, comments at
 * the top are passed over whatever their shape, unless they start like the label of a row. */
static const char *start_of_rows(const struct sniffer *sniffer, const struct header_layout *header)
{
    const struct text_sample *sample = &sniffer->sample;
    if (header->first_row > 0)
        return sample->records[header->first_row - 1].end;
    char delimiter = sniffer->dialect->delimiter;
    const char *line = header->comments ? header->comments_end : sample->start;
    while (line < sample->end &&
           (starts_with_hash(line, delimiter) ? !starts_like_a_label(skip_blanks(line, delimiter))
                                              : farout_line_is_empty(line, delimiter) &&
                                                    !farout_line_has_delimiter(line, delimiter)))
        line = farout_line_end(line, sample->end);
    return line;
}

static void count_skipped(const struct sniffer *sniffer, const struct header_layout *header,
                          const char *rows)
{
    const struct text_sample *sample = &sniffer->sample;
    struct dialect *dialect = sniffer->dialect;
    int64_t number = sniffer->first_line;
    size_t record = 0;
    for (const char *line = sample->start, *next; line < rows; line = next) {
        bool is_record = record < sample->count && sample->records[record].start == line;
        next = is_record ? sample->records[record++].end : farout_line_end(line, rows);
        bool below_names = header->names && line > header->names;
        enum skip_kind kind = is_record ? (below_names ? SKIP_UNITS : SKIP_TITLE)
                              : starts_with_hash(line, dialect->delimiter) ? SKIP_COMMENT
                                                                           : SKIP_BLANK;
        bool has_names = header->comments ? line >= header->comments && line < header->comments_end
                                          : line == header->names;
        int64_t lines = (int64_t)farout_count_lines(line, next);
        if (!has_names)
            tally_add(&dialect->skipped[kind], (struct line_tally){.count = lines, .line = number});
        number += lines;
    }
    dialect->first_line = number;
}

static farout_status sniff(struct sniffer *sniffer, struct stream *stream, struct column **columns)
{
    struct text_sample *sample = &sniffer->sample;
    struct dialect *dialect = sniffer->dialect;
    struct job *job = sniffer->job;
    FAROUT_TRY(farout_sample_take(stream, job, job->format->skip_lines, sample, sniffer->error));
    FAROUT_TRY(choose_delimiter(sniffer));
    if (sample->count == 0 && sample->whole)
        return FAROUT_OK;
    FAROUT_TRY(farout_check_column_count(sniffer->file, sample->width, sniffer->error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, *columns, sample->width, sniffer->error));
    dialect->width = sample->width;
    dialect->hash_rows = sample->hash_rows;

    struct header_layout header;
    FAROUT_TRY(farout_header_find(sample, job, sniffer->file, sniffer->first_line, dialect, &header,
                                  sniffer->error));
    const char *rows = start_of_rows(sniffer, &header);
    count_skipped(sniffer, &header, rows);
    if (header.names)
        FAROUT_TRY(read_names(sniffer, &header, *columns));
    else if (header.comments)
        FAROUT_TRY(farout_listed_names_read(&header, *columns, dialect->width, sniffer->error));
    FAROUT_TRY(sniff_types(sniffer, header.first_row, *columns));
    dialect->starts_with_totals = starts_with_totals(sniffer, header.first_row);

    const char *bytes; /* the copy may have one line feed more than the stream */
    size_t size = (size_t)(rows - sample->copy.bytes);
    FAROUT_TRY(farout_stream_peek(stream, size, &bytes, &size, sniffer->error));
    farout_stream_skip(stream, size);
    return FAROUT_OK;
}

farout_status farout_dialect_sniff(struct stream *stream, struct job *job, struct dialect *dialect,
                                   struct column **columns, farout_error *error)
{
    bool comma = job->format->decimal == DECIMAL_COMMA;
    *dialect = (struct dialect){.notation = comma ? NOTATION_COMMA : NOTATION_POINT,
                                .na = job->format->na};
    struct sniffer sniffer = {.dialect = dialect,
                              .job = job,
                              .file = farout_stream_name(stream),
                              .first_line = 1 + job->format->skip_lines,
                              .error = error};
    farout_status status = sniff(&sniffer, stream, columns);
    farout_release(sniffer.sample.copy.bytes);
    return status;
}
