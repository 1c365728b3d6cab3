/* What the formats of --emit share: which rows and columns to write, and the columns' types. */
#ifndef FAROUT_RESULT_EMIT_EMITTER_H
#define FAROUT_RESULT_EMIT_EMITTER_H

#include "formats/arena.h"
#include "io/compress.h"
#include "io/spill/sorter.h"
#include "result/emit/emit.h"
#include "result/emit/reread.h"
#include "result/emit/scored.h"

struct emitted_column {
    size_t index; /* among the source's */
    const char *name;

    /* Set by farout_emission_survey. They hold for all of the input, whichever rows are written. */
    enum value_type type;
    size_t longest;          /* text, in characters */
    bool has_gaps, has_huge; /* the latter are whole numbers that float64 would round */
    bool has_huge_integer;   /* one of those is an integer in its file */
    bool typed, has_negatives;
};

enum { OUTLIERS_AHEAD = 256 };

struct emission {
    struct job *job;
    struct source *source;
    const struct emit_target *target;
    int64_t rows; /* to be written */
    bool named;   /* whether any column has a name of its own */

    /* With `all`, the names of the columns for the score and the verdict; otherwise NULL. */
    const char *added[2];
    struct emitted_column *columns;
    size_t width;
    struct arena arena;
    struct replay replay;

    struct sorter *outliers;
    struct row_value ahead[OUTLIERS_AHEAD];
    int64_t passed; /* the outliers that have been met */
    struct scored_rows scored;
    struct buffer picks;
};

typedef farout_status emit_fn(struct emission *emission, farout_error *error);

struct emit_format {
    const char *name; /* and extension */
    emit_fn *write;
    char delimiter;
    enum compression compression;
};

emit_fn farout_emit_text, farout_emit_npy, farout_emit_parquet;

/* Whether the part's record batches can go to Parquet as they are. */
bool farout_part_is_arrow(const struct part *part);

/* Fails if this build cannot write Parquet. */
farout_status farout_emit_parquet_check(const char *name, farout_error *error);

/* ---- Rows (emission.c) ---- */

/* Which rows of a batch are written. It lasts until the next is asked for. */
struct picks {
    const uint8_t *keep, *scored;
    const double *scores; /* NaN for all but the outliers */
};

/* Batches must come in order, and only once. */
farout_status farout_emission_pick(struct emission *emission, const int64_t *rows, size_t count,
                                   struct picks *picks, farout_error *error);

/* Fails if a column could not be written, as far as that is known before the search. */
farout_status farout_emission_check_columns(const struct source *source,
                                            const struct emit_format *format, farout_error *error);

/* Lists the columns, for a format that has only numbers and text. */
farout_status farout_emission_list_columns(struct emission *emission, farout_error *error);

/* One pass over the listed columns, of which `wanted` is asked. */
farout_status farout_emission_replay(struct emission *emission, const char *phase, uint8_t wanted,
                                     replay_fn *visit, void *context, farout_error *error);

/* ---- Types (emit_types.c) ---- */

/* Gives each column a distinct name, and the narrowest type that holds it in all of the files. */
farout_status farout_emission_survey(struct emission *emission, farout_error *error);

/* Writes one cell as a number of `type`. Returns false for a gap, and then writes NaN or 0. */
bool farout_cell_convert(const struct cells *cells, size_t row, enum value_type type, void *to);

/* The text of one cell in UTF-8. It lasts until `room` is used again. */
farout_status farout_cell_utf8(const struct cells *cells, size_t row, struct budget *budget,
                               struct buffer *room, struct text *text, farout_error *error);

#endif
