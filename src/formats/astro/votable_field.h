/* The fields of a VOTable, and the decoding of their values from text and from bytes. */
#ifndef FAROUT_FORMATS_ASTRO_VOTABLE_FIELD_H
#define FAROUT_FORMATS_ASTRO_VOTABLE_FIELD_H

#include "formats/batch_builder.h"

enum primitive {
    PRIMITIVE_NUMBER,
    PRIMITIVE_BOOLEAN,
    PRIMITIVE_BIT,
    PRIMITIVE_CHAR,
    PRIMITIVE_WIDE
};

struct votable_field {
    const char *name;
    enum primitive primitive;
    enum value_type type; /* of its columns */
    size_t size;          /* the bytes of one primitive */
    size_t count;         /* of primitives; in a variable array, for each step of the last axis */
    bool is_variable;
    size_t first, columns; /* the columns that it gives */

    const char *null; /* the text that stands for a missing value, or NULL */
    double null_value;
};

/* Fills `field` from the attributes of a FIELD element, which may be NULL, and adds its columns. */
farout_status farout_votable_field_declare(struct votable_field *field, const char *name,
                                           const char *datatype, const char *arraysize,
                                           struct schema *schema, farout_error *error);
farout_status farout_votable_field_set_null(struct votable_field *field, const char *null,
                                            struct schema *schema, farout_error *error);

/* Puts the content of a TD element in the builder. `file` and `line` are for messages. */
farout_status farout_votable_put_text(const struct votable_field *field, struct text text,
                                      const char *file, int64_t line, struct batch_builder *builder,
                                      farout_error *error);

/* The rows of a BINARY or BINARY2 element. Starts as {budget}. */
struct votable_binary {
    struct budget *budget;
    bool has_null_flags;
    /* The length of a variable array counts its primitives, as the standard says. astropy counts
     * the steps along the last axis instead, which differs for an arraysize such as 2x*. */
    bool counts_slices;
    struct buffer bytes, text; /* release the `bytes` of both at the end */
    size_t taken;              /* of `bytes` */
    uint32_t bits;             /* decoded but not yet a whole byte */
    int bit_count;
};

/* Adds a piece of base64. Fails with FAROUT_ERROR_DATA, and no message, if it is not that. */
farout_status farout_votable_binary_add(struct votable_binary *binary, struct text base64,
                                        farout_error *error);

/* The bytes that the next row takes, or as many as it is known to need so far. */
size_t farout_votable_binary_needs(const struct votable_binary *binary,
                                   const struct votable_field *fields, size_t count);
/* Moves the next row, all of which must be there, to the builder. */
farout_status farout_votable_binary_take(struct votable_binary *binary,
                                         const struct votable_field *fields, size_t count,
                                         struct batch_builder *builder, farout_error *error);

#endif
