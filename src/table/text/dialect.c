/* Guesses a text file's delimiter, notation, names and types, where the options do not give them.
 */
#include "table/columns.h"
#include "table/encoding.h"
#include "table/format.h"
#include "table/text/sample.h"

#include <inttypes.h>
#include <math.h>

enum cell_kind farout_dialect_cell(const struct dialect *dialect, struct text cell, double *value)
{
    enum cell_kind kind = farout_cell_parse(cell, dialect->notation, value);
    if (kind != CELL_WORD || !farout_list_has(dialect->na, cell))
        return kind;
    *value = NAN;
    return CELL_MISSING;
}

bool farout_dialect_hash_is_row(const struct dialect *dialect, const char *line, const char *end)
{
    if (dialect->hash_rows)
        return starts_like_a_label(line);
    struct text_field field;
    double value;
    const char *at = farout_field_read(line, end, dialect->delimiter, &field);
    struct text first = field.text;
    /* A spreadsheet's #N/A, #DIV/0! and #NAME? */
    bool fault = first.length > 3 && first.bytes[1] >= 'A' && first.bytes[1] <= 'Z' &&
                 (first.bytes[first.length - 1] == '!' || first.bytes[first.length - 1] == '?' ||
                  farout_text_is(first, "#n/a"));
    size_t fields = 1, numbers = 0;
    for (; !field.last; fields++) {
        at = farout_field_read(at, end, dialect->delimiter, &field);
        numbers += farout_dialect_cell(dialect, field.text, &value) == CELL_NUMBER;
    }
    if (fields != dialect->width && !(fields == dialect->width + 1 && field.text.length == 0))
        return false;
    return fault || (dialect->labelled && numbers > 0 && starts_like_a_label(line));
}

struct guess {
    struct text_sample sample;
    struct dialect *dialect;
    struct job *job;
    const char *file;
    int64_t first_line; /* of the sample */
    farout_error *error;
};

static int64_t line_at(const struct guess *guess, const char *at)
{
    return guess->first_line + (int64_t)farout_count_lines(guess->sample.start, at);
}

/* ---- Delimiter ---- */

/* Excel reads, and some programs write, a first line such as sep=; */
static char declared_delimiter(const struct text_sample *sample)
{
    const char *line = sample->start;
    bool declared = sample->end - line > 5 && farout_text_is((struct text){line, 4}, "sep=") &&
                    line[4] != '\n' && line[4] != '\r' && line[4] != '"' &&
                    farout_line_is_empty(line + 5, line[4]);
    return (char)(declared ? line[4] : 0);
}

static farout_status choose_delimiter(struct guess *guess)
{
    const farout_options *options = guess->job->options;
    struct text_sample *sample = &guess->sample;
    char delimiter = declared_delimiter(sample);
    if (delimiter) {
        sample->start = farout_line_end(sample->start, sample->end);
        guess->first_line++;
    }
    if (options->delimiter)
        delimiter = options->delimiter;
    else if (options->format && strcmp(options->format, "tsv") == 0)
        delimiter = '\t';
    if (!delimiter) {
        bool or_tabs;
        delimiter = farout_sample_find_delimiter(sample, &or_tabs);
        if (or_tabs && options->decimal == DECIMAL_GUESS)
            return FAROUT_FAIL(guess->error, FAROUT_ERROR_DATA,
                               "%s: its lines have both commas and tabs, and either may separate "
                               "the columns; give --delimiter tab or --delimiter comma",
                               guess->file);
        if (delimiter != ',' || options->decimal != DECIMAL_COMMA ||
            memchr(sample->start, '"', (size_t)(sample->end - sample->start))) {
            guess->dialect->delimiter = delimiter;
            return FAROUT_OK;
        }
        delimiter = or_tabs ? '\t' : NO_DELIMITER;
    }
    farout_sample_split(sample, delimiter);
    guess->dialect->delimiter = delimiter;
    return FAROUT_OK;
}

/* ---- Notation ---- */

/* Cells that are numbers in one notation only, and cells like 1,234 and 1.234 that are in both. */
struct evidence {
    size_t point, comma, open_commas, open_points;
    struct text comma_example, point_example;
};

static void weigh(struct evidence *evidence, struct text cell, char delimiter)
{
    bool has_comma = memchr(cell.bytes, ',', cell.length);
    if (!has_comma && !memchr(cell.bytes, '.', cell.length))
        return;
    double value;
    bool point = farout_cell_parse(cell, NOTATION_POINT, &value) == CELL_NUMBER;
    bool comma = farout_cell_parse(cell, NOTATION_COMMA, &value) == CELL_NUMBER;
    evidence->point += point && !comma;
    evidence->comma += comma && !point && (has_comma || delimiter == ';');
    evidence->open_commas += point && comma && has_comma;
    evidence->open_points += point && comma && !has_comma;
    struct text *example = has_comma ? &evidence->comma_example : &evidence->point_example;
    if (comma && !example->bytes)
        *example = cell;
}

static struct evidence gather_evidence(const struct text_sample *sample, char delimiter)
{
    struct evidence evidence = {0};
    for (size_t i = 0; i < sample->count; i++) {
        const struct sample_record *record = &sample->records[i];
        const char *at = record->start;
        for (size_t j = 0; j < record->fields && record->fields == sample->width; j++) {
            struct text_field field;
            at = farout_field_read(at, record->end, delimiter, &field);
            weigh(&evidence, field.text, delimiter);
        }
    }
    return evidence;
}

static void notice_reading(const struct guess *guess, struct text cell, const char *mark)
{
    farout_monitor_notice(guess->job->monitor,
                          "%s, line %" PRId64 ": '%s' is read with a %s; if that is wrong, give "
                          "--decimal comma",
                          guess->file, line_at(guess, cell.bytes), farout_excerpt(cell).text, mark);
}

