/* A batch that is filled cell by cell, for formats that are parsed one row after another. */
#ifndef FAROUT_FORMATS_BATCH_BUILDER_H
#define FAROUT_FORMATS_BATCH_BUILDER_H

#include "formats/schema.h"

/* Every wanted cell of a row must be put; then the caller adds one to `rows`. */
struct batch_builder {
    const struct column *columns;
    size_t column_count;
    const uint8_t *wanted;
    size_t rows, capacity;

    struct cells *cells;
    double **values;
    struct text **texts;
    struct pool copies; /* of the batch's texts */
    size_t copy_limit;
    const char *na; /* the value of --na */
};

/* The builder's arrays go in the schema's pool. */
farout_status farout_builder_start(struct batch_builder *builder, struct schema *schema,
                                   const uint8_t *wanted, const struct job *job,
                                   farout_error *error);
/* Begins the next batch. Also call it last, to release the texts. */
void farout_builder_clear(struct batch_builder *builder);

static inline bool builder_is_full(const struct batch_builder *builder)
{
    return builder->rows == builder->capacity || builder->copies.bytes > builder->copy_limit;
}

/* These ignore a column that is not wanted. `text` is copied. */

void farout_builder_put_missing(struct batch_builder *builder, size_t column);
farout_status farout_builder_put(struct batch_builder *builder, size_t column, double value,
                                 struct text text, farout_error *error);
/* Reads `text` as the column's type. What is no number of that type is noted as a word. */
farout_status farout_builder_parse(struct batch_builder *builder, size_t column, struct text text,
                                   int64_t line, farout_error *error);

/* Reads a cell of a column whose type is declared, rounding it to that type. Gives NaN for a
 * missing value, and returns false if the type has no such value. */
bool farout_declared_parse(struct text text, enum value_type type, double *value);

#endif
