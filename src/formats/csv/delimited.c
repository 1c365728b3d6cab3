/* The reader of delimited text. It cuts the stream into chunks of whole records, one lane at a
 * time. The lanes parse them side by side, and then take turns to look for totals. */
#include "formats/csv/delimited.h"

#include "base/numbers.h"
#include "formats/csv/chunk.h"
#include "formats/csv/shape.h"
#include "formats/registry.h"
#include "job/settings/format.h"
#include "job/settings/series.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

#define LARGEST_CHUNK (256 * KIB)
#define SMALLEST_CHUNK KIB

/* A byte of text can become this many of numbers and texts, though it seldom does. */
enum { EXPANSION = 32 };

struct delimited {
    struct reader base;
    struct stream *stream;
    struct job *job;
    struct parsing parsing;
    struct column *own_columns;

    struct chunk *chunks; /* one for each lane */
    size_t lanes, chunk_bytes;
    struct buffer rest; /* what followed the last chunk's last whole record */
    size_t rest_size;
    int64_t line; /* of the next chunk */
    size_t claims;
    bool ended;

    pthread_mutex_t lock; /* guards the members below */
    pthread_cond_t order_advanced;
    size_t next_in_order; /* the chunk whose rows are to be added up next */
    struct totals totals;
    int64_t first_row_line;
    bool failed;              /* a chunk so far could not be parsed, so the sums are incomplete */
    bool used_other_notation; /* a chunk so far has had a cell in the other notation */
    struct text_findings findings;
};

/* The summed columns do not depend on `wanted`, so every reading skips the same lines of totals. */
static farout_status choose_columns(struct delimited *reader, const uint8_t *wanted,
                                    farout_error *error)
{
    struct parsing *parsing = &reader->parsing;
    struct totals *totals = &reader->totals;
    FAROUT_TRY(FAROUT_ALLOCATE(parsing->budget, parsing->parsed, parsing->dialect.width, error));
    if (!parsing->declared)
        farout_totals_start(totals, &parsing->dialect);
    parsing->wanted = wanted;
    for (size_t c = 0, summed = 0; c < parsing->dialect.width; c++) {
        parsing->parsed[c] = wanted[c];
        if (summed < totals->count && totals->columns[summed] == c) {
            parsing->parsed[c] |= WANT_NUMBERS;
            totals->slots[summed++] = parsing->number_count;
        }
        parsing->number_count += (parsing->parsed[c] & WANT_NUMBERS) != 0;
        parsing->text_count += (wanted[c] & WANT_TEXTS) != 0;
    }
    return FAROUT_OK;
}

static farout_status start(struct reader *base, const uint8_t *wanted, size_t *lanes,
                           farout_error *error)
{
    struct delimited *reader = (struct delimited *)base;
    struct parsing *parsing = &reader->parsing;
    if (!parsing->declared)
        parsing->dialect.notation = base->decimal_comma ? NOTATION_COMMA : NOTATION_POINT;
    parsing->first_is_used = (wanted[0] & WANT_NUMBERS) && !base->first_is_unused;
    FAROUT_TRY(choose_columns(reader, wanted, error));
    /* A lane needs room for a row at least, and a small file is not worth a second thread. */
    size_t share = farout_budget_limit(parsing->budget) / 4;
    size_t least =
        base->column_count * (sizeof(struct cells) + EXPANSION) + SMALLEST_CHUNK * EXPANSION;
    size_t size = (size_t)farout_stream_size(reader->stream); /* SIZE_MAX when unknown */
    *lanes = clamp_size(min_size(share / least, size / LARGEST_CHUNK), 1, reader->job->threads);
    reader->chunk_bytes =
        clamp_size(min_size(share / *lanes / EXPANSION, size / 2), SMALLEST_CHUNK, LARGEST_CHUNK);

    FAROUT_TRY(FAROUT_ALLOCATE(parsing->budget, reader->chunks, *lanes, error));
    reader->lanes = *lanes;
    for (struct chunk *chunk = reader->chunks; chunk < reader->chunks + *lanes; chunk++) {
        FAROUT_TRY(FAROUT_ALLOCATE(parsing->budget, chunk->cells, base->column_count, error));
        FAROUT_TRY(FAROUT_ALLOCATE(parsing->budget, chunk->states, base->column_count, error));
        farout_chunk_start(parsing, chunk);
    }
    return FAROUT_OK;
}

/* ---- Cutting ---- */

static bool is_empty_or_comment(const struct parsing *parsing, const char *line, const char *end)
{
    char delimiter = parsing->dialect.delimiter;
    if (starts_with_hash(line, delimiter))
        return farout_hash_line(&parsing->dialect, line, end) == HASH_COMMENT;
    return farout_line_is_empty(line, delimiter) && !farout_line_has_delimiter(line, delimiter);
}

