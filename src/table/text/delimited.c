/* The reader of delimited text. It cuts the stream into chunks of whole records, one lane at a
 * time, and the lanes parse them side by side. */
#include "base/numbers.h"
#include "table/format.h"
#include "table/text/chunk.h"

#include <inttypes.h>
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
    bool ended;
};

static farout_status start(struct reader *base, const uint8_t *wanted, size_t *lanes,
                           farout_error *error)
{
    struct delimited *reader = (struct delimited *)base;
    struct parsing *parsing = &reader->parsing;
    parsing->wanted = wanted;
    for (size_t c = 0; c < base->column_count; c++) {
        parsing->number_count += (wanted[c] & WANT_NUMBERS) != 0;
        parsing->text_count += (wanted[c] & WANT_TEXTS) != 0;
    }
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
    for (size_t i = 0; i < *lanes; i++)
        FAROUT_TRY(
            FAROUT_ALLOCATE(parsing->budget, reader->chunks[i].cells, base->column_count, error));
    return FAROUT_OK;
}

/* If the last line of [start, end) that is not empty holds totals, its start; otherwise `end`. */
static const char *before_totals(const struct delimited *reader, const char *start, const char *end)
{
    char delimiter = reader->parsing.dialect.delimiter;
    for (const char *line = end; line > start && reader->base.guessed;) {
        const char *feed = memrchr(start, '\n', (size_t)(line - 1 - start));
        line = feed ? feed + 1 : start;
        if (farout_line_is_empty(line, delimiter))
            continue;
        bool totals = farout_line_is_total(line, end, delimiter) &&
                      farout_records_end(start, line, delimiter) == line;
        return totals ? line : end;
    }
    return end;
}

/* Adds to the `*held` bytes of the chunk's text, and finds the end of its whole records. A line of
 * totals is held back, since it is a row only if more rows follow. */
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
    if (reader->ended)
        text[(*held)++] = '\n';
    farout_mend_line_ends(text, text + *held);
    const char *end =
        reader->ended ? text + *held
                      : farout_records_end(text, text + *held, reader->parsing.dialect.delimiter);
    chunk->size = (size_t)(before_totals(reader, text, end) - text);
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
    chunk->first_line = reader->line;
    chunk->lines = farout_count_lines(chunk->text.bytes, chunk->text.bytes + chunk->size);
    reader->line += (int64_t)chunk->lines;

    reader->rest_size = held - chunk->size;
    if (reader->ended && reader->rest_size > 0)
        farout_monitor_notice(reader->job->monitor,
                              "%s: skipped line %" PRId64 " as a row of totals",
                              reader->parsing.file, reader->line);
    FAROUT_TRY(farout_buffer_reserve(&reader->rest, budget, reader->rest_size, 0, error));
    memcpy(reader->rest.bytes, chunk->text.bytes + chunk->size, reader->rest_size);
    return FAROUT_OK;
}

static farout_status read_chunk(struct reader *base, size_t lane, struct batch *batch,
                                farout_error *error)
{
    struct delimited *reader = (struct delimited *)base;
    return farout_chunk_parse(&reader->parsing, &reader->chunks[lane], batch, error);
}

/* Below the last row they are harmless; above it, they bear on the row numbers. */
static void notice_bare_lines(const struct delimited *reader)
{
    int64_t bare = INT64_MAX, last_row = 0;
    for (size_t lane = 0; lane < reader->lanes; lane++) {
        const struct chunk *chunk = &reader->chunks[lane];
        bare = chunk->bare_line && chunk->bare_line < bare ? chunk->bare_line : bare;
        last_row = chunk->last_row_line > last_row ? chunk->last_row_line : last_row;
    }
    if (bare < last_row)
        farout_monitor_notice(reader->job->monitor,
                              "%s: lines of bare delimiters, such as line %" PRId64
                              ", count as blank lines and not as rows",
                              reader->parsing.file, bare);
}

static void close_delimited(struct reader *base)
{
    struct delimited *reader = (struct delimited *)base;
    notice_bare_lines(reader);
    for (size_t lane = 0; lane < reader->lanes; lane++) {
        const struct chunk *chunk = &reader->chunks[lane];
        farout_release(chunk->text.bytes);
        farout_release(chunk->numbers.bytes);
        farout_release(chunk->texts.bytes);
        farout_release(chunk->cells);
    }
    for (size_t c = 0; reader->own_columns && c < reader->parsing.dialect.width; c++)
        free((char *)reader->own_columns[c].name);
    farout_release(reader->own_columns);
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

static farout_status open_guessed(struct stream *stream, struct job *job, struct reader **result,
                                  farout_error *error)
{
    struct delimited *reader = new_delimited(stream, job, result);
    if (!reader)
        return FAROUT_FAIL_MEMORY(error);
    FAROUT_TRY(farout_stream_decode_text(stream, error));
    FAROUT_TRY(
        farout_dialect_guess(stream, job, &reader->parsing.dialect, &reader->own_columns, error));
    reader->base.guessed = true;
    describe(reader, reader->own_columns);
    return FAROUT_OK;
}

const struct format farout_delimited_format = {.name = "csv", .open = open_guessed};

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
                                .na = job->options->na,
                                .first_line = declared->first_line};
    reader->parsing.declared = true;
    describe(reader, declared->columns);
    return FAROUT_OK;
}
