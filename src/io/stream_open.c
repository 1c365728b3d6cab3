/* Opens an input as a stream, through a gzip or zstd filter if it needs one. Both filters read any
 * number of members or frames in a row. */
#include "base/numbers.h"
#include "io/filter.h"

#include <stdlib.h>
#include <string.h>

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#define INPUT_BYTES (32 * KIB)

/* zstd's own limit on a window, 128 MiB, with room for its other buffers. Only `zstd --long` goes
 * beyond it, and such a window comes out of the budget. */
#define USUAL_ZSTD_BYTES (129 * MIB)

struct decompressor {
    z_stream gzip;
    ZSTD_DStream *zstd; /* NULL for gzip */
    bool inside;        /* part of the way through a member */
    struct budget *budget;
    size_t produced, charged;
};

/* One call of a library: `in` and `out` arrive as the room, and leave as what was used. */
struct step {
    const char *input;
    void *output;
    size_t in, out;
};

/* Returns NULL or what is wrong. */
static const char *step_gzip(struct decompressor *state, struct step *step)
{
    if (!state->inside && *step->input == 0) { /* padding, as tape tools add */
        *step = (struct step){.in = 1};
        return NULL;
    }
    z_stream *gzip = &state->gzip;
    gzip->next_in = (const Bytef *)step->input;
    gzip->avail_in = (uInt)step->in;
    gzip->next_out = step->output;
    gzip->avail_out = (uInt)step->out;
    int result = inflate(gzip, Z_NO_FLUSH);
    step->in -= gzip->avail_in;
    step->out -= gzip->avail_out;
    state->inside = result != Z_STREAM_END;
    if (result == Z_STREAM_END)
        result = inflateReset(gzip);
    if (result == Z_OK || result == Z_BUF_ERROR)
        return NULL;
    return gzip->msg ? gzip->msg : zError(result);
}

static const char *step_zstd(struct decompressor *state, struct step *step)
{
    ZSTD_inBuffer in = {step->input, step->in, 0};
    ZSTD_outBuffer out = {step->output, step->out, 0};
    size_t result = ZSTD_decompressStream(state->zstd, &out, &in);
    step->in = in.pos;
    step->out = out.pos;
    state->inside = result != 0;
    return ZSTD_isError(result) ? ZSTD_getErrorName(result) : NULL;
}

/* A window takes memory only as far as it has been filled, and may have half of the budget. */
static farout_status charge_window(struct decompressor *state, const char *name,
                                   farout_error *error)
{
    size_t window = ZSTD_sizeof_DStream(state->zstd), filled = min_size(window, state->produced);
    if (window <= USUAL_ZSTD_BYTES || filled <= state->charged)
        return FAROUT_OK;
    if (filled > farout_budget_limit(state->budget) / 2 ||
        farout_budget_charge(state->budget, filled - state->charged, error) != FAROUT_OK)
        return FAROUT_FAIL(error, FAROUT_ERROR_MEMORY,
                           "%s was compressed with a window of %zu MiB (zstd --long), which does "
                           "not fit in half of the memory budget; raise --memory, or pipe it in: "
                           "zstd -dc --long=31 FILE | farout COMMAND -",
                           name, window / MIB);
    state->charged = filled;
    return FAROUT_OK;
}

static farout_status pull(void *context, struct stream *inner, void *buffer, size_t size,
                          size_t *got, farout_error *error)
{
    struct decompressor *state = context;
    const char *name = farout_stream_name(inner), *kind = state->zstd ? "zstd" : "gzip";
    for (*got = 0; *got == 0;) {
        struct step step = {.output = buffer, .out = size};
        FAROUT_TRY(farout_stream_peek(inner, INPUT_BYTES, &step.input, &step.in, error));
        bool ended = step.in == 0;
        if (ended && !state->inside)
            break;
        const char *fault = state->zstd ? step_zstd(state, &step) : step_gzip(state, &step);
        if (fault)
            return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s: cannot undo its %s compression: %s",
                               name, kind, fault);
        if (ended && step.out == 0 && state->inside)
            return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s is truncated: its %s data ends early",
                               name, kind);
        farout_stream_skip(inner, step.in);
        *got = step.out;
    }
    state->produced += *got;
    return state->zstd ? charge_window(state, name, error) : FAROUT_OK;
}

static void free_decompressor(void *context)
{
    struct decompressor *state = context;
    if (state->zstd)
        ZSTD_freeDStream(state->zstd);
    else
        inflateEnd(&state->gzip);
    farout_budget_refund(state->budget, state->charged);
    free(state);
}

static bool starts_zstd(const char *head, size_t size)
{
    /* Parallel compressors begin with a skippable frame. */
    return size >= 4 && (memcmp(head, "\x28\xb5\x2f\xfd", 4) == 0 ||
                         ((head[0] & 0xf0) == 0x50 && memcmp(head + 1, "\x2a\x4d\x18", 3) == 0));
}

/* Adds the filter for the compression that the first bytes announce, if any. */
static farout_status add_decompressor(struct stream *stream, struct budget *budget,
                                      farout_error *error)
{
    static const struct filter filter = {pull, free_decompressor};
    const char *head;
    size_t size;
    FAROUT_TRY(farout_stream_peek(stream, 4, &head, &size, error));
    bool gzip = size >= 3 && memcmp(head, "\x1f\x8b\x08", 3) == 0;
    if (!gzip && !starts_zstd(head, size))
        return FAROUT_OK;

    struct decompressor *state = calloc(1, sizeof *state);
    if (state && !gzip)
        state->zstd = ZSTD_createDStream();
    if (!state || (gzip ? inflateInit2(&state->gzip, MAX_WBITS + 16) != Z_OK : !state->zstd)) {
        free(state);
        return FAROUT_FAIL_MEMORY(error);
    }
    state->budget = budget;
    if (state->zstd)
        ZSTD_DCtx_setParameter(state->zstd, ZSTD_d_windowLogMax,
                               ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
    return farout_stream_filter(stream, &filter, state, error);
}

/* ---- Opening ---- */

static farout_status open_stream(const char *path, const char *name, struct spill_buffer *recording,
                                 struct job *job, struct stream **stream, farout_error *error)
{
    farout_status status = farout_stream_open_raw(path, name, recording, job, stream, error);
    if (status == FAROUT_OK)
        status = add_decompressor(*stream, job->budget, error);
    if (status != FAROUT_OK) {
        farout_stream_close(*stream);
        *stream = NULL;
    }
    return status;
}

farout_status farout_stream_open(const char *path, struct job *job, struct stream **stream,
                                 farout_error *error)
{
    return farout_stream_open_as(path, farout_input_name(path), job, stream, error);
}

farout_status farout_stream_open_as(const char *path, const char *name, struct job *job,
                                    struct stream **stream, farout_error *error)
{
    return open_stream(path, name, NULL, job, stream, error);
}

farout_status farout_stream_open_recorded(const char *path, struct spill_buffer *recording,
                                          struct job *job, struct stream **stream,
                                          farout_error *error)
{
    return open_stream(path, farout_input_name(path), recording, job, stream, error);
}