/* Where a chunk of [start, end) may end. In a series that is after a row, since empty lines are
 * gaps only if another row follows. */
static const char *find_cut(const struct parsing *parsing, const char *start, const char *end)
{
    end -= min_size((size_t)(end - start), LOOKAHEAD_BYTES);
    for (;;) {
        const char *cut = end = farout_records_end(start, end, parsing->dialect.delimiter);
        while (parsing->series && end > start &&
               is_empty_or_comment(parsing, farout_last_line(start, end), end))
            end = farout_last_line(start, end);
        if (end == cut)
            return cut;
    }
}

/* Adds to the `*held` bytes of the chunk's text, and finds the end of its whole records. */
static farout_status extend(struct delimited *reader, struct chunk *chunk, size_t *held,
                            farout_error *error)
{
    size_t wanted = max_size(reader->chunk_bytes, *held), got;
    wanted = min_size(wanted, MAX_LINE_BYTES + 1 - *held);
    FAROUT_TRY(
        farout_buffer_reserve(&chunk->text, reader->job->budget, *held + wanted + 1, *held, error));
    char *text = chunk->text.bytes;
    FAROUT_TRY(farout_stream_read(reader->stream, text + *held, wanted, &got, error));
    *held += got;
    reader->ended = got < wanted;
    if (reader->ended && *held > 0 && text[*held - 1] != '\n')
        text[(*held)++] = '\n';
    farout_normalize_line_ends(text, text + *held);
    chunk->size =
        reader->ended ? *held : (size_t)(find_cut(&reader->parsing, text, text + *held) - text);
    return FAROUT_OK;
}

static farout_status claim(struct reader *base, size_t lane, bool *found, farout_error *error)
{
    struct delimited *reader = (struct delimited *)base;
    struct chunk *chunk = &reader->chunks[lane];
    struct budget *budget = reader->job->budget;
    *found = !reader->ended;
    if (reader->ended)
        return FAROUT_OK;

    size_t held = reader->rest_size;
    FAROUT_TRY(
        farout_buffer_reserve(&chunk->text, budget, held + reader->chunk_bytes + 1, 0, error));
    if (held > 0)
        memcpy(chunk->text.bytes, reader->rest.bytes, held);
    for (chunk->size = 0; chunk->size == 0 && !reader->ended;) {
        farout_status status =
            held > MAX_LINE_BYTES ? FAROUT_ERROR_DATA : extend(reader, chunk, &held, error);
        if (held > MAX_LINE_BYTES && status != FAROUT_OK)
            return FAROUT_FAIL(error, status,
                               "%s, line %" PRId64
                               " exceeds the limit of %zu MiB, or opens a quote "
                               "that is never closed",
                               reader->parsing.file, reader->line, MAX_LINE_BYTES / MIB);
        if (status == FAROUT_ERROR_MEMORY && held > LARGEST_CHUNK / 16)
            return FAROUT_FAIL(error, status,
                               "%s, line %" PRId64 " is too long for the memory budget, or opens a "
                               "quote that is never closed; see --memory",
                               reader->parsing.file, reader->line);
        FAROUT_TRY(status);
    }
    chunk->held = held;
    chunk->is_last = reader->ended;
    chunk->number = reader->claims++;
    chunk->first_line = reader->line;
    chunk->lines = farout_count_lines(chunk->text.bytes, chunk->text.bytes + chunk->size);
    reader->line += (int64_t)chunk->lines;

    reader->rest_size = held - chunk->size;
    FAROUT_TRY(farout_buffer_reserve(&reader->rest, budget, reader->rest_size, 0, error));
    memcpy(reader->rest.bytes, chunk->text.bytes + chunk->size, reader->rest_size);
    return FAROUT_OK;
}

/* ---- Reading ---- */

static farout_status try_row(struct delimited *reader, struct chunk *chunk, size_t index,
                             farout_error *error)
{
    uint32_t start = ((const uint32_t *)chunk->starts.bytes)[index], offset = start & ~ENDS_BLOCK;
    if (start & GAP_ROW)
        return FAROUT_OK;
    const char *text = chunk->text.bytes;
    struct totals_row row = {(const double *)chunk->numbers.bytes +
                                 index * reader->parsing.number_count,
                             text + offset, text + chunk->size, start & ENDS_BLOCK};
    if (!reader->totals.has_first)
        reader->first_row_line = chunk->first_line + (int64_t)farout_count_lines(text, row.record);
    enum row_verdict verdict = farout_totals_take(&reader->totals, row);
    struct line_tally *called = &reader->findings.called_total;
    if (verdict == ROW_ONLY_CALLED_TOTAL && called->count == 0)
        tally_line(called, chunk->first_line + (int64_t)farout_count_lines(text, row.record));
    return verdict == ROW_TOTALS ? farout_chunk_list_totals(&reader->parsing, chunk, offset, error)
                                 : FAROUT_OK;
}

