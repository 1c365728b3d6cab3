/* What the formats of --emit share: which rows and columns to write, and the columns' types. */
#ifndef FAROUT_RESULT_EMIT_EMITTER_H
#define FAROUT_RESULT_EMIT_EMITTER_H

#include "base/pool.h"
#include "formats/arrow/arrow_module.h"
#include "io/compress.h"
#include "result/emit/listed.h"
#include "result/emit/reread.h"

struct emitted_column {
    size_t index; /* among the source's */
    const char *name;

    /* Set by farout_emitter_infer_types. These hold for all of the input, whichever rows are
     * written. */
    enum value_type type;
    size_t longest; /* the longest text, in characters */
    unsigned seen;  /* a set of types, as in formats/type_set.h */
    bool has_gaps;
    bool has_huge;         /* whole numbers that float64 would round */
    bool has_long_decimal; /* a decimal whose digits float64 may not give back */
};

enum { MOST_ADDED = MOST_ADDED_VALUES + 1 };

struct emitter {
    struct job *job;
    struct source *source;
    const struct emit_target *target;
    int64_t rows; /* to be written */
    bool named;   /* whether any column has a name of its own */

    /* The columns that `all` adds: the rules' values, and then any flag. Each has a name, a type
     * (int64, float64 or bool) and `has_gaps`. */
    struct emitted_column added[MOST_ADDED];
    size_t added_width;
    struct emitted_column *columns;
    size_t width;
    struct pool pool;
    struct rereader rereader;

    struct listed_rows listed;
    int64_t unscored;
    const struct scored_rows *scored;
    struct buffer choice; /* holds the arrays of the current batch's row_choice */
    struct buffer utf8;   /* the text of the last farout_cell_utf8 */
};

typedef farout_status emit_fn(struct emitter *emitter, farout_error *error);

struct emit_format {
    const char *extension; /* without the first dot, also its name */
    emit_fn *write;
    char delimiter;
    enum compression compression;
    enum arrow_container container;
};

emit_fn farout_emit_text, farout_emit_npy, farout_emit_arrow;

/* Whether all the rows are in record batches, which can go to Parquet or Arrow as they are. */
bool farout_source_is_arrow(const struct source *source);

/* ---- Rows (emitter.c) ---- */

/* Which rows of a batch are written. It is valid until the next batch. */
struct row_choice {
    const uint8_t *keep;
    /* For each added column, whether a row has a value, and that value. A flag is 0 or 1. */
    uint8_t *known[MOST_ADDED];
    union added_value *values[MOST_ADDED];
};

/* Batches must come in order, and only once. */
farout_status farout_emitter_choose_rows(struct emitter *emitter, const int64_t *rows, size_t count,
                                         struct row_choice *choice, farout_error *error);

/* Fails if a column is neither numbers nor text, unless the user has named it in --exclude. */
farout_status farout_emit_check_plain(const struct source *source, farout_error *error);

/* Lists the columns, for a format that has only numbers and text. */
farout_status farout_emitter_list_columns(struct emitter *emitter, farout_error *error);

/* Reads the listed columns once more. `wanted` is WANT_NUMBERS, WANT_TEXTS or both. */
farout_status farout_emitter_read(struct emitter *emitter, const char *phase, uint8_t wanted,
                                  input_batch_fn *visit, void *context, farout_error *error);

/* ---- Types (emit_types.c) ---- */

/* Gives each column a distinct name, and the narrowest type that holds it in all of the files. */
farout_status farout_emitter_infer_types(struct emitter *emitter, farout_error *error);

/* Writes one cell as a number of `type`. Returns false for a gap, and then writes NaN or 0. */
bool farout_cell_convert(const struct cells *cells, size_t row, enum value_type type, void *to);

/* The text of one cell in UTF-8. It lasts until the next call. */
farout_status farout_cell_utf8(struct emitter *emitter, const struct cells *cells, size_t row,
                               struct text *text, farout_error *error);

#endif
