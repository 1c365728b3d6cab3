/* One of the arrays or tables in a file that can hold several, and the choice among them. */
#ifndef FAROUT_FORMATS_DATASET_H
#define FAROUT_FORMATS_DATASET_H

#include "base/pool.h"
#include "formats/values.h"

struct dataset {
    const char *name; /* a path has no leading slash */
    int64_t index;    /* the file's own number for it, which all its names share */
    int64_t rows;     /* -1 when unknown */
    size_t columns;
    bool is_table;       /* it has named columns, or more than one */
    bool is_auxiliary;   /* it serves another dataset, so only --dataset chooses it */
    bool is_label;       /* it holds strings, or the positions along a netCDF dimension */
    int64_t dimension;   /* identifies the unlimited netCDF dimension of its rows; otherwise 0 */
    const char *refusal; /* if it is not read: what it is, and the way out; otherwise NULL */
};

/* Starts as {.names = {budget}}. */
struct datasets {
    struct pool names;
    struct dataset *items;
    size_t count, capacity;
    bool numbered; /* users know them by index too, and write their names in any case */
};

/* The strings are copied. */
farout_status farout_datasets_add(struct datasets *datasets, const struct dataset *dataset,
                                  farout_error *error);
void farout_datasets_end(struct datasets *datasets);

/* Whether `choice`, a value of --dataset, names the dataset. */
bool farout_dataset_is(const struct dataset *dataset, bool numbered, struct text choice);

/* Puts in `chosen`, which has room for all, the datasets that make the table side by side: those
 * that `option` names, or if that is NULL the obvious ones. */
farout_status farout_datasets_choose(const struct datasets *datasets, const char *file,
                                     const char *option, const struct dataset **chosen,
                                     size_t *count, farout_error *error);

/* Says that `option` names none of them, or if it is NULL that one must be named, and lists
 * them. */
farout_status farout_datasets_refuse(const struct datasets *datasets, const char *file,
                                     const char *option, farout_error *error);

#endif
