/* Any result, as the writers see it: named columns, and rows that are read in order. */
#ifndef FAROUT_RESULT_FRAME_H
#define FAROUT_RESULT_FRAME_H

#include "base/error.h"
#include "base/text/text.h"

enum field_type { FIELD_INTEGER, FIELD_REAL, FIELD_TEXT };

struct field {
    const char *name;
    enum field_type type;
};

/* The member that the field's type names. */
union datum {
    int64_t integer;
    double real;
    struct {
        const char *text; /* any bytes, not terminated */
        size_t length;
    };
};

static inline union datum text_datum(const char *text)
{
    return (union datum){.text = text, .length = strlen(text)};
}

static inline struct text datum_text(union datum datum)
{
    return (struct text){datum.text, datum.length};
}

/* Stored as the `integer` of an integer or a real field, this leaves a blank in the aligned
 * table. */
#define NO_NUMBER INT64_MAX

enum { MOST_ENTRIES = 256, MOST_FIELDS = 4 };

struct frame {
    int64_t rows;
    size_t width;
    const struct field *fields;
    /* Fills `width` data, valid until the next call. `row` is 0 or follows the last one. */
    farout_status (*read)(void *context, int64_t row, union datum *data, farout_error *error);
    void *context;
    /* May be set if there are only numbers, in up to MOST_FIELDS fields. Fills `width` data for
     * each of up to MOST_ENTRIES rows, in any order and from any number of threads. */
    farout_status (*read_many)(void *context, int64_t first, size_t count, union datum *data,
                               farout_error *error);
};

#endif