static farout_status find_totals(struct delimited *reader, struct chunk *chunk, farout_error *error)
{
    const uint32_t *starts = (const uint32_t *)chunk->starts.bytes;
    size_t width = reader->parsing.number_count;
    for (size_t row = 0; reader->totals.count > 0 && row < chunk->rows; row++) {
        if (!farout_totals_checks_each_row(&reader->totals)) {
            size_t first = row;
            while (row < chunk->rows && starts[row] < ENDS_BLOCK)
                row++;
            farout_totals_add(&reader->totals, (const double *)chunk->numbers.bytes + first * width,
                              row - first, width);
        }
        if (row < chunk->rows)
            FAROUT_TRY(try_row(reader, chunk, row, error));
    }
    return FAROUT_OK;
}

/* Only the end of a long file shows whether its first row was rightly kept or skipped. Sums in the
 * wrong notation show nothing, and the file is then read again. */
static farout_status check_first_row(const struct delimited *reader, farout_error *error)
{
    const struct totals *totals = &reader->totals;
    if (!totals->has_first || reader->used_other_notation ||
        totals->skips_first == farout_totals_first_is_sum(totals))
        return FAROUT_OK;
    return FAROUT_FAIL(
        error, FAROUT_ERROR_DATA, "%s, line %" PRId64 " %s", reader->parsing.file,
        reader->first_row_line,
        totals->skips_first
            ? "looks like totals, but is not the sum of the rows below it; delete "
              "the line, or if it is a row, give it another label"
            : "is the sum of the rows below it, so it is a line of totals; delete it");
}

/* Looks for totals in the file's order of chunks. A chunk that failed must pass through here too,
 * or the next would wait for ever. */
static farout_status finish_in_order(struct delimited *reader, struct chunk *chunk,
                                     farout_status status, farout_error *error)
{
    pthread_mutex_lock(&reader->lock);
    while (reader->next_in_order != chunk->number)
        pthread_cond_wait(&reader->order_advanced, &reader->lock);
    if (status == FAROUT_OK)
        status = find_totals(reader, chunk, error);
    reader->used_other_notation |= chunk->findings.used_other_notation;
    reader->failed |= status != FAROUT_OK;
    if (chunk->is_last && !reader->failed)
        status = check_first_row(reader, error);
    if (status == FAROUT_OK && chunk->totals_count > 0)
        status = farout_chunk_parse(&reader->parsing, chunk, error);
    for (size_t kind = 0; kind < SKIP_KINDS; kind++)
        tally_add(&reader->findings.skipped[kind], chunk->skipped[kind]);
    reader->next_in_order++;
    pthread_cond_broadcast(&reader->order_advanced);
    pthread_mutex_unlock(&reader->lock);
    return status;
}

static farout_status read_chunk(struct reader *base, size_t lane, struct batch *batch,
                                farout_error *error)
{
    struct delimited *reader = (struct delimited *)base;
    struct chunk *chunk = &reader->chunks[lane];
    chunk->totals_count = 0;
    FAROUT_TRY(
        finish_in_order(reader, chunk, farout_chunk_parse(&reader->parsing, chunk, error), error));
    *batch = farout_chunk_finish(&reader->parsing, chunk);
    return FAROUT_OK;
}

/* ---- Findings ---- */

bool farout_delimited_note_marks(struct reader *reader, bool notes_marks)
{
    struct parsing *parsing = &((struct delimited *)reader)->parsing;
    parsing->first_reading = true;
    parsing->notes_marks = notes_marks;
    return parsing->dialect.notation_known;
}

static unsigned circumstance_of(char delimiter)
{
    return delimiter == ','            ? READ_COMMA_DELIMITED
           : delimiter == ';'          ? READ_SEMICOLON_DELIMITED
           : delimiter == BLANKS       ? READ_BLANK_DELIMITED
           : delimiter == NO_DELIMITER ? READ_SINGLE_COLUMN
                                       : READ_OTHERWISE_DELIMITED;
}

