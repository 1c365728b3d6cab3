/* An Arrow type as a tree whose leaves are columns, and the decoding of arrays of that type. */
#ifndef FAROUT_FORMATS_ARROW_ARROW_FIELD_H
#define FAROUT_FORMATS_ARROW_ARROW_FIELD_H

#include "base/text/number.h"
#include "formats/arrow/arrow_abi.h"
#include "formats/arrow/pandas.h"
#include "formats/schema.h"

enum arrow_kind {
    KIND_OTHER,
    KIND_NULL,
    KIND_BITS,
    KIND_NUMBER,
    KIND_DECIMAL,
    KIND_STRING, /* or binary, which older writers use for text */
    KIND_STRING_VIEW,
    KIND_BYTES, /* of a fixed length */
    KIND_DATE,
    KIND_TIME,
    KIND_TIMESTAMP,
    /* The kinds that have children */
    KIND_STRUCT,
    KIND_DICTIONARY,
    KIND_FIXED_LIST,
    KIND_LIST,
    KIND_LIST_VIEW
};

struct arrow_field {
    const char *name;
    const char *format; /* as in struct column */
    enum arrow_kind kind;
    enum value_type stored; /* of the numbers, ticks, offsets or dictionary indices */
    size_t size;            /* the bytes of a decimal or of KIND_BYTES; the length of a list */
    int scale;              /* digits after the point of a decimal, or of a second */
    bool is_utc, is_uuid, is_ragged, is_period;
    struct period period;
    struct time_unit unit; /* of a duration */
    bool is_index;         /* of the data frame that was saved */

    struct arrow_field *children;
    size_t child_count;
    size_t columns; /* how many it expands to */
};

/* The format string of plain numbers or text. */
const char *farout_arrow_format_of(enum value_type type);
/* Sets what a format string tells of a field that starts zeroed. */
void farout_arrow_format_parse(const char *format, struct arrow_field *field);

/* Builds the tree in `schema`'s pool. */
farout_status farout_arrow_field_parse(const struct ArrowSchema *type, struct schema *schema,
                                       struct arrow_field *field, farout_error *error);

/* Whether the tree has a list whose length the type does not state. */
bool farout_arrow_field_needs_sample(const struct arrow_field *field);
/* Adds `count` positions of `array` to the sample. Such a list has a size only while it has the
 * same length throughout the sample. */
void farout_arrow_field_measure(struct arrow_field *field, const struct ArrowArray *array,
                                int64_t first, int64_t count);

/* Adds the field's columns to `schema`, and counts them in the tree. */
farout_status farout_arrow_field_expand(struct arrow_field *field, const char *name,
                                        struct schema *schema, farout_error *error);

/* Takes the next key or value of a schema's metadata. */
static inline struct text next_metadata_text(const char **cursor)
{
    int32_t length;
    memcpy(&length, *cursor, sizeof length);
    struct text text = {*cursor + sizeof length, (size_t)length};
    *cursor = text.bytes + length;
    return text;
}

/* ---- Access to one slot. A slot is a position plus the array's offset. ---- */

static inline bool arrow_bit(const void *bits, int64_t slot)
{
    return ((const uint8_t *)bits)[slot >> 3] >> (slot & 7) & 1;
}

static inline bool arrow_has_nulls(const struct ArrowArray *array)
{
    return array->null_count != 0 && array->n_buffers > 0 && array->buffers[0];
}

static inline bool arrow_is_null(const struct ArrowArray *array, int64_t slot)
{
    return arrow_has_nulls(array) && !arrow_bit(array->buffers[0], slot);
}

int64_t farout_arrow_integer(const void *integers, enum value_type type, int64_t slot);

/* Returns the length of a list, and gives the position in the child where it starts. */
int64_t farout_arrow_list(const struct arrow_field *field, const struct ArrowArray *array,
                          int64_t slot, int64_t *start);

/* The text of a leaf that is not KIND_NULL or KIND_BITS. It lies in the array or in `pool`. */
farout_status farout_arrow_text(const struct arrow_field *field, const struct ArrowArray *array,
                                int64_t slot, struct pool *pool, struct text *text,
                                farout_error *error);

/* Whether the field holds numbers, dates or times. */
bool farout_arrow_can_parse(const struct arrow_field *field);
/* Writes the value that the text spells, as such a field stores it, but a byte for a bit.
 * Gives CELL_WORD if the field's type does not hold it. */
enum cell_kind farout_arrow_parse(const struct arrow_field *field, struct text text,
                                  enum notation notation, void *to);

/* Correctly rounded. */
double farout_arrow_decimal(const struct arrow_field *field, const struct ArrowArray *array,
                            int64_t slot);

#endif
