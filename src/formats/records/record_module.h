/* What the modules around cfitsio, libhdf5 and libmatio offer: datasets whose rows are records of
 * one size. A module describes the fields and fetches the bytes; records.c decodes them. For a
 * fault in the file it returns FAROUT_ERROR_IO with the cause alone, and the caller adds the
 * name. */
#ifndef FAROUT_FORMATS_RECORDS_RECORD_MODULE_H
#define FAROUT_FORMATS_RECORDS_RECORD_MODULE_H

#include "formats/dataset.h"
#include "formats/reader.h"

enum field_kind {
    FIELD_OTHER,
    FIELD_NUMBER,  /* of `type` */
    FIELD_LOGICAL, /* the letter T or F; anything else is missing */
    FIELD_BIT,     /* packed from the highest bit of a byte down */
    FIELD_DIGITS,  /* a number of `type`, written as Fortran would */
    FIELD_CHARS,   /* padded with blanks, or ended by a NUL */
    FIELD_STRING   /* a pointer to a C string, or NULL, valid until the next read */
};

struct field {
    const char *name; /* NULL if it has none */
    enum field_kind kind;
    enum value_type type;
    bool swapped;
    size_t offset, size; /* in the record; the bytes of one element */
    size_t count;        /* of elements; 1 unless it is a vector */

    bool is_index; /* it labels the rows of the datasets beside it */
    struct time_unit unit;

    /* Of FIELD_NUMBER, the bytes of each element that stands for a gap, one after another.
     * Otherwise the text of a gap. It is empty if there is none. */
    struct text null;
    bool has_range; /* a stored number outside the next two is missing */
    double lowest, highest;
    double scale, zero; /* the value is `zero` plus `scale` times what is stored */
};

/* Receives what a module finds. Strings last only for the call. */
typedef farout_status dataset_fn(void *context, const struct dataset *dataset, farout_error *error);
typedef farout_status field_fn(void *context, const struct field *field, farout_error *error);

struct record_source {
    void *handle;
    size_t record_size;
    size_t held_bytes;   /* what the library keeps in memory while it reads */
    int64_t offset;      /* where the file holds the records exactly as they are read, or -1 */
    int64_t absent_rows; /* the last of the dataset's rows, which are not stored and so are gaps */
    bool is_unwritten;   /* it declares a great many values, and stores next to none */
};

struct record_module {
    bool numbered; /* see struct datasets */

    /* Tries to keep no more than `memory` of the file's metadata. */
    farout_status (*open)(const char *path, size_t memory, void **file, farout_error *error);
    void (*close)(void *file);
    farout_status (*list)(void *file, dataset_fn *found, void *context, farout_error *error);

    /* Tries to hold no more than `memory`. If it sets `source->handle`, the caller drops that, even
     * after a failure. */
    farout_status (*describe)(void *file, const struct dataset *dataset, size_t memory,
                              field_fn *found, void *context, struct record_source *source,
                              farout_error *error);
    /* `records` must last until the next read or the drop. */
    farout_status (*read)(void *handle, int64_t first, size_t count, void *records,
                          farout_error *error);
    void (*drop)(void *handle);
};

#endif
