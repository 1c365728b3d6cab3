/* The formats of this folder. */
#ifndef FAROUT_FORMATS_FORMATS_H
#define FAROUT_FORMATS_FORMATS_H

#include "formats/reader.h"

extern const struct format farout_parquet_format, farout_arrow_format;
extern const struct format farout_npz_format, farout_hdf5_format, farout_mat_format,
    farout_fits_format;
extern const struct format farout_ipac_format, farout_arff_format;

farout_status farout_ecsv_open(struct stream *stream, struct job *job, struct reader **reader,
                               farout_error *error);
farout_status farout_votable_open(struct stream *stream, struct job *job, struct reader **reader,
                                  farout_error *error);

#endif
