/* Cheap upper bounds from anchors, which are the windows whose neighbours were searched for.
 *
 * If window j is near window i, then j + d is nearly as near to i + d, and overlaps it no more than
 * j does i. So an anchor's k neighbours, shifted, bound the scores of the windows on either side of
 * it. */
#ifndef FAROUT_OUTLIER_DISCORDS_ANCHORS_H
#define FAROUT_OUTLIER_DISCORDS_ANCHORS_H

#include "outlier/discords/profile.h"

struct anchors {
    const struct profile *profile;
    const struct series *reference;
    size_t count;
    int64_t *starts;    /* ascending */
    int64_t *neighbors; /* k for each: the nearest that it saw, or INT64_MAX */
    double *workspace;
    _Atomic int64_t pairs; /* compared so far */
};

/* The first two members must be set and the others zero. Close the anchors even if this fails. */
farout_status farout_anchors_open(struct anchors *anchors, size_t capacity, farout_error *error);
void farout_anchors_close(struct anchors *anchors);

/* Lowers the bounds of the undecided windows, from each anchor as far as the next on either
 * side. */
farout_status farout_anchors_propagate(struct anchors *anchors, farout_error *error);

#endif
