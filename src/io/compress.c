/* gzip and zstd behind a FILE. Their settings are fixed, so the bytes never depend on the
 * budget. */
#include "io/compress.h"

#include "base/numbers.h"

#include <errno.h>
#include <stdbool.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

enum {
    GZIP_LEVEL = 3, /* three times as fast as the usual 6, and a few percent larger */
    GZIP_WINDOW_LOG = 15,
    GZIP_WRAPPER = 16,
    GZIP_MEMORY_LEVEL = 8,
    ZSTD_WINDOW_LOG = 17,
    ZSTD_TABLE_LOG = 15
};

/* What the libraries allocate with those settings, rounded up. */
#define GZIP_BYTES (272 * KIB)
#define ZSTD_BYTES (1152 * KIB)

struct compressor {
    FILE *to;
    struct budget *budget;
    size_t charged;
    ZSTD_CCtx *zstd; /* NULL for gzip */
    z_stream gzip;
    unsigned char out[32 * KIB];
};

static bool write_out(struct compressor *self, size_t size)
{
    return fwrite(self->out, 1, size, self->to) == size;
}

static bool compress_gzip(struct compressor *self, const char *bytes, size_t size, bool end)
{
    self->gzip.next_in = (const Bytef *)bytes;
    self->gzip.avail_in = (uInt)size;
    do {
        self->gzip.next_out = self->out;
        self->gzip.avail_out = sizeof self->out;
        deflate(&self->gzip, end ? Z_FINISH : Z_NO_FLUSH);
        if (!write_out(self, sizeof self->out - self->gzip.avail_out))
            return false;
    } while (self->gzip.avail_out == 0);
    return true;
}

static bool compress_zstd(struct compressor *self, const char *bytes, size_t size, bool end)
{
    ZSTD_inBuffer in = {bytes, size, 0};
    for (size_t left = 1; end ? left > 0 : in.pos < size;) {
        ZSTD_outBuffer out = {self->out, sizeof self->out, 0};
        left = ZSTD_compressStream2(self->zstd, &out, &in, end ? ZSTD_e_end : ZSTD_e_continue);
        errno = ENOMEM; /* the only way in which it fails */
        if (ZSTD_isError(left) || !write_out(self, out.pos))
            return false;
    }
    return true;
}

static ssize_t write_bytes(void *cookie, const char *bytes, size_t size)
{
    struct compressor *self = cookie;
    for (size_t done = 0, piece; done < size; done += piece) {
        piece = min_size(size - done, MIB);
        if (!(self->zstd ? compress_zstd : compress_gzip)(self, bytes + done, piece, false))
            return 0;
    }
    return (ssize_t)size;
}

static void free_compressor(struct compressor *self)
{
    ZSTD_freeCCtx(self->zstd);
    deflateEnd(&self->gzip);
    farout_budget_refund(self->budget, self->charged);
    farout_release(self);
}

static int finish(void *cookie)
{
    struct compressor *self = cookie;
    bool finished = (self->zstd ? compress_zstd : compress_gzip)(self, "", 0, true);
    int number = errno;
    free_compressor(self);
    errno = number;
    return finished ? 0 : EOF;
}

static bool start_zstd(struct compressor *self)
{
    self->zstd = ZSTD_createCCtx();
    if (!self->zstd)
        return false;
    ZSTD_CCtx_setParameter(self->zstd, ZSTD_c_windowLog, ZSTD_WINDOW_LOG);
    ZSTD_CCtx_setParameter(self->zstd, ZSTD_c_hashLog, ZSTD_TABLE_LOG);
    ZSTD_CCtx_setParameter(self->zstd, ZSTD_c_chainLog, ZSTD_TABLE_LOG);
    ZSTD_CCtx_setParameter(self->zstd, ZSTD_c_checksumFlag, 1);
    return true;
}

static farout_status start(struct compressor *self, bool zstd, FILE **stream, farout_error *error)
{
    size_t bytes = zstd ? ZSTD_BYTES : GZIP_BYTES;
    FAROUT_TRY(farout_budget_charge(self->budget, bytes, error));
    self->charged = bytes;
    bool started =
        zstd ? start_zstd(self)
             : deflateInit2(&self->gzip, GZIP_LEVEL, Z_DEFLATED, GZIP_WINDOW_LOG + GZIP_WRAPPER,
                            GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK;
    cookie_io_functions_t functions = {.write = write_bytes, .close = finish};
    *stream = started ? fopencookie(self, "w", functions) : NULL;
    return *stream ? FAROUT_OK : FAROUT_FAIL_MEMORY(error);
}

farout_status farout_compress_open(enum compression compression, FILE *to, struct budget *budget,
                                   FILE **stream, farout_error *error)
{
    struct compressor *self;
    FAROUT_TRY(FAROUT_ALLOCATE(budget, self, 1, error));
    self->to = to;
    self->budget = budget;
    farout_status status = start(self, compression == COMPRESSION_ZSTD, stream, error);
    if (status != FAROUT_OK)
        free_compressor(self);
    return status;
}