static farout_status choose_notation(const struct guess *guess)
{
    struct dialect *dialect = guess->dialect;
    enum decimal_mark mark = guess->job->options->decimal;
    dialect->notation = mark == DECIMAL_COMMA ? NOTATION_COMMA : NOTATION_POINT;
    if (mark != DECIMAL_GUESS)
        return FAROUT_OK;

    char delimiter = dialect->delimiter;
    struct evidence seen = gather_evidence(&guess->sample, delimiter);
    bool commas_win = seen.comma > seen.point + (delimiter == ';' ? 0 : seen.open_points);
    /* In a single column, an unquoted comma may as well be the delimiter of a ragged table. */
    bool alone = delimiter == NO_DELIMITER && seen.comma_example.bytes;
    if (commas_win && !alone) {
        dialect->notation = NOTATION_COMMA;
    } else if (alone || (seen.point == 0 && seen.open_commas > 0 && delimiter != ',')) {
        if (seen.point == 0)
            return FAROUT_FAIL(guess->error, FAROUT_ERROR_DATA,
                               "%s, line %" PRId64 ": the comma in '%s' can be read in more than "
                               "one way; give --decimal comma, --decimal point or --delimiter",
                               guess->file, line_at(guess, seen.comma_example.bytes),
                               farout_excerpt(seen.comma_example).text);
    } else if (seen.point == 0) {
        if (seen.open_commas > 0 && seen.open_points == 0)
            notice_reading(guess, seen.comma_example, "thousands mark");
        if (seen.open_points > 0 && delimiter == ';')
            notice_reading(guess, seen.point_example, "decimal point");
        if (delimiter != ',') /* so that a later 1,234 is an error and not a guess */
            dialect->notation = NOTATION_PLAIN;
    }
    return FAROUT_OK;
}

/* ---- Columns ---- */

static farout_status read_names(const struct guess *guess, const struct heading *heading,
                                struct column *columns)
{
    struct dialect *dialect = guess->dialect;
    const char *at = heading->names, *end = guess->sample.end;
    if (at > guess->sample.start && at[-1] == '#')
        end = farout_line_end(at, end);
    struct text_field field = {0};
    for (size_t c = heading->row_labels; c < dialect->width && !field.last; c++) {
        at = farout_field_read(at, end, dialect->delimiter, &field);
        if (field.doubled)
            farout_field_undouble(&field);
        struct text name = farout_text_trim(field.text);
        if (name.length > 0 && !(columns[c].name = farout_text_copy(name)))
            return FAROUT_FAIL_MEMORY(guess->error);
    }
    /* A header settles whether an empty last column is one. */
    if (dialect->spare_column && !columns[dialect->width - 1].name)
        dialect->width--;
    dialect->spare_column = false;
    return FAROUT_OK;
}

/* A column with a word in it will never be used as numbers, so it need not be kept. */
static void guess_types(const struct guess *guess, size_t first_row, struct column *columns)
{
    struct dialect *dialect = guess->dialect;
    for (size_t c = 0; c < dialect->width; c++)
        columns[c].type = VALUE_FLOAT64;
    for (size_t i = first_row; i < guess->sample.count; i++) {
        const struct sample_record *record = &guess->sample.records[i];
        const char *at = record->start;
        for (size_t c = 0; c < dialect->width && c < record->fields; c++) {
            struct text_field field;
            double value;
            at = farout_field_read(at, record->end, dialect->delimiter, &field);
            if (farout_dialect_cell(dialect, field.text, &value) == CELL_WORD)
                columns[c].type = VALUE_TEXT;
        }
    }
    dialect->hash_rows = guess->sample.hash_rows;
    dialect->labelled = columns[0].type == VALUE_TEXT;
}

static farout_status work_out(struct guess *guess, struct stream *stream, struct column **columns)
{
    struct text_sample *sample = &guess->sample;
    struct dialect *dialect = guess->dialect;
    struct job *job = guess->job;
    FAROUT_TRY(farout_sample_take(stream, job, job->options->skip_lines, sample, guess->error));
    FAROUT_TRY(choose_delimiter(guess));
    if (sample->count == 0 && sample->whole)
        return FAROUT_OK;
    FAROUT_TRY(farout_check_column_count(guess->file, sample->width, guess->error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, *columns, sample->width, guess->error));
    dialect->width = sample->width;
    FAROUT_TRY(choose_notation(guess));

    struct heading heading;
    FAROUT_TRY(farout_heading_find(sample, job, guess->file, guess->first_line, dialect, &heading,
                                   guess->error));
    const char *rows =
        heading.first_row > 0 ? sample->records[heading.first_row - 1].end : sample->start;
    dialect->first_line = line_at(guess, rows);
    if (heading.names)
        FAROUT_TRY(read_names(guess, &heading, *columns));
    guess_types(guess, heading.first_row, *columns);

    const char *bytes; /* the copy may have one line feed more than the stream */
    size_t size = (size_t)(rows - sample->copy.bytes);
    FAROUT_TRY(farout_stream_peek(stream, size, &bytes, &size, guess->error));
    farout_stream_skip(stream, size);
    return FAROUT_OK;
}

farout_status farout_dialect_guess(struct stream *stream, struct job *job, struct dialect *dialect,
                                   struct column **columns, farout_error *error)
{
    *dialect = (struct dialect){.na = job->options->na};
    struct guess guess = {.dialect = dialect,
                          .job = job,
                          .file = farout_stream_name(stream),
                          .first_line = 1 + job->options->skip_lines,
                          .error = error};
    farout_status status = work_out(&guess, stream, columns);
    farout_release(guess.sample.copy.bytes);
    return status;
}
