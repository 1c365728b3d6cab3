/* The formats layer turns bytes into typed batches. Choose a stream's format here, call its `open`,
 * and take batches from the reader, whose interface is in reader.h. */
#ifndef FAROUT_FORMATS_REGISTRY_H
#define FAROUT_FORMATS_REGISTRY_H

#include "formats/reader.h"

/* The format that --format names, or else the one that the stream's first bytes show. */
farout_status farout_format_choose(struct stream *stream, const char *name,
                                   const struct format **format, farout_error *error);

extern const struct format farout_delimited_format, farout_npy_format, farout_raw_format,
    farout_npz_format, farout_parquet_format, farout_arrow_format, farout_hdf5_format,
    farout_mat_format, farout_fits_format, farout_arff_format, farout_ipac_format;

/* A prepared store is only recognised here. It has no reader: the source opens it. */
extern const struct format farout_store_format;
#define STORE_MAGIC "\211FAROUT\n"

/* These follow the rules of a format's `open`. A build may lack the first two. */
farout_status farout_ecsv_open(struct stream *stream, struct job *job, struct reader **reader,
                               farout_error *error);
farout_status farout_votable_open(struct stream *stream, struct job *job, struct reader **reader,
                                  farout_error *error);
/* Reads a new stream of an input that farout_input_arrow made. */
farout_status farout_arrow_open_input(const farout_input *input, struct job *job,
                                      struct reader **reader, farout_error *error);

#endif
