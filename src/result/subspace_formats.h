/* The content of a result of farout_subspaces, and the formats that only it has. */
#ifndef FAROUT_RESULT_SUBSPACE_FORMATS_H
#define FAROUT_RESULT_SUBSPACE_FORMATS_H

#include "clustering/subspace/subspaces.h"
#include "result/result.h"

struct subspace_content {
    struct subspaces found;
    int64_t *starts; /* each cluster's first entry, and then the number of entries */

    /* For each column that was used */
    size_t columns, *dims; /* its number in the input */
    struct texts names;    /* only for the page */

    double epsilon, radius; /* the radius is 0 unless it was given */
    int64_t tau, min_dims;
    bool uses_dbscan;
};

result_write_fn farout_subspaces_jsonl, farout_subspaces_json;
extern const struct page farout_subspaces_page;

#endif
