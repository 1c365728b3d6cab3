/* The options of Mapper and of subspace clustering. One with no fixed default is 0 when not
 * given. */
#ifndef FAROUT_JOB_SETTINGS_CLUSTERING_H
#define FAROUT_JOB_SETTINGS_CLUSTERING_H

#include <stdbool.h>
#include <stdint.h>

enum cover_kind { COVER_UNIFORM, COVER_EQUAL_COUNT };
enum subspace_method { METHOD_PAIRS, METHOD_SIGNATURES };

struct clustering_settings {
    double epsilon;

    /* Mapper */
    char *lens;
    enum cover_kind cover;
    int64_t intervals, min_points;
    double overlap;

    /* Subspaces */
    int64_t tau, min_dims;
    enum subspace_method method;
    bool no_dbscan;
    double dbscan_radius, max_work, max_units;
};

#endif