struct text_findings farout_delimited_findings(const struct reader *reader)
{
    const struct delimited *self = (const struct delimited *)reader;
    struct text_findings findings = self->findings;
    findings.circumstances = circumstance_of(reader->delimiter);
    for (const struct chunk *chunk = self->chunks; chunk < self->chunks + self->lanes; chunk++) {
        if (chunk->findings.used_other_notation)
            findings.circumstances |= READ_WITH_POINT | READ_WITH_COMMA;
        for (size_t kind = 0; kind < EXAMPLE_KINDS; kind++) {
            farout_example_keep(&findings.examples[kind], chunk->findings.examples[kind]);
            if (findings.examples[kind].place.count > 0)
                findings.circumstances |= reader->decimal_comma ? READ_WITH_COMMA : READ_WITH_POINT;
        }
    }
    return findings;
}

uint8_t farout_delimited_marks(const struct reader *reader, size_t column)
{
    const struct delimited *self = (const struct delimited *)reader;
    uint8_t marks = 0;
    for (size_t lane = 0; lane < self->lanes; lane++)
        marks |= self->chunks[lane].states[column].marks;
    return marks;
}

/* ---- Opening and closing ---- */

static void close_delimited(struct reader *base)
{
    struct delimited *reader = (struct delimited *)base;
    for (size_t lane = 0; lane < reader->lanes; lane++) {
        const struct chunk *chunk = &reader->chunks[lane];
        farout_release(chunk->text.bytes);
        farout_release(chunk->numbers.bytes);
        farout_release(chunk->texts.bytes);
        farout_release(chunk->starts.bytes);
        farout_release(chunk->totals.bytes);
        farout_release(chunk->cells);
        farout_release(chunk->states);
    }
    for (size_t c = 0; reader->own_columns && c < reader->parsing.dialect.width; c++)
        free((char *)reader->own_columns[c].name);
    farout_release(reader->own_columns);
    farout_release(reader->parsing.dialect.numeric);
    farout_release(reader->parsing.dialect.addresses);
    farout_release(reader->parsing.parsed);
    farout_release(reader->chunks);
    farout_release(reader->rest.bytes);
    free(reader);
}

static struct delimited *new_delimited(struct stream *stream, struct job *job,
                                       struct reader **result)
{
    static const struct reader_methods methods = {start, claim, read_chunk, close_delimited};
    struct delimited *reader = malloc(sizeof *reader);
    if (!reader)
        return NULL;
    *reader =
        (struct delimited){.base.methods = &methods,
                           .stream = stream,
                           .job = job,
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .order_advanced = PTHREAD_COND_INITIALIZER,
                           .parsing = {.file = farout_stream_name(stream), .budget = job->budget}};
    *result = &reader->base;
    return reader;
}

static void describe(struct delimited *reader, const struct column *columns)
{
    const struct dialect *dialect = &reader->parsing.dialect;
    reader->base.columns = reader->parsing.columns = columns;
    reader->base.column_count = dialect->width;
    reader->base.spare_column = dialect->spare_column;
    reader->base.delimiter = dialect->delimiter;
    reader->base.decimal_comma = dialect->notation == NOTATION_COMMA;
    reader->base.rows = dialect->width > 0 ? -1 : 0;
    reader->line = dialect->first_line;
}

static farout_status open_sniffed(struct stream *stream, struct job *job, struct reader **result,
                                  farout_error *error)
{
    struct delimited *reader = new_delimited(stream, job, result);
    if (!reader)
        return FAROUT_FAIL_MEMORY(error);
    FAROUT_TRY(farout_stream_decode_text(stream, error));
    FAROUT_TRY(
        farout_dialect_sniff(stream, job, &reader->parsing.dialect, &reader->own_columns, error));
    reader->base.guessed = true;
    reader->parsing.series = job->series->window > 0;
    memcpy(reader->findings.skipped, reader->parsing.dialect.skipped,
           sizeof reader->findings.skipped);
    describe(reader, reader->own_columns);
    return FAROUT_OK;
}

const struct format farout_delimited_format = {.name = "csv", .open = open_sniffed};

farout_status farout_delimited_open_declared(struct stream *stream, struct job *job,
                                             const struct declared_text *declared,
                                             struct reader **result, farout_error *error)
{
    struct delimited *reader = new_delimited(stream, job, result);
    if (!reader)
        return FAROUT_FAIL_MEMORY(error);
    struct dialect *dialect = &reader->parsing.dialect;
    *dialect = (struct dialect){.delimiter = declared->delimiter,
                                .width = declared->column_count,
                                .na = job->format->na,
                                .first_line = declared->first_line};
    reader->parsing.declared = true;
    describe(reader, declared->columns);
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, dialect->numeric, dialect->width, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, dialect->addresses, dialect->width, error));
    for (size_t c = 0; c < dialect->width; c++)
        dialect->numeric[c] = is_numeric(declared->columns[c].type);
    return FAROUT_OK;
}
