/* A stream that compresses what is written to it into another. */
#ifndef FAROUT_IO_COMPRESS_H
#define FAROUT_IO_COMPRESS_H

#include "base/budget.h"

enum compression { COMPRESSION_NONE, COMPRESSION_GZIP, COMPRESSION_ZSTD };

/* fclose ends the compressed data, and leaves `to` open. Failures show in errno, as a file's do. */
farout_status farout_compress_open(enum compression compression, FILE *to, struct budget *budget,
                                   FILE **stream, farout_error *error);

#endif
