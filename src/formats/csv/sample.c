/* Takes the first lines of a text file, and finds their delimiter. The sample's size does not
 * depend on the memory budget, so neither does the dialect. */
#include "formats/csv/sample.h"
#include "base/numbers.h"
#include "formats/csv/totals.h"
#include "job/settings/format.h"

#define SAMPLE_BYTES (32 * KIB)
#define ENOUGH_BYTES (4 * MIB)

enum { ENOUGH_LINES = 8, FEWEST_LINES = 2 };

/* Text may have a stray control character, but not one in every fifty bytes. */
static bool looks_binary(const char *bytes, size_t size)
{
    size_t controls = 0;
    for (size_t i = 0; i < size; i++)
        controls += (unsigned char)bytes[i] < '\t' || (bytes[i] > '\r' && bytes[i] < '\x1a');
    return controls > 1 && controls > size / 50;
}

static farout_status copy_start(struct stream *stream, struct job *job, size_t size,
                                struct text_sample *sample, farout_error *error)
{
    const char *bytes;
    size_t got;
    FAROUT_TRY(farout_stream_peek(stream, size, &bytes, &got, error));
    if (!job->format->delimiter && looks_binary(bytes, min_size(got, FORMAT_HEAD_BYTES)))
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "%s is neither text nor a binary format that farout reads; for raw "
                           "numbers give --format float32:COLUMNS",
                           farout_stream_name(stream));
    FAROUT_TRY(farout_buffer_reserve(&sample->copy, job->budget, got + 1, 0, error));
    char *copy = memcpy(sample->copy.bytes, bytes, got);
    sample->whole = got < size;
    if (sample->whole)
        copy[got++] = '\n';
    farout_normalize_line_ends(copy, copy + got);
    const char *feed = memrchr(copy, '\n', got);
    sample->start = copy;
    sample->end = feed ? feed + 1 : copy;
    return FAROUT_OK;
}

struct line_counts {
    size_t plain;  /* neither blank nor starting with #; counted up to ENOUGH_LINES */
    size_t hashed; /* at the end, and starting like #1001 */
};

static struct line_counts count_table_lines(const struct text_sample *sample)
{
    struct line_counts counts = {0};
    for (const char *line = sample->start; line < sample->end && counts.plain < ENOUGH_LINES;
         line = farout_line_end(line, sample->end)) {
        if (farout_line_is_empty(line, BLANKS))
            continue;
        counts.plain += !starts_with_hash(line, BLANKS);
        counts.hashed = starts_like_a_label(line) ? counts.hashed + 1 : 0;
    }
    return counts;
}

static farout_status take_lines(struct stream *stream, struct job *job, struct text_sample *sample,
                                farout_error *error)
{
    for (size_t size = SAMPLE_BYTES;; size *= 2) {
        FAROUT_TRY(copy_start(stream, job, size, sample, error));
        struct line_counts counts = count_table_lines(sample);
        size_t lines = counts.plain;
        sample->hash_rows =
            lines <= 1 && counts.hashed > lines && (sample->whole || size >= 4 * SAMPLE_BYTES);
        if (sample->whole || sample->hash_rows || lines >= ENOUGH_LINES ||
            (size >= ENOUGH_BYTES && lines >= FEWEST_LINES))
            return FAROUT_OK;
        if (lines == 0 && size >= MAX_HEADER_BYTES)
            return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                               "%s: the first line, with any comments above it, exceeds the limit "
                               "of %zu MiB",
                               farout_stream_name(stream), MAX_HEADER_BYTES / MIB);
        if (size >= MAX_LINE_BYTES)
            return FAROUT_OK;
    }
}

farout_status farout_sample_take(struct stream *stream, struct job *job, int64_t skip,
                                 struct text_sample *sample, farout_error *error)
{
    for (;;) {
        FAROUT_TRY(take_lines(stream, job, sample, error));
        const char *line = sample->start;
        for (; skip > 0 && line < sample->end; skip--)
            line = farout_line_end(line, sample->end);
        if (sample->whole && line == sample->end) {
            sample->end = sample->start;
            return FAROUT_OK;
        }
        if (line == sample->start)
            return FAROUT_OK;
        farout_stream_skip(stream, (size_t)(line - sample->start));
    }
}

/* A field such as "1," is no number: its comma is a delimiter, with padding after it. */
static bool is_number(struct text field)
{
    double value;
    if (field.length > 0 && field.bytes[field.length - 1] == ',')
        return false;
    return farout_cell_parse(field, NOTATION_POINT, &value) == CELL_NUMBER ||
           farout_cell_parse(field, NOTATION_COMMA, &value) == CELL_NUMBER;
}

/* Returns false if a quote in the record is not closed as it should be. */
static bool measure(struct sample_record *record, const char *end, char delimiter)
{
    const char *at = record->start;
    bool well_quoted = true;
    for (struct text_field field = {0}; !field.last; record->fields++) {
        at = farout_field_read(at, end, delimiter, &field);
        well_quoted &= !field.broken;
        record->ends_empty = field.text.length == 0 && !field.quoted;
        record->filled += field.text.length > 0;
        record->numbers += is_number(field.text);
    }
    record->end = at;
    return well_quoted;
}

