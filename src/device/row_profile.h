/* What a sample of the rows shows: which filter suits them, and how well cells will prune them. */
#ifndef FAROUT_DEVICE_ROW_PROFILE_H
#define FAROUT_DEVICE_ROW_PROFILE_H

#include "base/rows.h"
#include "job/job.h"
#include "metric/int8_filter.h"

enum { PROFILE_ROWS = 128 };

/* Some rows from all over the data, and working space. */
struct profile_sample {
    struct table_shape shape; /* of all the rows */
    bool has_directions;
    size_t count;
    const void *values;
    float *points; /* for `count` rows */
    double *centre;
};

/* All zeros if there was no sample. */
struct row_profile {
    bool is_diffuse; /* neighbours are not much nearer than other rows, so cells prune little */
    bool suits_int8;
    bool has_directions; /* the rows may be had as float32, before they are scaled to length 1 */
    struct int8_frame frame; /* around the sample's `centre` */
};

/* Whether a profile could change the filter or the device. */
bool farout_profile_matters(const struct job *job, const struct table_shape *shape, size_t k);

struct row_profile farout_profile_of(const struct job *job, const struct profile_sample *sample,
                                     size_t k);

#endif