/* The commonest number of fields, among the records with numbers if there are any. */
static size_t usual_width(const struct text_sample *sample)
{
    const struct sample_record *records = sample->records, *end = records + sample->count;
    bool numeric = false;
    for (const struct sample_record *record = records; record < end; record++)
        numeric |= record->numbers > 0;
    size_t width = 0, most = 0;
    for (const struct sample_record *record = records; record < end; record++) {
        if (record->fields == width)
            continue;
        size_t votes = 0;
        /* A header only breaks a tie. */
        for (const struct sample_record *other = records; other < end; other++)
            votes += other->fields != record->fields  ? 0
                     : other->numbers > 0 || !numeric ? SAMPLE_RECORDS
                                                      : 1;
        if (votes > most) {
            most = votes;
            width = record->fields;
        }
    }
    return width;
}

static bool starts_with_total(const struct text_sample *sample, const struct sample_record *record,
                              char delimiter)
{
    struct text_field field;
    farout_field_read(record->start, sample->end, delimiter, &field);
    return farout_text_names_total(field.text);
}

void farout_sample_split(struct text_sample *sample, char delimiter)
{
    sample->count = 0;
    bool gap = false;
    for (const char *at = sample->start; at < sample->end && sample->count < SAMPLE_RECORDS;) {
        const char *next = farout_line_end(at, sample->end);
        bool hash = starts_with_hash(at, delimiter);
        if ((hash && !(sample->hash_rows && starts_like_a_label(at))) ||
            farout_line_is_empty(at, delimiter)) {
            gap |= !hash;
            at = next;
            continue;
        }
        struct sample_record record = {.start = at, .after_gap = gap};
        if (!measure(&record, hash ? next : sample->end, delimiter) && !sample->whole &&
            sample->count > 0)
            break; /* most likely, the sample ends within the quotes */
        sample->records[sample->count++] = record;
        at = record.end;
        gap = record.filled == 0;
    }
    /* Totals may have another width, or their label in a numeric column. */
    if (sample->count > 2 &&
        starts_with_total(sample, &sample->records[sample->count - 1], delimiter))
        sample->count--;
    sample->width = usual_width(sample);
}

/* How much of a table the sample is under one delimiter. */
struct fit {
    char delimiter;
    size_t records, fields, numbers; /* in the records of the usual width, if that is above 1 */
    size_t numeric;                  /* those records whose every filled field is a number */
};

static struct fit try_delimiter(struct text_sample *sample, char delimiter)
{
    struct fit fit = {.delimiter = delimiter};
    if (delimiter != BLANKS &&
        !memchr(sample->start, delimiter, (size_t)(sample->end - sample->start)))
        return fit;
    farout_sample_split(sample, delimiter);
    for (size_t i = 0; i < sample->count && sample->width > 1; i++) {
        if (sample->records[i].fields != sample->width)
            continue;
        fit.records++;
        fit.fields += sample->width;
        fit.numbers += sample->records[i].numbers;
        fit.numeric += sample->records[i].numbers == sample->records[i].filled;
    }
    return fit;
}

/* Text has blanks of its own, so they are the delimiter only where no other one works: where tabs
 * pad the columns, or the commas are decimal marks. */
static bool blanks_fit_better(struct fit blanks, struct fit best)
{
    if (best.records == 0)
        return blanks.numbers > 0;
    if (best.delimiter == '\t')
        return blanks.records > best.records && blanks.numbers > best.numbers;
    return blanks.records >= best.records && blanks.numbers > 0 &&
           (best.numbers == 0 ? 2 * blanks.numbers > blanks.fields
                              : best.delimiter == ',' &&
                                    blanks.numbers * best.fields > best.numbers * blanks.fields);
}

/* A tab beside a number passes for padding, so commas always find more numbers in 39,1<tab><tab>
 * than tabs do. Yet tabs may explain the lines as well, as one column among empty ones. */
static bool tabs_fit_as_well(struct fit tabs, struct fit best)
{
    return best.delimiter == ',' && tabs.records >= best.records && tabs.numeric > 0 &&
           tabs.numeric >= best.numeric;
}

char farout_sample_find_delimiter(struct text_sample *sample, bool *or_tabs)
{
    /* A tie goes to the first: 1,5;2,5 is two numbers with decimal commas. */
    struct fit best = {.delimiter = NO_DELIMITER};
    for (const char *candidate = "\t;|,"; *candidate; candidate++) {
        struct fit fit = try_delimiter(sample, *candidate);
        if (fit.records + fit.numbers > best.records + best.numbers)
            best = fit;
    }
    if (blanks_fit_better(try_delimiter(sample, BLANKS), best))
        best.delimiter = BLANKS;
    struct fit tabs = try_delimiter(sample, '\t');
    if (tabs_fit_as_well(tabs, best) && tabs.records > best.records)
        best = tabs;
    *or_tabs = tabs_fit_as_well(tabs, best);
    farout_sample_split(sample, best.delimiter);
    return best.delimiter;
}
